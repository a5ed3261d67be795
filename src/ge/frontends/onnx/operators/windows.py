"""ONNX's convolutions and pools."""

from __future__ import annotations

from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, Ints, converts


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
    return ops.Convolution(
        x,
        w,
        b,
        strides=strides,
        pads=pads,
        dilations=dilations,
        groups=group,
        auto_pad=auto_pad,
        kernel_shape=kernel_shape,
    )
