"""Small codes packed side by side in words, lowest bits first, as by ONNX's Pack and Unpack."""

import math

import numpy as np

from ge._base import symbolic
from ge._base.symbolic import Size, ceil_divide
from ge._base.types import INT64, UINT4, UINT8, UINT32, DType, bit_width
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.stages import Constant, Packed
from ge._compiler.loops.tensor import Tensor, compute, constant
from ge._compiler.loops.values import Value, guard, literal, size_value
from ge.error import DataTypeError, GraphError
from ge.ops.arrays.joining import Pack
from ge.ops.arrays.slicing import Span, take_spans
from ge.ops.core.definition import expect_one_of, operator
from ge.ops.maths.casts import element_type


def _group_width(radix: int, group_size: int) -> int:
    """The bits of a number with `group_size` digits."""
    if not (2 <= radix <= 256 and 0 < group_size < 63 and radix**group_size < 2**63):
        raise GraphError(
            f"radix {radix} must be from 2 to 256, and group_size {group_size} positive and such "
            "that radix ** group_size fits int64"
        )
    return int(radix**group_size - 1).bit_length()


def _word_width(dtype: DType) -> int:
    if dtype not in (UINT8, UINT32):
        raise DataTypeError(f"packed words must be uint8 or uint32, not {dtype}")
    return bit_width(dtype)


def _swapped_with_last(x: Tensor, axis: int) -> Tensor:
    order, axis = list(range(x.rank)), x.axis(axis)
    order[axis], order[-1] = order[-1], order[axis]
    return x.transpose(order)


def _or_zero(rows: Tensor, row: list[Size], position: Size) -> Value:
    element = rows[(*row, position)].astype(INT64)
    return guard(rows.shape[-1] - 1 - position, element, literal(0, INT64))


def _repacked(rows: Tensor, old_width: int, new_width: int, count: Size) -> Tensor:
    """Repack each row's bit stream from fields of `old_width` bits into `count` of `new_width`."""
    overlapping = math.ceil((new_width + old_width - math.gcd(old_width, new_width)) / old_width)

    def piece(*at: Size) -> Value:
        *row, position = at
        first, skipped = position * new_width // old_width, position * new_width % old_width
        bits = _or_zero(rows, row, first) >> size_value(skipped)
        for later in range(1, overlapping):
            shift = symbolic.minimum(later * old_width - skipped, 63)
            bits |= _or_zero(rows, row, first + later) << size_value(shift)
        return bits & ((1 << new_width) - 1)

    return compute([*rows.shape[:-1], count], piece)


def byte_fields(x: Tensor, bits: int, count: Size | None = None) -> Tensor:
    """UnpackCodes of the last axis, for widths that divide a byte. It gives the first `count`.

    Each place in the byte is a stage no larger than `x`, so that constant codes fold.
    """
    expect_one_of("bits", bits, (2, 4, 8))
    if x.dtype != UINT8:
        raise DataTypeError(f"packed codes must be uint8, not {x.dtype}")
    length = x.shape[x.axis(-1)]
    if bits < 8:
        places = Pack([x >> shift & (2**bits - 1) for shift in range(0, 8, bits)], axis=-1)
        x = places.reshape([*x.shape[:-1], length * (8 // bits)])
    if count is None:
        return x
    require(x.shape[-1] - count, "{} bytes cannot hold {} codes", length, count)
    return take_spans(x, {x.rank - 1: Span(0, count)})


def code_fields(x: Tensor, bits: int, count: Size) -> Tensor:
    """As `byte_fields`, but constant codes of up to 4 bits are uint4, and know their origin."""
    source = x.source
    if (
        type(source) is not Constant
        or bits not in (2, 4)
        or x.dtype != UINT8
        or not source.array.flags.c_contiguous
    ):
        return byte_fields(x, bits, count)
    # Each byte becomes a word with a field in each of its own bytes.
    words = source.array.astype(f"<u{8 // bits}")
    for step in (4, 2) if bits == 2 else (4,):
        words |= words << (step * (8 // bits - 1))
    words &= int.from_bytes(bytes([2**bits - 1]) * (8 // bits))
    codes = Tensor(Constant(words.view(UINT4), UINT4, Packed(source.array, bits)))
    require(codes.shape[-1] - count, "{} bytes cannot hold {} codes", x.shape[-1], count)
    return take_spans(codes, {x.rank - 1: Span(0, count)})


@operator(ours=True)
def PackCodes(
    x: Tensor, *, radix: int, group_size: int = 1, axis: int = -1, dst_type: int = 4
) -> Tensor:
    """Packs uint8 codes below `radix` into uint8 or uint32 words along `axis`.

    Each `group_size` codes are the digits, lowest first, of a number in as few bits as it needs.
    """
    if x.dtype != UINT8:
        raise DataTypeError(f"codes must be uint8, not {x.dtype}")
    dtype, codes = element_type(dst_type), _swapped_with_last(x, axis)
    width, word = _group_width(radix, group_size), _word_width(dtype)

    def number(*at: Size) -> Value:
        *row, group = at
        digits = (_or_zero(codes, row, group * group_size + j) for j in range(group_size))
        return sum((digit * radix**j for j, digit in enumerate(digits)), literal(0, INT64))

    count = ceil_divide(codes.shape[-1], group_size)
    numbers = compute([*codes.shape[:-1], count], number)
    words = _repacked(numbers, width, word, ceil_divide(count * width, word))
    return _swapped_with_last(words.astype(dtype), axis)


@operator(ours=True)
def UnpackCodes(
    x: Tensor, count: Tensor, *, radix: int, group_size: int = 1, axis: int = -1
) -> Tensor:
    """The inverse of PackCodes: the `count` codes that the words along `axis` hold."""
    words, (length,) = _swapped_with_last(x, axis), count.scalar().extents()
    width, word = _group_width(radix, group_size), _word_width(x.dtype)
    groups = ceil_divide(length, group_size)
    problem = "there are {} words where count calls for {}"
    require_equal(words.shape[-1], ceil_divide(groups * width, word), problem)
    numbers = _repacked(words, word, width, groups)
    places = constant(radix ** np.arange(group_size, dtype=np.int64))

    def digit(*at: Size) -> Value:
        upper = numbers[(*at[:-1], at[-1] // group_size)] / places[at[-1] % group_size]
        return (upper - upper / radix * radix).astype(UINT8)

    return _swapped_with_last(compute([*words.shape[:-1], length], digit), axis)
