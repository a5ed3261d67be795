"""Chooses how long a kernel's tiles are along each of its shared axes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from ge._base.symbolic import (
    Derived,
    Index,
    Size,
    ceil_divide,
    clamp,
    estimate,
    flatten_index,
    maximum,
    minimum,
    nonnegative,
    product,
    stride_along,
)
from ge._compiler.cpu.schedule.drafts import Draft
from ge._compiler.cpu.schedule.products import register_tile
from ge._compiler.cpu.schedule.vectors import VectorAxis
from ge._compiler.loops.kernels import Contraction, Kernel
from ge._compiler.loops.stages import Constant
from ge._compiler.loops.values import Load
from ge._runtime.target import Target

_TILE_ELEMENTS = 2048  # of the largest stage, so that a few such stages fit the level 1 cache
_ENOUGH_TILES = 8
_LONGEST_STRIP = 1024
_FEWEST_STRIPS, _MOST_PANELS = 4, 6  # for an operand whose every row lies in another page
_FEWEST_ROWS, _STREAMED_ROWS, _MOST_ROWS = 48, 96, 256
_LEAST_BORDERED_ROWS = 8
_DEPTH_PER_ELEMENT = 8


class Cut(NamedTuple):
    """Tiles of `granule * granules` elements along one axis."""

    granule: int
    granules: Size

    @property
    def size(self) -> Size:
        return self.granule * self.granules


def choose_cuts(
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
    for stage in products:  # a deep one is worth claiming with few results
        weight = max(estimate(stage.depth) // _DEPTH_PER_ELEMENT, 1)
        elements = maximum(elements, kernel.private_size(stage) * weight)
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
    own = kernel.axes[heaviest]
    # Neighbouring tiles share a batch, and then rows, so what they read stays in the cache. If the
    # right operand must be packed first, they share that instead.
    inner = [*heaviest.rows, heaviest.column]
    if not heaviest.has_constant_right:
        inner = [heaviest.column, *heaviest.rows]
    order = [own.index(axis) for axis in (*heaviest.batch, *inner) if axis in own]
    cuts = {axis: Cut(granules[axis], 1) for axis in order}
    cuts |= (rows := _row_cuts(kernel, heaviest, granules, target))
    if heaviest.column not in own or not _has_distant_terms(heaviest, target):
        return cuts, [*rows]
    is_one_block = all(nonnegative(cut.size - kernel.shared[axis]) for axis, cut in rows.items())
    if not (is_one_block or _wants_square_tiles(heaviest, target)):
        return cuts, [*rows]
    axis = own.index(heaviest.column)
    panels = ceil_divide(kernel.shared[axis], granules[axis])
    most = clamp(panels // _FEWEST_STRIPS, 1, _MOST_PANELS)
    return cuts | {axis: _even_cut(kernel.shared[axis], granules[axis], most)}, [*rows, axis]


def _row_cuts(
    kernel: Kernel, stage: Contraction, granules: Mapping[int, int], target: Target
) -> dict[int, Cut]:
    """Shares a tile's rows out among the axes that they lie along, from the innermost outward."""
    own, tile_rows = kernel.axes[stage], register_tile(stage, target).rows
    axes = [own.index(axis) for axis in stage.rows if axis in own]
    private = maximum(product(stage.shape[axis] for axis in stage.rows if axis not in own), 1)
    # Each cut of the rows reads the right operand once more, so columns are cut first. But if the
    # result is the larger, it matters more that a thread keeps its rows from layer to layer.
    rows = estimate(product(stage.shape[axis] for axis in stage.rows))
    points = product(stage.shape[axis] for axis in own if axis != stage.column)
    if stage.column in own and not (stage.has_constant_right and rows >= estimate(stage.depth)):
        points *= ceil_divide(stage.shape[stage.column], granules[own.index(stage.column)])
    fewest = _FEWEST_ROWS if stage.column in own else tile_rows
    fitting = clamp(_rows_in_cache(kernel, stage, target), tile_rows, _MOST_ROWS)
    most = minimum(fitting // private, maximum(points // _ENOUGH_TILES, fewest // private))
    most, cuts = Derived.of("rows", maximum(most, 1), 1), {}
    for position, axis in reversed(list(enumerate(axes))):
        granule, (period, step, _, _) = granules[axis], kernel.reaches_of(stage)[axis]
        if axis == axes[-1] and private == 1 and granule * step == period:
            granule *= tile_rows
        # A tile that is one row high would compute mostly its border.
        is_bordered = any(_has_border(kernel, outer) for outer in axes[:position])
        granule_rows = granule * step // period * (_LEAST_BORDERED_ROWS if is_bordered else 1)
        cuts[axis] = _even_cut(kernel.shared[axis], granule, maximum(most // granule_rows, 1))
        taken = minimum(cuts[axis].size * step // period, stage.shape[own[axis]])
        most = maximum(most // maximum(taken, 1), 1)
    return cuts


def _rows_in_cache(kernel: Kernel, stage: Contraction, target: Target) -> Size:
    """Rows stay in the cache from panel to panel if enough of them fit. Else they stream past."""
    room = target.level_2_bytes // 2 // stage.storage_type.itemsize
    beside_scratch = room // maximum(1, *(4 * kernel.private_size(each) for each in kernel.axes))
    if stage.column in kernel.axes[stage] and _wants_square_tiles(stage, target):
        return beside_scratch
    return minimum(beside_scratch, maximum(room // maximum(stage.depth, 1), _STREAMED_ROWS))


def _wants_square_tiles(stage: Contraction, target: Target) -> bool:
    """If neither operand can stay in the cache, square tiles, summed in chunks, read the least."""
    row_bytes = estimate(stage.depth) * stage.storage_type.itemsize
    is_deep = isinstance(stage.right_bytes, int) and row_bytes * _MOST_ROWS > target.level_2_bytes
    return is_deep and _has_distant_terms(stage, target)


def _has_border(kernel: Kernel, axis: int) -> bool:
    """Whether tiles overlap along the axis by half of what they would advance in one period."""
    return any(2 * estimate(x[axis].overlap) >= x[axis].step for x in kernel.reaches.values())


def _has_distant_terms(stage: Contraction, target: Target) -> bool:
    """Whether packing reads a short strip of each of many rows, and so of many pages."""
    right, column = stage.right, stage.indices[stage.column]
    if not isinstance(right, Load) or isinstance(right.source, Constant):
        return False
    assert isinstance(column, Index)
    position = flatten_index(right.sizes, right.source.shape)
    size = estimate(stage.depth * column.extent) * right.source.storage_type.itemsize
    return stride_along(position, column) == 1 and size > target.level_2_bytes
