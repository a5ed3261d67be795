"""Convolutions, pools and batch normalisation."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from ge.error import GraphError
from ge.es import all as ops
from ge.frontends.nodes import in_layouts, with_extras
from ge.frontends.tensorflow.converters import Ints, converts
from ge.frontends.tensorflow.values import Holder
from ge.ops.core.definition import expect_one_of
from ge.ops.nn.layouts import IMAGE_LAYOUTS, VOLUME_LAYOUTS
from ge.ops.nn.windows import OPEN_PAD, spatial_entries


def _pads(padding: str, explicit: Ints, layout: str) -> list[int]:
    """TensorFlow lists a pair for every axis, and GE for the spatial ones."""
    expect_one_of("data_format", layout, (*IMAGE_LAYOUTS, *VOLUME_LAYOUTS))
    expect_one_of("padding", padding, ("SAME", "VALID", "EXPLICIT"))
    if bool(explicit) != (padding == "EXPLICIT"):
        raise GraphError(f"padding is {padding}, but explicit_paddings is {list(explicit)}")
    sides = [spatial_entries("explicit_paddings", explicit[n::2], layout, 0) for n in (0, 1)]
    return [each for pair in zip(*sides, strict=True) for each in pair]


def _window(
    strides: Ints, padding: str, explicit: Ints, layout: str, dilations: Ints
) -> dict[str, Any]:
    """The attributes of GE's convolutions."""
    pads, ones = _pads(padding, explicit, layout), [1] * len(layout)
    pads = [OPEN_PAD] * len(pads) if padding == "SAME" else pads
    return {"strides": strides, "pads": pads, "dilations": dilations or ones, "data_format": layout}


def _as_parsed(y: Holder, padding: str, layout: str) -> Holder:
    order = "DHWCN" if layout in VOLUME_LAYOUTS else "HWCN"
    return in_layouts(
        with_extras(y, padding=padding), layout, x=layout, out_backprop=layout, filter=order
    )


def _convolution(
    build: Callable[..., Holder],
    x: Holder,
    filter: Holder,
    *,
    strides: Ints,
    padding: str,
    explicit_paddings: Ints = (),
    data_format: str = "NHWC",
    dilations: Ints = (),
) -> Holder:
    window = _window(strides, padding, explicit_paddings, data_format, dilations)
    return _as_parsed(build(x, filter, **window), padding, data_format)


converts("Conv2D", hints="use_cudnn_on_gpu")(partial(_convolution, ops.Conv2D))
converts("Conv3D")(partial(_convolution, ops.Conv3D, data_format="NDHWC"))
converts("DepthwiseConv2dNative")(partial(_convolution, ops.DepthwiseConv2D))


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
    window = _window(strides, padding, explicit_paddings, data_format, dilations)
    y = ops.Conv2DBackpropInput(input_sizes, filter, x, **window)
    return _as_parsed(y, padding, data_format)


@converts("Conv3DBackpropInputV2")
def transposed_volume_convolution(
    input_sizes: Holder,
    filter: Holder,
    x: Holder,
    *,
    strides: Ints,
    padding: str,
    data_format: str = "NDHWC",
    dilations: Ints = (),
) -> Holder:
    return ops.FittedTransposedConvolution(
        input_sizes,
        filter,
        x,
        strides=strides,
        pads=_pads(padding, (), data_format),
        dilations=dilations,
        same=padding == "SAME",
        data_format=data_format,
    )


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
    pads = _pads(padding, explicit_paddings, data_format)
    if padding == "EXPLICIT":
        return ops.MaxPoolV3(x, ksize=ksize, strides=strides, pads=pads, data_format=data_format)
    return ops.MaxPool(x, ksize=ksize, strides=strides, padding=padding, data_format=data_format)


def _volume_window(ksize: Ints, strides: Ints, padding: str, layout: str) -> dict[str, Any]:
    """GE's pools would take shorter lists too."""
    expect_one_of("data_format", layout, VOLUME_LAYOUTS)
    expect_one_of("padding", padding, ("SAME", "VALID"))
    for name, values in {"ksize": ksize, "strides": strides}.items():
        spatial_entries(name, values, layout)
    return {"ksize": ksize, "strides": strides, "data_format": layout}


@converts("MaxPool3D")
def max_pool_of_volumes(
    x: Holder, *, ksize: Ints, strides: Ints, padding: str, data_format: str = "NDHWC"
) -> Holder:
    return ops.MaxPool3D(x, padding=padding, **_volume_window(ksize, strides, padding, data_format))


@converts("AvgPool3D")
def average_pool_of_volumes(
    x: Holder, *, ksize: Ints, strides: Ints, padding: str, data_format: str = "NDHWC"
) -> Holder:
    window = _volume_window(ksize, strides, padding, data_format)
    pads = [OPEN_PAD if padding == "SAME" else 0] * 6
    y = ops.AvgPool3D(x, pads=pads, count_include_pad=False, **window)
    return with_extras(y, padding=padding)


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
