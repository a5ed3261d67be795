"""The operators that onnxruntime's quantiser adds to ONNX's, in the domain com.microsoft.

Most dequantise their inputs, apply a float operator and quantise its result.
"""

from __future__ import annotations

from ge.error import GraphError, UnsupportedError
from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, Ints, Site, converts
from ge.frontends.onnx.operators.windows import average_pool, global_average_pool
from ge.graph import DataType


def _quantised_like(
    x: Holder, y: Holder, scale: Holder | float, zero_point: Holder | None
) -> Holder:
    """Without a zero point to give it a type, `y` takes that of the operand `x`."""
    return ops.QuantizeLinear(y, scale, ops.CastLike(0, x) if zero_point is None else zero_point)


def _refuse_channels_last(channels_last: int) -> None:
    if channels_last:
        raise UnsupportedError("attribute channels_last is not supported")


@converts("com.microsoft.QLinearAdd", "com.microsoft.QLinearMul")
def qlinear_arithmetic(
    a: Holder,
    a_scale: Holder,
    a_zero_point: Holder | None,
    b: Holder,
    b_scale: Holder,
    b_zero_point: Holder | None,
    y_scale: Holder,
    y_zero_point: Holder | None = None,
    *,
    site: Site,
) -> Holder:
    left = ops.DequantizeLinear(a, a_scale, a_zero_point)
    right = ops.DequantizeLinear(b, b_scale, b_zero_point)
    y = left + right if site.op_type.endswith("Add") else left * right
    return _quantised_like(a, y, y_scale, y_zero_point)


@converts("com.microsoft.QLinearSigmoid")
def qlinear_sigmoid(
    x: Holder,
    scale: Holder,
    zero_point: Holder | None,
    y_scale: Holder,
    y_zero_point: Holder | None = None,
) -> Holder:
    y = ops.Sigmoid(ops.DequantizeLinear(x, scale, zero_point))
    return _quantised_like(x, y, y_scale, y_zero_point)


@converts("com.microsoft.QLinearLeakyRelu")
def qlinear_leaky_relu(
    x: Holder,
    scale: Holder,
    zero_point: Holder | None,
    y_scale: Holder,
    y_zero_point: Holder | None = None,
    *,
    alpha: float = 0.01,
) -> Holder:
    y = ops.LeakyRelu(ops.DequantizeLinear(x, scale, zero_point), negative_slope=alpha)
    return _quantised_like(x, y, y_scale, y_zero_point)


@converts("com.microsoft.QLinearSoftmax")
def qlinear_softmax(
    x: Holder,
    scale: Holder,
    zero_point: Holder | None,
    y_scale: Holder,
    y_zero_point: Holder | None = None,
    *,
    axis: int = -1,
    opset: int,
) -> Holder:
    """`opset` is that of the Softmax that it stands for."""
    logits = ops.DequantizeLinear(x, scale, zero_point)
    y = ops.SoftmaxFromAxis(logits, axis=axis) if opset < 13 else ops.SoftmaxV2(logits, axes=[axis])
    return _quantised_like(x, y, y_scale, y_zero_point)


@converts("com.microsoft.QLinearGlobalAveragePool")
def qlinear_global_average_pool(
    x: Holder,
    scale: Holder,
    zero_point: Holder | None,
    y_scale: Holder,
    y_zero_point: Holder | None = None,
    *,
    channels_last: int = 0,
) -> Holder:
    _refuse_channels_last(channels_last)
    y = global_average_pool(ops.DequantizeLinear(x, scale, zero_point))
    return _quantised_like(x, y, y_scale, y_zero_point)


@converts("com.microsoft.QLinearAveragePool")
def qlinear_average_pool(
    x: Holder,
    scale: Holder,
    zero_point: Holder | None,
    y_scale: Holder,
    y_zero_point: Holder | None = None,
    *,
    kernel_shape: Ints,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    channels_last: int = 0,
    count_include_pad: int = 0,
    pads: Ints = (),
    strides: Ints = (),
) -> Holder:
    _refuse_channels_last(channels_last)
    y = average_pool(
        ops.DequantizeLinear(x, scale, zero_point),
        kernel_shape=kernel_shape,
        auto_pad=auto_pad,
        ceil_mode=ceil_mode,
        count_include_pad=count_include_pad,
        pads=pads,
        strides=strides,
    )
    return _quantised_like(x, y, y_scale, y_zero_point)


def _dequantised_triples(operands: tuple[Holder, ...]) -> list[Holder]:
    if not operands or len(operands) % 3:
        raise GraphError("its operands must come in threes: a tensor, its scale and its zero point")
    return [ops.DequantizeLinear(*operands[i : i + 3]) for i in range(0, len(operands), 3)]


@converts("com.microsoft.QLinearConcat")
def qlinear_concat(y_scale: Holder, y_zero_point: Holder, *operands: Holder, axis: int) -> Holder:
    y = ops.ConcatD(_dequantised_triples(operands), concat_dim=axis)
    return ops.QuantizeLinear(y, y_scale, y_zero_point)


@converts("com.microsoft.QLinearWhere")
def qlinear_where(condition: Holder, *operands: Holder) -> Holder:
    y = ops.SelectV2(condition, *_dequantised_triples(operands[:-2]))
    return ops.QuantizeLinear(y, *operands[-2:])


@converts("com.microsoft.QGemm")
def qgemm(
    a: Holder,
    a_scale: Holder,
    a_zero_point: Holder | None,
    b: Holder,
    b_scale: Holder,
    b_zero_point: Holder | None = None,
    bias: Holder | None = None,
    y_scale: Holder | None = None,
    y_zero_point: Holder | None = None,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Holder:
    """The bias is int32, at the scale of the product. Without `y_scale` the result is float."""
    left, right = ops.ReverseAxes(a) if transA else a, ops.ReverseAxes(b) if transB else b
    total = ops.MatMulInteger(left, right, a_zero_point, b_zero_point)
    total = ops.Cast(total if bias is None else total + bias, dst_type=DataType.DT_FLOAT)
    scale = a_scale * alpha * b_scale
    if y_scale is None:
        return total * scale
    return _quantised_like(a, total * (scale / y_scale), 1.0, y_zero_point)


@converts("com.microsoft.MatMulIntegerToFloat")
def matmul_integer_to_float(
    a: Holder,
    b: Holder,
    a_scale: Holder,
    b_scale: Holder,
    a_zero_point: Holder | None = None,
    b_zero_point: Holder | None = None,
    bias: Holder | None = None,
) -> Holder:
    total = ops.Cast(
        ops.MatMulInteger(a, b, a_zero_point, b_zero_point), dst_type=DataType.DT_FLOAT
    )
    y = ops.CastLike(total * (a_scale * b_scale), a_scale)
    return y if bias is None else y + bias


@converts("com.microsoft.DynamicQuantizeMatMul")
def dynamic_quantize_matmul(
    a: Holder,
    b: Holder,
    b_scale: Holder,
    b_zero_point: Holder | None = None,
    bias: Holder | None = None,
) -> Holder:
    codes, scale, zero_point = ops.DynamicQuantizeLinear(a)
    return matmul_integer_to_float(codes, b, scale, b_scale, zero_point, b_zero_point, bias)
