"""Callbacks, which `acl.rt` exports, and the threads that run them, which `acl.util` does.

A stream posts a callback to the thread that has subscribed to it. `process_report` runs it there.
"""

from __future__ import annotations

import sys
import threading
import traceback
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any
from weakref import WeakKeyDictionary

from acl.codes import NoReportError, NoSubscriberError, gives_code, gives_value_and_code
from acl.streams import stream_of
from ge._compat.device.handles import whole_number
from ge._compat.device.streams import Stream
from ge.error import GeError, InputError

_PATIENCE = 0.05  # seconds between two looks at whether a callback can still be run

_subscribers = WeakKeyDictionary[Stream, int]()
_reports: dict[int, SimpleQueue[Callable[[], None] | None]] = {}  # by thread
_started: dict[int, threading.Thread] = {}


def _reports_for(thread: int) -> SimpleQueue[Callable[[], None] | None]:
    return _reports.setdefault(thread, SimpleQueue())


def _identity(thread: int) -> int:
    """Python's number for a thread, which scripts may name by the system's."""
    whole_number(thread, "the thread")
    return next((x.ident or 0 for x in threading.enumerate() if x.native_id == thread), thread)


def _expect_function(function: object) -> None:
    if not callable(function):
        raise InputError(f"expected a function, not {type(function).__name__}")


@gives_value_and_code(0)
def start_thread(function: Callable[[Any], object], arguments: Any) -> int:
    """Runs `function(arguments)` on a new thread, which does not keep the process alive."""
    _expect_function(function)
    thread = threading.Thread(target=function, args=(arguments,), daemon=True)
    thread.start()
    assert thread.ident
    _started[thread.ident] = thread
    return thread.ident


@gives_code
def stop_thread(thread: int) -> None:
    """Wait for the thread's function to return. A `process_report` that waits there gives up."""
    if (found := _started.get(whole_number(thread, "the thread"))) is None:
        raise InputError(f"{thread} is not a thread from start_thread, or no longer one")
    while found.is_alive():
        _reports_for(thread).put(None)
        found.join(_PATIENCE)
    _started.pop(thread, None)
    _reports.pop(thread, None)


@gives_code
def subscribe_report(thread: int, stream: int | None) -> None:
    if _subscribers.setdefault(stream_of(stream), identity := _identity(thread)) != identity:
        raise InputError("another thread has subscribed to the stream")


@gives_code
def unsubscribe_report(thread: int, stream: int | None) -> None:
    if _subscribers.get(found := stream_of(stream)) != _identity(thread):
        raise NoSubscriberError(f"thread {thread} has not subscribed to the stream")
    del _subscribers[found]


@gives_code
def launch_callback(
    function: Callable[[Any], object], arguments: Any, block: int, stream: int | None
) -> None:
    """Once the stream's earlier work is done, its subscriber runs `function(arguments)`. With
    `block`, the stream's later work waits for that."""
    _expect_function(function)
    if (thread := _subscribers.get(found := stream_of(stream))) is None:
        raise NoSubscriberError("no thread has subscribed to the stream: call subscribe_report")
    done = threading.Event()

    def call() -> None:
        try:
            function(arguments)
        except Exception:
            traceback.print_exc()  # scripts ignore the code, which is also that of a timeout
            raise
        finally:
            done.set()

    def post() -> None:
        _reports_for(thread).put(call)
        while block and not done.wait(_PATIENCE):
            if (obstacle := _obstacle(thread, found)) and not done.is_set():
                raise GeError(f"the stream waited for a callback, but {obstacle}")

    found.submit(post)


def _obstacle(thread: int, stream: Stream) -> str | None:
    """Why the thread would never get to a callback."""
    if thread in stream.waiters:
        return "the thread that must run it was waiting for the stream"
    if thread not in sys._current_frames():
        return "the thread that must run it has ended"
    if not any(each.is_alive() and not each.daemon for each in threading.enumerate()):
        return "the process is ending"
    return None


@gives_code
def process_report(timeout_ms: int) -> None:
    """Run one callback, waiting for it that long, or with -1 without limit."""
    seconds = None if timeout_ms == -1 else whole_number(timeout_ms, "the timeout") / 1000
    try:
        call = _reports_for(threading.get_ident()).get(timeout=seconds)
    except Empty:
        call = None
    if call is None:
        raise NoReportError("no callback came in time")
    call()
