"""Batch normalisation, in the forms of TensorFlow, ONNX, Caffe and PyTorch."""

from ge._base.symbolic import Size, maximum, product
from ge._base.types import working_type
from ge._compiler.loops.arithmetic import sqrt, where
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor, full
from ge._compiler.loops.values import literal, size_value
from ge.error import GraphError
from ge.graph.registry import Effect
from ge.ops.core.definition import Float, expect_one_of, operator
from ge.ops.nn.channels import as_type, normalised, with_vectors
from ge.ops.nn.layouts import channel_axis, labelled
from ge.ops.nn.normalisation import moments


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
    wide, scale, offset, *statistics = with_vectors(x, axis, scale=scale, offset=offset, **given)
    mean, variance = statistics or moments(wide, _other_axes(x, layout))
    y = as_type(normalised(wide, mean, variance, scale, offset, epsilon), x.dtype)
    return labelled(y, layout), mean.reshape([x.shape[axis]]), variance.reshape([x.shape[axis]])


def _other_axes(x: Tensor, layout: str) -> list[int]:
    return [axis for axis in range(x.rank) if x.rank == 1 or axis != channel_axis(x, layout)]


def _samples(x: Tensor, layout: str) -> Size:
    """How many elements each channel has."""
    return product(x.shape[axis] for axis in _other_axes(x, layout))


def _unbiased(variance: Tensor, count: Size) -> Tensor:
    dtype = working_type(variance.dtype)
    return variance * full((), size_value(count, dtype) / size_value(maximum(count - 1, 1), dtype))


def _blended(old: Tensor, new: Tensor, share: float) -> Tensor:
    require_equal(old.size, new.size, "a running statistic has {} elements for {} channels")
    kept = as_type(old.reshape(new.shape), new.dtype)
    return as_type(kept * (1 - share) + new * share, old.dtype)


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
        batch[1] = _unbiased(used[1], _samples(x, data_format))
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
    weight = as_type(momentum.scalar(), dtype)
    factor = where(weight.equal(0), 0, 1 / weight)
    known = as_type(mean, dtype) * factor, as_type(variance, dtype) * factor
    scale = full([x.shape[axis]], literal(1, x.dtype)) if scale is None else scale
    offset = full([x.shape[axis]], literal(-0.0, x.dtype)) if offset is None else offset
    return _batch_norm(x, x.format, scale, offset, known if use_global_stats else None, epsilon)[0]


@operator()
def BNInfer(
    x: Float, scale: Tensor, offset: Tensor, mean: Tensor, variance: Tensor, *, epsilon: float
) -> Float:
    """`(x - mean) / sqrt(variance + epsilon) * scale + offset`.

    The channels are axis 1, unless the format of `x` ends with C.
    """
    return _batch_norm(x, x.format, scale, offset, (mean, variance), epsilon)[0]


@operator(outputs="y running_mean running_var save_mean save_rstd", effect=Effect.ASSIGNS)
def BatchNormV3(
    x: Float,
    weight: Tensor,
    bias: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    *,
    epsilon: float = 1e-05,
    momentum: float = 0.1,
    is_training: bool = True,
) -> tuple[Float, Tensor, Tensor, Tensor, Tensor]:
    """PyTorch's batch norm, with channels as in BNInfer.

    Training moves the running statistics, which may be variables, toward the batch's by `momentum`.
    The last outputs are the mean and the `1 / sqrt(variance + epsilon)` that `y` used.
    """
    known = None if is_training else (running_mean, running_var)
    y, mean, variance = _batch_norm(x, x.format, weight, bias, known, epsilon)
    if is_training:
        running_mean = _blended(running_mean, mean, momentum)
        running_var = _blended(running_var, _unbiased(variance, _samples(x, x.format)), momentum)
    return y, running_mean, running_var, mean, 1 / sqrt(variance + epsilon)


@operator(outputs="sum square_sum")
def BNTrainingReduce(x: Float) -> tuple[Tensor, Tensor]:
    """The sum and the sum of squares of each channel, in float32 at least."""
    axes, wide = _other_axes(x, x.format), as_type(x, working_type(x.dtype))
    return wide.sum(axes), (wide * wide).sum(axes)


@operator(outputs="y mean variance batch_mean batch_variance", effect=Effect.ASSIGNS)
def BNTrainingUpdate(
    x: Float,
    sum: Tensor,
    square_sum: Tensor,
    scale: Tensor,
    offset: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    factor: float,
    epsilon: float,
) -> tuple[Float, Tensor, Tensor, Tensor, Tensor]:
    """BNInfer by the statistics that BNTrainingReduce's sums give.

    `mean` and `variance`, which may be variables, move toward those by `factor`. As in PyTorch,
    `variance` takes the unbiased one.
    """
    count, dtype = _samples(x, x.format), working_type(x.dtype)
    first, second = (
        as_type(each, dtype) / full((), size_value(count, dtype)) for each in (sum, square_sum)
    )
    known = first, (second - first * first).maximum(0)
    y, new_mean, new_variance = _batch_norm(x, x.format, scale, offset, known, epsilon)
    running = (
        _blended(mean, new_mean, factor),
        _blended(variance, _unbiased(new_variance, count), factor),
    )
    return y, *running, new_mean, new_variance
