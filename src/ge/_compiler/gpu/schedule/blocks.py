"""Chooses block sizes. They depend on shapes alone, so results are repeatable."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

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

_TILE = 1024  # elements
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
    batch: Index, grid: Sequence[Index], axes: Sequence[Index], accesses: Sequence[Load]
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
    tile = math.prod(blocks[x] for x in grid) * max((blocks[x] for x in inner), default=1)
    return Tiling([batch, *grid], blocks, min(max(tile // _ELEMENTS_PER_WARP, 1), 16))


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
        if not (long := [axis for axis in axes if blocks[axis] > _SHORTEST_PRODUCT_BLOCK]):
            raise UnfitError("the operands of a joint kernel would not fit shared memory")
        # Cutting a dimension that is whole adds a loop.
        blocks[
            max(long, key=lambda x: (x in grid or not _is_static_within(x, blocks[x]), blocks[x]))
        ] //= 2
    return Tiling([batch, *grid], blocks, 4, stages)


def _shared_bytes(blocks: dict[Index, int], operands: Collection[Value], stages: int) -> int:
    """An upper bound: each factor passes through shared memory once per pipeline stage."""
    return stages * sum(
        working_type(x.dtype).itemsize * math.prod(n for a, n in blocks.items() if a in x.variables)
        for x in operands
    )
