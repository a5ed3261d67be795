"""Emulated device memory, addressed by pointer.

Every block is registered, so a bad pointer into one is an error and not a crash. Nothing here takes
a lock, since a destructor may free a block in the middle of any other call.
"""

from __future__ import annotations

import ctypes
import itertools
import sys
import weakref
from collections import deque
from typing import Any, ClassVar, Literal, NamedTuple

from ge._base import system
from ge._compat.device.handles import whole_number
from ge.error import GeError, InputError

Kind = Literal["device", "host"]

_MOST_RETIRED = 1024
_MOST_TEMPORARIES = 1024
_MOST_TEMPORARY_BYTES = 2**28
_FEWEST_TEMPORARIES = 16  # kept however large they are, since one call may take several
_SWEEP_INTERVAL = 256

FOREIGN = object()
"""The owner of memory that is in no block, such as that at an array's `ctypes.data`."""


class OutOfMemoryError(GeError):
    """The system has no block of that size."""


class Span:
    """A range of bytes that keeps its owner alive. `np.asarray` gives a view of it."""

    def __init__(self, address: int, size: int, owner: object, writable: bool = True) -> None:
        self.address, self.size, self.owner, self.writable = address, size, owner, writable

    @property
    def __array_interface__(self) -> dict[str, Any]:
        data = (self.address, not self.writable)
        return {"data": data, "shape": (self.size,), "typestr": "|u1", "version": 3}

    def to_bytes(self) -> bytes:
        # `ctypes.string_at` stops at 2 GiB.
        return bytes((ctypes.c_char * self.size).from_address(self.address)) if self.size else b""


class _Pages:
    """Owns a mapping, and frees its memory on deletion.

    The addresses stay reserved for a while, so that a stale pointer does not land in a newer block.
    """

    retired: ClassVar[deque[system.Pages]] = deque(maxlen=_MOST_RETIRED)

    def __init__(self, mapping: system.Pages) -> None:
        self._mapping = mapping

    def __del__(self) -> None:
        self._mapping.discard()
        self.retired.append(self._mapping)


class _Allocation(NamedTuple):
    span: Span
    kind: Kind


_allocated: dict[int, _Allocation] = {}
_lent: dict[tuple[int, int], Span] = {}  # by address and size, the oldest first
_mapped: dict[int, int] = {}  # the size of each block whose addresses are reserved, freed or not
_loans = itertools.count()


def allocate(size: int, kind: Kind) -> int:
    """The address of `size` zero bytes."""
    if not (size := whole_number(size, "the size")):
        raise InputError("the size must not be 0")
    try:
        mapping = system.Pages(size)
    except OSError as problem:
        if not _Pages.retired:
            raise OutOfMemoryError(f"cannot allocate {size} bytes: {problem.strerror}") from None
        _Pages.retired.clear()  # retired mappings count against the address-space limit
        return allocate(size, kind)
    address = mapping.address
    _mapped[address] = size
    weakref.finalize(mapping, _mapped.pop, address, None).atexit = False
    _allocated[address] = _Allocation(Span(address, size, _Pages(mapping)), kind)
    return address


def release(address: int, kind: Kind) -> None:
    """Free a block. Queued work that uses it keeps its memory alive until it is done."""
    if (found := _allocated.get(whole_number(address, "the pointer"))) is None:
        raise InputError(f"{address:#x} is not the start of a block, or is already freed")
    if found.kind != kind:
        raise InputError(f"{address:#x} is {found.kind} memory, not {kind} memory")
    _allocated.pop(address, None)


def lend(span: Span) -> int:
    """Register a Python object's memory, and keep the object alive in case it is a temporary."""
    _lent.pop((span.address, span.size), None)
    _lent[span.address, span.size] = span
    if next(_loans) % _SWEEP_INTERVAL == 0 or span.size >= _MOST_TEMPORARY_BYTES // _SWEEP_INTERVAL:
        _drop_old_temporaries()
    return span.address


def _drop_old_temporaries() -> None:
    # An owner is a temporary if only the span and `getrefcount`'s argument refer to it.
    temporaries = [each for each in _lent.copy().values() if sys.getrefcount(each.owner) <= 2]
    held = 0
    for age, each in enumerate(reversed(temporaries)):
        held += each.size
        if age >= (_MOST_TEMPORARIES if held <= _MOST_TEMPORARY_BYTES else _FEWEST_TEMPORARIES):
            _lent.pop((each.address, each.size), None)


def find(address: int, size: int, name: str, writing: bool = False, is_any: bool = False) -> Span:
    """The `size` bytes at `address`, which must lie in one block. `name` is for error messages.

    With `is_any`, they may also lie in other memory of the process.
    """
    address, size = whole_number(address, name), whole_number(size, f"the size of {name}")
    if not size:
        return Span(address, 0, None)
    if (block := _block_at(address, size)) is None:
        if is_any and not any(0 <= address - x < length for x, length in _mapped.copy().items()):
            _probe(address, size, name, writing)
            return Span(address, size, FOREIGN)
        raise InputError(
            f"{name} is at {address:#x}, which is freed or did not come from acl.rt.malloc, "
            "acl.rt.malloc_host, acl.util.bytes_to_ptr or acl.util.numpy_to_ptr"
        )
    if (room := block.address + block.size - address) < size:
        raise InputError(f"{name} needs {size} bytes, but its block has {room} from {address:#x}")
    if writing and not block.writable:
        raise InputError(f"{name} is read-only")
    return Span(address, size, block.owner, block.writable)


def _probe(address: int, size: int, name: str, writing: bool) -> None:
    ends = address, address + size - 1
    if not all(0 < end < 2**64 and system.is_accessible(end, writing) for end in ends):
        problem = f"where {size} bytes cannot be {'written' if writing else 'read'}"
        raise InputError(f"{name} is at {address:#x}, {problem}")


def _block_at(address: int, size: int) -> Span | None:
    if found := _allocated.get(address):
        return found.span
    if exact := _lent.get((address, size)):
        return exact
    blocks = [*(each.span for each in _allocated.copy().values()), *_lent.copy().values()]
    around = [each for each in blocks if 0 <= address - each.address < each.size]
    # Lent views may overlap, so take the one that reaches furthest.
    return max(around, key=lambda each: each.address + each.size, default=None)
