"""`acl.util`: between Python's objects and pointers, and threads for callbacks."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from acl.buffers import shape_of
from acl.callbacks import start_thread, stop_thread
from acl.codes import gives_value
from ge._compat.device import memory
from ge.error import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

__all__ = [
    "bytes_to_ptr", "numpy_contiguous_to_ptr", "numpy_to_ptr", "ptr_to_bytes", "ptr_to_numpy",
    "start_thread", "stop_thread",
]  # fmt: skip

_NUMPY_TYPES = "?bBhHiIlLqQfdFDe"  # by their characters


@gives_value(0)
def bytes_to_ptr(data: bytes) -> int:
    """The address of the bytes themselves, not of a copy: scripts also copy results into them."""
    if not isinstance(data, bytes):
        raise InputError(f"data must be bytes, not {type(data).__name__}")
    address = ctypes.c_size_t.from_buffer(ctypes.c_char_p(data)).value
    # The whole interpreter shares the objects of one byte.
    return memory.lend(memory.Span(address, len(data), data, writable=len(data) > 1))


@gives_value(0)
def numpy_to_ptr(data: NDArray[Any]) -> int:
    return _lent(data)


@gives_value((0, None))
def numpy_contiguous_to_ptr(data: NDArray[Any]) -> tuple[int, NDArray[Any]]:
    """The pointer, and the array that it points at: `data` if that is dense, and else a copy."""
    import numpy as np

    dense = np.asanyarray(data, order="C")
    return _lent(dense), dense


def _lent(data: NDArray[Any]) -> int:
    import numpy as np

    if not isinstance(data, np.ndarray) or not data.flags.c_contiguous or data.dtype.hasobject:
        raise InputError("data must be an array of numbers, contiguous in row-major order")
    if not data.dtype.isnative or np.ma.is_masked(data):
        raise InputError("data must be in this machine's byte order, without masked elements")
    # A script may later pass the address of the whole array that this is the start of.
    whole = data.base if isinstance(data.base, np.ndarray) and data.base.flags.forc else data
    size = max(data.nbytes, whole.ctypes.data + whole.nbytes - data.ctypes.data)
    return memory.lend(memory.Span(data.ctypes.data, size, data, data.flags.writeable))


@gives_value(b"")
def ptr_to_bytes(ptr: int, size: int) -> bytes:
    return memory.find(ptr, size, "the data", is_any=True).to_bytes()


@gives_value(None)
def ptr_to_numpy(ptr: int, shape: Sequence[int], numpy_type: int) -> NDArray[Any]:
    """A view, which keeps its block alive. `numpy_type` is NumPy's `dtype.num`, not ACL's type."""
    import numpy as np

    types = {int(dtype.num): dtype for dtype in map(np.dtype, _NUMPY_TYPES)}
    if (dtype := types.get(numpy_type)) is None:
        known = ", ".join(f"{number} {each}" for number, each in types.items())
        raise InputError(f"{numpy_type!r} is not one of NumPy's numbers for types: {known}")
    sizes = shape_of(shape)
    span = memory.find(ptr, math.prod(sizes) * dtype.itemsize, "the data", is_any=True)
    return np.asarray(span).view(dtype).reshape(sizes) if span.size else np.empty(sizes, dtype)
