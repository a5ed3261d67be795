"""From a session's path or bytes, and its options, to a `Model`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from ge import _api
from ge._base.onnx_file import OnnxFile
from ge._runtime.context import MOST_THREADS
from ge._runtime.model import Model, seed_model
from ge.error import FileError, GeError
from ge.onnxruntime._entries import DATA_FOLDER, SAVED_DATA_NAME, THREADS
from ge.onnxruntime._environment import DEFAULTS
from ge.onnxruntime._errors import (
    InvalidArgument,
    InvalidGraph,
    InvalidProtobuf,
    NoSuchFile,
    translated,
)
from ge.onnxruntime._options import SessionOptions
from ge.onnxruntime._refused import refuse

_ORT_SUFFIX, _ORT_MARK = ".ort", b"ORTM"
_MOST_PROTOBUF_BYTES = 2**31 - 2**26  # with room for the graph beside its weights


class Loader:
    def __init__(self, content: Path | bytes, options: SessionOptions) -> None:
        if isinstance(content, Path) and not content.exists():
            raise NoSuchFile(f"cannot read {content}: there is no such file")
        saved = Path(options.optimized_model_filepath)
        if _has_ort_format(content) or _has_ort_format(saved):
            refuse("the .ort format", "use the ONNX file")
        edits, folder = options._edits, options._entries.get(DATA_FOLDER)
        self._file = OnnxFile(content, Path(folder) if folder else None, edits.apply, edits.key())
        self._options, self._threads, self._seed = options, _threads(options), DEFAULTS.seed

    def model(self, shapes: Mapping[str, Sequence[int]]) -> Model:
        try:
            model = _api.compile(self._file, shapes, threads=self._threads)
        except GeError as error:
            if isinstance(error, FileError) and "is not an ONNX model" in str(error):
                raise InvalidProtobuf(str(error)) from None
            raise translated(error, InvalidGraph) from None
        if self._seed is not None:
            seed_model(model, self._seed)
        return model

    def save_optimized(self) -> None:
        """Programs load that file later. It is the source: what we optimise is in the cache."""
        from ge.frontends.onnx import files

        path = Path(self._options.optimized_model_filepath)
        try:
            model = files.read_file(self._file)
            size = sum(len(tensor.raw_data) for tensor in model.graph.initializer)
            data_name = f"{path.name}.data" if size > _MOST_PROTOBUF_BYTES else ""
            files.write_file(model, path, self._options._entries.get(SAVED_DATA_NAME, data_name))
        except GeError as error:
            raise translated(error, InvalidGraph) from None


def _has_ort_format(content: Path | bytes) -> bool:
    if isinstance(content, bytes):
        return content[4:8] == _ORT_MARK
    return content.suffix.lower() == _ORT_SUFFIX


def _threads(options: SessionOptions) -> int | None:
    count = options.intra_op_num_threads if options.use_per_session_threads else DEFAULTS.threads
    if not (entry := options._entries.get(THREADS, "0")).isdecimal():
        raise InvalidArgument(f'{THREADS} must be a whole number, not "{entry}"')
    return min(max(int(entry) or count, 0), MOST_THREADS) or None
