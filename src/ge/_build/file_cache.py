"""Caches the model of an ONNX file under the file's own bytes.

A later process then needs neither the front end nor the compiler, which take longer to import than
most models take to load.
"""

from __future__ import annotations

import hashlib
import io
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from ge._base.concurrency import in_background
from ge._base.discovery import load_operators
from ge._base.onnx_file import OnnxFile
from ge._build.cache import Cache, Key
from ge._compiler.driver import is_watched
from ge._compiler.options import Options
from ge._runtime.om.offline import OfflineModel

_SAMPLE_BYTES = 2**16
_READERS = ("onnx", "ml_dtypes")  # another version may read the same file otherwise


class FileEntry:
    """The cache's place for one file, compiled in one way."""

    def __init__(self, file: Path | OnnxFile, choices: str, cache: Cache) -> None:
        content, edit_key = (file, "") if isinstance(file, Path) else (file.content, file.edit_key)
        self.file, self._content, self._cache = file, content, cache
        self._state = _state_of(content)
        with _opened(content) as stream:
            sample, size = stream.read(_SAMPLE_BYTES), stream.seek(0, os.SEEK_END)
        origins = (spec.origin for spec in map(find_spec, _READERS) if spec and spec.origin)
        readers = [os.stat(origin).st_mtime_ns for origin in origins]
        description = repr((choices, edit_key, readers, size)).encode()
        self._key = Key.of([sample, description], in_background(_digest_of, content))

    @classmethod
    def of(cls, source: object, shapes: Mapping[str, object], options: Options) -> FileEntry | None:
        """None unless the file and the arguments alone decide what the model is."""
        if (file := _onnx_file(source)) is None or options.device != "cpu":
            return None
        if not (cache := Cache(options.cache_folder)).most_bytes or _is_extended():
            return None
        if not all(map(_is_plain, shapes.values())):
            return None
        processors = [target.processor for target in options.targets]
        narrowing = options.precision, options.kept_layers
        choices = repr(([*shapes.items()], options.as_table(), processors, narrowing))
        with suppress(OSError, ValueError):  # the reader reports it
            content = file if isinstance(file, Path) else file.content
            if isinstance(content, bytes) or content.is_file():
                return cls(file, choices, cache)
        return None

    def read(self) -> OfflineModel | None:
        return self._cache.read_model(self._key)

    def write(self, model: OfflineModel) -> None:
        with suppress(OSError):
            self._key.weights()
            # If the file has changed meanwhile, the model and the key may be of different files.
            if model.compiled and _state_of(self._content) == self._state:
                self._cache.write_model(self._key, model)


def _onnx_file(source: object) -> Path | OnnxFile | None:
    if isinstance(source, str | os.PathLike):
        path = Path(os.fsdecode(source))
        return path if path.suffix.lower() == ".onnx" else None
    return source if isinstance(source, OnnxFile) else None


def _is_plain(shape: object) -> bool:
    """Whether its `repr` says all about it."""
    return isinstance(shape, list | tuple) and all(type(size) in (int, str) for size in shape)


def _is_extended() -> bool:
    """Whether the user's code has a say in compiling, or wants to watch it."""
    load_operators()
    has_plugins = bool(getattr(sys.modules.get("ge.onnx_plugin"), "PLUGINS", None))
    return has_plugins or is_watched() or bool(os.environ.get("DUMP_GE_GRAPH"))


def _opened(content: Path | bytes) -> io.BufferedIOBase:
    return io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")


def _state_of(content: Path | bytes) -> tuple[int, ...]:
    if isinstance(content, bytes):
        return ()
    status = content.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digest_of(content: Path | bytes) -> str:
    if isinstance(content, bytes):  # hashing a stream of them would copy them
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
