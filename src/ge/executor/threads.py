"""The process's one pool of worker threads."""

from __future__ import annotations

import ctypes
import math
import os
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

from ge.backends.cpu.builder import Module
from ge.backends.cpu.emit.pool import MOST_THREADS, Pool, Worker, emit_pool
from ge.backends.cpu.llvm import Library, object_code
from ge.backends.cpu.target import find_target
from ge.backends.memory import aligned_zeros

libc = ctypes.CDLL(None)


def default_threads() -> int:
    """One for each core that this process may use, by its affinity and its cgroup's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    root, cores = Path("/sys/fs/cgroup"), cores or 1
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # no such file, or "max": there is no quota
            quota, period = map(int, " ".join((root / name).read_text() for name in names).split())
            cores = min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return min(cores, MOST_THREADS)


def _keep_forever(owner: object) -> None:
    """Workers run until the process ends, so not even Python's shutdown may free what they use."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))


@cache
def _runtime() -> Library:
    emit_pool(module := Module(find_target()))
    library = Library(object_code(str(module), module.target.processor), ["dispatch", "work"])
    _keep_forever(library)
    return library


class ThreadPool:
    def __init__(self) -> None:
        self._words = aligned_zeros(8 * (Pool.WORKERS + MOST_THREADS * Worker.WORDS)).view("i8")
        _keep_forever(self._words)
        self.address = self._words.ctypes.data
        self._forget_workers()
        os.register_at_fork(after_in_child=self._forget_workers)

    def _forget_workers(self) -> None:
        """A forked child has none of its parent's threads, and may have been forked mid-job."""
        self._words[: Pool.WORKERS + getattr(self, "size", 0) * Worker.WORDS] = 0
        self.size, self._lock = 1, threading.Lock()

    @property
    def dispatch(self) -> int:
        return _runtime().address("dispatch")

    def grow(self, threads: int) -> None:
        """Start workers until there are `threads`, counting the caller."""
        with self._lock:
            for number in range(self.size, threads):
                first = Pool.WORKERS + number * Worker.WORDS
                self._words[first + Worker.POOL] = self.address
                self._words[first + Worker.NUMBER] = number
                worker, mutex, condition = (
                    ctypes.c_void_p(self.address + 8 * (first + word))
                    for word in (0, Worker.MUTEX, Worker.CONDITION)
                )
                libc.pthread_mutex_init(mutex, None)
                libc.pthread_cond_init(condition, None)
                # If the system refuses a thread, the others take its share of each job.
                work = ctypes.c_void_p(_runtime().address("work"))
                libc.pthread_create(ctypes.byref(ctypes.c_void_p()), None, work, worker)
                self.size = number + 1


POOL = ThreadPool()
