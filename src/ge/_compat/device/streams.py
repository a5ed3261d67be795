"""Streams: each runs its jobs in order on a thread of its own."""

from __future__ import annotations

import atexit
import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import TYPE_CHECKING

from ge._compat.device.handles import Handles
from ge.error import GeError, InputError

if TYPE_CHECKING:
    from ge.allocator import Allocator


class Stream:
    def __init__(self) -> None:
        self.allocator: Allocator | None = None  # for the outputs of a session's graphs
        self._jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._failure: GeError | None = None
        # A destructor may come back in on the thread that holds the lock.
        self._lock, self._is_open = threading.RLock(), True
        # Python would wait for any other kind of thread for ever, if a script left a stream open.
        self._thread = threading.Thread(target=self._work, name="ge stream", daemon=True)
        self._thread.start()

    def submit(self, job: Callable[[], object]) -> None:
        with self._lock:
            if not self._is_open:
                raise InputError("the stream is destroyed")
            self._jobs.put(job)

    def wait(self) -> None:
        """Return when the jobs so far are done, and have let go of what they used."""
        if threading.current_thread() is self._thread:
            return  # an allocator or a destructor asks: the jobs before its own are done
        done = threading.Event()
        try:
            self.submit(done.set)
        except InputError:
            self._jobs.put(None)  # a destructor may have come in before `close` did this
            self._thread.join()
        else:
            done.wait()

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
            except BaseException as problem:  # the thread must outlive anything, or waits hang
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
    """No kernel may be running while Python unmaps its code, and a live thread would keep the
    script's objects from their destructors. The handles stay valid for those."""
    for stream in STREAMS.items.copy().values():
        stream.close()


os.register_at_fork(after_in_child=STREAMS.items.clear)  # a child has none of the threads
