"""Operators that change the type of the elements."""

import math
from typing import TypeVar

import numpy as np

from ge._base.types import (
    FLOAT8_E8M0,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INT64,
    SMALL_FLOATS,
    SMALL_INTEGERS,
    SUPPORTED,
    UINT32,
    DType,
    bit_width,
    limits,
    working_type,
)
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.encodings import decode, encode
from ge._compiler.loops.tensor import Tensor, pointwise
from ge._compiler.loops.values import Value
from ge.error import DataTypeError
from ge.graph.types import numpy_type
from ge.ops.core.definition import expect_one_of, operator

Elements = TypeVar("Elements", Tensor, Value)

_UNIT = 1 << 52  # the lowest bit of a float64's exponent
_CARRIES = {"up": _UNIT - 1, "nearest": _UNIT // 2, "down": 0}


def element_type(data_type: int) -> DType:
    """The type that an attribute names by its `DataType` number."""
    if (dtype := numpy_type(data_type)) not in SUPPORTED:
        raise DataTypeError(f"data type {dtype} is not supported")
    return dtype


@operator()
def Cast(x: Tensor, *, dst_type: int) -> Tensor:
    """Converts to the `DataType` `dst_type`.

    Floats become integers toward zero, saturating; one that does not fit a 2-bit or 4-bit integer
    becomes 0. Integers wrap. An 8-bit float overflows to infinity, or to NaN if it has none.
    """
    return x.astype(element_type(dst_type))


@operator(ours=True)
def CastLike(
    x: Tensor, like: Tensor, *, saturate: bool = False, round_mode: str = "nearest"
) -> Tensor:
    """Converts to the type of `like`. With `saturate`, 8-bit floats stop at their largest number.

    `round_mode` (up, down or nearest) is for float8_e8m0, which takes the magnitude of `x`.
    """
    expect_one_of("round_mode", round_mode, _CARRIES)
    if like.dtype == FLOAT8_E8M0:
        return pointwise(lambda value: _power_of_two(value, saturate, round_mode), x)
    if saturate and like.dtype in SMALL_FLOATS:
        return saturated(x, like.dtype)
    return x if x.dtype == like.dtype else x.astype(like.dtype)


def saturated(x: Elements, dtype: DType) -> Elements:
    """Cast to a small float type, clamping to its largest finite magnitude."""
    largest = float(limits(dtype).max)
    wide = x if x.dtype == FLOAT64 else x.astype(FLOAT32)
    return wide.maximum(-largest).minimum(largest).astype(dtype)


def _power_of_two(value: Value, saturate: bool, round_mode: str) -> Value:
    size = abs(value.astype(FLOAT64))
    inside = size.maximum(2.0**-127).minimum(2.0**127)
    power = ((inside.bitcast(INT64) + _CARRIES[round_mode]) & -_UNIT).bitcast(FLOAT64)
    return where(inside.equal(inside if saturate else size), power, math.nan).astype(FLOAT8_E8M0)


@operator(ours=True)
def BitCast(x: Tensor, *, dst_type: int) -> Tensor:
    """The same bits as the `DataType` `dst_type`, which must have the same width.

    A NaN in a float of fewer than 32 bits keeps its sign but not its other bits.
    """
    dtype = element_type(dst_type)
    if bit_width(dtype) != bit_width(x.dtype):
        widths = f"{x.dtype} has {bit_width(x.dtype)} bits but {dtype} has {bit_width(dtype)}"
        raise DataTypeError(widths)
    return pointwise(lambda value: from_bits(_bits_of(value), dtype), x)


def _bits_of(value: Value) -> Value:
    dtype, unsigned = value.dtype, np.dtype(f"u{value.dtype.itemsize}")
    if working_type(dtype) not in FLOATS:
        bits = value.astype(unsigned)
        return bits & (2 ** bit_width(dtype) - 1) if dtype in SMALL_INTEGERS else bits
    if dtype == working_type(dtype):
        return value.bitcast(unsigned)
    return encode(value.astype(FLOAT32), dtype).astype(unsigned)


def from_bits(bits: Value, dtype: DType) -> Value:
    """Reinterpret an unsigned integer's bits as a number of type `dtype`."""
    if working_type(dtype) not in FLOATS:
        return bits.astype(dtype)
    if dtype == working_type(dtype):
        return bits.bitcast(dtype)
    return decode(bits.astype(UINT32), dtype).astype(dtype)
