"""GE's matrix products of quantised operands, which take their scales as inputs."""

from ge._base.symbolic import Size, ceil_divide
from ge._base.types import FLOAT32, FLOAT64, FLOATS, INT8, INT32, INTEGERS, UINT32
from ge._compiler.loops.tensor import Tensor, compute
from ge._compiler.loops.values import Value
from ge.error import DataTypeError, GraphError
from ge.ops.core.definition import Float, operator
from ge.ops.maths.casts import element_type
from ge.ops.maths.matmul import BatchMatMul
from ge.ops.nn.layouts import expect_rank, expect_shape
from ge.ops.quantised.products import expect_bytes
from ge.ops.quantised.quantisation import centred, expect_quantised, quantised
from ge.ops.quantised.schemes import per_channel


def decoded_scale(scale: Tensor) -> Tensor:
    """As float32. A 64-bit integer holds one in its low half."""
    if scale.dtype in INTEGERS and scale.dtype.itemsize == 8:
        return scale.astype(UINT32).bitcast(FLOAT32)
    if scale.dtype not in FLOATS:
        raise DataTypeError(f"a scale must be a float or a 64-bit integer, not {scale.dtype}")
    return scale.astype(FLOAT32)


def integer_product(x1: Tensor, x2: Tensor, swaps: tuple[bool, bool] = (False, False)) -> Tensor:
    expect_bytes(x1=x1, x2=x2)
    left, right = (centred(x, None, dtype=INT32) for x in (x1, x2))
    return BatchMatMul(left, right, adj_x1=swaps[0], adj_x2=swaps[1])


@operator()
def QuantBatchMatmulV3(
    x1: Tensor,
    x2: Tensor,
    scale: Tensor,
    offset: Tensor | None,
    bias: Tensor | None,
    pertoken_scale: Tensor | None,
    *,
    dtype: int,
    transpose_x1: bool = False,
    transpose_x2: bool = False,
) -> Tensor:
    """`(x1 @ x2 + bias) * scale * pertoken_scale + offset` of 8-bit operands, as `dtype`.

    A float `bias` is added after scaling. `scale` and `offset` have one element or one for each
    column, and `pertoken_scale` one for each row. An integer result is rounded, and saturates.
    """
    result, total = element_type(dtype), integer_product(x1, x2, (transpose_x1, transpose_x2))
    if bias is not None and bias.dtype not in FLOATS:
        total += bias.astype(INT32)
    wide = FLOAT64 if result == INT32 else FLOAT32
    y = total.astype(wide) * per_channel(decoded_scale(scale), total).astype(wide)
    if pertoken_scale is not None:
        y *= per_channel(pertoken_scale, y, -2).astype(wide)
    if bias is not None and bias.dtype in FLOATS:
        y += bias.astype(wide)
    if offset is not None:
        y += per_channel(offset, y).astype(wide)
    return y.astype(result) if result in FLOATS else quantised(y, result)


@operator()
def WeightQuantBatchMatmulV2(
    x: Float,
    weight: Tensor,
    antiquant_scale: Tensor,
    antiquant_offset: Tensor | None,
    quant_scale: Tensor | None,
    quant_offset: Tensor | None,
    bias: Tensor | None,
    *,
    transpose_x: bool = False,
    transpose_weight: bool = False,
    antiquant_group_size: int = 0,
    dtype: int = -1,
    inner_precise: int = 0,
) -> Tensor:
    """`x @ ((weight + antiquant_offset) * antiquant_scale) + bias`.

    There is one scale, one for each column, or one for each column of each `antiquant_group_size`
    rows, which is then transposed like `weight`. With `quant_scale` the result is
    `round(result * quant_scale + quant_offset)` as int8.
    """
    expect_quantised(weight.dtype, "weight")
    expect_rank(weight, 2, "weight")
    if antiquant_group_size < 0 or (quant_scale is None and quant_offset is not None):
        raise GraphError("antiquant_group_size is negative, or quant_offset lacks quant_scale")
    order = [1, 0] if transpose_weight else [0, 1]
    codes, group = weight.transpose(order), antiquant_group_size
    depth, columns = codes.shape

    def by_group(numbers: Tensor, name: str) -> Tensor:
        if not group:
            return per_channel(numbers, codes).broadcast([1, columns])
        expect_rank(numbers, 2, name)
        table = expect_shape(numbers.transpose(order), name, ceil_divide(depth, group), columns)
        return table.astype(FLOAT32)

    scales = by_group(decoded_scale(antiquant_scale), "antiquant_scale")
    zeros = None if antiquant_offset is None else -by_group(antiquant_offset, "antiquant_offset")

    def decoded(row: Size, column: Size) -> Value:
        at, code = (row // group if group else 0, column), codes[row, column].astype(FLOAT32)
        return ((code if zeros is None else code - zeros[at]) * scales[at]).astype(x.dtype)

    y = BatchMatMul(x, compute(codes.shape, decoded), adj_x1=transpose_x)
    y = y if bias is None else y + bias.reshape([bias.size]).astype(y.dtype)
    if quant_scale is None:
        return y if dtype == -1 else y.astype(element_type(dtype))
    steps = y.astype(FLOAT32) * per_channel(decoded_scale(quant_scale), y)
    return quantised(steps if quant_offset is None else steps + per_channel(quant_offset, y), INT8)
