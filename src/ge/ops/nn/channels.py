"""Operators that normalise or scale a tensor channel by channel."""

from functools import reduce

from ge._base.symbolic import maximum
from ge._base.types import DType, promote, working_type
from ge._compiler.loops.arithmetic import sqrt, where
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, full, reduce_over
from ge._compiler.loops.values import literal, size_value
from ge.error import GraphError
from ge.ops.arrays.padding import padded
from ge.ops.core.definition import Float, Number, expect_one_of, operator
from ge.ops.nn.convolution import per_group
from ge.ops.nn.layouts import channel_axis, expect_channels, labelled
from ge.ops.nn.normalisation import moments


def _as_type(x: Tensor, dtype: DType) -> Tensor:
    """`astype` that does not round a 16-bit float which already has the type."""
    return x if x.dtype == dtype else x.astype(dtype)


def _along(x: Tensor, axis: int, vector: Tensor, name: str) -> Tensor:
    """A vector with an element for each channel, shaped to broadcast against `x`."""
    require_equal(vector.size, x.shape[axis], f"{name} has {{}} elements for {{}} channels")
    return vector.reshape([x.shape[axis], *[1] * (x.rank - 1 - axis)])


def _with_vectors(x: Tensor, axis: int, **vectors: Tensor) -> list[Tensor]:
    """`x` and the vectors in their common type: those of a 16-bit tensor are often float32."""
    dtype = reduce(promote, (vector.dtype for vector in vectors.values()), x.dtype)
    shaped = [_along(x, axis, vector, name) for name, vector in vectors.items()]
    return [_as_type(each, dtype) for each in (x, *shaped)]


def _normalised(
    x: Tensor, mean: Tensor, variance: Tensor, scale: Tensor, offset: Tensor, epsilon: float
) -> Tensor:
    return (x - mean) * (scale / sqrt(variance + epsilon)) + offset


def _batch_norm(
    x: Tensor,
    layout: str,
    scale: Tensor,
    offset: Tensor,
    known: tuple[Tensor, Tensor] | None,
    epsilon: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """The result, and the mean and variance that it used: those `known`, or else the batch's."""
    if x.rank == 1:  # a batch of one channel
        y, mean, variance = _batch_norm(x.unsqueeze([1]), layout, scale, offset, known, epsilon)
        return y.squeeze([1]), mean, variance
    axis = channel_axis(x, layout)
    given = {"mean": known[0], "variance": known[1]} if known else {}
    wide, scale, offset, *statistics = _with_vectors(x, axis, scale=scale, offset=offset, **given)
    mean, variance = statistics or moments(wide, [a for a in range(x.rank) if a != axis])
    y = _as_type(_normalised(wide, mean, variance, scale, offset, epsilon), x.dtype)
    return labelled(y, layout), mean.reshape([x.shape[axis]]), variance.reshape([x.shape[axis]])


def _blended(old: Tensor, new: Tensor, share: float) -> Tensor:
    require_equal(old.size, new.size, "a running statistic has {} elements for {} channels")
    kept = _as_type(old.reshape(new.shape), new.dtype)
    return _as_type(kept * (1 - share) + new * share, old.dtype)


@operator(outputs="y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3")
def BatchNorm(
    x: Float,
    scale: Tensor,
    offset: Tensor,
    mean: Tensor | None,
    variance: Tensor | None,
    *,
    epsilon: float = 0.0001,
    data_format: str = "NHWC",
    is_training: bool = True,
    exponential_avg_factor: float = 1.0,
) -> tuple[Float, Tensor, Tensor, Tensor, Tensor, Tensor]:
    """TensorFlow's FusedBatchNormV3. Unless `is_training`, it uses `mean` and `variance`.

    In training, `batch_variance` is unbiased, and both statistics are blended into the given ones
    by `exponential_avg_factor`. The reserves are the mean and variance that `y` used, and a zero.
    """
    given = None if mean is None or variance is None else (mean, variance)
    if given is None and (not is_training or exponential_avg_factor != 1):
        raise GraphError("inference and running averages need the inputs mean and variance")
    y, *used = _batch_norm(x, data_format, scale, offset, None if is_training else given, epsilon)
    batch = list(used)
    if is_training:
        count = x.size // scale.size if scale.size != 0 else 0
        dtype = working_type(used[1].dtype)
        correction = size_value(count, dtype) / size_value(maximum(count - 1, 1), dtype)
        batch[1] = used[1] * full((), correction)
        if given and exponential_avg_factor != 1:
            batch = [_blended(given[i], batch[i], exponential_avg_factor) for i in (0, 1)]
    return y, batch[0], batch[1], used[0], used[1], full([1], literal(0, used[0].dtype))


@operator(outputs="y running_mean running_variance batch_mean batch_variance", ours=True)
def BatchNormTraining(
    x: Float,
    scale: Tensor,
    offset: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    epsilon: float = 1e-05,
    momentum: float = 0.9,
) -> tuple[Float, Tensor, Tensor, Tensor, Tensor]:
    """ONNX's BatchNormalization in training mode. Channels are axis 1, and variances biased."""
    y, new_mean, new_variance = _batch_norm(x, "ND", scale, offset, None, epsilon)
    running = _blended(mean, new_mean, 1 - momentum), _blended(variance, new_variance, 1 - momentum)
    return y, *running, new_mean, new_variance


@operator()
def BNInference(
    x: Float,
    mean: Tensor,
    variance: Tensor,
    momentum: Tensor,
    scale: Tensor | None,
    offset: Tensor | None,
    *,
    epsilon: float = 1e-05,
    use_global_stats: bool = True,
    mode: int = 1,
) -> Float:
    """Caffe's batch norm: `mean` and `variance` are divided by `momentum`, or are 0 if it is.

    Without `use_global_stats` it uses the batch's own. Without a format, channels are axis 1.
    """
    expect_one_of("mode", mode, (1,))
    axis, dtype = channel_axis(x, x.format), working_type(x.dtype)
    weight = _as_type(momentum.scalar(), dtype)
    factor = where(weight.equal(0), 0, 1 / weight)
    known = _as_type(mean, dtype) * factor, _as_type(variance, dtype) * factor
    scale = full([x.shape[axis]], literal(1, x.dtype)) if scale is None else scale
    offset = full([x.shape[axis]], literal(-0.0, x.dtype)) if offset is None else offset
    return _batch_norm(x, x.format, scale, offset, known if use_global_stats else None, epsilon)[0]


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
    wide, gamma, beta = _with_vectors(x, axis, gamma=gamma, beta=beta)
    mean, variance = moments(wide, [other for other in range(1, x.rank) if other != axis])
    y = _normalised(wide, mean, variance, gamma, beta, epsilon)
    return labelled(_as_type(y, x.dtype), data_format), mean, variance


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
    wide, *vectors = _with_vectors(x, 1, gamma=gamma, beta=beta)
    grouped = wide.reshape([batch, *groups, *spatial])
    gamma, beta = (vector.reshape([*groups, *vector.shape[1:]]) for vector in vectors)
    mean, variance = moments(grouped, range(2, grouped.rank))
    y = _normalised(grouped, mean, variance, gamma, beta, eps).reshape(x.shape)
    shape = [batch, num_groups]
    return labelled(_as_type(y, x.dtype), "NCHW"), mean.reshape(shape), variance.reshape(shape)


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
