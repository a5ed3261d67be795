"""How a kernel's shared axes are cut into tiles: the units that threads claim."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from ge._base.symbolic import (
    Derived,
    Index,
    Size,
    Variable,
    ceil_divide,
    clamp,
    estimate,
    flatten_index,
    maximum,
    minimum,
    nonnegative,
    product,
    replace,
    stride_along,
)
from ge._compiler.cpu.schedule.drafts import Draft, Span
from ge._compiler.cpu.schedule.products import register_tile
from ge._compiler.cpu.schedule.steps import TILE, Local, Loop
from ge._compiler.cpu.schedule.vectors import VectorAxis
from ge._compiler.loops.kernels import Contraction, Kernel
from ge._compiler.loops.reaches import SAME
from ge._compiler.loops.stages import Constant
from ge._compiler.loops.values import Load
from ge._runtime.target import Target

_TILE_ELEMENTS = 2048  # of the largest stage, so that a few such stages fit the level 1 cache
_ENOUGH_TILES = 8
_LONGEST_STRIP = 1024
_FEWEST_STRIPS, _MOST_PANELS = 4, 6  # for an operand whose every row lies in another page
_FEWEST_ROWS, _STREAMED_ROWS, _MOST_ROWS = 48, 96, 256
_LEAST_BORDERED_ROWS = 4
_DEPTH_PER_ELEMENT = 8


class Cut(NamedTuple):
    """Tiles of `granule * granules` elements along one axis."""

    granule: int
    granules: Size

    @property
    def size(self) -> Size:
        return self.granule * self.granules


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
        for axis, cut in reversed(_choose_cuts(kernel, vectors, target).items()):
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


def _choose_cuts(
    kernel: Kernel, vectors: Mapping[Draft, VectorAxis], target: Target
) -> dict[int, Cut]:
    """The cut of each shared axis. Consecutive tiles differ first in the last axis listed."""
    products = [stage for stage in kernel.axes if isinstance(stage, Contraction)]
    if products:
        cuts, settled = _product_cuts(kernel, products, vectors, target)
    else:
        cuts, settled = _vector_cuts(kernel, vectors, target), []
    # Grow the tile from its innermost axis outward, until it is worth claiming.
    elements = maximum(1, *(_private_volume(draft) for draft in vectors))
    # A deep product is worth claiming with few results.
    depths = (
        kernel.private_size(x) * max(estimate(x.depth) // _DEPTH_PER_ELEMENT, 1) for x in products
    )
    elements = maximum(elements, *depths)
    taken = product(minimum(cut.size, kernel.shared[axis]) for axis, cut in cuts.items())
    factor = maximum(_TILE_ELEMENTS // maximum(elements * taken, 1), 1)
    for axis in reversed(cuts):
        if axis not in settled:
            cuts[axis] = _even_cut(kernel.shared[axis], cuts[axis].granule, factor)
            factor = maximum(factor // cuts[axis].granules, 1)
    return cuts


def _private_volume(draft: Draft) -> Size:
    return product(index.extent for index in draft.variables if index not in draft.shared)


def _even_cut(extent: Size, granule: int, most_granules: Size) -> Cut:
    """The fewest tiles of up to `most_granules`, all about as large."""
    if most_granules == 1:
        return Cut(granule, 1)
    granules = ceil_divide(extent, granule)
    if isinstance(granules, int) and nonnegative(most_granules - granules):
        return Cut(granule, max(granules, 1))
    granules, most_granules = Derived.of("all", granules, 0), Derived.of("most", most_granules, 1)
    tiles = Derived.of("parts", maximum(ceil_divide(granules, most_granules), 1), 1)
    return Cut(granule, Derived.of("granules", maximum(ceil_divide(granules, tiles), 1), 1))


def _vector_cuts(
    kernel: Kernel, vectors: Mapping[Draft, VectorAxis], target: Target
) -> dict[int, Cut]:
    """Cuts that leave room for whole vectors in the nests that do most of the work."""
    granules = _granules(kernel, vectors)
    largest = max(estimate(draft.volume) for draft in vectors)
    points = estimate(product(kernel.shared))
    point_bytes = 4 * max(estimate(kernel.private_size(stage)) for stage in kernel.axes)
    for draft, vector in vectors.items():
        if 4 * estimate(draft.volume) < largest:
            continue
        # A tile that takes a strip of many rows needs long strips for the hardware to prefetch.
        has_strips = draft.reduced or vector.across is not None
        granule = _LONGEST_STRIP if has_strips else 4 * vector.lanes
        while granule > vector.lanes and (
            granule * point_bytes > target.level_2_bytes // 4
            or (granule * _ENOUGH_TILES > points and largest > _ENOUGH_TILES * _TILE_ELEMENTS)
        ):
            granule //= 2
        for index, size in ((vector.index, granule), (vector.across, 2 * vector.lanes)):
            _make_room(granules, draft, index, size)
    return {axis: Cut(granule, 1) for axis, granule in granules.items()}


def _granules(kernel: Kernel, vectors: Mapping[Draft, VectorAxis]) -> dict[int, int]:
    """For each shared axis, whole periods that have room for the results jammed along it."""
    granules = dict(enumerate(kernel.periods))
    for draft, vector in vectors.items():
        if vector.jam:
            _make_room(granules, draft, vector.jam.axis, vector.jam.results)
    return granules


def _make_room(granules: dict[int, int], draft: Draft, index: Index | None, length: int) -> None:
    if index is not None and (span := draft.shared.get(index)):
        wanted = -(-length // span.reach.step) * span.reach.period
        granules[span.axis] *= -(-wanted // granules[span.axis])


def _product_cuts(
    kernel: Kernel, products: list[Contraction], vectors: Mapping[Draft, VectorAxis], target: Target
) -> tuple[dict[int, Cut], list[int]]:
    """Cuts of whole panels and as many rows as fit the cache, and the axes that must not grow."""
    granules = _granules(kernel, vectors)
    for stage in products:
        if stage.column in (own := kernel.axes[stage]):
            axis, width = own.index(stage.column), register_tile(stage, target).columns
            granules[axis] = math.lcm(granules[axis], width)
    heaviest = max(products, key=lambda stage: estimate(stage.volume))
    own, tile_rows = kernel.axes[heaviest], register_tile(heaviest, target).rows
    # Neighbouring tiles share a batch, and then rows, so what they read stays in the cache. If the
    # right operand must be packed first, they share that instead.
    inner = [*heaviest.rows, heaviest.column]
    if not heaviest.has_constant_right:
        inner = [heaviest.column, *heaviest.rows]
    order = [own.index(axis) for axis in (*heaviest.batch, *inner) if axis in own]
    rows = [own.index(axis) for axis in heaviest.rows if axis in own]
    cuts = {axis: Cut(granules[axis], 1) for axis in order}

    # Rows stay in the cache from panel to panel if enough of them fit. Else they stream past.
    room = target.level_2_bytes // 2 // heaviest.storage_type.itemsize
    private = maximum(1, *(4 * kernel.private_size(stage) for stage in kernel.axes))
    cached = room // maximum(heaviest.depth, 1)
    fitting = minimum(room // private, maximum(cached, _STREAMED_ROWS))
    reaches, private_rows = kernel.reaches_of(heaviest), [x for x in heaviest.rows if x not in own]
    # Each cut of the rows reads the right operand once more, so columns are cut first. But if the
    # result is the larger, it matters more that a thread keeps its rows from layer to layer.
    keeps_rows = estimate(product(heaviest.shape[x] for x in heaviest.rows)) >= estimate(
        heaviest.depth
    )
    points = product(heaviest.shape[own[x]] for x in order if own[x] != heaviest.column)
    if heaviest.column in own and not (keeps_rows and heaviest.has_constant_right):
        points *= ceil_divide(heaviest.shape[heaviest.column], granules[own.index(heaviest.column)])
    fewest = _FEWEST_ROWS if heaviest.column in own else tile_rows
    within = product(heaviest.shape[axis] for axis in private_rows)
    most = minimum(maximum(fitting, tile_rows), _MOST_ROWS) // within
    most = Derived.of(
        "rows", maximum(minimum(most, maximum(points // _ENOUGH_TILES, fewest // within)), 1), 1
    )
    for axis in reversed(rows):
        granule, (period, step, _, _) = granules[axis], reaches[axis]
        if axis == rows[-1] and within == 1 and granule * step == period:
            granule *= tile_rows
        # A tile that is one row high would compute mostly its border.
        is_bordered = any(_has_border(kernel, x) for x in rows[: rows.index(axis)])
        granule_rows = granule * step // period * (_LEAST_BORDERED_ROWS if is_bordered else 1)
        cuts[axis] = _even_cut(kernel.shared[axis], granule, maximum(most // granule_rows, 1))
        taken = minimum(cuts[axis].size * step // period, heaviest.shape[own[axis]])
        most = maximum(most // taken, 1)
    is_one_block = all(nonnegative(cuts[axis].size - kernel.shared[axis]) for axis in rows)
    if is_one_block and heaviest.column in own and _has_distant_terms(heaviest, target):
        axis = own.index(heaviest.column)
        panels = ceil_divide(kernel.shared[axis], granules[axis])
        most = clamp(panels // _FEWEST_STRIPS, 1, _MOST_PANELS)
        cuts[axis] = _even_cut(kernel.shared[axis], granules[axis], most)
        return cuts, [*rows, axis]
    return cuts, rows


def _has_border(kernel: Kernel, axis: int) -> bool:
    """Whether tiles overlap along the axis by as much as they would advance in one period."""
    return any(estimate(x[axis].overlap) >= x[axis].step for x in kernel.reaches.values())


def _has_distant_terms(stage: Contraction, target: Target) -> bool:
    """Whether packing reads a short strip of each of many rows, and so of many pages."""
    right, column = stage.right, stage.indices[stage.column]
    if not isinstance(right, Load) or isinstance(right.source, Constant):
        return False
    assert isinstance(column, Index)
    position = flatten_index(right.sizes, right.source.shape)
    size = estimate(stage.depth * column.extent) * right.source.storage_type.itemsize
    return stride_along(position, column) == 1 and size > target.level_2_bytes
