"""Scalars, and the operators that work element by element."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ge._base.types import (
    BOOL,
    FLOAT64,
    FLOATS,
    INT32,
    INTEGERS,
    NUMBERS,
    SUPPORTED,
    UINT8,
    DType,
    category,
    extremes,
)
from ge._compiler.loops import arithmetic
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.tensor import Tensor, full
from ge._compiler.loops.values import literal
from ge.error import DataTypeError, GraphError
from ge.ops.ascir.definition import OPERATORS, KernelOperator, Site, attributes_of, kernel_operator
from ge.ops.ascir.memory import data_type
from ge.ops.ascir.views import Tile, common_extents
from ge.ops.maths import elementwise, logic
from ge.ops.nn import activations

ELEMENTWISE = {"Where", "Select", "LShift", "RShift"}
"""The operators that need nothing but operands and attributes. `_define` adds the rest."""

_TYPE_NAMES = {
    FLOATS: "floats",
    NUMBERS: "numbers",
    INTEGERS: "integers",
    INTEGERS | {BOOL}: "integers",
    NUMBERS | {BOOL}: "numbers",
}


@kernel_operator()
def Scalar(site: Site, *, value: str) -> Tile:
    dtype = site.declared.dtype
    return Tile(_number(value, data_type(dtype)), (), (), value if dtype is None else None)


def _number(digits: str, dtype: DType) -> Tensor:
    try:
        number = float(digits)
    except ValueError:
        raise GraphError(f"value {digits!r} is not a number") from None
    if category(dtype) == category(FLOAT64):
        return full((), literal(number, FLOAT64).astype(dtype))
    lowest, highest = extremes(dtype)
    # A float64 cannot hold every int64.
    whole = int(digits) if digits.strip().lstrip("+-").isdecimal() else number
    if not (number.is_integer() and lowest <= whole <= highest):
        raise DataTypeError(f"{dtype} cannot hold the value {digits}")
    return full((), literal(np.array(int(whole), dtype), dtype))


def of_one_type(tiles: Sequence[Tile], allowed: frozenset[DType] = SUPPORTED) -> list[Tile]:
    types = list(dict.fromkeys(tile.narrow.dtype for tile in tiles if tile.digits is None))
    if len(types) > 1:
        error = DataTypeError(f"its operands differ in type: {' and '.join(map(str, types))}")
        error.add_note("hint: only a Cast converts")
        raise error
    if (dtype := data_type(types[0] if types else None)) not in allowed:
        raise DataTypeError(f"it takes {_TYPE_NAMES[allowed]}, not {dtype}")
    return [settled(tile, dtype) for tile in tiles]


def settled(tile: Tile, dtype: DType) -> Tile:
    """Give an untyped Scalar the type `dtype`. Any other tile is returned unchanged."""
    return tile if tile.digits is None else Tile(_number(tile.digits, dtype), (), ())


def _ports(count: int) -> tuple[str, ...]:
    return ("x",) if count == 1 else tuple(f"x{n + 1}" for n in range(count))


def _applied(site: Site, function: Callable[..., Tensor], *tiles: Tile) -> Tile:
    view = site.view(common_extents(tiles))
    pairs = zip(tiles, _ports(len(tiles)), strict=True)
    result = function(*(tile.widened(view, port).narrow for tile, port in pairs))
    return Tile(result, view.axes, view.repeats)


def _define(
    count: int,
    allowed: frozenset[DType],
    results: Sequence[DType | None] = (None,),
    /,
    **functions: Callable[..., Tensor],
) -> None:
    """Operators on `count` operands of one type. `results` are the types that they may give,
    with None for that of the operands."""

    def lower(function: Callable[..., Tensor], site: Site, *tiles: Tile, **attributes: Any) -> Tile:
        operands = of_one_type(tiles, allowed)
        own = operands[0].narrow.dtype
        dtype = site.result_type(*(own if each is None else each for each in results))

        def typed(*tensors: Tensor) -> Tensor:
            result = function(*tensors, **attributes)
            return result if result.dtype == dtype else result.astype(dtype)

        return _applied(site, typed, *operands)

    for name, function in functions.items():
        definition = KernelOperator(
            partial(lower, function), _ports(count), attributes_of(function)
        )
        OPERATORS[name] = definition
        ELEMENTWISE.add(name)


def _truncated(x: Tensor) -> Tensor:
    return arithmetic.copysign(arithmetic.floor(abs(x)), x)


def _truth(x: Tensor) -> Tensor:
    return x if x.dtype == BOOL else x.not_equal(0)


def _axpy(x1: Tensor, x2: Tensor, *, alpha: float = 1.0) -> Tensor:
    if x1.dtype in FLOATS:
        return x1 + x2 * alpha
    return x1 + x2 * _number(repr(alpha), x1.dtype)


def _leaky_relu(x: Tensor, *, negative_slope: float = 0.0) -> Tensor:
    return activations.LeakyRelu(x, negative_slope=negative_slope)


_MASKS = (UINT8, BOOL)
_COMPARABLE = NUMBERS | {BOOL}

# fmt: off
_define(
    1, FLOATS,
    Exp=arithmetic.exp, Exp2=arithmetic.exp2, Expm=arithmetic.expm1, Ln=arithmetic.log,
    Log2=arithmetic.log2, Log10=arithmetic.log10, Log1p=arithmetic.log1p,
    Sqrt=arithmetic.sqrt, Rsqrt=elementwise.Rsqrt, Reciprocal=elementwise.Reciprocal,
    Sin=arithmetic.sin, Cos=arithmetic.cos, Tan=arithmetic.tan,
    Asin=arithmetic.asin, Acos=arithmetic.acos, Atan=arithmetic.atan,
    Sinh=arithmetic.sinh, Cosh=arithmetic.cosh, Tanh=arithmetic.tanh,
    Asinh=arithmetic.asinh, Acosh=arithmetic.acosh, Atanh=arithmetic.atanh,
    Erf=arithmetic.erf, Erfc=arithmetic.erfc, Erfcx=arithmetic.erfcx,
    Lgamma=arithmetic.lgamma, Digamma=arithmetic.digamma,
    Floor=arithmetic.floor, Ceil=arithmetic.ceil, Trunc=_truncated, Round=arithmetic.round_to_even,
    Sigmoid=activations.Sigmoid, Gelu=activations.Gelu, LeakyRelu=_leaky_relu,
)
_define(
    1, FLOATS, [INT32],
    FloorToInt=arithmetic.floor, Ceil2Int=arithmetic.ceil, TruncToInt=_truncated,
    RoundToInt=arithmetic.round_to_even,
)
_define(
    1, NUMBERS,
    Neg=elementwise.Neg, Abs=elementwise.Abs, Square=elementwise.Square, Sign=elementwise.Sign,
    Relu=activations.Relu,
)
_define(
    2, FLOATS,
    Div=elementwise.RealDiv, TrueDiv=elementwise.RealDiv, Atan2=arithmetic.atan2,
    Hypot=arithmetic.hypot, CopySign=arithmetic.copysign,
)
_define(
    2, NUMBERS,
    Add=elementwise.Add, Sub=elementwise.Sub, Mul=elementwise.Mul, Pow=elementwise.Pow, Axpy=_axpy,
    FloorDiv=arithmetic.floor_divide, Remainder=arithmetic.floor_remainder,
    TruncDiv=lambda x1, x2: _truncated(x1 / x2) if x1.dtype in FLOATS else x1 / x2,
    Mod=arithmetic.remainder, Fmod=arithmetic.remainder,
)
_define(2, _COMPARABLE, Maximum=elementwise.Maximum, Minimum=elementwise.Minimum)
_define(3, NUMBERS, Fma=lambda x1, x2, x3: x1 * x2 + x3, ClipByValue=elementwise.ClipByValue)
_define(1, FLOATS, _MASKS, Isnan=logic.IsNan, IsFinite=logic.IsFinite)
_define(
    2, _COMPARABLE, _MASKS,
    Eq=logic.Equal, Ne=logic.NotEqual, Lt=logic.Less, Le=logic.LessEqual, Gt=logic.Greater,
    Ge=logic.GreaterEqual,
    LogicalAnd=lambda x1, x2: _truth(x1) & _truth(x2),
    LogicalOr=lambda x1, x2: _truth(x1) | _truth(x2),
    LogicalXor=lambda x1, x2: _truth(x1) ^ _truth(x2),
)
_define(1, _COMPARABLE, [*_MASKS, None], LogicalNot=lambda x: ~_truth(x))
_define(1, INTEGERS | {BOOL}, BitwiseNot=logic.BitwiseNot)
_define(
    2, INTEGERS | {BOOL},
    BitwiseAnd=logic.BitwiseAnd, BitwiseOr=logic.BitwiseOr, BitwiseXor=logic.BitwiseXor,
    Xor=logic.BitwiseXor,
)
# fmt: on


@kernel_operator()
def Cast(site: Site, x: Tile) -> Tile:
    return _applied(site, lambda x: x.astype(data_type(site.declared.dtype)), x)


@kernel_operator("Select")
def Where(site: Site, x1: Tile, x2: Tile, x3: Tile) -> Tile:
    sides = of_one_type([x2, x3])
    site.result_type(sides[0].narrow.dtype)
    return _applied(site, lambda mask, *sides: where(_truth(mask), *sides), x1, *sides)


def _shifted(site: Site, x1: Tile, x2: Tile, left: bool) -> Tile:
    """The count may have an integer type of its own."""
    if x1.digits is None and x2.digits is None:
        (x1,), (x2,) = of_one_type([x1], INTEGERS), of_one_type([x2], INTEGERS)
    else:
        x1, x2 = of_one_type([x1, x2], INTEGERS)
    dtype = site.result_type(x1.narrow.dtype)
    width = 8 * dtype.itemsize

    def shift(x: Tensor, count: Tensor) -> Tensor:
        bounded = where((count < 0) | (count > width), width, count)
        return logic.BitShift(x, bounded.astype(dtype), left=left)

    return _applied(site, shift, x1, x2)


@kernel_operator()
def LShift(site: Site, x1: Tile, x2: Tile) -> Tile:
    return _shifted(site, x1, x2, left=True)


@kernel_operator()
def RShift(site: Site, x1: Tile, x2: Tile) -> Tile:
    return _shifted(site, x1, x2, left=False)
