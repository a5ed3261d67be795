"""Weights that lie in files of their own."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ge.error import FileError
from ge.graph.tensor import Tensor
from ge.graph.types import DataType, numpy_type


def inside(model: Path | None, location: object) -> Path:
    """A model may come from anyone, so it may only name files in its own folder.

    If it is a link, as in a Hugging Face cache, links may also lead to where it really lies.
    """
    if not isinstance(location, str) or "\0" in location:
        raise FileError(f"{location!r} is not the name of a file")
    if model is None:
        raise FileError(f"its weights are in {location}, which only a graph's file can refer to")
    path = Path(os.path.realpath(model.parent / location))
    folders = [os.path.realpath(model.parent)]
    if not os.path.isabs(location) and os.pardir not in Path(location).parts:
        folders.append(os.path.dirname(os.path.realpath(model)))
    if not any(map(path.is_relative_to, folders)):
        raise FileError(f"its weights are in {location}, which is outside the folder of the graph")
    return path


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


def file_constant(attributes: Mapping[str, Any], data: NDArray[np.uint8] | None = None) -> Tensor:
    """The value of a FileConstant with these attributes. By default `file_path` has its data."""
    shape, data_type, path = map(attributes.get, ("shape", "dtype", "file_path"))
    if not isinstance(shape, list) or not all(type(n) is int and n >= 0 for n in shape):
        raise FileError("its shape must be a list of sizes")
    if not isinstance(data_type, DataType):
        raise FileError("its dtype must be a data type")
    data, dtype = read_bytes(Path(str(path or ""))) if data is None else data, numpy_type(data_type)
    if data.size != math.prod(shape) * dtype.itemsize:
        raise FileError(f"{data.size} bytes of data do not fill {dtype}{shape} exactly")
    return Tensor(data.view(dtype), shape=shape)
