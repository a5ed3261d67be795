"""One line on a terminal that says what long work is doing. Short work shows nothing."""

from __future__ import annotations

import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TextIO

PATIENCE_SECONDS = 2.0
_REFRESH_SECONDS = 0.2
_ERASE_LINE = "\r\x1b[K"

_doing: ContextVar[list[str] | None] = ContextVar("doing", default=None)


def report(activity: str) -> None:
    if (doing := _doing.get()) is not None:
        doing[:] = [activity]


@contextmanager
def showing_progress(title: str) -> Iterator[None]:
    """Within another such block, it does nothing."""
    stream = sys.stderr
    if _doing.get() is not None or not _is_terminal(stream):
        yield
        return
    token, done = _doing.set(doing := ["starting"]), threading.Event()
    painter = threading.Thread(target=_paint, args=(stream, title, doing, done), daemon=True)
    with suppress(RuntimeError):  # the system has no thread to spare, or Python is about to exit
        painter.start()
    try:
        yield
    finally:
        _doing.reset(token)
        done.set()
        if painter.is_alive():
            painter.join()


def _is_terminal(stream: TextIO | None) -> bool:
    with suppress(AttributeError, ValueError):  # a program has replaced or closed the stream
        return bool(stream and stream.isatty())
    return False


def _paint(stream: TextIO, title: str, doing: list[str], done: threading.Event) -> None:
    started = time.monotonic()
    if done.wait(PATIENCE_SECONDS):
        return
    with suppress(OSError, ValueError):
        while not done.is_set():
            line = f"{title} for {time.monotonic() - started:.0f} s: {doing[0]}"
            print(
                _ERASE_LINE + line[: shutil.get_terminal_size().columns - 1],
                end="",
                file=stream,
                flush=True,
            )
            done.wait(_REFRESH_SECONDS)
        print(_ERASE_LINE, end="", file=stream, flush=True)
