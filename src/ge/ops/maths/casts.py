"""Operators that change the type of the elements."""

import math
from functools import reduce
from typing import TypeVar

import numpy as np

from ge._base.symbolic import Size, equality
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
from ge._compiler.loops.program import require
from ge._compiler.loops.tensor import Tensor, compute, pointwise
from ge._compiler.loops.values import Value, size_value
from ge.error import DataTypeError
from ge.graph import DataType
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


@operator()
def CastLike(x: Tensor, target: Tensor) -> Tensor:
    """Converts to the type of `target`."""
    return CastWithRounding(x, target)


@operator(ours=True)
def CastWithRounding(
    x: Tensor, like: Tensor, *, saturate: bool = False, round_mode: str = "nearest"
) -> Tensor:
    """CastLike in which, with `saturate`, 8-bit floats stop at their largest number.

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


@operator()
def Bitcast(x: Tensor, *, type: DataType, keep_dim: bool = False) -> Tensor:
    """BitCast to a type of any width, with the lowest bits first.

    A narrower type adds a last axis, and a wider one consumes it. With `keep_dim` the last axis
    grows or shrinks instead.
    """
    dtype = element_type(type)
    old, new = bit_width(x.dtype), bit_width(dtype)
    if old == new:
        return BitCast(x, dst_type=type)
    count, rest = divmod(max(old, new), min(old, new))
    if rest:
        raise DataTypeError(f"{x.dtype} has {old} bits but {dtype} has {new}")
    wide, unsigned = np.dtype(f"u{max(x.dtype.itemsize, dtype.itemsize)}"), f"u{dtype.itemsize}"

    def part(*at: Size) -> Value:
        bits = _bits_of(x[at[:-1]]) >> size_value(at[-1] * new, wide)
        return from_bits((bits & (2**new - 1)).astype(np.dtype(unsigned)), dtype)

    if new < old:
        y = compute([*x.shape, count], part)
        return y.reshape([*x.shape[:-1], x.shape[x.axis(-1)] * count]) if keep_dim else y
    length = x.shape[x.axis(-1)]
    groups = [*x.shape[:-1], length // count] if keep_dim else x.shape[:-1]
    margin = -(length % count) if keep_dim else equality(length, count)
    require(margin, f"a last axis of {{}} does not make whole numbers of type {dtype}", length)
    parts = x.reshape([*groups, count])

    def whole(*at: Size) -> Value:
        bits = (_bits_of(parts[(*at, n)]).astype(wide) << n * old for n in range(count))
        return from_bits(reduce(Value.__or__, bits), dtype)

    return compute(groups, whole)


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
