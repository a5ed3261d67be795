"""ONNX's operators on quantised and packed tensors."""

from __future__ import annotations

from typing import Any

from onnx import TensorProto

from ge.error import GraphError
from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, Ints, converts
from ge.frontends.onnx.protos import data_type


def _type_if_given(element_type: int) -> int:
    return data_type(element_type) if element_type else -1


@converts("QuantizeLinear", "com.microsoft.QuantizeLinear")
def quantize_linear(
    x: Holder,
    scale: Holder,
    zero_point: Holder | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Holder:
    return ops.QuantizeLinear(
        x,
        scale,
        zero_point,
        axis=axis,
        block_size=block_size,
        dst_type=_type_if_given(output_dtype),
        precision_type=_type_if_given(precision),
        saturate=bool(saturate),
    )


@converts("DequantizeLinear", "com.microsoft.DequantizeLinear")
def dequantize_linear(
    x: Holder,
    scale: Holder,
    zero_point: Holder | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Holder:
    return ops.DequantizeLinear(
        x,
        scale,
        zero_point,
        axis=axis,
        block_size=block_size,
        dst_type=_type_if_given(output_dtype),
    )


@converts("DynamicQuantizeLinear")
def dynamic_quantize_linear(x: Holder) -> list[Holder]:
    return list(ops.DynamicQuantizeLinear(x))


@converts("MatMulInteger")
def matmul_integer(
    a: Holder, b: Holder, a_zero_point: Holder | None = None, b_zero_point: Holder | None = None
) -> Holder:
    return ops.MatMulInteger(a, b, a_zero_point, b_zero_point)


@converts("QLinearMatMul")
def qlinear_matmul(*operands: Holder) -> Holder:
    return ops.QLinearMatMul(*operands)


@converts("ConvInteger")
def conv_integer(
    x: Holder,
    w: Holder,
    x_zero_point: Holder | None = None,
    w_zero_point: Holder | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Holder:
    window: dict[str, Any] = {"strides": strides, "pads": pads, "dilations": dilations}
    window |= {"groups": group, "auto_pad": auto_pad, "kernel_shape": kernel_shape}
    return ops.ConvInteger(x, w, x_zero_point, w_zero_point, **window)


@converts("QLinearConv")
def qlinear_conv(
    x: Holder,
    x_scale: Holder,
    x_zero_point: Holder,
    w: Holder,
    w_scale: Holder,
    w_zero_point: Holder,
    y_scale: Holder,
    y_zero_point: Holder,
    bias: Holder | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Holder:
    window: dict[str, Any] = {"strides": strides, "pads": pads, "dilations": dilations}
    window |= {"groups": group, "auto_pad": auto_pad, "kernel_shape": kernel_shape}
    total = ops.ConvInteger(x, w, x_zero_point, w_zero_point, **window)
    return ops.RequantizeChannels(total, bias, x_scale, w_scale, y_scale, y_zero_point)


def _digits(bits: int | None, radix: int | None, group_size: int | None) -> dict[str, int]:
    if bits is None and radix is not None and group_size is not None:
        return {"radix": radix, "group_size": group_size}
    if bits is not None and 1 <= bits <= 8 and radix is None and group_size is None:
        return {"radix": 2**bits, "group_size": 1}
    raise GraphError("it needs either bits, from 1 to 8, or both radix and group_size")


@converts("Pack")
def pack(
    x: Holder,
    *,
    axis: int = -1,
    bits: int | None = None,
    group_size: int | None = None,
    output_type: int = TensorProto.UINT8,
    radix: int | None = None,
) -> Holder:
    digits = _digits(bits, radix, group_size)
    return ops.PackCodes(x, axis=axis, dst_type=data_type(output_type), **digits)


@converts("Unpack")
def unpack(
    x: Holder,
    count: Holder,
    *,
    axis: int = -1,
    bits: int | None = None,
    group_size: int | None = None,
    radix: int | None = None,
) -> Holder:
    return ops.UnpackCodes(x, count, axis=axis, **_digits(bits, radix, group_size))


@converts("DequantizePacked")
def dequantize_packed(
    x: Holder, *, format: str, shape: Ints, output_dtype: int = TensorProto.FLOAT
) -> Holder:
    return ops.DequantizePacked(x, format=format, shape=shape, dst_type=data_type(output_dtype))
