"""Chooses block sizes. They depend on shapes alone, so results are repeatable."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from ge._base.symbolic import (
    Index,
    Size,
    Symbol,
    Variable,
    ceil_divide,
    estimate,
    flatten_index,
    product,
    substitute,
    variables_of,
)
from ge._base.types import working_type
from ge._compiler.gpu.schedule.steps import Tiling, UnfitError
from ge._compiler.loops.values import Load, Value

PROCESSORS = 132  # the streaming multiprocessors of an H100

Tiles: TypeAlias = Collection[frozenset[Variable]]
"""For each value of a kernel, the variables that it depends on."""

_TILE = 1024  # elements
_LARGEST_TILE = 8192
_THREADS_PER_WARP = 32
_LONGEST_WHOLE_ROW = 8192
_ELEMENTS_PER_WARP = 256
_SHORTEST_PRODUCT_BLOCK = 16  # `tl.dot` takes no less
_LONGEST_WHOLE_DEPTH = 128
_MOST_SHARED_BYTES = 96 * 1024  # every GPU since Ampere has 99 KiB


def _covering(dimension: Index) -> int:
    return 1 << max(estimate(dimension.extent) - 1, 0).bit_length()


def _is_static_within(dimension: Index, longest: int) -> bool:
    return isinstance(dimension.extent, int) and dimension.extent <= longest


def _programs(batch: Index, blocks: dict[Index, int], grid: Sequence[Index]) -> int:
    return estimate(batch.extent * product(ceil_divide(x.extent, blocks[x]) for x in grid))


def for_elements(
    batch: Index,
    grid: Sequence[Index],
    axes: Sequence[Index],
    accesses: Sequence[Load],
    tiles: Tiles,
) -> Tiling:
    """For a kernel without matrix products."""
    blocks = dict.fromkeys([batch, *axes, *grid], 1)
    rows, inner = grid[0], [axis for axis in axes if axis not in grid]
    positions = [flatten_index(x.sizes, x.source.shape) for x in accesses]
    if len(grid) == 2:
        blocks |= {x: min(_covering(x), 32) for x in grid}
    elif inner and _are_results_contiguous(rows, inner, positions):
        blocks[rows] = min(_covering(rows), 64)
        while blocks[rows] > 8 and _programs(batch, blocks, grid) < 2 * PROCESSORS:
            blocks[rows] //= 2
        blocks |= {x: min(_covering(x), 2 * _TILE // blocks[rows]) for x in inner}
    else:
        for axis in inner:
            is_whole = _is_static_within(axis, _LONGEST_WHOLE_ROW)
            blocks[axis] = _covering(axis) if is_whole else min(_covering(axis), 4 * _TILE)
        width = max((blocks[axis] for axis in inner), default=1)
        blocks[rows] = max(1, min(_covering(rows), _TILE // width))
        while blocks[rows] > max(1, 128 // width) and _programs(batch, blocks, grid) < PROCESSORS:
            blocks[rows] //= 2
    blocks |= {axis: max(2, blocks[axis]) for axis in inner}
    # With one row, as in a batch of 1, a tile may span two inner axes.
    while (tile := _largest_tile(blocks, tiles)) > _LARGEST_TILE:
        _halve_largest_tile(blocks, grid, tiles)
    return Tiling([batch, *grid], blocks, min(max(tile // _ELEMENTS_PER_WARP, 1), 16))


def _axes_of(blocks: Mapping[Index, int], variables: Collection[Variable]) -> list[Index]:
    return [axis for axis, block in blocks.items() if block > 1 and axis in variables]


def _elements(blocks: Mapping[Index, int], variables: Collection[Variable]) -> int:
    return math.prod(blocks[axis] for axis in _axes_of(blocks, variables))


def _largest_tile(blocks: Mapping[Index, int], tiles: Tiles) -> int:
    return max(_elements(blocks, tile) for tile in tiles)


def _halve_largest_tile(blocks: dict[Index, int], grid: Sequence[Index], tiles: Tiles) -> None:
    """Along the grid if it can be, since that adds no loop."""
    most = _largest_tile(blocks, tiles)
    largest = {x for tile in tiles if _elements(blocks, tile) == most for x in tile}
    blocks[max(_axes_of(blocks, largest), key=lambda x: (x in grid, blocks[x]))] //= 2


def halved(tiling: Tiling, tiles: Tiles, has_products: bool) -> Tiling | None:
    """A tiling that leaves each thread about half as much to hold, if there is one."""
    blocks = dict(tiling.blocks)
    if has_products:
        has_halved = _halve_product_block(blocks, tiling.grid)
        return replace(tiling, blocks=blocks) if has_halved else None
    if _largest_tile(blocks, tiles) <= tiling.warps * _THREADS_PER_WARP:
        return None
    _halve_largest_tile(blocks, tiling.grid, tiles)
    return replace(tiling, blocks=blocks)


def _are_results_contiguous(rows: Index, inner: Sequence[Index], positions: Sequence[Size]) -> bool:
    """Whether operands are contiguous along the kept axis rather than the reduction axes."""
    swept = [at for at in positions if rows in variables_of(at) and variables_of(at) & {*inner}]

    def count(axes: Sequence[Index]) -> int:
        return sum(any(_first_step(at, axis) in (1, 2) for axis in axes) for at in swept)

    return count([rows]) > count(inner)


def _first_step(position: Size, dimension: Index) -> int:
    """The stride of `position` at the start of the dimension, for typical sizes."""

    def after(steps: int) -> int:
        def value(variable: Variable) -> int:
            return (
                estimate(variable)
                if isinstance(variable, Symbol)
                else steps * (variable is dimension)
            )

        return estimate(substitute(position, value))

    return after(1) - after(0)


def for_products(
    batch: Index, grid: Sequence[Index], axes: Sequence[Index], operands: Collection[Value]
) -> Tiling:
    blocks = {batch: 1} | {x: max(_covering(x), _SHORTEST_PRODUCT_BLOCK) for x in axes}
    rows, inner = grid[0], [axis for axis in axes if axis not in grid]
    if len(grid) == 2:
        blocks |= {x: min(blocks[x], 32) for x in inner}
        blocks |= {x: min(blocks[x], 64) for x in grid}
    else:
        blocks |= {x: 64 for x in inner if not _is_static_within(x, _LONGEST_WHOLE_DEPTH)}
        blocks[rows] = min(blocks[rows], 64)
    while _programs(batch, blocks, grid) < PROCESSORS * 0.7:
        longest = max(grid, key=blocks.__getitem__)
        if blocks[longest] == _SHORTEST_PRODUCT_BLOCK:
            break
        blocks[longest] //= 2
    stages = 3 if len(grid) == 2 else 2
    while _shared_bytes(blocks, operands, stages) > _MOST_SHARED_BYTES:
        if not _halve_product_block(blocks, grid):
            raise UnfitError("the operands of a joint kernel would not fit shared memory")
    return Tiling([batch, *grid], blocks, 4, stages)


def _halve_product_block(blocks: dict[Index, int], grid: Sequence[Index]) -> bool:
    def preference(axis: Index) -> tuple[bool, int]:
        """Cutting a dimension that is whole adds a loop."""
        return axis in grid or not _is_static_within(axis, blocks[axis]), blocks[axis]

    if long := [axis for axis, block in blocks.items() if block > _SHORTEST_PRODUCT_BLOCK]:
        blocks[max(long, key=preference)] //= 2
    return bool(long)


def _shared_bytes(blocks: dict[Index, int], operands: Collection[Value], stages: int) -> int:
    """An upper bound: each factor passes through shared memory once per pipeline stage."""
    return stages * sum(
        working_type(x.dtype).itemsize * math.prod(n for a, n in blocks.items() if a in x.variables)
        for x in operands
    )
