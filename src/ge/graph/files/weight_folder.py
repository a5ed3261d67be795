"""Writing the weights of a large .air file into `air_weight/<its name>/`."""

from __future__ import annotations

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ge._base.files import make_folder, remove_afterwards, write_pieces
from ge._base.neighbours import unclaimed
from ge.error import DataTypeError
from ge.graph.files.writing import raw_bytes
from ge.graph.node import Node
from ge.graph.tensor import Tensor

if TYPE_CHECKING:
    from ge.graph.graph import Graph


_NAME_TAG = b"\x0a"  # the protobuf tag of `name`, a ModelDef's first field


class WeightFolder:
    """A folder of weight files, named by content so that copies of earlier saves stay valid."""

    def __init__(self, model: Path) -> None:
        self._model, self._folder = model, model.parent / "air_weight" / model.name
        self._written: set[Path] = set()
        text = model.read_bytes() if model.is_file() and self._folder.is_dir() else b""
        self._former = [x for x in self._folder.glob("*_file") if self._mention(x) in text]

    def store(self, home: Graph, node: Node, value: Tensor) -> dict[str, Any]:
        """Write the value to a file, and return attributes that locate it: none if inline."""
        data = memoryview(b"")
        with suppress(DataTypeError):
            data = raw_bytes(value.numpy()).data
        if not data.nbytes:
            return {}
        name = re.sub(r"\W", "_", f"{node.type}_{home.name}_{node.name}", flags=re.ASCII)
        path = self._folder / f"{name[:200]}_{hashlib.sha256(data).hexdigest()[:32]}_file"
        for folder in (self._folder.parent, self._folder):
            make_folder(folder, parents=False)
        write_pieces(path, [data], as_private_as=[self._model, *self._former[:1]])
        self._written.add(path)
        return {"location": self._location(path), "length": data.nbytes}

    def remove_former_files(self) -> None:
        """Delete the previous save's files that no model uses any more.

        A symlinked folder is left alone, since models in other folders may share it.
        """
        if not (self._folder.is_symlink() or self._folder.parent.is_symlink()):
            stale = {x: self._mention(x) for x in self._former if x not in self._written}
            remove_afterwards(unclaimed(self._model, stale, _bytes_if_graph))

    def _location(self, path: Path) -> str:
        return path.relative_to(self._model.parent).as_posix()

    def _mention(self, path: Path) -> bytes:
        return os.fsencode(self._location(path))


def _bytes_if_graph(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read() if ".air" in path.name.lower() or file.peek(1)[:1] == _NAME_TAG else b""
