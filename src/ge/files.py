"""Writing a file so that no reader ever sees a part of it."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ge.error import FileError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole. A failure leaves the old one."""
    unfinished = path.parent / f".{secrets.token_hex(8)}.partial"
    try:
        with unfinished.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    except OSError as problem:
        raise FileError(f"cannot write {path}: {problem.strerror}") from None
    finally:
        with suppress(OSError):
            unfinished.unlink()
