"""Casts between element types, and between a type's form in memory and its form in registers.

LLVM's runtime helpers for narrow floats do not link, so those conversions use integer arithmetic
wherever the target has no instruction for them.
"""

from __future__ import annotations

from typing import Self, TypeVar

from ge._base.types import (
    BFLOAT16,
    BOOL,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    NARROW_FLOATS,
    SMALL_FLOATS,
    SMALL_INTEGERS,
    UINT8,
    UINT16,
    UINT32,
    DType,
    bit_width,
    extremes,
    working_type,
)
from ge._compiler.loops.arithmetic import Arithmetic, where
from ge._compiler.loops.encodings import decode, encode

_ENCODED = NARROW_FLOATS | SMALL_FLOATS


class Convertible(Arithmetic):
    """A value in generated code."""

    @property
    def converts_float16(self) -> bool:
        """Whether the target has instructions that convert to and from float16."""
        raise NotImplementedError

    def convert(self, instruction: str, dtype: DType) -> Self:
        """Convert with the named LLVM instruction, which may be undefined for some values."""
        raise NotImplementedError


Register = TypeVar("Register", bound=Convertible)


def memory_type(dtype: DType) -> DType:
    if dtype in _ENCODED or dtype == BOOL:
        return UINT16 if dtype.itemsize == 2 else UINT8
    return working_type(dtype)


def from_memory(bits: Register, dtype: DType) -> Register:
    if dtype == BFLOAT16:
        return (cast(bits, UINT32) << 16).bitcast(FLOAT32)
    if dtype == FLOAT16 and bits.converts_float16:
        return bits.bitcast(FLOAT16).convert("fpext", FLOAT32)
    if dtype in _ENCODED:
        return decode(cast(bits, UINT32), dtype)
    if dtype in SMALL_INTEGERS:
        unused = 8 - bit_width(dtype)
        return (bits << unused) >> unused
    return bits.not_equal(0) if dtype == BOOL else bits


def to_memory(value: Register, dtype: DType) -> Register:
    if dtype == BFLOAT16:
        bits = value.bitcast(UINT32)
        rounded = bits + ((bits >> 16) & 1) + 0x7FFF
        return cast(where(value.equal(value), rounded, bits | 0x400000) >> 16, UINT16)
    if dtype == FLOAT16 and value.converts_float16:
        return value.convert("fptrunc", FLOAT16).bitcast(UINT16)
    stored = cast(encode(value, dtype) if dtype in _ENCODED else value, memory_type(dtype))
    return stored & (2 ** bit_width(dtype) - 1) if dtype in SMALL_INTEGERS else stored


def cast(value: Register, dtype: DType) -> Register:
    """Convert as `loops.primitives.convert` does. Registers hold only working types."""
    old = value.dtype
    if dtype != working_type(dtype):
        if old == FLOAT64 and dtype in _ENCODED:
            value = _rounded_to_odd(value)
        elif old.kind == "f" and dtype in SMALL_INTEGERS:
            lowest, highest = extremes(dtype)
            value = where((value > lowest - 1) & (value < highest + 1), value, 0)
        return from_memory(to_memory(cast(value, working_type(dtype)), dtype), dtype)
    if dtype == old:
        return value
    if dtype == BOOL:
        return value.not_equal(0)
    if old.kind == "f" and dtype.kind == "f":
        return value.convert("fpext" if dtype == FLOAT64 else "fptrunc", dtype)
    if old.kind == "f":
        return _saturated(value, dtype)
    if dtype.kind == "f":
        return value.convert("sitofp" if old.kind == "i" else "uitofp", dtype)
    if old == BOOL or old.itemsize < dtype.itemsize:
        return value.convert("sext" if old.kind == "i" else "zext", dtype)
    return value.convert("trunc" if old.itemsize > dtype.itemsize else "bitcast", dtype)


def _saturated(value: Register, dtype: DType) -> Register:
    lowest, highest = extremes(dtype)
    too_low, too_high = value <= float(lowest), value >= float(highest)
    inside = where((value > float(lowest)) & ~too_high, value, 0)
    whole = inside.convert("fptosi" if dtype.kind == "i" else "fptoui", dtype)
    return where(too_high, highest, where(too_low, lowest, whole))


def _rounded_to_odd(value: Register) -> Register:
    """Round to float32 by round-to-odd, so that narrowing it further does not round twice."""
    single = cast(value, FLOAT32)
    back = cast(single, FLOAT64)
    grew: Register = back.__abs__() > value.__abs__()
    toward_zero = single.bitcast(UINT32) - cast(grew, UINT32)
    return (toward_zero | cast(back.not_equal(value), UINT32)).bitcast(FLOAT32)
