"""The process's one pool of worker threads."""

from __future__ import annotations

import ctypes
import operator
import os
import re
import threading
from typing import SupportsIndex

from ge._base import system
from ge._base.arrays import aligned_zeros
from ge._runtime.context import MOST_THREADS, Pool, Worker
from ge._runtime.cores import usable_cores
from ge._runtime.image import LoadedImage
from ge.distributed.launch import local_ranks
from ge.error import InputError

# The number of ranks on this host, in MPICH and Intel MPI, Open MPI, MVAPICH, Cray and Slurm.
_LOCAL_RANKS = (
    "MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE",
    "PALS_LOCAL_SIZE", "SLURM_STEP_TASKS_PER_NODE",
)  # fmt: skip

_PYTHON_FUNCTIONS = {
    Pool.ENTER_PYTHON: "PyGILState_Ensure",
    Pool.HANDLE_SIGNALS: "PyErr_CheckSignals",
    Pool.TAKE_EXCEPTION: "PyErr_Fetch",
    Pool.LEAVE_PYTHON: "PyGILState_Release",
}


def default_threads() -> int:
    """One thread per usable core. Ranks on one host divide their launcher's cores."""
    counts = (re.match(r"\d+", os.environ.get(name, "")) for name in _LOCAL_RANKS)
    if (ranks := next((int(count[0]) for count in counts if count), 0) or local_ranks()) <= 1:
        return min(usable_cores(), MOST_THREADS)
    return max(1, min(usable_cores(), usable_cores(os.getppid()) // ranks, MOST_THREADS))


def thread_count(threads: object) -> int:
    """What a caller asked for, checked, or the default."""
    if threads is None:
        return default_threads()
    if isinstance(threads, bool) or not isinstance(threads, SupportsIndex):
        raise TypeError(f"threads must be an integer, not {type(threads).__name__}")
    if not 1 <= (count := operator.index(threads)) <= MOST_THREADS:
        raise InputError(f"threads must be from 1 to {MOST_THREADS}, not {count}")
    return count


def _keep_forever(owner: object) -> None:
    """Workers run until the process ends, so not even Python's shutdown may free what they use."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))


class ThreadPool:
    def __init__(self) -> None:
        self._words = aligned_zeros(8 * (Pool.WORKERS + MOST_THREADS * Worker.WORDS)).view("i8")
        _keep_forever(self._words)
        self.address = self._words.ctypes.data
        self._entries: dict[str, int] = {}
        self._forget_workers()
        system.at_fork(after_in_child=self._forget_workers)

    def _forget_workers(self) -> None:
        """A forked child has none of its parent's threads, and may have been forked mid-job."""
        self._words[: Pool.WORKERS + getattr(self, "size", 0) * Worker.WORDS] = 0
        self.size, self._lock = 1, threading.Lock()
        # `threading` has been told of a fork by now, and names the child's main thread.
        self._words.view("u8")[Pool.SIGNAL_THREAD] = threading.main_thread().ident or 0
        for word, name in _PYTHON_FUNCTIONS.items():
            self._words[word] = system.address_for_code(ctypes.pythonapi[name])

    def adopt(self, code: bytes) -> None:
        """Each model brings the pool's code, so that loading one compiles nothing."""
        with self._lock:
            if not self._entries:
                _keep_forever(image := LoadedImage(code))
                self._entries = {name: image.address(name) for name in ("dispatch", "work")}

    @property
    def dispatch(self) -> int:
        return self._entries["dispatch"]

    def grow(self, threads: int) -> None:
        """Start workers until there are `threads`, counting the caller."""
        with self._lock:
            for number in range(self.size, threads):
                first = Pool.WORKERS + number * Worker.WORDS
                self._words[first + Worker.POOL] = self.address
                self._words[first + Worker.NUMBER] = number
                worker = self.address + 8 * first
                system.prepare_waiting(worker + 8 * Worker.MUTEX, worker + 8 * Worker.CONDITION)
                # Count it first, or Ctrl-C could leave two workers with one number and one scratch.
                self.size = number + 1
                # If the system refuses a thread, the others take its share of each job.
                system.start_thread(self._entries["work"], worker)


POOL = ThreadPool()
