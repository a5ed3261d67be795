"""Encodes and decodes floats narrower than float32. A *code* is their bits, in a uint32.

The formulas serve the loop IR's values and a back end's registers alike.
"""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ge._base.types import FLOAT8_E8M0, FLOAT32, UINT32, DType, limits
from ge._compiler.loops.arithmetic import Operand, where

_FRACTION_BITS, _BIAS = 23, 127  # of float32
_SIGN = 1 << 31


class Minifloat(NamedTuple):
    """A format with a sign, an exponent and a fraction. The last four fields are codes."""

    fraction_bits: int
    bias: int
    sign: int
    largest: int
    overflow: int  # infinity, else NaN, else the largest number
    nan: int  # a format without one has -0 here

    @property
    def dropped_bits(self) -> int:
        return _FRACTION_BITS - self.fraction_bits

    @property
    def exponent_offset(self) -> int:
        """The difference between the two exponent biases, at float32's exponent position."""
        return (_BIAS - self.bias) << _FRACTION_BITS

    @property
    def smallest_normal(self) -> float:
        return math.ldexp(1, 1 - self.bias)

    @property
    def has_infinity(self) -> bool:
        return self.largest < self.overflow < self.nan

    @property
    def has_one_zero(self) -> bool:
        """Whether the format has no -0, and uses that code for its only NaN."""
        return self.overflow == self.sign


@cache
def _format(dtype: DType) -> Minifloat:
    info = limits(dtype)
    with np.errstate(all="ignore"):
        numbers = np.array([float(info.max), math.inf, math.nan], FLOAT32).astype(dtype)
    codes = numbers.view(f"u{dtype.itemsize}").tolist()
    return Minifloat(info.nmant, 1 - info.minexp, 1 << (info.bits - 1), *codes)


def decode(code: Operand, dtype: DType) -> Operand:
    """The float32 that a code stands for."""
    if dtype == FLOAT8_E8M0:
        return _decode_exponent(code)
    form = _format(dtype)
    size = code & (form.sign - 1)
    bits = (size << form.dropped_bits) + form.exponent_offset
    # A subnormal is read with a leading 1, which is then taken away.
    subnormal = (bits + (1 << _FRACTION_BITS)).bitcast(FLOAT32) - form.smallest_normal
    number = where(size < 1 << form.fraction_bits, subnormal, bits.bitcast(FLOAT32))
    if form.has_one_zero:
        number = where(code.equal(form.nan), math.nan, number)
    elif form.overflow > form.largest:
        number = where(size > form.largest, math.nan, number)
    if form.has_infinity:
        number = where(size.equal(form.overflow), math.inf, number)
    return where(code >= form.sign, -number, number)


def encode(number: Operand, dtype: DType) -> Operand:
    """The code nearest to a float32, with ties to even."""
    if dtype == FLOAT8_E8M0:
        return _encode_exponent(number)
    form, size = _format(dtype), number.apply("abs", number)
    bits, dropped = size.bitcast(UINT32), form.dropped_bits
    half = ((bits >> dropped) & 1) + ((1 << (dropped - 1)) - 1)
    normal = (bits - form.exponent_offset + half) >> dropped
    # Adding this lines a subnormal's digits up at the bottom, and rounds them.
    anchor = np.float32(math.ldexp(form.smallest_normal, dropped))
    subnormal = (size + float(anchor)).bitcast(UINT32) - int(anchor.view(UINT32))
    finite = where(size < form.smallest_normal, subnormal, normal.minimum(form.overflow))
    code = where(size.equal(size), finite, form.nan)
    is_negative = number.bitcast(UINT32) >= _SIGN
    if form.has_one_zero:
        is_negative &= (code & (form.sign - 1)).not_equal(0)
    return where(is_negative, code ^ form.sign, code)


# float8_e8m0 is a float32's exponent alone. Code 0 is 2**-127, a subnormal, and 255 is NaN.

_HALF = 1 << (_FRACTION_BITS - 1)


def _decode_exponent(code: Operand) -> Operand:
    return where(code < 255, (code << _FRACTION_BITS).maximum(_HALF).bitcast(FLOAT32), math.nan)


def _encode_exponent(number: Operand) -> Operand:
    """Ties round up. Only positive numbers have a code."""
    bits = number.bitcast(UINT32)
    code = where(bits < _HALF + _HALF // 2, 0, (bits + _HALF) >> _FRACTION_BITS)
    return where(number > 0, code, 255)
