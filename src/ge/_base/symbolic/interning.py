"""Hash consing: equal arguments give the same object, so `is` compares whole expressions.

Functions of such objects can be memoised by identity. Both last for one compilation.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, TypeVarTuple
from weakref import WeakValueDictionary

from ge._base.concurrency import lock_awaited_by_fork

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

_MOST_KEPT = 2**17
_UNKNOWN = object()

_instances: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()
_lock = lock_awaited_by_fork()
_kept: ContextVar[dict[tuple[Any, ...], Any] | None] = ContextVar("kept", default=None)


@contextmanager
def keeping_recent() -> Iterator[None]:
    """Keep recent instances and results, so that what was worked out for one layer serves the
    next. They are dropped afterwards, since a formula holds on to its weights."""
    token = _kept.set({})
    try:
        yield
    finally:
        _kept.reset(token)


def remembered(function: Callable[[*Arguments], Result]) -> Callable[[*Arguments], Result]:
    """Memoise a pure function of hashable arguments, while `keeping_recent`."""

    @wraps(function)
    def recall(*arguments: *Arguments) -> Result:
        if (kept := _kept.get()) is None:
            return function(*arguments)
        result: Result = kept.get(key := (function, arguments), _UNKNOWN)
        if result is _UNKNOWN:
            if len(kept) >= _MOST_KEPT:
                kept.clear()
            result = kept[key] = function(*arguments)
        return result

    return recall


def _intern(*key: Any) -> Any:
    if (instance := _instances.get(key)) is None:
        created = type.__call__(*key)
        with _lock:
            instance = _instances.setdefault(key, created)
    return instance


class Interned(type):
    """The metaclass of immutable classes that are built from hashable, positional arguments."""

    if not TYPE_CHECKING:  # which would hide each class's own signature
        __call__ = remembered(_intern)
