"""An ONNX file, described well enough to find its model in the cache without reading it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class OnnxFile:
    """A path with any suffix, or a file's bytes."""

    content: Path | bytes = field(repr=False)
    folder: Path | None = None  # where the external data of bytes lies
    edit: Callable[[Any], None] | None = None  # changes the ModelProto before that data is read
    edit_key: str = ""  # equal only for edits that do the same

    def __str__(self) -> str:
        return "the given data" if isinstance(self.content, bytes) else str(self.content)
