"""Devices and contexts, which `acl.rt` exports. Every device id stands for this machine, so a
context only remembers its id."""

from __future__ import annotations

import threading

from acl.codes import gives_code, gives_value_and_code
from ge._compat.device.handles import Handles, whole_number
from ge._compat.device.streams import STREAMS, wait_for_all

_ACL_HOST = 1

_CONTEXTS = Handles[int]("context")
_defaults: dict[int, int] = {}  # by device
_thread = threading.local()


def _default_context(device_id: int) -> int:
    if device_id not in _defaults:
        _defaults.setdefault(device_id, _CONTEXTS.add(device_id))
    return _defaults[device_id]


def _current_context() -> int:
    context: int = getattr(_thread, "context", 0)
    return context if context in _CONTEXTS.items else _default_context(0)


def current_device() -> int:
    return _CONTEXTS[_current_context()]


@gives_code
def set_device(device_id: int) -> None:
    _thread.context = _default_context(whole_number(device_id, "the device id"))


@gives_code
def reset_device(device_id: int) -> None:
    """Wait for the streams. Handles and memory stay valid, since destructors may come later."""
    whole_number(device_id, "the device id")
    wait_for_all()


@gives_value_and_code(0)
def get_device() -> int:
    return current_device()


@gives_value_and_code(0)
def get_device_count() -> int:
    return 1


@gives_value_and_code(0)
def get_run_mode() -> int:
    return _ACL_HOST


@gives_code
def synchronize_device() -> None:
    """Wait for every stream, and report the first failure in them."""
    wait_for_all()
    for stream in STREAMS.items.copy().values():
        stream.synchronize()


@gives_value_and_code(0)
def create_context(device_id: int) -> int:
    """It becomes the thread's current context."""
    _thread.context = context = _CONTEXTS.add(whole_number(device_id, "the device id"))
    return context


@gives_code
def set_context(context: int) -> None:
    _CONTEXTS[context]
    _thread.context = context


@gives_value_and_code(0)
def get_context() -> int:
    """A thread that has chosen none has the default context of device 0."""
    return _current_context()


@gives_code
def destroy_context(context: int) -> None:
    """Its streams and memory stay valid, and so does a device's default context."""
    if context not in _defaults.values():
        _CONTEXTS.remove(context)
