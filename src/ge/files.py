"""Writing files so that no reader ever sees a part of one."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from ge.error import FileError

_waiting: ContextVar[dict[Path, Path] | None] = ContextVar("waiting", default=None)


@contextmanager
def together() -> Iterator[None]:
    """The files that `replacing` writes inside this take their places once all are whole."""
    if _waiting.get() is not None:
        yield
        return
    waiting: dict[Path, Path] = {}
    token = _waiting.set(waiting)
    try:
        yield
        for unfinished, path in waiting.items():
            with _writing(path):
                unfinished.replace(path)
    finally:
        _waiting.reset(token)
        for unfinished in waiting:
            _remove(unfinished)


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole. A failure leaves the old one.

    If it is `durable`, so does a loss of power.
    """
    with _writing(path), together():
        if path.is_char_device() or path.is_fifo():  # such as /dev/null, which must stay one
            with path.open("wb") as file:
                yield file
            return
        waiting, unfinished = _waiting.get(), path.parent / f".{os.urandom(8).hex()}.partial"
        assert waiting is not None
        try:
            with unfinished.open("xb") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            waiting[unfinished] = path
        finally:
            if unfinished not in waiting:
                _remove(unfinished)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        raise FileError(f"cannot write {path}: {problem.strerror or problem}") from None


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as problem:
        raise FileError(f"cannot make the folder {path}: {problem.strerror}") from None


def write_pieces(path: Path, pieces: Iterable[bytes | memoryview], durable: bool = True) -> None:
    with replacing(path, durable) as file:
        file.writelines(pieces)
