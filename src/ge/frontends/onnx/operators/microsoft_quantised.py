"""The operators that onnxruntime's quantiser adds to ONNX's, in the domain com.microsoft.

Most dequantise their inputs, apply a float operator and quantise its result. In the rest only the
weights are quantised.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ge.error import GraphError, UnsupportedError
from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, Ints, Site, converts
from ge.frontends.onnx.operators.microsoft_images import channels_back, channels_first
from ge.frontends.onnx.operators.quantisation import qlinear_conv
from ge.frontends.onnx.operators.windows import average_pool, global_average_pool, sliding
from ge.graph import DataType
from ge.ops.core.definition import expect_one_of


def _quantised_like(
    x: Holder, y: Holder, scale: Holder | float, zero_point: Holder | None
) -> Holder:
    """Without a zero point to give it a type, `y` takes that of the operand `x`."""
    return ops.QuantizeLinear(y, scale, ops.CastLike(0, x) if zero_point is None else zero_point)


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
    y = global_average_pool(
        channels_first(ops.DequantizeLinear(x, scale, zero_point), channels_last)
    )
    return _quantised_like(x, channels_back(y, channels_last), y_scale, y_zero_point)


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
    y = average_pool(
        channels_first(ops.DequantizeLinear(x, scale, zero_point), channels_last),
        kernel_shape=kernel_shape,
        auto_pad=auto_pad,
        ceil_mode=ceil_mode,
        count_include_pad=count_include_pad,
        pads=pads,
        strides=strides,
    )
    return _quantised_like(x, channels_back(y, channels_last), y_scale, y_zero_point)


@converts("com.microsoft.QLinearConv")
def qlinear_conv_in_either_layout(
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
    channels_last: int = 0,
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Holder:
    """The filter has ONNX's layout in both."""
    y = qlinear_conv(
        *(channels_first(x, channels_last), x_scale, x_zero_point),
        *(w, w_scale, w_zero_point, y_scale, y_zero_point),
        bias=bias,
        auto_pad=auto_pad,
        group=group,
        **sliding(kernel_shape, strides, pads, dilations),
    )
    return channels_back(y, channels_last)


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


@converts("com.microsoft.MatMulInteger16")
def matmul_of_16_bit_integers(a: Holder, b: Holder) -> Holder:
    """Sums wrap alike whatever their sign, but only two unsigned operands give an unsigned one."""
    if a.dtype is None or b.dtype is None:
        raise UnsupportedError("the types of its inputs must be known on import")
    wide = DataType.DT_UINT32 if a.dtype == b.dtype == np.uint16 else DataType.DT_INT32
    return ops.Cast(a, dst_type=wide) @ ops.Cast(b, dst_type=wide)


@converts("com.microsoft.DynamicQuantizeLSTM")
def dynamic_quantize_lstm(
    x: Holder,
    w: Holder,
    r: Holder,
    bias: Holder | None,
    lengths: Holder | None,
    initial_h: Holder | None,
    initial_c: Holder | None,
    peepholes: Holder | None,
    w_scale: Holder,
    w_zero_point: Holder,
    r_scale: Holder,
    r_zero_point: Holder,
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float = -1.0,
    direction: str = "forward",
    hidden_size: int = 0,
    input_forget: int = 0,
) -> Sequence[Holder]:
    """An LSTM on the dequantised weights.

    onnxruntime also rounds the input and each step's state to 8 bits. The schema does not ask for
    that, and here they stay floats.
    """
    weights = _lstm_weights(w, w_scale, w_zero_point), _lstm_weights(r, r_scale, r_zero_point)
    return ops.CommonLSTM(
        *(x, *weights, bias, lengths, initial_h, initial_c, peepholes),
        activation_alpha=activation_alpha,
        activation_beta=activation_beta,
        activations=activations,
        clip=clip,
        direction=direction,
        hidden_size=hidden_size,
        input_forget=input_forget,
    )


def _lstm_weights(codes: Holder, scale: Holder, zero_point: Holder) -> Holder:
    """They are stored transposed, with a scale for each direction or for each of its columns."""
    steps, zero = (ops.Cast(x, dst_type=DataType.DT_FLOAT) for x in (codes, zero_point))
    steps = ops.TransposeD(steps, perm=[0, 2, 1])
    zero, scale = (ops.AlignFromAxis(x, steps, axis=0) for x in (zero, scale))
    return (steps - zero) * scale


@converts("com.microsoft.MatMulNBits")
def matmul_n_bits(
    a: Holder,
    b: Holder,
    scales: Holder,
    zero_points: Holder | None = None,
    g_idx: Holder | None = None,
    bias: Holder | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    accuracy_level: int = 0,
    bits: int = 4,
    weight_prepacked: int = 0,
) -> Holder:
    expect_one_of("weight_prepacked", weight_prepacked, (0,))
    return ops.MatMulNBits(
        *(a, b, scales, zero_points, g_idx, bias),
        depth=K,
        columns=N,
        block_size=block_size,
        bits=bits,
        accuracy_level=accuracy_level,
    )


@converts("com.microsoft.MatMulBnb4")
def matmul_bnb4(
    a: Holder,
    b: Holder,
    absmax: Holder,
    *,
    K: int,
    N: int,
    block_size: int,
    quant_type: int,
    training_mode: int = 0,
    transB: int = 1,
) -> Holder:
    """`training_mode` changes no result."""
    expect_one_of("quant_type", quant_type, (0, 1))
    weights = ops.DequantizeCodebook(
        b, absmax, codebook=("fp4", "nf4")[quant_type], rows=N, columns=K, block_size=block_size
    )
    return ops.BatchMatMul(a, weights, adj_x2=bool(transB))


@converts("com.microsoft.GatherBlockQuantized")
def gather_block_quantized(
    data: Holder,
    indices: Holder,
    scales: Holder,
    zero_points: Holder | None = None,
    *,
    bits: int = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> Holder:
    return ops.GatherBlockQuantized(
        *(data, indices, scales, zero_points),
        axis=gather_axis,
        block_axis=quantize_axis,
        block_size=block_size,
        bits=bits,
    )
