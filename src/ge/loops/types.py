"""Element types. They are NumPy's dtypes, plus what the compiler needs to know of them."""

from __future__ import annotations

from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

BOOL: DType = np.dtype(np.bool_)
UINT8: DType = np.dtype(np.uint8)
INT32: DType = np.dtype(np.int32)
UINT32: DType = np.dtype(np.uint32)
INT64: DType = np.dtype(np.int64)
UINT64: DType = np.dtype(np.uint64)
FLOAT16: DType = np.dtype(np.float16)
BFLOAT16: DType = np.dtype(ml_dtypes.bfloat16)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)

INTEGERS = frozenset(np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8))
NARROW_FLOATS = frozenset({FLOAT16, BFLOAT16})
FLOATS = NARROW_FLOATS | {FLOAT32, FLOAT64}
NUMBERS = INTEGERS | FLOATS
SUPPORTED = NUMBERS | {BOOL}


def working_type(dtype: DType) -> DType:
    """The type that arithmetic and intermediates use: 16-bit floats are held as float32."""
    return FLOAT32 if dtype in NARROW_FLOATS else dtype


def category(dtype: DType) -> int:
    """Booleans rank below integers, and integers below floats."""
    return 2 if dtype in FLOATS else 1 if dtype in INTEGERS else 0


def promote(left: DType, right: DType) -> DType:
    """The type in which two types meet, by PyTorch's rules."""
    if category(left) != category(right):
        return max(left, right, key=category)
    if left != right and {left, right} & NARROW_FLOATS:
        left, right = working_type(left), working_type(right)
    promoted = np.promote_types(left, right)
    # NumPy makes int64 with uint64 a float64, which would lose low bits of both.
    return promoted if category(promoted) == category(left) else INT64


def extremes(dtype: DType) -> tuple[float, float]:
    """The lowest and the highest value of a type."""
    if dtype in INTEGERS:
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return (False, True) if dtype == BOOL else (-np.inf, np.inf)
