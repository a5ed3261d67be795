"""Code for reductions and matrix products: their start, one block's part, and their result."""

from __future__ import annotations

import math

import numpy as np

from ge._base.symbolic import Index
from ge._base.types import BOOL, INT32
from ge._compiler.conversions import cast
from ge._compiler.gpu.emit.dots import Method, block_product
from ge._compiler.gpu.emit.formulas import Point
from ge._compiler.gpu.emit.tiles import Axes, Tile, bits_of
from ge._compiler.gpu.schedule.steps import Schedule, Total
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.stages import Reduction
from ge._compiler.loops.values import Load, Value

MULTIPLY = "def multiply(left, right):\n    return left * right"


def identity(point: Point, total: Total) -> Tile:
    return point.value(Reduction(total.combiner, ()).identity(total.dtype))


def padded(point: Point, total: Total, value: Value) -> Tile:
    """A term or a factor, with the reduction's identity in the lanes past the end of the axis."""
    tile = point.value(value)
    is_zeroed = isinstance(value, Load) and value.source.storage_type.itemsize > 1
    if not (is_zeroed and total.combiner == "add" and total.over in value.variables):
        for inside in point.in_range([total.over]):
            tile = where(inside, tile, identity(point, total))
    return tile


def axes_of(schedule: Schedule, total: Total, *more: Index) -> Axes:
    return tuple(schedule.tiling.axes([*total.variables, *more]))


def part(
    point: Point, schedule: Schedule, total: Total, so_far: Tile | None, method: Method
) -> Tile:
    """The total over the current block, combined with `so_far`."""
    if total not in schedule.products:
        tile = padded(point, total, total.term).spread(axes_of(schedule, total, total.over))
        result = folded(tile, total)
        return result if so_far is None else Tile.apply(total.combiner, so_far, result)
    factors, (rows, columns) = schedule.products[total], axes_of(schedule, total)
    left, right = (padded(point, total, factor) for factor in factors)
    return block_product(factors, (left, right), (rows, total.over, columns), so_far, method)


def folded(tile: Tile, total: Total) -> Tile:
    """The tile, reduced along the total's dimension."""
    combiner, dtype = total.combiner, tile.dtype
    if dtype == BOOL:
        combiner = "maximum" if combiner in ("add", "maximum") else "minimum"
    is_ordered = dtype.kind == "f" and combiner in ("maximum", "minimum")
    if is_ordered:
        # Triton's max and min skip NaN. Compared as integers, NaN can be made the extreme.
        bits = np.iinfo(bits_of(dtype))
        nan = bits.max if combiner == "maximum" else bits.min
        tile = where(tile.equal(tile), _in_order(tile.bitcast(bits.dtype)), nan)
    elif dtype.itemsize < INT32.itemsize:
        tile = cast(tile, INT32)
    axis = tile.axes.index(total.over)
    call = {"add": "sum", "maximum": "max", "minimum": "min"}.get(combiner)
    text = f"tl.{call}({tile}, {axis})" if call else f"tl.reduce({tile}, {axis}, multiply)"
    rest = tile.axes[:axis] + tile.axes[axis + 1 :]
    result = tile.code.assign(text, tile.dtype, rest, tile.depth)
    return _in_order(result).bitcast(dtype) if is_ordered else cast(result, dtype)


def _in_order(bits: Tile) -> Tile:
    """A float's bits as an integer that sorts as the float does, and back again."""
    largest = np.iinfo(bits.dtype).max
    return bits ^ ((bits >> (8 * bits.dtype.itemsize - 1)) & largest)


def offset_for(largest: Tile) -> Tile:
    """What a softmax subtracts. While all terms are -inf, that must not make them NaN."""
    return where(largest.equal(-math.inf), 0, largest)
