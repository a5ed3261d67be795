"""Reading an ONNX file, with its external data."""

from __future__ import annotations

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from ge.error import DataTypeError, FileError
from ge.frontends.onnx.importer import import_model
from ge.frontends.onnx.protos import raw_length
from ge.frontends.onnx.structure import parts_of
from ge.graph import Graph
from ge.graph.files import weights
from ge.graph.files.air import errors_of


def import_file(path: Path) -> Graph:
    return import_model(read_file(path))


def read_file(path: Path, with_external_data: bool = True) -> onnx.ModelProto:
    return read_model(path, with_external_data)[0]


def read_model(path: Path, with_external_data: bool = True) -> tuple[onnx.ModelProto, bool]:
    """The model, and whether any of its tensors lies in another file."""
    with errors_of(path):
        try:
            model = onnx.ModelProto.FromString(path.read_bytes())
        except DecodeError:
            raise FileError(f"{path} is not an ONNX model, or is cut short") from None
        if not model.HasField("graph"):
            raise FileError(f"{path} is not an ONNX model: it holds no graph")
        tensors = _external_tensors(model)
    for tensor in tensors if with_external_data else ():
        try:
            _read_external(tensor, path)
        except (DataTypeError, FileError, ValueError) as problem:
            place = f'the external data of "{tensor.name}" in {path}'
            raise FileError(f"cannot read {place}: {problem}") from None
    return model, bool(tensors)


def weight_locations(path: Path) -> list[str]:
    tensors = _external_tensors(read_file(path, with_external_data=False))
    return [x.value for tensor in tensors for x in tensor.external_data if x.key == "location"]


def _external_tensors(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    tensors = (part for part in parts_of(model) if isinstance(part, onnx.TensorProto))
    return [each for each in tensors if each.data_location == onnx.TensorProto.EXTERNAL]


def _read_external(tensor: onnx.TensorProto, model: Path) -> None:
    """onnx's own loader refuses the links of which a Hugging Face cache is made."""
    entries = {each.key: each.value for each in tensor.external_data}
    length = int(entries.get("length") or 0) or raw_length(tensor)
    path = weights.inside(model, entries.get("location"))
    tensor.raw_data = weights.read_bytes(path, int(entries.get("offset") or 0), length).tobytes()
    tensor.ClearField("data_location")
    tensor.ClearField("external_data")
