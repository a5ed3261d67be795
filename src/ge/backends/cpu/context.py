"""The block of 64-bit words through which generated code meets whoever calls it."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from ge.error import GeError

FAILURE_VALUES = 4


class Word(IntEnum):
    THREADS = 0
    POOL = 1
    DISPATCH = 2  # void dispatch(pool, function, job, threads)
    ALLOCATE = 3  # as C's aligned_alloc
    RELEASE = 4  # as C's free
    WEIGHTS = 5
    FAILURE = 6  # 0, or one more than the position of a message; the values for that follow
    SLOTS = FAILURE + 1 + FAILURE_VALUES


class Slot(IntEnum):
    """Memory that a context keeps from run to run, and that the code grows when it must."""

    SCRATCH = 0
    FIRST_FREE = 1  # from here on: arenas, and tensors whose sizes depend on data


def slot_word(slot: int) -> int:
    """The word that holds a slot's address. The next one holds its size in bytes."""
    return Word.SLOTS + 2 * slot


class Failure(NamedTuple):
    """What can go wrong in a run. The message has a `{}` for each value that comes with it."""

    kind: type[GeError]
    message: str
