"""Code for one block of a matrix product.

Tensor cores read only the first 11 bits of a float32's 24. So each operand is split into a head
and a tail of 11 bits each, and the product is three: all but that of the two tails.
"""

from __future__ import annotations

import math
from enum import Enum, auto

from ge._base.types import BOOL, FLOAT32, FLOATS, NARROW_FLOATS, SMALL_TYPES, UINT32
from ge._compiler.gpu.emit.tiles import Axes, Tile, type_name
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.decodings import is_byte
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.values import Apply, Guard, Literal, Load, Value

_HEAD = 0xFFFFE000  # the bits that a tensor core reads
_UNIT = 0xBF800000  # makes 1 or -1 of an infinity or a NaN
_SHORT_TYPES = NARROW_FLOATS | SMALL_TYPES | {BOOL}
_LONGEST_CHAIN = 12


class Method(Enum):
    """How float32 is multiplied."""

    SPLIT = auto()
    TF32 = auto()  # the heads alone
    FMA = auto()  # without tensor cores


def block_product(
    factors: tuple[Value, Value],
    tiles: tuple[Tile, Tile],
    axes: Axes,
    so_far: Tile | None,
    method: Method,
) -> Tile:
    """`so_far` plus the product of the `tiles`, which hold the `factors`. `axes` are the rows, the
    depth and the columns."""
    (left, right), (is_left_short, is_right_short) = tiles, map(_is_short, factors)
    if left.dtype != FLOAT32 or method is Method.FMA:
        return _dot(left, right, so_far, axes, "ieee")
    if method is Method.TF32 or (is_left_short and is_right_short):
        return _dot(left, right, so_far, axes)
    total = None
    if not is_left_short:
        total = _dot(_tail(left), _head(right), total, axes)
    if not is_right_short:
        total = _dot(_head(left), _tail(right), total, axes)
    heads = left if is_left_short else _head(left), right if is_right_short else _head(right)
    total = _dot(*heads, total, axes)
    # A tensor core rounds its sums toward zero, which would add up over a long depth.
    return total if so_far is None else so_far + total


def _dot(left: Tile, right: Tile, start: Tile | None, axes: Axes, precision: str = "tf32") -> Tile:
    tiles = [left.spread(axes[:2]), right.spread(axes[1:])] + ([] if start is None else [start])
    choices = f'input_precision="{precision}", out_dtype={type_name(left.dtype)}'
    text = f"tl.dot({', '.join(map(str, tiles))}, {choices})"
    return left.code.assign(text, left.dtype, axes[::2], max(tile.depth for tile in tiles))


def _head(x: Tile) -> Tile:
    """It is cut off, not rounded, so that all three products have one sign if they overflow.

    What is not finite goes to the tail, since it must not meet the other's tail, which may be 0.
    """
    mask = where(abs(x) < math.inf, x.code.constant(_HEAD, UINT32), _UNIT)
    return (x.bitcast(UINT32) & mask).bitcast(FLOAT32)


def _tail(x: Tile) -> Tile:
    """Only what a tensor core reads, so that Triton's interpreter multiplies the same numbers."""
    return ((x - _head(x)).bitcast(UINT32) & _HEAD).bitcast(FLOAT32)


def _is_short(value: Value, chain: int = 0) -> bool:
    """Whether it surely has no tail, as a 16-bit float or a byte minus its zero has none."""
    match value:
        case Literal():
            return _is_small_whole(value, chain)
        case Guard():
            return all(_is_short(side, chain) for side in value.operands)
        case Load(source=source) if source.storage_type in _SHORT_TYPES:
            return True
        case Load(source=Stage(reduction=None) as stage) if chain < _LONGEST_CHAIN:
            return _is_short(stage.body, chain + 1)
        case Apply(primitive="cast", operands=(inner,)) if value.dtype in FLOATS:
            return value.dtype in _SHORT_TYPES or _is_short(inner, chain)
        case Apply(primitive="add" | "subtract"):
            return all(_is_small_whole(operand, chain) for operand in value.operands)
    return _is_small_whole(value, chain)


def _is_small_whole(value: Value, chain: int) -> bool:
    match value:
        case Literal(number=number):
            return bool(abs(number) < 256 and number % 1 == 0)
        case Load(source=Stage(reduction=None) as stage) if not is_byte(value.dtype):
            return chain < _LONGEST_CHAIN and _is_small_whole(stage.body, chain + 1)
        case Apply(primitive="cast", operands=(inner,)) if value.dtype in FLOATS:
            return _is_small_whole(inner, chain)
    return is_byte(value.dtype)
