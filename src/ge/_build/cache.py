"""The disk cache of compiled code, keyed by everything that the code depends on.

An entry is an .om file without its graph. Entries are written atomically and carry checksums, so
processes need no lock. If the cache cannot be read or written, the model is simply compiled.
"""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs

from ge._base.concurrency import in_background
from ge._base.files import write_pieces
from ge._base.paths import path_of
from ge._base.types import Array
from ge._runtime.binary import Packing
from ge._runtime.executable import Compiled
from ge._runtime.limits import NO_LIMITS
from ge._runtime.llvm import LLVM_VERSION
from ge._runtime.om.offline import OfflineModel, read_offline
from ge.error import GeError, InputError

PACKAGE = Path(__file__).parents[1]

_DEFAULT_BYTES = 2**32
_MOST_ENTRIES = 512
_ABANDONED_SECONDS = 3600  # after this long without a write, a partial entry is deleted
_SUFFIX = ".cached.om"


class Digests:
    """The hashes of a graph and of its weights. The second is computed on another thread."""

    def __init__(self, graph: bytes, weights: Sequence[memoryview]) -> None:
        self._graph, self._weights = _digest([graph]), in_background(_digest, weights)

    def key(self, request: bytes) -> Key:
        return Key(_digest([compiler_version(), self._graph.encode(), request]), self._weights)


class Key(NamedTuple):
    stem: str  # the hash of everything but the weights
    weights: Callable[[], str]

    def file_name(self) -> str:
        return f"{self.stem}-{self.weights()}{_SUFFIX}"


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

    def read(self, key: Key, arrays: Sequence[Array]) -> Compiled | None:
        """The cached code, or None. `arrays` are the graph's large tensors, as for `write`."""
        try:
            # If no entry has this graph, compiling need not wait for the weights' digest.
            if not any(self.folder.glob(f"{key.stem}-*")):
                return None
            found = read_offline(entry := self.folder / key.file_name())
        except (GeError, OSError):
            return None
        with suppress(OSError):
            os.utime(entry)
        if not (isinstance(found, OfflineModel) and (code := found.compiled)):
            return None
        pairs = zip(arrays, found.tensors, strict=False)
        packings = {(x.ctypes.data, x.size): how for x, how in pairs if isinstance(how, Packing)}
        return replace(code, binary=replace(code.binary, packings=packings))

    def write(self, key: Key, code: Compiled, arrays: Sequence[Array]) -> None:
        """Store the code, and how each of the graph's `arrays` is packed in its weights."""
        entry, options = self.folder / key.file_name(), {"target": code.binary.target}
        tensors = [code.binary.packing_of(array) or array[:0] for array in arrays]
        model = OfflineModel("", b"", tensors, (), (), None, options, NO_LIMITS, {}, code)
        pieces = model.pieces(entry, 0)
        if (size := sum(map(len, pieces))) <= self.most_bytes:
            with suppress(OSError, GeError):
                self.folder.mkdir(0o700, parents=True, exist_ok=True)
                self._make_room(size)
                write_pieces(entry, pieces, durable=False)

    def _make_room(self, size: int) -> None:
        """Evict the least recently used entries."""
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
def compiler_version() -> bytes:
    """A hash of the package's source, which can change while the version number does not."""
    digest = hashlib.sha256(f"{LLVM_VERSION} {np.__version__}".encode())
    for path in sorted(PACKAGE.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()
