"""The ABI between generated code and its caller: a *context*, which is a block of 64-bit words."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from ge.error import GeError

INTERFACE = 2
"""The ABI version. Stored code with another version is not run: its model is compiled again.

Raise it when older code would give wrong answers, or would misread this module, the entry points or
the pool.
"""

FAILURE_VALUES = 4
MOST_THREADS = 1024

# Failures that have no message, since Python raised an exception.
RAISED_BY_HOST = -1
RAISED_BY_SIGNAL = -2  # the exception's type, value and traceback follow


class Word(IntEnum):
    THREADS = 0
    POOL = 1
    DISPATCH = 2  # void dispatch(pool, function, job, threads)
    ALLOCATE = 3  # as C's aligned_alloc
    RELEASE = 4  # as C's free
    WEIGHTS = 5
    TRACE = 6  # 0, or the trace's address: a count, a capacity, then an Event per launch
    FAILURE = 7  # 0, or 1 + the index of a `Failure`; the values for its message follow
    SLOTS = FAILURE + 1 + FAILURE_VALUES


class Event(IntEnum):
    """The words that record one launch. Times are in nanoseconds."""

    KERNEL = 0  # its position in `Plan.every_kernel`
    STREAM = 1  # 0, or one more than the number of the thread that ran it beside other streams
    START = 2
    END = 3
    OPERATIONS = 4
    BYTES = 5


TRACE_HEADER = 2


class Slot(IntEnum):
    """Memory that a context keeps from run to run, and that the code grows when it must."""

    SCRATCH = 0
    LARGEST = 1  # holds no memory: its size is the largest that has been asked of any slot
    FIRST_FREE = 2  # from here on: arenas, and tensors whose sizes depend on data


def slot_word(slot: int) -> int:
    """The word that holds a slot's address. The next one holds its size in bytes."""
    return Word.SLOTS + 2 * slot


class Pool(IntEnum):
    """The thread pool's words. Those that different threads write are in different cache lines."""

    STATE = 0
    FUNCTION = 1
    JOB = 2
    FLOAT_MODE = 3  # the caller's floating-point flags, which the workers take on
    # Through these, loops let Python's signal handlers run. A C program leaves them 0.
    SIGNAL_THREAD = 8  # the one on which they run
    ENTER_PYTHON = 9  # PyGILState_Ensure
    HANDLE_SIGNALS = 10  # PyErr_CheckSignals
    TAKE_EXCEPTION = 11  # PyErr_Fetch
    LEAVE_PYTHON = 12  # PyGILState_Release
    BUSY = 16
    WORKERS = 32


class Worker(IntEnum):
    POOL = 0
    NUMBER = 1
    ASLEEP = 2
    MUTEX = 8
    CONDITION = 16
    WORDS = 32


class Failure(NamedTuple):
    """What can go wrong in a run. The message has a `{}` for each value that comes with it."""

    kind: type[GeError]
    message: str


def unstated_size(name: str) -> str:
    """The message for a call that lacks an open size. Like every failure's, it is a template."""
    message = (
        f'size "{name}" does not follow from the shapes of the inputs'
        f'\n  hint: state it, as in run(inputs, sizes={{"{name}": 8}})'
    )
    return message.replace("{", "{{").replace("}", "}}")
