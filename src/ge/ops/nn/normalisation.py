"""Operators that scale a tensor by statistics of its own rows."""

from ge._base.types import FLOAT32, NARROW_FLOATS
from ge._compiler.loops.arithmetic import exp, log, sqrt
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor
from ge.error import ShapeError
from ge.ops.core.definition import Float, Ints, operator


@operator()
def SoftmaxV2(x: Float, *, axes: Ints = (-1,), half_to_float: bool = False) -> Float:
    """Exponentials scaled to sum to one over `axes`. `half_to_float` widens a 16-bit result."""
    if half_to_float and x.dtype in NARROW_FLOATS:
        x = x.astype(FLOAT32)
    # Subtracting the maximum changes no result and keeps exp from overflowing.
    weights = exp(x - x.max(axes, keepdims=True))
    return weights * (1 / weights.sum(axes, keepdims=True))


@operator(outputs="logsoftmax")
def LogSoftmaxV2(logits: Float, *, axes: Ints = (-1,)) -> Float:
    """The logarithm of the softmax over `axes`."""
    shifted = logits - logits.max(axes, keepdims=True)
    return shifted - log(exp(shifted).sum(axes, keepdims=True))


@operator(ours=True)
def SoftmaxFromAxis(x: Float, *, axis: int = 1, logarithm: bool = False) -> Float:
    """The softmax, or its logarithm, over `axis` and all later axes: ONNX's before opset 13."""
    return (LogSoftmaxV2 if logarithm else SoftmaxV2)(x, axes=range(x.axis(axis), x.rank))


def moments(x: Tensor, axes: Ints) -> tuple[Tensor, Tensor]:
    """The mean and the variance over `axes`, which stay with size 1."""
    mean = x.mean(axes, keepdims=True)
    # Two passes, because E[x*x] - E[x]*E[x] cancels when the mean is large.
    return mean, ((x - mean) ** 2).mean(axes, keepdims=True)


def _standardised(x: Tensor, first_axis: int, epsilon: float) -> tuple[Tensor, ...]:
    """`x` at mean 0 and variance 1, then its mean, variance and reciprocal deviation."""
    mean, variance = moments(x, range(x.axis(first_axis), x.rank))
    reciprocal = 1 / sqrt(variance + epsilon)
    return (x - mean) * reciprocal, mean, variance, reciprocal


@operator(outputs="y mean variance")
def LayerNorm(
    x: Float,
    gamma: Float,
    beta: Float,
    *,
    begin_norm_axis: int = 0,
    begin_params_axis: int = 0,
    epsilon: float = 1e-07,
) -> tuple[Float, Float, Float]:
    """Standardises the axes from `begin_norm_axis` on, then applies `gamma` and `beta`."""
    unit, mean, variance, _ = _standardised(x, begin_norm_axis, epsilon)
    return unit * gamma + beta, mean, variance


@operator(outputs="y mean rstd")
def LayerNormV3(
    x: Float,
    gamma: Float,
    beta: Float,
    *,
    begin_norm_axis: int = 0,
    begin_params_axis: int = 0,
    epsilon: float = 1e-05,
) -> tuple[Float, Float, Float]:
    """LayerNorm that gives `1 / sqrt(variance + epsilon)` in place of the variance."""
    unit, mean, _, reciprocal = _standardised(x, begin_norm_axis, epsilon)
    return unit * gamma + beta, mean, reciprocal


@operator(outputs="y mean rstd")
def LayerNormV4(
    x: Float,
    normalized_shape: Tensor,
    gamma: Float | None,
    beta: Float | None,
    *,
    epsilon: float = 1e-05,
) -> tuple[Float, Float, Float]:
    """LayerNormV3 over the trailing axes, whose sizes are `normalized_shape`."""
    sizes = normalized_shape.sizes()
    if not 0 < len(sizes) <= x.rank:
        raise ShapeError(f"normalized_shape has {len(sizes)} sizes but x has rank {x.rank}")
    for size, wanted in zip(x.shape[-len(sizes) :], sizes, strict=True):
        require_equal(size, wanted, "x has size {} where normalized_shape has {}")
    y, mean, _, reciprocal = _standardised(x, -len(sizes), epsilon)
    y = y if gamma is None else y * gamma
    return y if beta is None else y + beta, mean, reciprocal


def _by_root_mean_square(
    x: Tensor, gamma: Tensor, axes: Ints, epsilon: float
) -> tuple[Tensor, Tensor]:
    reciprocal = 1 / sqrt((x * x).mean(axes, keepdims=True) + epsilon)
    return x * reciprocal * gamma, reciprocal


@operator(outputs="y rstd", ours=True)
def RmsNormFromAxis(
    x: Float, gamma: Float, *, axis: int = -1, epsilon: float = 1e-05
) -> tuple[Float, Float]:
    """RmsNorm over `axis` and all later axes, against which `gamma` broadcasts."""
    return _by_root_mean_square(x, gamma, range(x.axis(axis), x.rank), epsilon)


@operator(outputs="y rstd")
def RmsNorm(x: Float, gamma: Float, *, epsilon: float = 1e-06) -> tuple[Float, Float]:
    """`x * rstd * gamma`, with `rstd = 1 / sqrt(mean(x * x) + epsilon)` over `gamma`'s axes."""
    return _by_root_mean_square(x, gamma, range(-gamma.rank, 0), epsilon)


@operator(outputs="y rstd x")
def AddRmsNorm(
    x1: Float, x2: Float, gamma: Float, *, epsilon: float = 1e-06
) -> tuple[Float, Float, Float]:
    """RmsNorm of `x = x1 + x2`, and that sum."""
    x = x1 + x2
    return *RmsNorm(x, gamma, epsilon=epsilon), x


@operator(outputs="y1 y2 rstd x")
def AddRmsNormCast(
    x1: Float, x2: Float, gamma: Float, *, epsilon: float = 1e-06
) -> tuple[Tensor, Float, Float, Float]:
    """AddRmsNorm whose result comes twice: as float32, and in the operands' type."""
    y, reciprocal, x = AddRmsNorm(x1, x2, gamma, epsilon=epsilon)
    return y.astype(FLOAT32), y, reciprocal, x
