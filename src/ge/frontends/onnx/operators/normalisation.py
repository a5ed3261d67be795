"""ONNX's normalisations by channel, by group and by norm."""

from __future__ import annotations

from collections.abc import Sequence

from ge.es import all as ops
from ge.frontends.nodes import in_layouts, with_extras
from ge.frontends.onnx.converters import Holder, Ints, Site, converts
from ge.frontends.onnx.protos import data_type
from ge.graph import DataType
from ge.ops.core.definition import expect_one_of


@converts("BatchNormalization", since=7)
def batch_normalization(
    x: Holder,
    scale: Holder,
    bias: Holder,
    mean: Holder,
    variance: Holder,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: int = 0,
    site: Site,
) -> Sequence[Holder]:
    """Before opset 14, asking for the statistics is what selects training."""
    # Without `spatial` every position is a channel of its own.
    operands = x if spatial else ops.Flatten(x), scale, bias, mean, variance
    if training_mode or (site.opset < 14 and site.output_count > 1):
        y, *statistics = ops.BatchNormTraining(*operands, epsilon=epsilon, momentum=momentum)
    else:
        y = ops.BatchNorm(*operands, epsilon=epsilon, data_format="NCHW", is_training=False).y
        y, statistics = in_layouts(y, "NCHW", x="NCHW"), []
    if spatial:
        return y, *statistics
    return _shaped_like(y, x), *(_shaped_like(each, mean) for each in statistics)


def _shaped_like(x: Holder, other: Holder) -> Holder:
    return ops.Reshape(x, ops.Shape(other, dtype=DataType.DT_INT64))


def stashed(x: Holder, stash_type: int) -> Holder:
    """Statistics are computed in float32 at least, so only a wider type changes anything."""
    wanted = data_type(stash_type)
    return ops.Cast(x, dst_type=wanted) if wanted == DataType.DT_DOUBLE else x


@converts("InstanceNormalization", since=6)
def instance_normalization(
    x: Holder, scale: Holder, bias: Holder, *, epsilon: float = 1e-5
) -> Holder:
    return ops.InstanceNorm(x, scale, bias, data_format="ND", epsilon=epsilon).y


@converts("GroupNormalization")
def group_normalization(
    x: Holder,
    scale: Holder,
    bias: Holder,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
    site: Site,
) -> Holder:
    if site.opset < 21:
        # The scale and the bias then had an element for each group, not for each channel.
        width = ops.Shape(x, dtype=DataType.DT_INT64)[1:2] / num_groups
        scale, bias = (ops.Expand(ops.Unsqueeze(v, axes=[1]), width) for v in (scale, bias))
    y = ops.GroupNorm(stashed(x, stash_type), scale, bias, num_groups=num_groups, eps=epsilon).y
    return ops.CastLike(y, x) if data_type(stash_type) is DataType.DT_DOUBLE else y


@converts("RMSNormalization")
def rms_normalization(
    x: Holder, scale: Holder, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Holder:
    y = ops.RmsNormFromAxis(stashed(x, stash_type), scale, axis=axis, epsilon=epsilon).y
    return ops.CastLike(y, scale)


@converts("MeanVarianceNormalization", since=9)
def mean_variance_normalization(
    x: Holder, *, axes: Ints = (0, 2, 3), epsilon: float = 1e-9
) -> Holder:
    centred = x - ops.ReduceMean(x, axes, keep_dims=True)
    return centred / (ops.Sqrt(ops.ReduceMean(centred * centred, axes, keep_dims=True)) + epsilon)


@converts("LpNormalization")
def lp_normalization(x: Holder, *, axis: int = -1, p: int = 2) -> Holder:
    expect_one_of("p", p, (1, 2))
    total = ops.ReduceSumD(abs(x) if p == 1 else x * x, axes=[axis], keep_dims=True)
    return ops.SelectV2(ops.Equal(total, 0), 0, x / (total if p == 1 else ops.Sqrt(total)))


@converts("LRN")
def lrn(
    x: Holder, *, size: int, alpha: float = 0.0001, beta: float = 0.75, bias: float = 1.0
) -> Holder:
    if size < 1 or size % 2 == 0:
        return ops.LocalResponseNorm(x, size=size, bias=bias, alpha=alpha, beta=beta)
    y = ops.LRN(x, depth_radius=size // 2, bias=bias, alpha=alpha / size, beta=beta)
    return in_layouts(y, "NCHW", x="NCHW")


@converts("PRelu", since=7)
def prelu(x: Holder, slope: Holder) -> Holder:
    return with_extras(ops.PRelu(x, slope), "onnx.PRelu")
