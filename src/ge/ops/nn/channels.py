"""Operators that normalise or scale a tensor channel by channel."""

from functools import reduce

from ge._base.types import DType, promote
from ge._compiler.loops.arithmetic import sqrt, where
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, full, reduce_over
from ge._compiler.loops.values import literal
from ge.ops.arrays.padding import padded
from ge.ops.core.definition import Float, Number, expect_one_of, operator
from ge.ops.nn.activations import Swish
from ge.ops.nn.convolution import per_group
from ge.ops.nn.layouts import channel_axis, expect_channels, labelled
from ge.ops.nn.normalisation import moments


def as_type(x: Tensor, dtype: DType) -> Tensor:
    """`astype` that does not round a 16-bit float which already has the type."""
    return x if x.dtype == dtype else x.astype(dtype)


def _along(x: Tensor, axis: int, vector: Tensor, name: str) -> Tensor:
    """A vector with an element for each channel, shaped to broadcast against `x`."""
    require_equal(vector.size, x.shape[axis], f"{name} has {{}} elements for {{}} channels")
    return vector.reshape([x.shape[axis], *[1] * (x.rank - 1 - axis)])


def with_vectors(x: Tensor, axis: int, **vectors: Tensor) -> list[Tensor]:
    """`x` and the vectors in their common type: those of a 16-bit tensor are often float32."""
    dtype = reduce(promote, (vector.dtype for vector in vectors.values()), x.dtype)
    shaped = [_along(x, axis, vector, name) for name, vector in vectors.items()]
    return [as_type(each, dtype) for each in (x, *shaped)]


def normalised(
    x: Tensor, mean: Tensor, variance: Tensor, scale: Tensor, offset: Tensor, epsilon: float
) -> Tensor:
    return (x - mean) * (scale / sqrt(variance + epsilon)) + offset


@operator(outputs="y mean variance")
def InstanceNorm(
    x: Float, gamma: Tensor, beta: Tensor, *, data_format: str = "NDHWC", epsilon: float = 1e-06
) -> tuple[Float, Tensor, Tensor]:
    """Standardises each channel of each sample. The statistics keep the rank of `x`.

    GE leaves `data_format` at its default whatever `x` is. So that default counts only for an `x`
    of rank 5 that has no format. Any other follows its own format, and with none is (N, C, ...).
    """
    if data_format == "NDHWC" and (x.rank != 5 or x.format != "ND"):
        data_format = x.format
    axis = channel_axis(x, data_format)
    wide, gamma, beta = with_vectors(x, axis, gamma=gamma, beta=beta)
    mean, variance = moments(wide, [other for other in range(1, x.rank) if other != axis])
    y = normalised(wide, mean, variance, gamma, beta, epsilon)
    return labelled(as_type(y, x.dtype), data_format), mean, variance


@operator(outputs="y mean variance")
def GroupNorm(
    x: Float,
    gamma: Tensor,
    beta: Tensor,
    *,
    num_groups: int,
    data_format: str = "NCHW",
    eps: float = 0.0001,
    is_training: bool = True,
) -> tuple[Float, Tensor, Tensor]:
    """Standardises each group of channels of each sample. The statistics are [N, num_groups].

    As in GE, `x` is (N, C, ...) whatever `data_format` says.
    """
    expect_channels(x)
    batch, channels, *spatial = x.shape
    groups = [num_groups, per_group(channels, num_groups, "channels")]
    wide, *vectors = with_vectors(x, 1, gamma=gamma, beta=beta)
    grouped = wide.reshape([batch, *groups, *spatial])
    gamma, beta = (vector.reshape([*groups, *vector.shape[1:]]) for vector in vectors)
    mean, variance = moments(grouped, range(2, grouped.rank))
    y = normalised(grouped, mean, variance, gamma, beta, eps).reshape(x.shape)
    shape = [batch, num_groups]
    return labelled(as_type(y, x.dtype), "NCHW"), mean.reshape(shape), variance.reshape(shape)


@operator(outputs="y mean rstd")
def GroupNormV2(
    x: Float,
    gamma: Tensor,
    beta: Tensor,
    *,
    num_groups: int,
    data_format: str = "NHWC",
    eps: float = 1e-05,
    is_training: bool = True,
) -> tuple[Float, Tensor, Tensor]:
    """GroupNorm that gives `1 / sqrt(variance + eps)` in place of the variance."""
    y, mean, variance = GroupNorm(x, gamma, beta, num_groups=num_groups, eps=eps)
    return y, mean, 1 / sqrt(variance + eps)


@operator(outputs="y mean variance")
def GroupNormSilu(
    x: Float, gamma: Tensor | None, beta: Tensor | None, *, num_groups: int, eps: float = 0.0001
) -> tuple[Float, Tensor, Tensor]:
    """GroupNormV2, and then Swish. The third output is that operator's, whatever its name says."""
    expect_channels(x)
    gamma = full(x.shape[1:2], literal(1, x.dtype)) if gamma is None else gamma
    beta = full(x.shape[1:2], literal(-0.0, x.dtype)) if beta is None else beta
    y, mean, reciprocal = GroupNormV2(x, gamma, beta, num_groups=num_groups, eps=eps)
    return Swish(y), mean, reciprocal


def _by_neighbours(
    x: Tensor, axis: int, size: int, bias: float, alpha: float, beta: float
) -> Tensor:
    require(size - 1, "the window has {} channels", size)
    squares = padded(x * x, {axis: ((size - 1) // 2, size // 2)}, literal(0, x.dtype))
    totals = reduce_over(
        "add",
        x.shape,
        [size],
        lambda *at: squares[(*at[:axis], at[axis] + at[-1], *at[axis + 1 : -1])],
    )
    return x / (totals * alpha + bias) ** beta


@operator()
def LRN(
    x: Float,
    *,
    depth_radius: int = 5,
    bias: float = 1.0,
    alpha: float = 1.0,
    beta: float = 0.5,
    norm_region: str = "ACROSS_CHANNELS",
) -> Float:
    """`x / (bias + alpha * sum(x * x)) ** beta` over the channels within `depth_radius`.

    As in TensorFlow, `x` is NHWC unless it has a format.
    """
    expect_one_of("norm_region", norm_region, ("ACROSS_CHANNELS",))
    axis = channel_axis(x, "NHWC" if x.format == "ND" else x.format)
    return _by_neighbours(x, axis, 2 * depth_radius + 1, bias, alpha, beta)


@operator(ours=True)
def LocalResponseNorm(
    x: Float, *, size: int, bias: float = 1.0, alpha: float = 0.0001, beta: float = 0.75
) -> Float:
    """ONNX's LRN: `x / (bias + alpha * mean(x * x)) ** beta` over `size` channels on axis 1."""
    return _by_neighbours(x, channel_axis(x, "ND"), size, bias, alpha / max(size, 1), beta)


@operator()
def PRelu(x: Number, weight: Number) -> Number:
    """`x * weight` where `x` is negative, else `x`.

    A vector has one slope, or one for each channel: axis 1, unless the format of `x` ends with C.
    Any other `weight` broadcasts.
    """
    if weight.rank == 1 and weight.size != 1 and x.rank > 1:
        axis = channel_axis(x, x.format)
        weight = weight.broadcast([x.shape[axis]])
        weight = _along(x, axis, weight, "weight")
    return where(x < 0, x * weight, x)
