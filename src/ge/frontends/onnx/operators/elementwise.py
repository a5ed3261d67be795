"""ONNX operators that work element by element."""

from __future__ import annotations

from functools import reduce

from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, Site, converts

# fmt: off
_UNARY = {
    "IsNaN": "IsNan", "Not": "LogicalNot",
    **{name: name for name in (
        "Abs", "Ceil", "Erf", "Exp", "Floor", "HardSwish", "Identity", "Log", "Mish", "Neg",
        "Reciprocal", "Relu", "Sigmoid", "Sign", "Softplus", "Softsign", "Sqrt", "Tanh",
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


@converts("Pow", since=7)
def power(x: Holder, y: Holder) -> Holder:
    return ops.CastLike(ops.Pow(x, y), x)


@converts("Where")
def where(condition: Holder, x: Holder, y: Holder) -> Holder:
    return ops.SelectV2(condition, x, y)


@converts("Clip", since=6)
def clip_by_attributes(x: Holder, *, min: float | None = None, max: float | None = None) -> Holder:
    x = x if min is None else ops.Maximum(x, min)
    return x if max is None else ops.Minimum(x, max)


@converts("Clip", since=11)
def clip(x: Holder, low: Holder | None = None, high: Holder | None = None) -> Holder:
    x = x if low is None else ops.Maximum(x, low)
    return x if high is None else ops.Minimum(x, high)


@converts("LeakyRelu")
def leaky_relu(x: Holder, *, alpha: float = 0.01) -> Holder:
    return ops.LeakyRelu(x, negative_slope=alpha)


@converts("Elu")
def elu(x: Holder, *, alpha: float = 1.0) -> Holder:
    return ops.Elu(x, alpha=alpha)


@converts("Selu")
def selu(
    x: Holder, *, alpha: float = 1.6732632423543772, gamma: float = 1.05070098735548
) -> Holder:
    return ops.Elu(x, alpha=alpha, scale=gamma)


@converts("HardSigmoid")
def hard_sigmoid(x: Holder, *, alpha: float = 0.2, beta: float = 0.5) -> Holder:
    return ops.HardSigmoid(x, alpha=alpha, beta=beta)


@converts("Gelu")
def gelu(x: Holder, *, approximate: str = "none") -> Holder:
    return ops.GeluV2(x, approximate=approximate)
