"""Threads and locks that survive a fork, Ctrl-C and the interpreter's exit."""

from __future__ import annotations

import _thread
import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar, TypeVarTuple, cast
from weakref import WeakSet

from ge._base import system

__all__ = [
    "cached_property",
    "in_background",
    "lock_awaited_by_fork",
    "lock_freed_by_fork",
    "pausing_collection",
]

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

_freed_by_fork: WeakSet[Any] = WeakSet()


def lock_freed_by_fork(kind: Callable[[], Any] = threading.Lock) -> threading.Lock:
    """A lock that is reset in a forked child, where the thread that held it does not exist.

    Use it only for state that is consistent at every moment.
    """
    _freed_by_fork.add(lock := kind())
    return cast("threading.Lock", lock)


def _free_locks() -> None:
    for lock in _freed_by_fork:
        lock._at_fork_reinit()


system.at_fork(after_in_child=_free_locks)


def lock_awaited_by_fork() -> threading.RLock:
    """A lock that `fork` waits for, so that a child never inherits half-updated module state.

    Take no other lock while holding it.
    """
    lock = threading.RLock()
    system.at_fork(
        before=lock.acquire,
        after_in_parent=lock.release,
        after_in_child=lambda: lock._at_fork_reinit(),  # type: ignore[attr-defined]
    )
    return lock


def in_background(
    function: Callable[[*Arguments], Result], *arguments: *Arguments
) -> Callable[[], Result]:
    """Start `function` on a thread, and give a function that waits for its result.

    Ctrl-C ends the wait, and leaves the thread to finish. An executor of `concurrent.futures` would
    keep waiting, and refuses all work once the main thread has ended.
    """
    results, problems, running = list[Result](), list[BaseException](), threading.Lock()

    def work() -> None:
        try:
            results.append(function(*arguments))
        except BaseException as problem:
            problems.append(problem)
        running.release()

    def result() -> Result:
        with running:
            if problems:
                raise problems[0]
            return results[0]

    running.acquire()
    if sys.is_finalizing() or not _started(work):
        work()
    return result


def _started(work: Callable[[], None]) -> bool:
    try:
        _thread.start_new_thread(work, ())
    except RuntimeError:  # the system has no thread to spare, or Python is about to exit
        return False
    return True


if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property
else:

    class cached_property:
        """Lock-free: Python 3.11's version has one shared lock, which a fork may leave held."""

        def __init__(self, function):
            self.function, self.__doc__ = function, function.__doc__

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            value = instance.__dict__[self.function.__name__] = self.function(instance)
            return value


_pauses = list[None]()


@contextmanager
def pausing_collection() -> Iterator[None]:
    """Pause the collector of cycles. A compilation makes millions of objects and hardly a cycle,
    so searching them takes a quarter of its time for nothing."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    _pauses.append(None)
    try:
        yield
    finally:
        _resume_collection()


def _resume_collection() -> None:
    if _pauses:
        _pauses.clear()
        gc.enable()


system.at_fork(after_in_child=_resume_collection)
