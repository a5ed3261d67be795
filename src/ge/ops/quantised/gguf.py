"""The block formats of GGUF files. A block is a few scales and some bit fields, little-endian."""

import math
from collections.abc import Callable
from typing import NamedTuple

import ml_dtypes
import numpy as np

from ge._base.symbolic import LARGEST_SIZE, Size
from ge._base.types import FLOAT16, FLOAT32, INT8, INT32, UINT8, UINT32, DType
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor, compute, constant, gathered, pointwise
from ge._compiler.loops.values import Value, literal, size_value
from ge.error import DataTypeError, ShapeError
from ge.ops.arrays.joining import concatenate
from ge.ops.core.definition import Ints, expect_one_of, operator
from ge.ops.maths.casts import from_bits
from ge.ops.nn.layouts import expect_rank
from ge.ops.quantised.quantisation import float_type

_NONLINEAR_STEPS = (-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113)


class Blocks(NamedTuple):
    """A byte matrix with a row for each block. Its methods also return a row for each block."""

    data: Tensor

    def number(self, start: int, dtype: DType = FLOAT16) -> Tensor:
        def element(block: Size, _: Size) -> Value:
            parts = [self.data[block, start + i].astype(UINT32) for i in range(dtype.itemsize)]
            bits = sum((part << 8 * i for i, part in enumerate(parts)), literal(0, UINT32))
            return from_bits(bits, dtype).astype(FLOAT32)

        return compute([self.data.shape[0], 1], element)

    def fields(self, start: int, count: int, width: int = 8, run: int = 1) -> Tensor:
        """`count` fields of `width` bits. Each `run` bytes give their lowest fields, then their
        next lowest, and so on."""
        per_byte = 8 // width

        def element(block: Size, i: Size) -> Value:
            byte = self.data[block, start + i // (run * per_byte) * run + i % run].astype(INT32)
            return byte >> size_value(i // run % per_byte * width, INT32) & ((1 << width) - 1)

        return compute([self.data.shape[0], count], element)

    def signed_bytes(self, start: int, count: int) -> Tensor:
        return self.fields(start, count).astype(INT8)


def _scaled(scales: Tensor, codes: Tensor, minimums: Tensor | None = None) -> Tensor:
    """Each of a block's scales, and of its minimums, is for an equal part of its codes."""

    def element(block: Size, i: Size) -> Value:
        part = i // (codes.shape[1] // scales.shape[1])
        number = codes[block, i].astype(FLOAT32) * scales[block, part]
        return number if minimums is None else number - minimums[block, part]

    return compute(codes.shape, element)


def _nonlinear(codes: Tensor) -> Tensor:
    steps = constant(np.array(_NONLINEAR_STEPS, np.float32))
    return pointwise(lambda code: gathered(code, 16, False, lambda i: steps[i]), codes)


def _floats(codes: Tensor, dtype: type[np.generic]) -> Tensor:
    # Adding 0 turns -0, which these formats lack, into 0.
    return pointwise(lambda code: from_bits(code, np.dtype(dtype)).astype(FLOAT32) + 0.0, codes)


def _five_bits(blocks: Blocks, start: int) -> Tensor:
    return blocks.fields(start, 32, 1) << 4 | blocks.fields(start + 4, 32, 4, 16)


def _q2_k(blocks: Blocks) -> Tensor:
    pairs, codes = blocks.fields(0, 16), blocks.fields(16, 256, 2, 32)
    minimums = _scaled(blocks.number(82), pairs >> 4)
    return _scaled(_scaled(blocks.number(80), pairs & 15), codes, minimums)


def _q3_k(blocks: Blocks) -> Tensor:
    codes = blocks.fields(0, 256, 1, 32) << 2 | blocks.fields(32, 256, 2, 32)
    scales = blocks.fields(104, 16, 2, 4) << 4 | blocks.fields(96, 16, 4, 8)
    return _scaled(_scaled(blocks.number(108), scales - 32), codes - 4)


def _with_six_bit_scales(blocks: Blocks, codes: Tensor) -> Tensor:
    """Decode with the 8 six-bit scales and minimums of q4_k and q5_k.

    The first 4 of each have a byte, whose top 2 bits extend the 4-bit fields of the other 4.
    """
    nibbles = blocks.fields(12, 4)

    def factors(number: int, start: int, low: Tensor) -> Tensor:
        whole = blocks.fields(start, 4)
        return _scaled(blocks.number(number), concatenate([whole & 63, whole >> 6 << 4 | low], 1))

    return _scaled(factors(0, 4, nibbles & 15), codes, factors(2, 8, nibbles >> 4))


def _q5_k(blocks: Blocks) -> Tensor:
    codes = blocks.fields(16, 256, 1, 32) << 4 | blocks.fields(48, 256, 4, 32)
    return _with_six_bit_scales(blocks, codes)


def _q6_k(blocks: Blocks) -> Tensor:
    codes = blocks.fields(128, 256, 2, 32) << 4 | blocks.fields(0, 256, 4, 64)
    return _scaled(_scaled(blocks.number(208), blocks.signed_bytes(192, 16)), codes - 32)


def _iq4_xs(blocks: Blocks) -> Tensor:
    scales = blocks.fields(2, 8, 2) << 4 | blocks.fields(4, 8, 4)
    return _scaled(_scaled(blocks.number(0), scales - 32), _nonlinear(blocks.fields(8, 256, 4, 16)))


def _tq1_0(blocks: Blocks) -> Tensor:
    """Decode ternary codes: the leading base-3 digits of each byte, read as a fraction of 256."""
    digits = [
        (blocks.fields(start, count) * 3**place & 255) * 3 >> 8
        for start, count, places in ((0, 32, 5), (32, 16, 5), (48, 4, 4))
        for place in range(places)
    ]
    return _scaled(blocks.number(52), concatenate(digits, 1) - 1)


def _mxfp4(blocks: Blocks) -> Tensor:
    # Unlike in float8_e8m0, the exponent 255 is a number.
    exponent = (blocks.fields(0, 1) - 127).astype(FLOAT32)
    numbers = _floats(blocks.fields(1, 32, 4, 16), ml_dtypes.float4_e2m1fn)
    return Tensor.apply("scale", numbers, exponent)


def _nvfp4(blocks: Blocks) -> Tensor:
    # The scales are float8_e4m3fn without a sign, and with numbers in place of its two NaNs.
    codes = blocks.fields(0, 4)
    scales = _floats(codes & 127, ml_dtypes.float8_e4m3fn)
    scales = where(codes.equal(127), 0, where(codes.equal(255), 480, scales))
    return _scaled(scales, _floats(blocks.fields(4, 64, 4, 8), ml_dtypes.float4_e2m1fn))


class Layout(NamedTuple):
    elements: int
    size: int  # in bytes
    decode: Callable[[Blocks], Tensor]


_FORMATS = {
    "q1_0": Layout(128, 18, lambda b: _scaled(b.number(0), b.fields(2, 128, 1) * 2 - 1)),
    "q2_0": Layout(64, 18, lambda b: _scaled(b.number(0), b.fields(2, 64, 2) - 1)),
    "q4_0": Layout(32, 18, lambda b: _scaled(b.number(0), b.fields(2, 32, 4, 16) - 8)),
    "q4_1": Layout(32, 20, lambda b: _scaled(b.number(0), b.fields(4, 32, 4, 16)) + b.number(2)),
    "q5_0": Layout(32, 22, lambda b: _scaled(b.number(0), _five_bits(b, 2) - 16)),
    "q5_1": Layout(32, 24, lambda b: _scaled(b.number(0), _five_bits(b, 4)) + b.number(2)),
    "q8_0": Layout(32, 34, lambda b: _scaled(b.number(0), b.signed_bytes(2, 32))),
    "q8_1": Layout(32, 36, lambda b: _scaled(b.number(0), b.signed_bytes(4, 32))),
    "q2_k": Layout(256, 84, _q2_k),
    "q3_k": Layout(256, 110, _q3_k),
    "q4_k": Layout(256, 144, lambda b: _with_six_bit_scales(b, b.fields(16, 256, 4, 32))),
    "q5_k": Layout(256, 176, _q5_k),
    "q6_k": Layout(256, 210, _q6_k),
    "q8_k": Layout(256, 292, lambda b: _scaled(b.number(0, FLOAT32), b.signed_bytes(4, 256))),
    "iq4_nl": Layout(32, 18, lambda b: _scaled(b.number(0), _nonlinear(b.fields(2, 32, 4, 16)))),
    "iq4_xs": Layout(256, 136, _iq4_xs),
    "tq1_0": Layout(256, 54, _tq1_0),
    "tq2_0": Layout(256, 66, lambda b: _scaled(b.number(64), b.fields(0, 256, 2, 32) - 1)),
    "mxfp4": Layout(32, 17, _mxfp4),
    "nvfp4": Layout(64, 36, _nvfp4),
}
FORMATS = {f"gguf:{name}": form for name, form in _FORMATS.items()}


@operator(ours=True)
def DequantizePacked(x: Tensor, *, format: str, shape: Ints, dst_type: int = 0) -> Tensor:
    """Decodes the bytes `x`, which are blocks in a `format` such as "gguf:q4_k", to `shape`.

    The formats that need a codebook (iq1, iq2 and iq3) are refused.
    """
    expect_one_of("format", format, FORMATS)
    expect_rank(x, 1)
    if x.dtype != UINT8:
        raise DataTypeError(f"x must be uint8, not {x.dtype}")
    elements, size, decode = FORMATS[format]
    if not shape or shape[-1] % elements or not all(0 <= n <= LARGEST_SIZE for n in shape):
        raise ShapeError(f"shape {list(shape)} does not have rows of whole blocks of {elements}")
    count = math.prod(shape) // elements
    require_equal(x.size, count * size, "x has {} bytes where the shape calls for {}")
    return decode(Blocks(x.reshape([count, size]))).reshape(shape).astype(float_type(dst_type))
