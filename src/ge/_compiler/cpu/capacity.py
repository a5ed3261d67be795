"""What one kernel can hold: all that fusion needs to know of a device."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from ge._base.symbolic import estimate, product
from ge._compiler.loops.kernels import Contraction, Kernel
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.values import Source

SMALL_WORK = 2**16  # below this a kernel runs on one thread, out of the cache, however it is cut
_ENOUGH_TILES = 8
_ROWS_PER_TILE = 8
_TERMS_PER_ELEMENT = 8  # a product's terms are this much cheaper than other stages' elements


class Capacity(Protocol):
    @property
    def parts(self) -> int:
        """A long reduction with fewer results than this is cut into chunks."""

    def objection(self, joined: Kernel, kernel: Kernel, added: Stage) -> str:
        """Why `added` should not join `kernel` to make `joined`, if there is a reason."""

    def takes_twins(self, later: Kernel, earlier: Kernel) -> bool:
        """Whether two kernels whose products have one left operand should become one."""


@dataclass(frozen=True)
class CacheCapacity:
    """A CPU's: a tile must fit the cache, and there must be tiles for all threads."""

    cache_bytes: int  # of the largest cache that a thread has to itself
    parts: int = 16

    def takes_twins(self, later: Kernel, earlier: Kernel) -> bool:
        return True

    def objection(self, joined: Kernel, kernel: Kernel, added: Stage) -> str:
        if is_small(joined):
            return ""
        tiles, narrowed = estimate(product(joined.shared)), len(joined.shared) < len(kernel.shared)
        if tiles < min(_ENOUGH_TILES, size_of(added)) or (narrowed and tiles < _ENOUGH_TILES):
            return "a joint kernel would have too few tiles to share among threads"
        for stage in joined.axes if narrowed else [added]:
            tile_bytes = estimate(joined.private_size(stage)) * stage.storage_type.itemsize
            if tile_bytes > self.cache_bytes // 4:
                return "one tile of a joint kernel would not fit the cache"
            if isinstance(stage, Contraction) and (reason := self._spoils(joined, stage, tiles)):
                return reason
        return ""

    def _spoils(self, kernel: Kernel, stage: Contraction, tiles: int) -> str:
        """A product that spans its columns reads all of its right operand for each tile."""
        shared = kernel.axes[stage]
        if not set(shared) >= {*stage.batch, *stage.rows}:
            return "a joint kernel would not be cut along the rows of its matrix product"
        if stage.column in shared:
            return ""
        if estimate(stage.right_bytes) > self.cache_bytes // 2:
            return "a joint kernel would stream a matrix that does not fit the cache"
        if tiles < _ENOUGH_TILES * _ROWS_PER_TILE:
            return "a joint kernel would have too few rows to share among threads"
        return ""


def size_of(source: Source) -> int:
    return estimate(product(source.shape))


def work_of(stage: Stage) -> int:
    return estimate(stage.volume) // (_TERMS_PER_ELEMENT if isinstance(stage, Contraction) else 1)


def is_small(kernel: Kernel) -> bool:
    products = sum(work_of(stage) for stage in kernel.axes if isinstance(stage, Contraction))
    return max(products, *map(work_of, kernel.axes)) <= SMALL_WORK
