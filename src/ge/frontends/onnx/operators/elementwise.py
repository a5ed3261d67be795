"""ONNX operators that work element by element."""

from __future__ import annotations

import math
from functools import reduce

import numpy as np

from ge._base.types import NUMBERS, Array, limits
from ge.error import GraphError
from ge.es import all as ops
from ge.frontends.nodes import like_first_input, prepared
from ge.frontends.onnx.converters import Holder, Site, converts, known_value

_GREATEST = 3.4028234663852886e38  # of the float32 numbers
_SELU = 1.6732632423543772, 1.05070098735548

# fmt: off
_UNARY = {
    "BitwiseNot": "Invert", "IsNaN": "IsNan", "Not": "LogicalNot",
    **{name: name for name in (
        "Abs", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Ceil", "Cos",
        "Cosh", "Erf", "Exp", "Expm1", "Floor", "HardSwish", "Log", "Log1p", "Mish",
        "Neg", "Reciprocal", "Relu", "Round", "Sigmoid", "Sign", "Sin", "Sinh", "Softplus",
        "Softsign", "Sqrt", "Tan", "Tanh",
    )},
}
_BINARY = {
    "And": "LogicalAnd", "GreaterOrEqual": "GreaterEqual", "LessOrEqual": "LessEqual",
    "Or": "LogicalOr", "Xor": "NotEqual",
    **{name: name for name in (
        "Add", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Div", "Equal", "Greater", "Less", "Mul",
        "Sub",
    )},
}
# fmt: on
_FOLDS = {"Max": ops.Maximum, "Min": ops.Minimum, "Sum": ops.Add}


@converts(*_UNARY)
def unary(x: Holder, *, site: Site) -> list[Holder]:
    return site.builder.apply(_UNARY[site.op_type], [x])


@converts(*_BINARY, since=7)
def binary(a: Holder, b: Holder, *, site: Site) -> list[Holder]:
    return site.builder.apply(_BINARY[site.op_type], [a, b])


@converts(*_FOLDS)
def fold(first: Holder, *others: Holder, site: Site) -> Holder:
    return reduce(_FOLDS[site.op_type], others, first)


@converts("Mean")
def mean(first: Holder, *others: Holder) -> Holder:
    return reduce(ops.Add, others, first) / (1 + len(others))


@converts("Mod")
def modulo(a: Holder, b: Holder, *, fmod: int = 0) -> Holder:
    return ops.Mod(a, b) if fmod else ops.FloorMod(a, b)


@converts("BitShift")
def bit_shift(x: Holder, count: Holder, *, direction: str) -> Holder:
    if direction not in ("LEFT", "RIGHT"):
        raise GraphError(f'direction must be "LEFT" or "RIGHT", not "{direction}"')
    return (ops.LeftShift if direction == "LEFT" else ops.RightShift)(x, count)


@converts("IsInf")
def is_infinite(x: Holder, *, detect_negative: int = 1, detect_positive: int = 1) -> Holder:
    if detect_negative and detect_positive:
        return ops.IsInf(x)
    # Nothing equals NaN.
    return ops.Equal(x, -math.inf if detect_negative else math.inf if detect_positive else math.nan)


@converts("Pow", since=7)
def power(x: Holder, y: Holder) -> Holder:
    return like_first_input(ops.Pow(x, y))


@converts("Where")
def where(condition: Holder, x: Holder, y: Holder) -> Holder:
    return ops.SelectV2(condition, x, y)


@converts("Clip", since=6)
def clip_by_attributes(x: Holder, *, min: float = -_GREATEST, max: float = _GREATEST) -> Holder:
    return ops.ClipByValue(x, min, max)


@converts("Clip", since=11)
def clip(x: Holder, low: Holder | None = None, high: Holder | None = None) -> Holder:
    return ops.ClipByValue(x, _bound(low, high or x, False), _bound(high, low or x, True))


def _bound(given: Holder | None, other: Holder, is_upper: bool) -> Holder | Array:
    """One that is left out is the extreme of the type of `other`. Some exporters give a bound the
    shape [1], which must not change the shape of `x`."""
    value = known_value(given or other)
    if given is not None:
        return given if value is not None and not value.ndim else prepared("Reshape", given, ())
    if value is None or value.dtype not in NUMBERS:
        return prepared("FiniteLimit", other, greatest=is_upper)
    ends = limits(value.dtype)
    return np.array(ends.max if is_upper else ends.min, value.dtype)


@converts("LeakyRelu")
def leaky_relu(x: Holder, *, alpha: float = 0.01) -> Holder:
    return ops.LeakyRelu(x, negative_slope=alpha)


@converts("Elu")
def elu(x: Holder, *, alpha: float = 1.0) -> Holder:
    return ops.Elu(x, alpha=alpha)


@converts("Celu")
def celu(x: Holder, *, alpha: float = 1.0) -> Holder:
    return ops.CeluV2(x, alpha=alpha)


@converts("ThresholdedRelu")
def thresholded_relu(x: Holder, *, alpha: float = 1.0) -> Holder:
    return ops.ThresholdedRelu(x, alpha=alpha)


@converts("Shrink")
def shrink(x: Holder, *, bias: float = 0.0, lambd: float = 0.5) -> Holder:
    return ops.Shrink(x, lambd=lambd, bias=bias)


@converts("Swish")
def swish(x: Holder, *, alpha: float = 1.0) -> Holder:
    return ops.Swish(x, scale=alpha)


@converts("Selu")
def selu(x: Holder, *, alpha: float = _SELU[0], gamma: float = _SELU[1]) -> Holder:
    return ops.Selu(x) if (alpha, gamma) == _SELU else ops.Elu(x, alpha=alpha, scale=gamma)


@converts("HardSigmoid")
def hard_sigmoid(x: Holder, *, alpha: float = 0.2, beta: float = 0.5) -> Holder:
    return ops.HardSigmoid(x, alpha=alpha, beta=beta)


@converts("Gelu")
def gelu(x: Holder, *, approximate: str = "none") -> Holder:
    return ops.GeluV2(x, approximate=approximate)
