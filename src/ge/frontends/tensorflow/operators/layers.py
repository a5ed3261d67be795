"""Convolutions, pools and batch normalisation."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ge.error import GraphError
from ge.es import all as ops
from ge.frontends.tensorflow.converters import Ints, converts
from ge.frontends.tensorflow.values import Holder
from ge.ops.core.definition import expect_one_of
from ge.ops.nn.layouts import IMAGE_LAYOUTS, VOLUME_LAYOUTS
from ge.ops.nn.windows import spatial_entries


def _pads(padding: str, explicit: Ints, layout: str) -> list[int]:
    """TensorFlow lists a pair for every axis, and GE for the spatial ones."""
    expect_one_of("data_format", layout, (*IMAGE_LAYOUTS, *VOLUME_LAYOUTS))
    expect_one_of("padding", padding, ("SAME", "VALID", "EXPLICIT"))
    if bool(explicit) != (padding == "EXPLICIT"):
        raise GraphError(f"padding is {padding}, but explicit_paddings is {list(explicit)}")
    sides = [spatial_entries("explicit_paddings", explicit[n::2], layout, 0) for n in (0, 1)]
    return [each for pair in zip(*sides, strict=True) for each in pair]


def _convolution(
    depthwise: bool,
    x: Holder,
    filter: Holder,
    *,
    strides: Ints,
    padding: str,
    explicit_paddings: Ints = (),
    data_format: str = "NHWC",
    dilations: Ints = (),
) -> Holder:
    return ops.FittedConvolution(
        x,
        filter,
        strides=strides,
        pads=_pads(padding, explicit_paddings, data_format),
        dilations=dilations,
        same=padding == "SAME",
        depthwise=depthwise,
        data_format=data_format,
    )


converts("Conv2D", hints="use_cudnn_on_gpu")(partial(_convolution, False))
converts("Conv3D")(partial(_convolution, False, data_format="NDHWC"))
converts("DepthwiseConv2dNative")(partial(_convolution, True))


@converts("Conv2DBackpropInput", hints="use_cudnn_on_gpu")
def transposed_convolution(
    input_sizes: Holder,
    filter: Holder,
    x: Holder,
    *,
    strides: Ints,
    padding: str,
    explicit_paddings: Ints = (),
    data_format: str = "NHWC",
    dilations: Ints = (),
) -> Holder:
    return ops.FittedTransposedConvolution(
        input_sizes,
        filter,
        x,
        strides=strides,
        pads=_pads(padding, explicit_paddings, data_format),
        dilations=dilations,
        same=padding == "SAME",
        data_format=data_format,
    )


converts("Conv3DBackpropInputV2")(partial(transposed_convolution, data_format="NDHWC"))


@converts("MaxPool")
def max_pool(
    x: Holder,
    *,
    ksize: Ints,
    strides: Ints,
    padding: str,
    explicit_paddings: Ints = (),
    data_format: str = "NHWC",
) -> Holder:
    return ops.MaxPoolV3(
        x,
        ksize=ksize,
        strides=strides,
        padding_mode="CALCULATED" if padding == "EXPLICIT" else padding,
        pads=_pads(padding, explicit_paddings, data_format),
        data_format=data_format,
    )


def _volume_pool(
    pool: Callable[..., Holder],
    x: Holder,
    *,
    ksize: Ints,
    strides: Ints,
    padding: str,
    data_format: str = "NDHWC",
) -> Holder:
    expect_one_of("data_format", data_format, VOLUME_LAYOUTS)
    expect_one_of("padding", padding, ("SAME", "VALID"))
    y = pool(
        ops.TransposeD(x, perm=[data_format.index(letter) for letter in "NCDHW"]),
        kernel_shape=spatial_entries("ksize", ksize, data_format),
        strides=spatial_entries("strides", strides, data_format),
        auto_pad="SAME_UPPER" if padding == "SAME" else padding,
    )
    return ops.TransposeD(y, perm=["NCDHW".index(letter) for letter in data_format])


converts("AvgPool3D")(partial(_volume_pool, ops.AveragePooling))
converts("MaxPool3D")(partial(_volume_pool, lambda x, **sliding: ops.MaxPooling(x, **sliding).y))


@converts(
    "FusedBatchNorm",
    "FusedBatchNormV2",
    "FusedBatchNormV3",
    outputs="y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3",
    hints="U",
)
def batch_norm(
    x: Holder,
    scale: Holder,
    offset: Holder,
    mean: Holder,
    variance: Holder,
    *,
    epsilon: float = 0.0001,
    exponential_avg_factor: float = 1.0,
    data_format: str = "NHWC",
    is_training: bool = True,
) -> list[Holder]:
    """The reserves are private to TensorFlow's gradient, so they are not given."""
    results = ops.BatchNorm(
        x,
        scale,
        offset,
        mean,
        variance,
        epsilon=epsilon,
        exponential_avg_factor=exponential_avg_factor,
        data_format=data_format,
        is_training=is_training,
    )
    return [results.y, results.batch_mean, results.batch_variance]
