"""Casts between element types, and between a type's form in memory and its form in registers.

LLVM's helper functions for 16-bit floats do not link, so those are integer arithmetic wherever the
target has no instruction for them.
"""

from __future__ import annotations

import numpy as np

from ge.backends.cpu.registers import Register
from ge.loops.arithmetic import where
from ge.loops.types import (
    BFLOAT16,
    BOOL,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    NARROW_FLOATS,
    UINT8,
    UINT32,
    DType,
    extremes,
)

UINT16: DType = np.dtype(np.uint16)


def memory_type(dtype: DType) -> DType:
    return UINT8 if dtype == BOOL else UINT16 if dtype in NARROW_FLOATS else dtype


def from_memory(bits: Register, dtype: DType) -> Register:
    if dtype == BFLOAT16:
        return (cast(bits, UINT32) << 16).bitcast(FLOAT32)
    if dtype == FLOAT16:
        return _from_float16(bits)
    return bits.not_equal(0) if dtype == BOOL else bits


def to_memory(value: Register, dtype: DType) -> Register:
    if dtype == BFLOAT16:
        bits = value.bitcast(UINT32)
        rounded = bits + ((bits >> 16) & 1) + 0x7FFF
        return cast(where(value.equal(value), rounded, bits | 0x400000) >> 16, UINT16)
    return _to_float16(value) if dtype == FLOAT16 else cast(value, memory_type(dtype))


def cast(value: Register, dtype: DType) -> Register:
    """Convert as `ge.loops.primitives.convert` does. A 16-bit float comes as a float32."""
    old = value.dtype
    if dtype in NARROW_FLOATS:
        single = _rounded_to_odd(value) if (old, dtype) == (FLOAT64, FLOAT16) else value
        return from_memory(to_memory(cast(single, FLOAT32), dtype), dtype)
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
    """A float32 that rounds to the same float16: its last bit tells of the digits it dropped."""
    single = cast(value, FLOAT32)
    back = cast(single, FLOAT64)
    toward_zero = single.bitcast(UINT32) - cast(abs(back) > abs(value), UINT32)
    return (toward_zero | cast(back.not_equal(value), UINT32)).bitcast(FLOAT32)


def _from_float16(bits: Register) -> Register:
    if bits.function.module.target.converts_float16:
        return bits.bitcast(FLOAT16).convert("fpext", FLOAT32)
    wide = cast(bits, UINT32)
    moved = (wide & 0x7FFF) << 13
    finite = (moved.bitcast(FLOAT32) * 2.0**112).bitcast(UINT32)
    size = where(moved < 0x7C00 << 13, finite, moved | 0x7F800000)
    return (size | ((wide & 0x8000) << 16)).bitcast(FLOAT32)


def _to_float16(value: Register) -> Register:
    if value.function.module.target.converts_float16:
        return value.convert("fptrunc", FLOAT16).bitcast(UINT16)
    size = abs(value)
    bits = size.bitcast(UINT32)
    normal = (bits - (112 << 23) + ((bits >> 13) & 1) + 0xFFF) >> 13
    # Adding 0.5 lines a subnormal's digits up at the bottom, and rounds them.
    subnormal = (size + 0.5).bitcast(UINT32) - 0x3F000000
    special = cast(size.not_equal(size), UINT32) << 9 | 0x7C00
    rounded = where(size < 2.0**-14, subnormal, where(size < 2.0**16, normal, special))
    return cast(rounded | ((value.bitcast(UINT32) >> 16) & 0x8000), UINT16)
