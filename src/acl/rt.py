"""`acl.rt`: devices, streams and memory."""

from __future__ import annotations

import ctypes
from collections.abc import Callable

from acl.codes import gives_code, gives_value_and_code
from ge._compat.device import memory
from ge._compat.device.handles import whole_number
from ge._compat.device.streams import STREAMS, Stream, wait_for_all
from ge.error import InputError

_COPY_KINDS = range(4)  # from the host or the device, to either: all are one memory here


@gives_code
def set_device(device_id: int) -> None:
    """Every id stands for this machine."""
    whole_number(device_id, "the device id")


@gives_code
def reset_device(device_id: int) -> None:
    """Wait for the streams. Handles and memory stay valid, since destructors may come later."""
    whole_number(device_id, "the device id")
    wait_for_all()


@gives_value_and_code(0)
def create_stream() -> int:
    return STREAMS.add(Stream())


@gives_code
def synchronize_stream(stream: int) -> None:
    """Wait for the stream's work, and report the first failure in it."""
    STREAMS[stream].synchronize()


@gives_code
def destroy_stream(stream: int) -> None:
    """Finish its work. The stream is destroyed even if that reports a failure."""
    found = STREAMS.remove(stream)
    found.close()
    found.synchronize()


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
    _copying(dst, dest_max, src, count, kind)()


@gives_code
def memcpy_async(dst: int, dest_max: int, src: int, count: int, kind: int, stream: int) -> None:
    STREAMS[stream].submit(_copying(dst, dest_max, src, count, kind))


@gives_code
def memset(dev_ptr: int, max_count: int, value: int, count: int) -> None:
    span = _destination(dev_ptr, max_count, count)
    ctypes.memset(span.address, int(value & 0xFF), span.size)


def _copying(dst: int, dest_max: int, src: int, count: int, kind: int) -> Callable[[], object]:
    if whole_number(kind, "the kind") not in _COPY_KINDS:
        raise InputError(f"the kind must be from 0 to 3, not {kind}")
    target, source = _destination(dst, dest_max, count), memory.find(src, count, "the source")
    return lambda: ctypes.memmove(target.address, source.address, source.size)


def _destination(pointer: int, room: int, count: int) -> memory.Span:
    if whole_number(count, "the count") > whole_number(room, "the destination's size"):
        raise InputError(f"{count} bytes do not fit a destination of {room}")
    return memory.find(pointer, count, "the destination", writing=True)
