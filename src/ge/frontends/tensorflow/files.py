"""Reading a frozen graph, binary or text."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from google.protobuf import text_format
from google.protobuf.message import DecodeError

from ge._base.paths import path_of
from ge.error import GraphError, InputError
from ge.frontends import formats
from ge.frontends.tensorflow import live
from ge.frontends.tensorflow.importer import Cut, Signature, import_graph
from ge.frontends.tensorflow.schema import GraphDef, Message
from ge.graph import Graph
from ge.graph.files.air import TEXT_SUFFIXES, errors_of, parse_text_message
from ge.graph.types import DataTypeLike


def import_file(
    path: str | os.PathLike[str],
    inputs: Iterable[str] = (),
    outputs: Iterable[str] = (),
    types: Mapping[str, DataTypeLike] | None = None,
    signature: str | None = None,
) -> Graph:
    """The graph of a .pb or .pbtxt file, of a .keras file, or of a SavedModel's `signature`.

    `inputs` and `outputs` name the tensors at which it is cut, as "node" or "node:port".
    Placeholders are inputs anyway. `types` is for inputs whose type the graph does not tell.
    """
    cut = Cut.of(inputs, outputs, types)
    graph, traced = read_model(path_of(path), signature)
    return import_graph(graph, Path(path).stem, cut, traced)


def read_model(path: Path, signature: str | None = None) -> tuple[Message, Signature]:
    if formats.is_saved_model(path):
        return live.read_saved_model(path if path.is_dir() else path.parent, signature)
    if signature is not None:
        raise InputError(f"{path} is not a SavedModel, so it has no signatures")
    if formats.is_keras_file(path):
        return live.read_keras_file(path)
    return _read_frozen(path), Signature()


def _read_frozen(path: Path) -> Message:
    graph = GraphDef()
    with errors_of(path):
        try:
            if path.suffix.lower() in TEXT_SUFFIXES or formats.starts_as_tensorflow_text(path):
                parse_text_message(path.read_text(encoding="utf-8-sig"), graph)
            else:
                graph.ParseFromString(path.read_bytes())
        except DecodeError:
            raise GraphError("it is not a TensorFlow graph, or is cut short") from None
        except text_format.ParseError as problem:
            raise GraphError(f"it is not a TensorFlow graph: line {str(problem)[:200]}") from None
        if not graph.node or not all(node.name and node.op for node in graph.node):
            raise GraphError(
                "it is not a TensorFlow graph: that has nodes, each with a name and op"
            )
    return graph
