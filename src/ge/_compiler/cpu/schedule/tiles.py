"""The range of each loop in a tile, the unit of work that threads claim."""

from __future__ import annotations

from collections.abc import Mapping

from ge._base.symbolic import (
    Derived,
    Index,
    Size,
    Variable,
    ceil_divide,
    flatten_index,
    maximum,
    minimum,
    nonnegative,
    replace,
)
from ge._compiler.cpu.schedule.cuts import Cut, choose_cuts
from ge._compiler.cpu.schedule.drafts import Draft, Span
from ge._compiler.cpu.schedule.steps import TILE, Local, Loop
from ge._compiler.cpu.schedule.vectors import VectorAxis
from ge._compiler.loops.kernels import Kernel
from ge._compiler.loops.reaches import SAME
from ge._runtime.target import Target


class Tiling:
    """The range that the tile numbered `TILE` has on each shared axis."""

    def __init__(self, kernel: Kernel, vectors: Mapping[Draft, VectorAxis], target: Target) -> None:
        self.count: Size = 1
        self.locals: dict[Local, Size] = {}
        self._ranges: dict[int, tuple[Size, Size]] = {}
        self._numbers: dict[int, tuple[Size, Size]] = {}  # which tile, of how many
        self._largest: dict[Variable, Size] = {}
        self._spans: dict[Span, tuple[Size, Size]] = {}
        remaining: Size = TILE
        for axis, cut in reversed(choose_cuts(kernel, vectors, target).items()):
            remaining = self._cut(axis, kernel.shared[axis], cut, remaining)

    def _cut(self, axis: int, extent: Size, cut: Cut, remaining: Size) -> Size:
        if nonnegative(cut.size - extent):
            return remaining
        cut = Cut(cut.granule, Derived.of(f"granules{axis}", cut.granules, 1))
        tiles = Derived.of(f"tiles{axis}", ceil_divide(extent, cut.size), 0)
        number = self._local(f"number{axis}", remaining % tiles)
        start = cut.granule * self._local(f"start{axis}", number * cut.granules)
        count = cut.size
        if not (isinstance(count, int) and extent % count == 0):
            count = self._local(f"count{axis}", minimum(cut.size, extent - start))
            self._largest[count] = Derived.of(f"longest{axis}", minimum(cut.size, extent), 0)
        self.count *= tiles
        self._ranges[axis], self._numbers[axis] = (start, count), (number, tiles)
        return self._local(f"remaining{axis}", remaining // tiles)

    def _local(self, name: str, definition: Size) -> Local:
        self.locals[local := Local(name)] = definition
        return local

    @property
    def fastest_axis(self) -> int | None:
        """The axis along which consecutive tiles are usually adjacent."""
        return next(iter(self._numbers), None)

    def loop(self, index: Index, shared: Mapping[Index, Span]) -> Loop:
        if (span := shared.get(index)) is None or span.axis not in self._numbers:
            return Loop(index, 0, index.extent)
        if span not in self._spans:
            self._spans[span] = self._reached(span)
        return Loop(index, *self._spans[span])

    def _reached(self, span: Span) -> tuple[Size, Size]:
        (start, count), (axis, reach, extent) = self._ranges[span.axis], span
        if reach == SAME:
            return start, count
        first = reach.step * (start // reach.period) + reach.low
        length = reach.length(ceil_divide(count, reach.period))
        name = f"{axis}_{len(self._spans)}"
        own_start = self._local(f"start{name}", maximum(first, 0))
        own_count = self._local(
            f"count{name}", maximum(minimum(first + length, extent) - own_start, 0)
        )
        self._largest[own_count] = maximum(minimum(self.at_most(length), extent), 0)
        return own_start, own_count

    def at_most(self, size: Size) -> Size:
        """A bound, over all tiles, of a size that grows with the tile's counts."""
        return replace(size, self._largest)

    def key(self, axes: list[int]) -> Size:
        """A number that two tiles share if they have the same ranges on these axes."""
        cut = [self._numbers[axis] for axis in axes if axis in self._numbers]
        return flatten_index([number for number, _ in cut], [tiles for _, tiles in cut])
