"""The disk cache of compiled code, keyed by everything that the code depends on.

A model's entry is an .om file. A kernel's is an object file, which any model with that kernel
finds. Entries are written atomically and carry checksums, so processes need no lock. If the cache
cannot be read or written, the model is simply compiled.
"""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import llvmlite
import numpy as np
import platformdirs

from ge._base.concurrency import in_background
from ge._base.files import write_pieces
from ge._base.paths import path_of
from ge._runtime.binary import Packing
from ge._runtime.executable import Compiled
from ge._runtime.limits import NO_LIMITS
from ge._runtime.om.container import Pieces
from ge._runtime.om.offline import OfflineModel, read_offline
from ge._runtime.target import Processor
from ge.error import GeError, InputError

if TYPE_CHECKING:
    from ge._base.types import Array

PACKAGE = Path(__file__).parents[1]

_DEFAULT_BYTES = 2**32
_MOST_MODELS, _MOST_KERNELS = 512, 4096
_KERNELS_SHARE = 32  # they get one part in this many of the bytes
_ABANDONED_SECONDS = 3600  # after this long without a write, a partial entry is deleted


class Digests:
    """The hashes of a graph and of its weights. The second is computed on another thread."""

    def __init__(self, graph: bytes, weights: Sequence[memoryview]) -> None:
        self._graph, self._weights = _digest([graph]), in_background(_digest, weights)

    def key(self, request: bytes) -> Key:
        return Key.of([self._graph.encode(), request], self._weights)


class Key(NamedTuple):
    stem: str  # the hash of everything but the weights
    weights: Callable[[], str]

    @classmethod
    def of(cls, parts: Sequence[bytes], weights: Callable[[], str]) -> Key:
        return cls(_digest([compiler_version(), *parts]), weights)

    @property
    def name(self) -> str:
        return f"{self.stem}-{self.weights()}"


def _digest(contents: Iterable[bytes | memoryview]) -> str:
    digest = hashlib.sha256()
    for content in contents:
        digest.update(len(content).to_bytes(8))
        digest.update(content)
    return digest.hexdigest()


class _Shelf(NamedTuple):
    """A folder of entries of one kind. The least recently used make room for new ones."""

    root: Path
    subfolder: str
    suffix: str
    most_bytes: int
    most_entries: int

    @property
    def folder(self) -> Path:
        return self.root / self.subfolder

    def use(self, name: str) -> Path:
        with suppress(OSError):
            os.utime(self.folder / (name + self.suffix))
        return self.folder / (name + self.suffix)

    def add(self, entries: Mapping[str, Pieces]) -> None:
        size = sum(len(piece) for pieces in entries.values() for piece in pieces)
        if 0 < size <= self.most_bytes and len(entries) <= self.most_entries:
            with suppress(OSError, GeError):
                for folder in (self.root, self.folder):
                    folder.mkdir(0o700, parents=True, exist_ok=True)
                self._make_room(size, len(entries))
                for name, pieces in entries.items():
                    write_pieces(self.folder / (name + self.suffix), pieces, durable=False)

    def _make_room(self, size: int, new_entries: int) -> None:
        entries = []
        for entry in [*os.scandir(self.folder)]:
            with suppress(FileNotFoundError):
                name, status = entry.name, entry.stat()
                is_partial = name.startswith(".") and name.endswith(".partial")
                if name.endswith(self.suffix):
                    entries.append((status.st_mtime, status.st_size, entry.path))
                elif is_partial and time.time() - status.st_mtime > _ABANDONED_SECONDS:
                    os.unlink(entry)
        for count, (_, own, path) in enumerate(sorted(entries, reverse=True), new_entries + 1):
            size += own
            if size > self.most_bytes or count > self.most_entries:
                Path(path).unlink(missing_ok=True)


class Cache:
    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        folder = folder or os.environ.get("GE_CACHE_DIR") or platformdirs.user_cache_path("anyge")
        self.folder = path_of(folder)
        if (text := os.environ.get("GE_CACHE_BYTES", "").strip()) and not text.isdecimal():
            raise InputError(f'GE_CACHE_BYTES must be a whole number of bytes, not "{text}"')
        self.most_bytes = int(text or _DEFAULT_BYTES)
        share = self.most_bytes // _KERNELS_SHARE
        self._models = _Shelf(self.folder, "", ".cached.om", self.most_bytes - share, _MOST_MODELS)
        self._kernels = _Shelf(self.folder, "kernels", ".cached.o", share, _MOST_KERNELS)

    def read_model(self, key: Key) -> OfflineModel | None:
        with suppress(GeError, OSError):
            # If no entry has this stem, compiling need not wait for the weights' digest. If just
            # one has, it is probably the right one, and is read meanwhile.
            if not (names := [x for x in os.listdir(self.folder) if x.startswith(key.stem)]):
                return None
            found = read_offline(self.folder / names[0]) if len(names) == 1 else None
            if [(path := self._models.use(key.name)).name] != names:
                found = read_offline(path)
            return found if isinstance(found, OfflineModel) and found.compiled else None
        return None

    def write_model(self, key: Key, model: OfflineModel) -> None:
        self._models.add({key.name: model.pieces(self.folder, 0)})

    def read_code(self, key: Key, arrays: Sequence[Array]) -> Compiled | None:
        """`arrays` are the graph's large tensors, as for `write_code`."""
        if not ((found := self.read_model(key)) and (code := found.compiled)):
            return None
        pairs = zip(arrays, found.tensors, strict=False)
        packings = {(x.ctypes.data, x.size): how for x, how in pairs if isinstance(how, Packing)}
        return replace(code, binary=replace(code.binary, packings=packings))

    def write_code(self, key: Key, code: Compiled, arrays: Sequence[Array]) -> None:
        """Store the code without its graph, and how each of `arrays` is packed in its weights."""
        tensors = [code.binary.packing_of(array) or array[:0] for array in arrays]
        options = {"target": code.binary.target}
        self.write_model(
            key, OfflineModel("", b"", tensors, (), (), None, options, NO_LIMITS, {}, code)
        )

    def read_object(self, text: str, processor: Processor) -> bytes | None:
        with suppress(OSError):
            if self._kernels.most_bytes:
                stored = self._kernels.use(name := _object_name(text, processor)).read_bytes()
                code = stored[len(name) :]
                return code if stored.startswith(_seal(name, code)) else None
        return None

    def write_objects(self, codes: Mapping[str, bytes], processor: Processor) -> None:
        if self._kernels.most_bytes:
            named = {_object_name(text, processor): code for text, code in codes.items()}
            self._kernels.add({name: [_seal(name, code), code] for name, code in named.items()})


def _object_name(text: str, processor: Processor) -> str:
    return _digest([compiler_version(), repr(processor).encode(), text.encode()])


def _seal(name: str, code: bytes) -> bytes:
    return _digest([name.encode(), code]).encode()


@cache
def compiler_version() -> bytes:
    """A hash of the package's source, which can change while the version number does not."""
    digest = hashlib.sha256(f"{llvmlite.__version__} {np.__version__}".encode())
    for folder, folders, names in os.walk(PACKAGE):
        folders[:] = sorted(name for name in folders if name != "__pycache__")
        for name in sorted(name for name in names if name.endswith(".py")):
            with open(f"{folder}/{name}", "rb", buffering=0) as file:
                digest.update(file.read())
    return digest.digest()
