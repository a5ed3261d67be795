"""Hash consing: equal arguments give the same object, so `is` compares whole expressions."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from ge._base.concurrency import lock_awaited_by_fork

Instance = TypeVar("Instance")

_MOST_KEPT = 2**16

_instances: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()
_lock = lock_awaited_by_fork()
_kept: ContextVar[deque[object] | None] = ContextVar("kept", default=None)


@contextmanager
def keeping_recent() -> Iterator[None]:
    """Keep recent instances alive, so that proofs cached for one layer serve the next."""
    token = _kept.set(deque(maxlen=_MOST_KEPT))
    try:
        yield
    finally:
        _kept.reset(token)


class Interned(type):
    """The metaclass of immutable classes that are built from hashable, positional arguments."""

    def __call__(cls: type[Instance], *arguments: Any) -> Instance:
        key = (cls, *arguments)
        instance: Instance | None = _instances.get(key)
        if instance is None:
            created = type.__call__(cls, *arguments)
            with _lock:
                instance = _instances.setdefault(key, created)
            if (kept := _kept.get()) is not None:
                kept.append(instance)
        return instance
