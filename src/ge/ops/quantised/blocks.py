"""Weights that are quantised in blocks, each with a scale of its own, as onnxruntime keeps them."""

import numpy as np

from ge._base.symbolic import Size, ceil_divide
from ge._base.types import FLOAT32, FLOATS, INT64, UINT8
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.decodings import LEFT_BLOCK
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, checked_index, compute, constant, full
from ge._compiler.loops.values import Value, literal, size_value
from ge.error import DataTypeError, GraphError, ShapeError
from ge.ops.arrays.gathering import check_indices, take
from ge.ops.arrays.views import broadcast_to
from ge.ops.core.definition import Float, expect_one_of, operator
from ge.ops.maths.matmul import BatchMatMul
from ge.ops.nn.layouts import expect_rank, expect_shape
from ge.ops.quantised.packing import byte_fields, code_fields
from ge.ops.quantised.quantisation import DequantizeLinear
from ge.ops.quantised.rounding import RoundBlocks

_FLOAT4_STEPS = (0, 1 / 16, 8, 12, 4, 6, 2, 3)
# fmt: off
_CODEBOOKS = {
    "fp4": [sign * step / 12 for sign in (1.0, -1.0) for step in _FLOAT4_STEPS],
    # Quantiles of the normal distribution, which define the format.
    "nf4": [
        -1.0, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.091050036, 0.0,
        0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1.0,
    ],
}
# fmt: on


def _expect_positive(**attributes: int) -> None:
    for name, value in attributes.items():
        if value < 1:
            raise GraphError(f"{name} must be positive, not {value}")


def _as_matrix(x: Tensor, name: str, rows: Size, columns: Size) -> Tensor:
    """Files hold these operands both flat and with their axes."""
    require_equal(x.size, rows * columns, f"{name} has {{}} elements where {{}} are expected")
    return x.reshape([rows, columns])


@operator(ours=True)
def MatMulNBits(
    x: Float,
    codes: Tensor,
    scales: Float,
    zero_points: Tensor | None,
    block_indices: Tensor | None,
    bias: Float | None,
    *,
    depth: int,
    columns: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
) -> Float:
    """`x @ ((codes - zero_points) * scales) + bias`, for a matrix of `depth` by `columns` codes.

    The bytes `codes` hold one column after another, lowest bits first, in whole blocks. Each block
    has a scale and a zero point, which is a float, or a code packed likewise, or else the middle
    code. `block_indices` gives the block of each row, if they are not in order. `accuracy_level`
    allows `x` to be rounded: 2 to float16, 3 to bfloat16 and 4 to int8. Only the last is done.
    """
    _expect_positive(depth=depth, columns=columns, block_size=block_size)
    expect_one_of("bits", bits, (2, 4, 8))
    expect_one_of("accuracy_level", accuracy_level, range(5))
    if block_size * bits % 8:
        raise GraphError(f"a block of {block_size} codes of {bits} bits is not whole bytes")
    blocks = ceil_divide(depth, block_size)
    packed = _as_matrix(codes, "codes", columns, blocks * block_size * bits // 8)
    codes = code_fields(packed, bits, depth).transpose([1, 0])
    scales = _as_matrix(scales, "scales", columns, blocks).transpose([1, 0])
    zeros = None if zero_points is None else _zero_points(zero_points, columns, blocks, bits)
    if block_indices is not None:
        check_indices(block_indices)
        expect_rank(block_indices, 1, "block_indices")
        problem = "there are {} block indices for {} rows"
        require(block_indices.size - depth, problem, block_indices.size, depth)

    def weight(row: Size, column: Size) -> Value:
        block = row // block_size
        if block_indices is not None:
            block = checked_index(block_indices[row], blocks)
        zero = literal(2 ** (bits - 1), x.dtype) if zeros is None else zeros[block, column]
        return (codes[row, column].astype(x.dtype) - zero.astype(x.dtype)) * scales[block, column]

    if accuracy_level == 4 and x.rank and depth % LEFT_BLOCK == block_size % LEFT_BLOCK == 0:
        require_equal(x.shape[-1], depth, "x has {} columns but the weights have {} rows")
        x = RoundBlocks(x.reshape([*x.shape[:-1], depth]), length=LEFT_BLOCK)
    y = BatchMatMul(x, compute([depth, columns], weight))
    return y if bias is None else y + expect_shape(bias, "bias", columns)


def _zero_points(given: Tensor, columns: Size, blocks: Size, bits: int) -> Tensor:
    """With the axes (block, column)."""
    if given.dtype in FLOATS:
        return _as_matrix(given, "zero_points", columns, blocks).transpose([1, 0])
    packed = _as_matrix(given, "zero_points", columns, ceil_divide(blocks * bits, 8))
    return code_fields(packed, bits, blocks).transpose([1, 0])


@operator(ours=True)
def DequantizeCodebook(
    codes: Tensor, scales: Float, *, codebook: str, rows: int, columns: int, block_size: int
) -> Float:
    """Decodes a matrix of bitsandbytes, whose `codebook` is "fp4" or "nf4".

    Each byte holds two codes, the first in its upper half. Blocks run on from row to row.
    """
    _expect_positive(rows=rows, columns=columns, block_size=block_size)
    expect_one_of("codebook", codebook, _CODEBOOKS)
    count = rows * columns
    halves = byte_fields(_as_matrix(codes, "codes", ceil_divide(count, 2), 1), 4)
    scales = _as_matrix(scales, "scales", ceil_divide(count, block_size), 1)
    steps = constant(np.array(_CODEBOOKS[codebook], FLOAT32)).astype(scales.dtype)

    def weight(row: Size, column: Size) -> Value:
        place = row * columns + column
        code = checked_index(halves[place // 2, 1 - place % 2], 16)
        return steps[code] * scales[place // block_size, 0]

    return compute([rows, columns], weight)


@operator(ours=True)
def GatherBlockQuantized(
    codes: Tensor,
    indices: Tensor,
    scales: Float,
    zero_points: Tensor | None,
    *,
    axis: int = 0,
    block_axis: int = 1,
    block_size: int = 128,
    bits: int = 4,
) -> Float:
    """Gathers along `axis` from a table that is quantised in blocks along `block_axis`.

    Only what is gathered is decoded. uint8 codes and zero points have `bits` each and are packed
    along the last axis, and their zero point defaults to the middle code. A `block_size` of 0 is
    the whole axis. A negative index counts from the end, and one out of range gives zeros.
    """
    check_indices(indices)
    axis, block_axis = codes.axis(axis), codes.axis(block_axis)
    is_packed, shape = codes.dtype == UINT8, list(codes.shape)
    if is_packed:
        expect_one_of("bits", bits, (2, 4, 8))
        if axis == codes.rank - 1:
            raise ShapeError("cannot gather along the axis on which the codes are packed")
        shape[-1] *= 8 // bits
    if block_size < 0:
        raise GraphError(f"block_size {block_size} is negative")
    shape[block_axis] = ceil_divide(shape[block_axis], block_size) if block_size else 1
    expect_rank(scales, codes.rank, "scales")
    extent = full((), size_value(codes.shape[axis]))
    wrapped = where(indices.astype(INT64) < 0, extent, 0) + indices.astype(INT64)
    is_inside = (wrapped >= 0) & (wrapped < extent)
    places = where(is_inside, wrapped, 0)
    block_size = block_size or 2**31
    blocks = places / block_size if axis == block_axis else places
    chosen, factors = take(codes, places, axis), take(broadcast_to(scales, shape), blocks, axis)
    chosen = byte_fields(chosen, bits) if is_packed else chosen
    zeros = full(factors.shape, literal(2 ** (bits - 1), UINT8)) if is_packed else None
    if zero_points is not None:
        if zero_points.dtype != codes.dtype:
            raise DataTypeError(f"codes is {codes.dtype} but zero_points is {zero_points.dtype}")
        last = ceil_divide(shape[-1] * bits, 8) if is_packed else shape[-1]
        zeros = take(expect_shape(zero_points, "zero_points", *shape[:-1], last), blocks, axis)
        zeros = byte_fields(zeros, bits, shape[-1]) if is_packed else zeros
    if axis == block_axis:  # each element now has a scale of its own
        block_axis, block_size = 0, 1
    elif axis < block_axis:
        block_axis += indices.rank - 1
    y = DequantizeLinear(chosen, factors, zeros, axis=block_axis, block_size=block_size)
    return where(is_inside.unsqueeze(range(indices.rank, y.rank - axis)), y, 0)
