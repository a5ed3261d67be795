"""The range of each loop in a tile, the unit of work that threads claim."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ge._base.symbolic import (
    Derived,
    Horizon,
    Index,
    Size,
    Variable,
    ceil_divide,
    flatten_index,
    maximum,
    minimum,
    nonnegative,
    replace,
    round_up,
)
from ge._compiler.cpu.schedule.cuts import Cut, choose_cuts
from ge._compiler.cpu.schedule.drafts import Draft, Span
from ge._compiler.cpu.schedule.steps import TILE, Local, Loop
from ge._compiler.cpu.schedule.vectors import VectorAxis
from ge._compiler.loops.kernels import Kernel
from ge._compiler.loops.reaches import SAME
from ge._runtime.target import Target

_HORIZON_STEPS, _LEAST_STEP = 8, 64


def _horizons(kernel: Kernel) -> Iterator[tuple[Horizon, int]]:
    """The kernel's one horizon with the shared axis of its rows, if tiles may stop short of it."""
    sizes = {
        stage: (*stage.shape, *(stage.reduction.extents if stage.reduction else ()))
        for stage in kernel.axes
    }
    found = {size for own in sizes.values() for size in own if isinstance(size, Horizon)}
    if len(found) != 1 or kernel.reaches:
        return
    (horizon,), axes = found, set()
    if horizon in kernel.shared or any(horizon in stage.shape for stage in kernel.stored):
        return
    for stage in (stage for stage, own in sizes.items() if horizon in own):
        rows = [axis for axis, size in enumerate(stage.shape) if size == horizon.operands[1]]
        if len(rows) != 1 or rows[0] not in kernel.axes[stage]:
            return
        axes.add(kernel.axes[stage].index(rows[0]))
    if len(axes) == 1:
        yield horizon, axes.pop()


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
        self._seen: dict[Size, Size] = {}  # how much of a `Horizon` the tile's rows reach
        for horizon, axis in _horizons(kernel):
            if axis in self._ranges:
                self._look_ahead(horizon, *self._ranges[axis])

    def _look_ahead(self, horizon: Horizon, start: Size, count: Size) -> None:
        """It grows in few steps, since each one packs the operands again."""
        step = Derived.of("step", round_up(ceil_divide(horizon, _HORIZON_STEPS), _LEAST_STEP), 1)
        reached = step * ceil_divide(maximum(start + count - 1 + horizon.operands[2], 1), step)
        self._seen[horizon] = seen = self._local("seen", minimum(reached, horizon))
        self._largest[seen] = horizon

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
            return Loop(index, 0, self._seen.get(index.extent, index.extent))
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
        cut += [(seen, horizon + 1) for horizon, seen in self._seen.items()]
        return flatten_index([number for number, _ in cut], [tiles for _, tiles in cut])
