"""Reading weights that are stored outside the graph's file."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ge._base.paths import link_chain, path_of
from ge.error import FileError
from ge.graph.tensor import Tensor
from ge.graph.types import DataType, numpy_type

_BLOBS = "blobs"


def inside(model: Path | None, location: object) -> Path:
    """Resolve a weight file's path, which must be in the model's folder since models are untrusted.

    If the model is a symlink, the file may also be in, or link into, the folder of its target.
    """
    if not isinstance(location, str) or "\0" in location:
        raise FileError(f"{location!r} is not the name of a file")
    if model is None:
        raise FileError(f"its weights are in {location}, which only a graph's file can refer to")
    homes = [Path(os.path.realpath(each.parent)) for each in link_chain(model)]
    home = next((each for each in homes if os.path.lexists(each / location)), homes[-1])
    path, allowed = Path(os.path.realpath(home / location)), [home]
    if not os.path.isabs(location) and os.pardir not in Path(location).parts:
        allowed += (folder for each in homes[1:] for folder in (each, *_blob_stores(each)))
    if not any(map(path.is_relative_to, allowed)):
        raise FileError(f"its weights are in {location}, which is outside the folder of the graph")
    return path


def _blob_stores(folder: Path) -> list[Path]:
    """Where a Hugging Face cache keeps the rest of a repository that has a file in `folder`.

    That is `<cache>/<kind>--<name>/blobs/`, and for large files `<cache>/blobs/<two digits>/`.
    """
    if folder.parent.name == _BLOBS:
        return [folder.parent]
    if folder.name == _BLOBS and "--" in folder.parent.name:
        return [folder.parents[1] / _BLOBS]
    return []


def read_bytes(path: Path, offset: object = 0, length: object = None) -> NDArray[np.uint8]:
    """`length` bytes of a file, or else the rest of it."""
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise FileError(f"{path} is not a file")
        if not isinstance(offset, int) or not isinstance(length, int | None):
            raise FileError(f"the offset and the length in {path} must be integers")
        count = size - offset if length is None else length
        if min(offset, count) < 0 or offset + count > size:
            raise FileError(f"{path} has {size} bytes, but {count} are wanted from byte {offset}")
        return np.fromfile(path, np.uint8, count, offset=offset)
    except OSError as problem:
        raise FileError(f"cannot read {path}: {problem.strerror}") from None


def constant_length(attributes: Mapping[str, Any]) -> int:
    """The bytes of a FileConstant with these attributes."""
    shape, data_type = attributes.get("shape"), attributes.get("dtype")
    if not isinstance(shape, list) or not all(type(n) is int and n >= 0 for n in shape):
        raise FileError("its shape must be a list of sizes")
    if not isinstance(data_type, DataType):
        raise FileError("its dtype must be a data type")
    return int(math.prod(shape) * numpy_type(data_type).itemsize)


def file_constant(attributes: Mapping[str, Any], data: NDArray[np.uint8] | None = None) -> Tensor:
    """The value of a FileConstant with these attributes. By default `file_path` has its data."""
    length = constant_length(attributes)
    shape, dtype = attributes["shape"], numpy_type(attributes["dtype"])
    if data is None:
        data = read_bytes(path_of(str(attributes.get("file_path") or "")))
    if data.size != length:
        raise FileError(f"{data.size} bytes of data do not fill {dtype}{shape} exactly")
    return Tensor(data.view(dtype), shape=shape)
