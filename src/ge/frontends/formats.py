"""Telling which format a file has, without importing a reader."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from ge.graph.files.air import OM_MAGIC, TEXT_SUFFIXES

_SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")
_NODE_TAG = b"\x0a"  # field 1 as a message; ONNX's field 1 is a number
_FIRST_FIELD = re.compile(rb"(\xef\xbb\xbf)?(\s|#[^\n]*\n)*+(node|library|versions)\s*:?\s*[{<\[]")


def is_ge_file(path: Path) -> bool:
    """Neither an .air file nor an ONNX model has a signature, so the name must tell them apart."""
    return path.suffix.lower() in (".air", *TEXT_SUFFIXES) or _start(path).startswith(OM_MAGIC)


def is_tensorflow_file(path: Path) -> bool:
    if is_saved_model(path) or is_keras_file(path):
        return True
    if (suffix := path.suffix.lower()) == ".pb" and _start(path).startswith(_NODE_TAG):
        return True
    return suffix in (".pb", *TEXT_SUFFIXES) and starts_as_tensorflow_text(path)


def is_saved_model(path: Path) -> bool:
    with suppress(OSError):
        return any((path / name).is_file() for name in _SAVED_MODEL_FILES) or (
            # A frozen graph is sometimes given this name too.
            path.name in _SAVED_MODEL_FILES
            and path.is_file()
            and not (_start(path).startswith(_NODE_TAG) or starts_as_tensorflow_text(path))
        )
    return False


def is_keras_file(path: Path) -> bool:
    return path.suffix.lower() == ".keras"


def starts_as_tensorflow_text(path: Path) -> bool:
    """GE's dumps have none of these fields at their outermost level."""
    return bool(_FIRST_FIELD.match(_start(path)))


def _start(path: Path) -> bytes:
    with suppress(OSError):  # the reader reports it
        if path.is_file():  # reading from a pipe would use up its start
            with path.open("rb") as file:
                return file.read(2**16)
    return b""
