"""Hash consing: equal arguments give the same object, so `is` compares whole expressions."""

from __future__ import annotations

import os
import threading
from typing import Any, TypeVar
from weakref import WeakValueDictionary

Instance = TypeVar("Instance")

_instances: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()
_lock = threading.RLock()
os.register_at_fork(
    before=_lock.acquire,
    after_in_parent=_lock.release,
    after_in_child=_lock._at_fork_reinit,  # type: ignore[attr-defined]
)


class Interned(type):
    """The metaclass of immutable classes that are built from hashable, positional arguments."""

    def __call__(cls: type[Instance], *arguments: Any) -> Instance:
        key = (cls, *arguments)
        instance: Instance | None = _instances.get(key)
        if instance is None:
            created = type.__call__(cls, *arguments)
            with _lock:
                instance = _instances.setdefault(key, created)
        return instance
