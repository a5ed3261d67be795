"""Element types. They are NumPy's dtypes, plus what the compiler needs to know of them."""

from __future__ import annotations

from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

BOOL: DType = np.dtype(np.bool_)
INT8: DType = np.dtype(np.int8)
UINT8: DType = np.dtype(np.uint8)
INT16: DType = np.dtype(np.int16)
UINT16: DType = np.dtype(np.uint16)
INT32: DType = np.dtype(np.int32)
UINT32: DType = np.dtype(np.uint32)
INT64: DType = np.dtype(np.int64)
UINT64: DType = np.dtype(np.uint64)
UINT4: DType = np.dtype(ml_dtypes.uint4)
FLOAT8_E8M0: DType = np.dtype(ml_dtypes.float8_e8m0fnu)
FLOAT16: DType = np.dtype(np.float16)
BFLOAT16: DType = np.dtype(ml_dtypes.bfloat16)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)

INTEGERS = frozenset(np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8))
NARROW_FLOATS = frozenset({FLOAT16, BFLOAT16})
FLOATS = NARROW_FLOATS | {FLOAT32, FLOAT64}
NUMBERS = INTEGERS | FLOATS

# The small types take a byte for each element. They are stored, moved and cast; arithmetic on
# them is done in their working type, and gives that type.
SMALL_FLOATS = frozenset(
    np.dtype(getattr(ml_dtypes, f"float{name}"))
    for name in ("8_e4m3fn", "8_e4m3fnuz", "8_e5m2", "8_e5m2fnuz", "8_e8m0fnu",
                 "6_e2m3fn", "6_e3m2fn", "4_e2m1fn")
)  # fmt: skip
SMALL_INTEGERS = frozenset(
    np.dtype(getattr(ml_dtypes, name)) for name in ("int4", "uint4", "int2", "uint2")
)
SMALL_TYPES = SMALL_FLOATS | SMALL_INTEGERS
SUPPORTED = NUMBERS | SMALL_TYPES | {BOOL}

_WORKING_TYPES = {
    **dict.fromkeys(NARROW_FLOATS | SMALL_FLOATS, FLOAT32),
    **{dtype: UINT8 if dtype.name.startswith("u") else INT8 for dtype in SMALL_INTEGERS},
}


def working_type(dtype: DType) -> DType:
    """The type that arithmetic and intermediates use: float32 for any narrower float, and a
    whole byte for a smaller integer."""
    return _WORKING_TYPES.get(dtype, dtype)


def limits(dtype: DType) -> Any:
    """The `finfo` or the `iinfo` of a type, also of one that NumPy's do not know."""
    return (ml_dtypes.finfo if working_type(dtype) in FLOATS else ml_dtypes.iinfo)(dtype)


def bit_width(dtype: DType) -> int:
    """The number of significant bits in an element. Fewer than 8 are the low bits of a byte."""
    return int(limits(dtype).bits) if dtype in SMALL_TYPES else 8 * dtype.itemsize


def category(dtype: DType) -> int:
    """Booleans rank below integers, and integers below floats."""
    held = working_type(dtype)
    return 2 if held in FLOATS else 1 if held in INTEGERS else 0


def promote(left: DType, right: DType) -> DType:
    """The result type of an operation on two types, by PyTorch's promotion rules."""
    if left == right:
        return left
    left, right = (working_type(each) if each in SMALL_TYPES else each for each in (left, right))
    if category(left) != category(right):
        return max(left, right, key=category)
    if left != right and {left, right} & NARROW_FLOATS:
        left, right = working_type(left), working_type(right)
    promoted = np.promote_types(left, right)
    # NumPy makes int64 with uint64 a float64, which would lose low bits of both.
    return promoted if category(promoted) == category(left) else INT64


def extremes(dtype: DType) -> tuple[float, float]:
    """The lowest and the highest value of a type."""
    if working_type(dtype) in INTEGERS:
        return limits(dtype).min, limits(dtype).max
    return (False, True) if dtype == BOOL else (-np.inf, np.inf)
