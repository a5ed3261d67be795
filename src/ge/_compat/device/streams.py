"""Streams: each runs its jobs in order on a thread of its own."""

from __future__ import annotations

import atexit
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import TYPE_CHECKING

from ge._base import system
from ge._compat.device.handles import Handles
from ge.error import GeError, InputError

if TYPE_CHECKING:
    from ge.allocator import Allocator


class Stream:
    def __init__(self) -> None:
        self.allocator: Allocator | None = None  # for the outputs of a session's graphs
        self._jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self.waiters: list[int] = []  # the threads that wait for it
        self._failure: GeError | None = None
        # Reentrant, since a destructor may call in on the thread that holds the lock.
        self._lock, self._is_open = threading.RLock(), True
        # A daemon, or Python would never exit if a script left a stream open.
        self._thread = threading.Thread(target=self._work, name="ge stream", daemon=True)
        self._thread.start()

    def submit(self, job: Callable[[], object]) -> None:
        with self._lock:
            if not self._is_open:
                raise InputError("the stream is destroyed")
            self._jobs.put(job)

    def wait(self) -> None:
        """Block until the jobs submitted so far are done and have released what they used."""
        if threading.current_thread() is self._thread:
            return  # called by an allocator or destructor within a job; earlier jobs are done
        done = threading.Event()
        with self.awaited():
            try:
                self.submit(done.set)
            except InputError:
                self._jobs.put(None)  # a destructor may have interrupted `close` before it did this
                self._thread.join()
            else:
                done.wait()

    @contextmanager
    def awaited(self) -> Iterator[None]:
        """Let the jobs see that this thread waits, so that none waits for it in turn."""
        self.waiters.append(thread := threading.get_ident())
        try:
            yield
        finally:
            self.waiters.remove(thread)

    def synchronize(self) -> None:
        """Wait, then raise the first failure that has not been reported yet."""
        self.wait()
        failure, self._failure = self._failure, None
        if failure:
            raise detached(failure)

    def close(self) -> None:
        """Finish the jobs and end the thread."""
        with self._lock:
            self._is_open = False
        self._jobs.put(None)
        self.wait()
        self.allocator = None  # last, since its destructor may wait for the stream

    def _work(self) -> None:
        while job := self._jobs.get():
            try:
                job()
            except BaseException as problem:  # the thread must survive any error, or waits hang
                self._failure = self._failure or detached(problem)
            del job


def detached(problem: BaseException) -> GeError:
    """The error without its traceback, whose frames would keep tensors and their blocks alive."""
    if isinstance(problem, GeError):
        return type(problem)(str(problem), problem.error_message, problem.api_name, problem.context)
    return GeError(f"{type(problem).__name__}: {problem}")


STREAMS = Handles[Stream]("stream")


def wait_for_all() -> None:
    for stream in STREAMS.items.copy().values():
        stream.wait()


@atexit.register
def _close_all() -> None:
    """Stop the streams at exit, before Python unmaps the code of a kernel that may be running.

    A live thread would also keep the script's objects from being destroyed. The handles stay valid,
    because those objects' destructors may use them.
    """
    for stream in STREAMS.items.copy().values():
        stream.close()


system.at_fork(after_in_child=STREAMS.items.clear)  # a child has none of the threads
