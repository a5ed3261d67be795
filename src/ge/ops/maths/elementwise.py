"""Arithmetic, element by element. Operands broadcast as in NumPy."""

import math

import numpy as np

from ge._base.types import FLOATS, extremes, working_type
from ge._compiler.loops import arithmetic
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor
from ge.error import GraphError, ShapeError
from ge.ops.core.definition import Float, InputCount, Number, Same, operator


@operator()
def Add(x1: Number, x2: Number) -> Number:
    """`x1 + x2`."""
    return x1 + x2


@operator()
def AddV2(x1: Number, x2: Number) -> Number:
    """`x1 + x2`, under TensorFlow's newer name."""
    return x1 + x2


@operator()
def AddN(x: list[Number], *, N: InputCount) -> Number:
    """The sum of a list of tensors."""
    return sum(x[1:], x[0])


@operator()
def BiasAdd(x: Number, bias: Number, *, data_format: str = "NHWC") -> Number:
    """Adds one value per channel: axis 1 if `data_format` starts with NC, else the last axis."""
    if not (data_format.startswith(("NC", "ND")) or data_format.endswith("C")):
        raise GraphError(f'data_format "{data_format}" has the channels neither second nor last')
    channel = x.axis(1 if data_format.startswith("NC") else -1)
    if bias.rank != 1:
        raise ShapeError(f"bias must have rank 1, not {bias.rank}")
    require_equal(x.shape[channel], bias.size, "x has {} channels but bias has {}")
    return x + bias.reshape((x.shape[channel], *(1,) * (x.rank - channel - 1)))


@operator()
def Sub(x1: Number, x2: Number) -> Number:
    """`x1 - x2`."""
    return x1 - x2


@operator()
def Mul(x1: Number, x2: Number) -> Number:
    """`x1 * x2`."""
    return x1 * x2


@operator()
def Div(x1: Number, x2: Number) -> Number:
    """`x1 / x2`. Integers round toward zero, and give 0 where `x2` is 0."""
    return x1 / x2


@operator()
def RealDiv(x1: Float, x2: Float) -> Float:
    """`x1 / x2` in floating point."""
    return x1 / x2


@operator(jumps=True)
def FloorDiv(x1: Number, x2: Number) -> Number:
    """Python's `x1 // x2`, which rounds down. Integers give 0 where `x2` is 0."""
    return arithmetic.floor_divide(x1, x2)


@operator(jumps=True)
def FloorMod(x1: Number, x2: Number) -> Number:
    """What FloorDiv leaves, which has the sign of `x2`. Integers give 0 where `x2` is 0."""
    return arithmetic.floor_remainder(x1, x2)


@operator(jumps=True)
def Mod(x1: Number, x2: Number) -> Number:
    """C's `fmod`, which has the sign of `x1`. Integers give 0 where `x2` is 0."""
    return arithmetic.remainder(x1, x2)


@operator()
def Pow(x1: Number, x2: Number) -> Number:
    """`x1` to the power `x2`."""
    return x1**x2


@operator()
def Maximum(x1: Same, x2: Same) -> Same:
    """The larger of the two, or NaN if either is."""
    return x1.maximum(x2)


@operator()
def Minimum(x1: Same, x2: Same) -> Same:
    """The smaller of the two, or NaN if either is."""
    return x1.minimum(x2)


@operator()
def ClipByValue(x: Number, clip_value_min: Number, clip_value_max: Number) -> Number:
    """`x` raised to the minimum, then lowered to the maximum."""
    return x.maximum(clip_value_min).minimum(clip_value_max)


@operator()
def SquaredDifference(x1: Number, x2: Number) -> Number:
    """`(x1 - x2) ** 2`."""
    return (x1 - x2) ** 2


@operator()
def Abs(x: Number) -> Number:
    """The absolute value."""
    return abs(x)


@operator()
def Neg(x: Number) -> Number:
    """`-x`."""
    return -x


@operator(jumps=True)
def Sign(x: Number) -> Number:
    """-1, 0 or 1. NaN stays NaN."""
    if x.dtype in FLOATS:
        return where(x > 0, 1, where(x < 0, -1, x))
    return (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype)


@operator()
def Square(x: Number) -> Number:
    """`x * x`."""
    return x * x


@operator()
def Sqrt(x: Float) -> Float:
    """The square root."""
    return arithmetic.sqrt(x)


@operator()
def Rsqrt(x: Float) -> Float:
    """`1 / sqrt(x)`."""
    return 1 / arithmetic.sqrt(x)


@operator()
def Reciprocal(x: Float) -> Float:
    """`1 / x`."""
    return 1 / x


@operator()
def Exp(x: Float, *, base: float = -1.0, scale: float = 1.0, shift: float = 0.0) -> Float:
    """`base ** (scale * x + shift)`. A base of -1 means e."""
    return arithmetic.exp(_scaled(x, scale, shift) * _logarithm_of(base))


@operator()
def Expm1(x: Float) -> Float:
    """`exp(x) - 1`, accurate near zero."""
    return arithmetic.expm1(x)


@operator()
def Log(x: Float, *, base: float = -1.0, scale: float = 1.0, shift: float = 0.0) -> Float:
    """The logarithm of `scale * x + shift`. A base of -1 means e."""
    return arithmetic.log(_scaled(x, scale, shift)) / _logarithm_of(base)


def _scaled(x: Tensor, scale: float, shift: float) -> Tensor:
    return x * scale + shift if shift else x * scale


def _logarithm_of(base: float) -> float:
    if base != -1 and not base > 0:
        raise GraphError(f"base must be positive or -1, not {base}")
    return 1.0 if base == -1 else math.log(base)


@operator()
def Log1p(x: Float) -> Float:
    """`log(1 + x)`, accurate near zero."""
    return arithmetic.log1p(x)


@operator()
def Erf(x: Float) -> Float:
    """The error function."""
    return arithmetic.erf(x)


@operator(jumps=True)
def Floor(x: Number) -> Number:
    """Rounds down."""
    return arithmetic.floor(x) if x.dtype in FLOATS else x


@operator(jumps=True)
def Ceil(x: Number) -> Number:
    """Rounds up."""
    return arithmetic.ceil(x) if x.dtype in FLOATS else x


@operator(jumps=True)
def Round(x: Number, *, decimals: int = 0) -> Number:
    """Rounds half to even, at `decimals` places after the point, or before it if negative."""
    if x.dtype not in FLOATS:
        return x if decimals >= 0 else _round_integers(x, 10 ** min(-decimals, 20))
    if decimals == 0:
        return arithmetic.round_to_even(x)
    if abs(decimals) > (limit := np.finfo(working_type(x.dtype)).maxexp * 3 // 10):
        raise GraphError(f"decimals must be between -{limit} and {limit}, not {decimals}")
    unit = 10.0 ** abs(decimals)
    if decimals < 0:
        return arithmetic.round_to_even(x / unit) * unit
    # A number that overflows when scaled has no fractional digits there to round.
    return where(abs(x * unit) < math.inf, arithmetic.round_to_even(x * unit) / unit, x)


def _round_integers(x: Tensor, unit: int) -> Tensor:
    if unit > extremes(x.dtype)[1]:
        raise GraphError(f"{x.dtype} cannot be rounded to multiples of {unit}")
    whole, rest = arithmetic.floor_divide(x, unit), arithmetic.floor_remainder(x, unit)
    return (whole + (rest + (whole & 1) > unit // 2).astype(x.dtype)) * unit


@operator()
def ClipByValueV2(x: Number, clip_value_min: Number, clip_value_max: Number) -> Number:
    """ClipByValue, under the name that torchair gives PyTorch's `clamp`."""
    return ClipByValue(x, clip_value_min, clip_value_max)


@operator(jumps=True)
def TruncateDiv(x1: Number, x2: Number) -> Number:
    """`x1 / x2`, rounded toward zero. Integers give 0 where `x2` is 0."""
    if x1.dtype not in FLOATS:
        return x1 / x2
    quotient = (x1 / x2).astype(x1.dtype)
    return arithmetic.copysign(arithmetic.floor(abs(quotient)), quotient)


@operator(jumps=True)
def NanToNum(x: Number, *, nan: float, posinf: float, neginf: float) -> Number:
    """`x` with NaN and the two infinities replaced."""
    if x.dtype not in FLOATS:
        return x
    finite = where(x.equal(math.inf), posinf, where(x.equal(-math.inf), neginf, x))
    return where(x.not_equal(x), nan, finite)
