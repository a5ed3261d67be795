"""ONNX's convolutions and pools. Ours take most of their attributes under the same names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ge.es import all as ops
from ge.frontends.layouts import reading_as
from ge.frontends.onnx.converters import Holder, Ints, converts
from ge.graph import Format


@converts("Conv")
def conv(
    x: Holder,
    w: Holder,
    b: Holder | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Holder:
    window = sliding(kernel_shape, strides, pads, dilations)
    return ops.Convolution(x, w, b, groups=group, auto_pad=auto_pad, **window)


def sliding(kernel_shape: Ints, strides: Ints, pads: Ints, dilations: Ints) -> dict[str, Any]:
    return {"kernel_shape": kernel_shape, "strides": strides, "pads": pads, "dilations": dilations}


@converts("ConvTranspose")
def conv_transpose(
    x: Holder,
    w: Holder,
    b: Holder | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    output_padding: Ints = (),
    output_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Holder:
    return ops.TransposedConvolution(
        x,
        w,
        b,
        groups=group,
        auto_pad=auto_pad,
        output_padding=output_padding,
        output_shape=output_shape,
        **sliding(kernel_shape, strides, pads, dilations),
    )


@converts("DeformConv")
def deform_conv(
    x: Holder,
    w: Holder,
    offset: Holder,
    b: Holder | None = None,
    mask: Holder | None = None,
    *,
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    offset_group: int = 1,
    pads: Ints = (),
    strides: Ints = (),
) -> Holder:
    window = sliding(kernel_shape, strides, pads, dilations)
    return ops.DeformableConvolution(
        x, w, offset, b, mask, groups=group, offset_groups=offset_group, **window
    )


@converts("Col2Im")
def col2im(
    x: Holder,
    image_shape: Holder,
    block_shape: Holder,
    *,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Holder:
    return ops.ColumnsToImage(
        x, image_shape, block_shape, strides=strides, pads=pads, dilations=dilations
    )


@converts("MaxPool")
def max_pool(
    x: Holder,
    *,
    kernel_shape: Ints,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Ints = (),
    pads: Ints = (),
    storage_order: int = 0,
    strides: Ints = (),
) -> Sequence[Holder]:
    window = sliding(kernel_shape, strides, pads, dilations)
    y, indices = ops.MaxPooling(
        x, auto_pad=auto_pad, ceil_mode=bool(ceil_mode), column_major=bool(storage_order), **window
    )
    return y, indices


@converts("AveragePool")
def average_pool(
    x: Holder,
    *,
    kernel_shape: Ints,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Holder:
    return ops.AveragePooling(
        x,
        auto_pad=auto_pad,
        ceil_mode=bool(ceil_mode),
        count_include_pad=bool(count_include_pad),
        **sliding(kernel_shape, strides, pads, dilations),
    )


@converts("LpPool")
def lp_pool(
    x: Holder,
    *,
    kernel_shape: Ints,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Ints = (),
    p: float = 2,
    pads: Ints = (),
    strides: Ints = (),
) -> Holder:
    window = sliding(kernel_shape, strides, pads, dilations)
    return ops.LpPooling(x, auto_pad=auto_pad, ceil_mode=bool(ceil_mode), p=p, **window)


@converts("GlobalAveragePool")
def global_average_pool(x: Holder) -> Holder:
    return reading_as(Format.FORMAT_NCHW, ops.GlobalAveragePool(x))


@converts("GlobalMaxPool")
def global_max_pool(x: Holder) -> Holder:
    return ops.MaxPooling(x).y


@converts("GlobalLpPool")
def global_lp_pool(x: Holder, *, p: float = 2) -> Holder:
    return ops.LpPooling(x, p=p)
