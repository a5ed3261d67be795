"""Streams and events, which `acl.rt` exports."""

from __future__ import annotations

import time
from concurrent.futures import Future
from dataclasses import dataclass

from acl.codes import gives_code, gives_value_and_code
from ge._compat.device.handles import Handles
from ge._compat.device.streams import STREAMS, Stream
from ge.error import InputError

_default = [0]


def stream_of(handle: int | None) -> Stream:
    """A null handle means the default stream."""
    if handle:
        return STREAMS[handle]
    if _default[0] not in STREAMS.items:
        _default[0] = STREAMS.add(Stream())
    return STREAMS[_default[0]]


@gives_value_and_code(0)
def create_stream() -> int:
    return STREAMS.add(Stream())


@gives_code
def synchronize_stream(stream: int | None) -> None:
    """Wait for the stream's work, and report the first failure in it."""
    stream_of(stream).synchronize()


@gives_code
def destroy_stream(stream: int) -> None:
    """Finish its work. The stream is destroyed even if that reports a failure."""
    found = STREAMS.remove(stream)
    found.close()
    found.synchronize()


@dataclass
class _Event:
    """Each record is a new one, so waiting for one is not disturbed by a later record or reset."""

    record: Future[float] | None = None  # the time at which its stream reaches it
    stream: Stream | None = None

    def recorded(self) -> Future[float]:
        if self.record is None:
            raise InputError("the event is not recorded: call record_event first")
        return self.record


_EVENTS = Handles[_Event]("live event")


@gives_value_and_code(0)
def create_event() -> int:
    return _EVENTS.add(_Event())


@gives_code
def destroy_event(event: int) -> None:
    _EVENTS.remove(event)


@gives_code
def record_event(event: int, stream: int | None) -> None:
    found, queue, record = _EVENTS[event], stream_of(stream), Future[float]()
    queue.submit(lambda: record.set_result(time.perf_counter()))
    found.record, found.stream = record, queue


@gives_code
def reset_event(event: int, stream: int | None) -> None:
    stream_of(stream)
    _EVENTS[event].record = None


@gives_code
def stream_wait_event(stream: int | None, event: int) -> None:
    stream_of(stream).submit(_EVENTS[event].recorded().result)


@gives_code
def synchronize_event(event: int) -> None:
    """An event that is not recorded has nothing to wait for."""
    if (found := _EVENTS[event]).record and found.stream:
        with found.stream.awaited():
            found.record.result()


@gives_value_and_code(0.0)
def event_elapsed_time(start: int, end: int) -> float:
    """In milliseconds."""
    first, last = (_EVENTS[event].recorded() for event in (start, end))
    if not (first.done() and last.done()):
        raise InputError("a stream has not reached its event yet: synchronize it first")
    return 1000 * (last.result() - first.result())
