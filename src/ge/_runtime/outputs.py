"""A pool of large output blocks, since page faults on fresh memory cost more than most kernels."""

from __future__ import annotations

import math
from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from ge._base.arrays import aligned_zeros
from ge.error import GeError

if TYPE_CHECKING:
    from ge._base.types import Array, DType

_SMALLEST_POOLED = 2**16
_MOST_BLOCKS = 32
_MOST_BYTES = 2**28  # small blocks may add as much again

# Used only through atomic operations, since a block may be returned on any thread at any time.
_idle: deque[tuple[Array, int]] = deque(maxlen=_MOST_BLOCKS)
_generation = 0  # large blocks from an earlier generation are freed, not reused


class _Lease:
    """The `base` of an output and its views. Returns the block to the pool when all are dead."""

    __slots__ = ("__array_interface__", "_block", "_generation", "_idle")

    def __init__(self, block: Array, address: int, size: int) -> None:
        self._block, self._idle, self._generation = (block, address), _idle, _generation
        self.__array_interface__ = {
            "data": (address, False),
            "shape": (size,),
            "typestr": "|u1",
            "version": 3,
        }

    def __del__(self) -> None:
        is_large = self._block[0].size > _MOST_BYTES // _MOST_BLOCKS
        if not is_large or self._generation == _generation:
            self._idle.append(self._block)
        if is_large:
            while sum(block.size for block, _ in self._idle.copy()) > _MOST_BYTES:
                self._idle.popleft()


def new_output(shape: tuple[int, ...], dtype: DType) -> Array:
    """An array with unspecified contents."""
    size = math.prod(shape) * dtype.itemsize
    try:
        if size < _SMALLEST_POOLED:
            return np.empty(shape, dtype)
        return np.ndarray(shape, dtype, np.asarray(_Lease(*_block_of(size), size)))
    except (MemoryError, ValueError):
        raise GeError(f"there is not enough memory for an output of shape {list(shape)}") from None


def free_outputs() -> None:
    """Give up the blocks that wait for reuse, and the large ones that outputs still use."""
    global _generation
    _generation += 1
    _idle.clear()


def _block_of(size: int) -> tuple[Array, int]:
    # The newest first: it may still be in the cache.
    for _ in range(len(_idle)):
        try:
            block, address = _idle.pop()
        except IndexError:
            break
        if size <= block.size <= 2 * size:
            return block, address
        _idle.appendleft((block, address))
    block = aligned_zeros(size)
    return block, block.ctypes.data
