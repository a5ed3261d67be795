"""Activation functions."""

import math

from ge._base.types import FLOAT64, FLOATS
from ge._compiler.loops.arithmetic import erf, exp, expm1, log1p, tanh, where
from ge.error import GraphError
from ge.ops.arrays.slicing import SplitD
from ge.ops.core.definition import Float, Number, expect_one_of, operator


@operator()
def Relu(x: Number) -> Number:
    """`max(x, 0)`."""
    return x.maximum(0)


@operator()
def Relu6(x: Number) -> Number:
    """`x` clipped to the range 0 to 6."""
    return x.maximum(0).minimum(6)


@operator()
def LeakyRelu(x: Float, *, negative_slope: float = 0.0) -> Float:
    """`x`, times `negative_slope` where it is negative."""
    return where(x < 0, x * negative_slope, x)


@operator()
def Elu(x: Float, *, alpha: float = 1.0, scale: float = 1.0, input_scale: float = 1.0) -> Float:
    """`scale * x` where `x` is positive, else `scale * alpha * expm1(input_scale * x)`."""
    return where(x > 0, x, expm1(x * input_scale) * alpha) * scale


@operator()
def CeluV2(x: Float, *, alpha: float = 1.0) -> Float:
    """`x` where it is positive, else `alpha * expm1(x / alpha)`."""
    if alpha == 0:
        raise GraphError("alpha is 0")
    return Elu(x, alpha=alpha, input_scale=1 / alpha)


@operator(jumps=True)
def ThresholdedRelu(x: Float, *, alpha: float = 1.0) -> Float:
    """`x` where it exceeds `alpha`, else 0."""
    return where(x > alpha, x, 0)


@operator(jumps=True)
def ThresholdV2(x: Number, threshold: Number, value: Number | None) -> Number:
    """`x` where it exceeds `threshold`, else `value` or 0."""
    return where(x > threshold.scalar(), x, 0 if value is None else value.scalar())


@operator(outputs="output_y", jumps=True)
def Shrink(input_x: Number, *, lambd: float = 0.5, bias: float = 0.0) -> Number:
    """`x + bias` below `-lambd`, `x - bias` above `lambd`, and 0 between."""
    x = input_x if input_x.dtype in FLOATS else input_x.astype(FLOAT64)
    y = where(x < -lambd, x + bias, where(x > lambd, x - bias, 0))
    return y if x is input_x else y.astype(input_x.dtype)


@operator()
def Selu(x: Float) -> Float:
    """Elu with the constants that make a network self-normalising."""
    return Elu(x, alpha=1.6732632423543772, scale=1.0507009873554805)


@operator()
def Sigmoid(x: Float) -> Float:
    """`1 / (1 + exp(-x))`."""
    return 1 / (1 + exp(-x))


@operator()
def LogSigmoid(x: Float) -> Float:
    """`log(sigmoid(x))`."""
    return -Softplus(-x)


@operator(outputs="output_y")
def HardSigmoid(input_x: Float, *, alpha: float = 0.16666666, beta: float = 0.5) -> Float:
    """`alpha * x + beta`, clipped to the range 0 to 1."""
    return (input_x * alpha + beta).maximum(0).minimum(1)


@operator()
def HardSwish(x: Float) -> Float:
    """`x * relu6(x + 3) / 6`."""
    return x * HardSigmoid(x, alpha=1 / 6)


@operator()
def Swish(x: Float, *, scale: float = 1.0) -> Float:
    """`x * sigmoid(scale * x)`."""
    return x / (1 + exp(x * -scale))


@operator()
def SwiGlu(x: Float, *, dim: int = -1) -> Float:
    """`swish(a) * b`, where `a` is the first half of `x` along `dim` and `b` the second."""
    gate, value = SplitD(x, split_dim=dim, num_split=2)
    return Swish(gate) * value


@operator()
def GLU(x: Float, *, dim: int = -1) -> Float:
    """`a * sigmoid(b)`, where `a` is the first half of `x` along `dim` and `b` the second."""
    value, gate = SplitD(x, split_dim=dim, num_split=2)
    return value * Sigmoid(gate)


@operator(outputs="y gelu")
def GeGluV2(
    x: Float, *, dim: int = -1, approximate: int = 1, activate_left: bool = False
) -> tuple[Float, Float]:
    """`gelu` is the GELU of the second half of `x` along `dim`, and `y` that times the other half.

    `activate_left` takes the first half instead. `approximate` is 0 for erf and 1 for tanh.
    """
    expect_one_of("approximate", approximate, (0, 1))
    value, gate = SplitD(x, split_dim=dim, num_split=2)[:: -1 if activate_left else 1]
    gelu = GeluV2(gate, approximate="tanh" if approximate else "none")
    return value * gelu, gelu


@operator()
def Softplus(x: Float) -> Float:
    """`log(1 + exp(x))`."""
    return x.maximum(0) + log1p(exp(-abs(x)))


@operator()
def Softsign(x: Float) -> Float:
    """`x / (1 + abs(x))`."""
    return x / (1 + abs(x))


@operator()
def Mish(x: Float) -> Float:
    """`x * tanh(softplus(x))`."""
    return x * tanh(Softplus(x))


@operator()
def Gelu(x: Float) -> Float:
    """The tanh approximation of the Gaussian error linear unit."""
    # (1 + tanh(u)) / 2 is sigmoid(2 * u), which is cheaper and does not cancel.
    slope = -2 * math.sqrt(2 / math.pi)
    return x / (1 + exp(x * (x * x * (slope * 0.044715) + slope)))


@operator()
def GeluV2(x: Float, *, approximate: str = "none") -> Float:
    """The Gaussian error linear unit. `approximate` is "none" or "tanh"."""
    if approximate not in ("none", "tanh"):
        raise GraphError(f'approximate must be "none" or "tanh", not "{approximate}"')
    return Gelu(x) if approximate == "tanh" else x * (erf(x * math.sqrt(0.5)) * 0.5 + 0.5)


@operator()
def FastGelu(x: Float) -> Float:
    """`x * sigmoid(1.702 * x)`."""
    return Swish(x, scale=1.702)
