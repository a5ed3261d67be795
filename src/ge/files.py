"""Writing a file so that no reader ever sees a part of it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ge.error import FileError


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole. A failure leaves the old one.

    If it is `durable`, so does a loss of power.
    """
    unfinished = path.parent / f".{os.urandom(8).hex()}.partial"
    try:
        with unfinished.open("xb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        unfinished.replace(path)
    except OSError as problem:
        raise FileError(f"cannot write {path}: {problem.strerror}") from None
    finally:
        with suppress(OSError):
            unfinished.unlink()


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as problem:
        raise FileError(f"cannot make the folder {path}: {problem.strerror}") from None


def write_pieces(path: Path, pieces: Iterable[bytes | memoryview], durable: bool = True) -> None:
    with replacing(path, durable) as file:
        file.writelines(pieces)
