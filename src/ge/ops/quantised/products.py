"""Matrix products and convolutions of quantised operands.

Each is a plain sum of products in int32. `planning/integer_products.py` recognises it by its form.
"""

from ge._base.types import FLOAT32, INT32, SMALL_FLOATS, bit_width
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor
from ge.error import DataTypeError, ShapeError
from ge.ops.core.definition import Ints, operator
from ge.ops.maths.matmul import BatchMatMul
from ge.ops.nn.convolution import convolve
from ge.ops.nn.layouts import channels_back, channels_last, expect_channels, expect_rank
from ge.ops.nn.windows import Sliding, expect_kernel
from ge.ops.quantised.quantisation import centred, expect_one_or, quantised, spread


def expect_bytes(**operands: Tensor) -> None:
    for name, x in operands.items():
        if x.dtype in SMALL_FLOATS or bit_width(x.dtype) > 8:
            raise DataTypeError(f"{name} must be an integer of up to 8 bits, not {x.dtype}")


def _requantised(total: Tensor, scale: Tensor, y_scale: Tensor, y_zero_point: Tensor) -> Tensor:
    steps = total.astype(FLOAT32) * (scale / y_scale.scalar().astype(FLOAT32))
    return quantised(steps, y_zero_point.dtype, y_zero_point.scalar())


def _per_line(parameter: Tensor, x: Tensor, summed: int) -> Tensor:
    """Shape a per-tensor, per-row or per-column scale or zero point to broadcast against `x`."""
    if parameter.size == 1 or x.rank < 2:
        return parameter.scalar()
    parameter = parameter.unsqueeze([summed]) if parameter.rank == 1 else parameter
    if parameter.rank > x.rank:
        raise ShapeError(f"a scale or zero point has rank {parameter.rank}, above {x.rank}")
    require_equal(
        parameter.shape[summed], 1, "the summed axis has {} scales or zero points, not {}"
    )
    for count, size in zip(parameter.shape[::-1], x.shape[::-1], strict=False):
        expect_one_or(size, count)
    return parameter


def _centred_lines(x: Tensor, zero_point: Tensor | None, summed: int, name: str) -> Tensor:
    zeros = None if zero_point is None else _per_line(zero_point, x, summed)
    return centred(x, zeros, name, FLOAT32 if x.dtype in SMALL_FLOATS else INT32)


@operator(ours=True)
def MatMulInteger(
    a: Tensor, b: Tensor, a_zero_point: Tensor | None, b_zero_point: Tensor | None
) -> Tensor:
    """`(a - a_zero_point) @ (b - b_zero_point)`, exactly, in int32.

    There is one zero point, or one for each row of `a` or column of `b`.
    """
    expect_bytes(a=a, b=b)
    a, b = _centred_lines(a, a_zero_point, -1, "a"), _centred_lines(b, b_zero_point, -2, "b")
    return BatchMatMul(a, b)


@operator(ours=True)
def QLinearMatMul(
    a: Tensor,
    a_scale: Tensor,
    a_zero_point: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero_point: Tensor,
    y_scale: Tensor,
    y_zero_point: Tensor,
) -> Tensor:
    """The product of two quantised matrices, quantised. Scales go by row and by column."""
    if {a.dtype, b.dtype} & SMALL_FLOATS:
        operands = (
            _centred_lines(a, a_zero_point, -1, "a"),
            _centred_lines(b, b_zero_point, -2, "b"),
        )
        total = BatchMatMul(*(x.astype(FLOAT32) for x in operands))
    else:
        total = MatMulInteger(a, b, a_zero_point, b_zero_point)
    rows, columns = _per_line(a_scale, a, -1), _per_line(b_scale, b, -2)
    # If one operand is a vector, the product lacks an axis, so the other's scales drop it too.
    rows = rows.squeeze([-1]) if b.rank == 1 and rows.rank else rows
    columns = columns.squeeze([-2]) if a.rank == 1 and columns.rank else columns
    scale = rows.astype(FLOAT32) * columns.astype(FLOAT32)
    return _requantised(total, scale, y_scale, y_zero_point)


@operator(ours=True)
def ConvInteger(
    x: Tensor,
    filter: Tensor,
    x_zero_point: Tensor | None,
    filter_zero_point: Tensor | None,
    *,
    strides: Ints = (),
    pads: Ints = (),
    dilations: Ints = (),
    groups: int = 1,
    auto_pad: str = "NOTSET",
    kernel_shape: Ints = (),
) -> Tensor:
    """Convolution of the operands less their zero points, exactly, in int32.

    The filter may have a zero point for each output channel.
    """
    expect_bytes(x=x, filter=filter)
    expect_channels(x, spatial_axes=1)
    expect_rank(filter, x.rank, "filter")
    x = centred(x, None if x_zero_point is None else x_zero_point.scalar(), "x", INT32)
    zero_points = None if filter_zero_point is None else spread(filter_zero_point, filter, 0)
    sliding = Sliding(strides, pads, dilations, auto_pad)
    expect_kernel(kernel_shape, filter.shape[2:])
    weights = centred(filter, zero_points, "filter", INT32)
    return channels_back(convolve(channels_last(x), weights, sliding, groups))


@operator(ours=True)
def RequantizeChannels(
    x: Tensor,
    bias: Tensor | None,
    x_scale: Tensor,
    channel_scales: Tensor,
    y_scale: Tensor,
    y_zero_point: Tensor,
) -> Tensor:
    """Quantises `(x + bias) * x_scale * channel_scales`, where `x` holds int32 sums.

    `bias` and `channel_scales` have one element, or one for each position on axis 1.
    """
    for name, operand in {"x": x, "bias": bias}.items():
        if operand is not None and operand.dtype != INT32:
            raise DataTypeError(f"{name} must be int32, not {operand.dtype}")
    scale = x_scale.scalar().astype(FLOAT32) * spread(channel_scales.astype(FLOAT32), x, 1)
    return _requantised(x if bias is None else x + spread(bias, x, 1), scale, y_scale, y_zero_point)
