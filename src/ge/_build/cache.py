"""Compiled models on disk, by all that they depend on. An entry is an .om file.

Entries appear whole or not at all, and carry checksums, so processes need no lock. If the cache
cannot be read or written, the model is simply compiled.
"""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs

from ge._runtime.llvm import LLVM_VERSION
from ge._base.concurrency import in_background
from ge.error import GeError, InputError
from ge._runtime.om.offline import OfflineModel, read_offline
from ge._base.files import write_pieces
from ge._base.paths import path_of

_DEFAULT_BYTES = 2**32
_MOST_ENTRIES = 512
_ABANDONED_SECONDS = 3600  # since a part of an entry was last written to
_SUFFIX = ".cached.om"


class Key:
    """A digest of all but the weights, and one of those, which another thread works out."""

    def __init__(self, graph: Sequence[bytes], weights: Sequence[memoryview]) -> None:
        self.graph = _digest([_compiler_version(), *graph])
        self._weights = in_background(_digest, weights)

    def file_name(self) -> str:
        return f"{self.graph}-{self._weights()}{_SUFFIX}"


def _digest(contents: Iterable[bytes | memoryview]) -> str:
    digest = hashlib.sha256()
    for content in contents:
        digest.update(len(content).to_bytes(8))
        digest.update(content)
    return digest.hexdigest()


class Cache:
    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        default = os.environ.get("GE_CACHE_DIR") or platformdirs.user_cache_path("anyge")
        self.folder, text = path_of(folder or default), os.environ.get("GE_CACHE_BYTES", "").strip()
        if text and not text.isdecimal():
            raise InputError(f'GE_CACHE_BYTES must be a whole number of bytes, not "{text}"')
        self.most_bytes = int(text or _DEFAULT_BYTES)

    def read(self, key: Key) -> OfflineModel | None:
        try:
            # If no entry has this graph, compiling need not wait for the weights' digest.
            if not any(self.folder.glob(f"{key.graph}-*")):
                return None
            found = read_offline(entry := self.folder / key.file_name())
        except (GeError, OSError):
            return None
        with suppress(OSError):
            os.utime(entry)
        return found if isinstance(found, OfflineModel) else None

    def write(self, key: Key, model: OfflineModel) -> None:
        entry = self.folder / key.file_name()
        pieces = model.pieces(entry, 0)
        if (size := sum(map(len, pieces))) <= self.most_bytes:
            with suppress(OSError, GeError):
                self.folder.mkdir(0o700, parents=True, exist_ok=True)
                self._make_room(size)
                write_pieces(entry, pieces, durable=False)

    def _make_room(self, size: int) -> None:
        """Remove the entries that were used longest ago."""
        entries = []
        for path in self.folder.iterdir():
            with suppress(FileNotFoundError):
                status = path.stat()
                if path.name.endswith(_SUFFIX):
                    entries.append((status.st_mtime, status.st_size, path))
                elif (
                    path.match(".*.partial") and time.time() - status.st_mtime > _ABANDONED_SECONDS
                ):
                    path.unlink()
        for count, (_, own, path) in enumerate(sorted(entries, reverse=True), 2):
            size += own
            if size > self.most_bytes or count > _MOST_ENTRIES:
                path.unlink(missing_ok=True)


@cache
def _compiler_version() -> bytes:
    """Of the source itself, which a version number may lag behind."""
    digest = hashlib.sha256(f"{LLVM_VERSION} {np.__version__}".encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()
