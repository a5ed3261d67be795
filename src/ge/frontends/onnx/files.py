"""Reading and writing an ONNX file, with its external data."""

from __future__ import annotations

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import external_data_helper

from ge._base.files import writing
from ge._base.onnx_file import OnnxFile
from ge.error import DataTypeError, FileError
from ge.frontends.onnx.importer import import_model
from ge.frontends.onnx.protos import raw_length
from ge.frontends.onnx.structure import parts_of
from ge.graph import Graph
from ge.graph.files import weights
from ge.graph.files.air import errors_of

_SMALLEST_EXTERNAL = 1024  # inferring shapes needs the values of small tensors


def import_file(path: Path | OnnxFile) -> Graph:
    return import_model(read_file(path))


def read_file(path: Path | OnnxFile, with_external_data: bool = True) -> onnx.ModelProto:
    return read_model(path, with_external_data)[0]


def read_model(
    source: Path | OnnxFile, with_external_data: bool = True
) -> tuple[onnx.ModelProto, bool]:
    """The model, and whether any of its tensors lies in another file."""
    file = source if isinstance(source, OnnxFile) else OnnxFile(source)
    content = file.content
    with errors_of(Path(str(file))):
        try:
            data = content if isinstance(content, bytes) else content.read_bytes()
            model = onnx.ModelProto.FromString(data)
        except DecodeError:
            raise FileError(f"{file} is not an ONNX model, or is cut short") from None
        del data
        if not model.HasField("graph"):
            raise FileError(f"{file} is not an ONNX model: it holds no graph")
        if file.edit:
            file.edit(model)
        tensors = external_tensors(model)
    # Bytes have no path, so one in their folder stands for it.
    path = content if isinstance(content, Path) else file.folder and file.folder / "-"
    for tensor in tensors if with_external_data else ():
        try:
            _read_external(tensor, path)
        except (DataTypeError, FileError, ValueError) as problem:
            place = f'the external data of "{tensor.name}" in {file}'
            raise FileError(f"cannot read {place}: {problem}") from None
    return model, bool(tensors)


def weight_locations(path: Path) -> list[str]:
    tensors = external_tensors(read_file(path, with_external_data=False))
    return [x.value for tensor in tensors for x in tensor.external_data if x.key == "location"]


def external_tensors(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    tensors = (part for part in parts_of(model) if isinstance(part, onnx.TensorProto))
    return [each for each in tensors if each.data_location == onnx.TensorProto.EXTERNAL]


def external_span(tensor: onnx.TensorProto) -> tuple[str | None, int, int]:
    """The name of the file that holds its data, the offset there, and the length."""
    entries = {each.key: each.value for each in tensor.external_data}
    length = int(entries.get("length") or 0) or raw_length(tensor)
    return entries.get("location"), int(entries.get("offset") or 0), length


def embed_data(tensor: onnx.TensorProto, data: bytes) -> None:
    tensor.raw_data = data
    tensor.ClearField("data_location")
    tensor.ClearField("external_data")


def write_file(model: onnx.ModelProto, path: Path, data_name: str = "") -> None:
    """With a `data_name`, the weights move out of the model, into that file beside it."""
    with writing(path):
        if data_name:
            (path.parent / data_name).unlink(missing_ok=True)  # onnx would append to it
            # `onnx.save` would look for that name in the current folder, and refuse if it is there.
            for tensor in model.graph.initializer:
                if len(tensor.raw_data) >= _SMALLEST_EXTERNAL:
                    external_data_helper.set_external_data(tensor, data_name)
        onnx.save(model, path, "protobuf")


def _read_external(tensor: onnx.TensorProto, model: Path | None) -> None:
    """onnx's own loader refuses the links of which a Hugging Face cache is made."""
    location, offset, length = external_span(tensor)
    path = weights.inside(model, location)
    embed_data(tensor, weights.read_bytes(path, offset, length).tobytes())
