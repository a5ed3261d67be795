"""Times the parts of a compilation, for whoever asks."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_seconds: ContextVar[dict[str, float] | None] = ContextVar("seconds", default=None)


def is_timing() -> bool:
    return _seconds.get() is not None


@contextmanager
def timings() -> Iterator[dict[str, float]]:
    """Collects the seconds of all that is `timed` within it, by name."""
    token = _seconds.set(seconds := dict[str, float]())
    try:
        yield seconds
    finally:
        _seconds.reset(token)


@contextmanager
def timed(name: str) -> Iterator[None]:
    """Time a block under `name`, excluding the time of nested `timed` blocks."""
    if (seconds := _seconds.get()) is None:
        yield
        return
    seconds.setdefault(name, 0)  # so that they are listed in the order in which they began
    started, others = time.perf_counter(), sum(seconds.values())
    yield
    own = time.perf_counter() - started - (sum(seconds.values()) - others)
    seconds[name] += own
