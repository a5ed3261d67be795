"""Allocating and copying, which `acl.rt` exports."""

from __future__ import annotations

import ctypes
from functools import partial

from acl.codes import gives_code, gives_value_and_code, gives_values_and_code
from acl.streams import stream_of
from ge._base import system
from ge._compat.device import memory
from ge._compat.device.handles import whole_number
from ge.error import InputError

_COPY_KINDS = range(5)  # from the host or the device, to either, or unstated: all are one memory


@gives_value_and_code(0)
def malloc(size: int, policy: int = 0) -> int:
    """`policy` chooses a card's page size, and has no effect."""
    whole_number(policy, "the policy")
    return memory.allocate(size, "device")


@gives_code
def free(dev_ptr: int) -> None:
    memory.release(dev_ptr, "device")


@gives_value_and_code(0)
def malloc_host(size: int) -> int:
    return memory.allocate(size, "host")


@gives_code
def free_host(host_ptr: int) -> None:
    memory.release(host_ptr, "host")


@gives_code
def memcpy(dst: int, dest_max: int, src: int, count: int, kind: int) -> None:
    _copy(*_ends(dst, dest_max, src, count, kind))


@gives_code
def memcpy_async(
    dst: int, dest_max: int, src: int, count: int, kind: int, stream: int | None
) -> None:
    """As on Ascend, a copy to or from memory that `acl` does not know is done before it returns."""
    queue, ends = stream_of(stream), _ends(dst, dest_max, src, count, kind)
    queue.submit(partial(_copy, *ends))
    if any(end.owner is memory.FOREIGN for end in ends):
        queue.wait()


@gives_code
def memset(dev_ptr: int, max_count: int, value: int, count: int) -> None:
    _fill(_destination(dev_ptr, max_count, count), int(value & 0xFF))


@gives_code
def memset_async(dev_ptr: int, max_count: int, value: int, count: int, stream: int | None) -> None:
    queue, span = stream_of(stream), _destination(dev_ptr, max_count, count)
    queue.submit(partial(_fill, span, int(value & 0xFF)))
    if span.owner is memory.FOREIGN:
        queue.wait()


def _fill(span: memory.Span, byte: int) -> None:
    ctypes.memset(span.address, byte, span.size)


@gives_values_and_code(0, 0)
def get_mem_info(kind: int) -> tuple[int, int]:
    """The machine's free and total bytes, whichever kind of a card's memory is asked for."""
    whole_number(kind, "the kind")
    return system.memory_bytes()


def _ends(
    dst: int, dest_max: int, src: int, count: int, kind: int
) -> tuple[memory.Span, memory.Span]:
    if whole_number(kind, "the kind") not in _COPY_KINDS:
        raise InputError(f"the kind must be from 0 to {_COPY_KINDS[-1]}, not {kind}")
    return _destination(dst, dest_max, count), memory.find(src, count, "the source", is_any=True)


def _copy(target: memory.Span, source: memory.Span) -> None:
    ctypes.memmove(target.address, source.address, source.size)


def _destination(pointer: int, room: int, count: int) -> memory.Span:
    if whole_number(count, "the count") > whole_number(room, "the destination's size"):
        raise InputError(f"{count} bytes do not fit a destination of {room}")
    return memory.find(pointer, count, "the destination", writing=True, is_any=True)
