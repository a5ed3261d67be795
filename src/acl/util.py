"""`acl.util`: between Python's objects and pointers."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, Any

from acl.codes import gives_value
from ge._compat.device import memory
from ge.error import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray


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
    import numpy as np

    if not isinstance(data, np.ndarray) or not data.flags.c_contiguous or data.dtype.hasobject:
        raise InputError("data must be an array of numbers, contiguous in row-major order")
    if not data.dtype.isnative or np.ma.is_masked(data):
        raise InputError("data must be in this machine's byte order, without masked elements")
    return memory.lend(memory.Span(data.ctypes.data, data.nbytes, data, data.flags.writeable))


@gives_value(b"")
def ptr_to_bytes(ptr: int, size: int) -> bytes:
    span = memory.find(ptr, size, "the data")
    # `ctypes.string_at` stops at 2 GiB.
    return bytes((ctypes.c_char * span.size).from_address(span.address)) if span.size else b""
