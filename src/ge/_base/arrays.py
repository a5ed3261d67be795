"""Converts users' arrays, tensors and lists to NumPy arrays. All outside values enter here."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from ge.error import InputError

if TYPE_CHECKING:
    from ge._base.types import Array, DType

ALIGNMENT = 64  # a cache line


def is_array(value: object) -> bool:
    """Whether the value has its own dtype and shape, unlike a list or a Python number."""
    return hasattr(value, "__array__") or hasattr(value, "__dlpack__")


def is_float(dtype: DType) -> bool:
    """Decided by name, because ml_dtypes, which defines the small floats, is slow to import."""
    return "float" in dtype.name


def category_of(dtype: DType) -> int:
    """Booleans rank below integers, and integers below floats."""
    return 2 if is_float(dtype) else 1 if "int" in dtype.name else 0


def array_of(value: Any) -> Array:
    """A plain array in this machine's byte order, which shares the value's memory if it can.

    It may have any strides, start at any byte, and be read-only.
    """
    if isinstance(value, np.ndarray) and hasattr(value, "mask") and np.ma.is_masked(value):
        raise InputError("the array has masked elements: give them values with .filled()")
    torch = sys.modules.get("torch")  # no value can be a tensor unless torch is imported
    if isinstance(value, getattr(torch, "Tensor", ())):
        return _from_torch(torch, value)
    only_dlpack = is_array(value) and not hasattr(value, "__array__")
    array = np.from_dlpack(value) if only_dlpack else np.asarray(value)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _from_torch(torch: Any, tensor: Any) -> Array:
    # `Tensor.numpy` refuses a tensor that needs a gradient, or has a lazy negation or conjugation.
    plain = tensor.detach().resolve_conj().resolve_neg()
    name = str(tensor.dtype).removeprefix("torch.")
    try:
        if not name.startswith(("bfloat", "float8")):
            return np.asarray(plain)
        import ml_dtypes  # it is slow to import

        bits = plain.view(torch.int16 if plain.itemsize == 2 else torch.int8)
        dtype: DType = np.dtype(getattr(ml_dtypes, name))
        return np.asarray(bits).view(dtype)
    except (TypeError, RuntimeError) as problem:
        raise InputError(f"the PyTorch tensor cannot be read: {problem}") from None


def converted(value: Any, dtype: DType) -> Array:
    """`value` as an array of `dtype`. Floats round or truncate; integer overflow is an error."""
    given = array_of(value)
    if given.dtype == dtype:
        return given
    if given.dtype.kind in "OSUmM" or given.dtype.names:
        raise TypeError("data must be numbers that fit 64 bits, in a list or an array")
    if given.dtype.kind == "c" and dtype.kind != "c":
        raise TypeError(f"{dtype} cannot hold complex numbers")
    try:
        with np.errstate(invalid="ignore"):
            # NumPy reads a list that mixes large integers and floats as floats, which loses digits,
            # so convert from the original list.
            array = np.asarray(given if is_array(value) else value, dtype)
    except OverflowError as problem:
        raise ValueError(str(problem)) from None
    if "int" in dtype.name:
        whole = np.trunc(given) if "float" in given.dtype.name else given
        if (is_lost := array != whole).any():
            raise ValueError(f"{given[is_lost][0]} is out of bounds for {dtype}")
    return array


def aligned_zeros(size: int) -> Array:
    """`size` bytes that start on a cache line."""
    block = np.zeros(size + ALIGNMENT, np.uint8)
    return block[-block.ctypes.data % ALIGNMENT :][:size]


def storable(array: Array) -> Array:
    """Widen the types that .npy lacks, such as bfloat16, to one that holds each value exactly."""
    if array.dtype.kind in "OSU":
        return array.astype(str)  # objects would be pickled
    if array.dtype.type.__module__ == "numpy":
        return array
    from ge._base.types import working_type  # it imports ml_dtypes, which is slow

    return array.astype(working_type(array.dtype))
