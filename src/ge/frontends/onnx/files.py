"""Reading an ONNX file, with its external data."""

from __future__ import annotations

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from ge.error import FileError
from ge.frontends.onnx.importer import import_model
from ge.graph import Graph


def import_file(path: Path) -> Graph:
    return import_model(read_file(path))


def read_file(path: Path, with_external_data: bool = True) -> onnx.ModelProto:
    try:
        model = onnx.load(path, format="protobuf", load_external_data=with_external_data)
    except OSError as problem:
        raise FileError(f"cannot read {problem.filename or path}: {problem.strerror}") from None
    except DecodeError:
        raise FileError(f"{path} is not an ONNX model, or is cut short") from None
    except (onnx.checker.ValidationError, ValueError) as problem:
        raise FileError(f"cannot read the external data of {path}: {problem}") from None
    if not model.HasField("graph"):
        raise FileError(f"{path} is not an ONNX model: it holds no graph")
    return model
