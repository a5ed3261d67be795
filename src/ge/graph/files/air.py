"""Graph files: .air, which is one binary `ModelDef`, and the same as text."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from google.protobuf import text_format

from ge._base.files import together, write_pieces, writing
from ge._base.paths import expect_name_for, link_chain
from ge.error import DataTypeError, FileError, GraphError
from ge.graph.files.copying import all_graphs
from ge.graph.files.decoding import Decoder, parse_model
from ge.graph.files.encoding import Encoder, serialised, with_files_read
from ge.graph.files.reading import Reader
from ge.graph.files.schema import GraphDef, Message, ModelDef
from ge.graph.files.weight_folder import WeightFolder
from ge.graph.files.writing import Writer
from ge.graph.node import in_dependency_order
from ge.graph.tensor import Tensor

if TYPE_CHECKING:
    from ge.graph.graph import Graph


MOST_INLINE_BYTES = 2**31 - 2**27  # for weights; the rest of protobuf's 2 GB is for nodes
OM_MAGIC = b"IMOD"
TEXT_SUFFIXES = (".txt", ".pbtxt")


@together()
def save_air(graph: Graph, path: Path) -> None:
    expect_name_for("a graph in binary", path, ".air", ".pb")
    graph, model = with_files_read(graph), link_chain(path)[-1]
    nodes = (node for each in all_graphs(graph) for node in each.nodes.values())
    is_large = sum(_size(node.attributes.get("value")) for node in nodes) > MOST_INLINE_BYTES
    with writing(path):
        folder = WeightFolder(model) if is_large else None
        data = serialised(Encoder(Writer(), folder.store if folder else None).model(graph, {}))
        write_pieces(path, [data])
        if folder:
            folder.remove_former_files()


def _size(value: object) -> int:
    with suppress(DataTypeError):
        return value.numpy().nbytes if isinstance(value, Tensor) else 0
    return 0


def read_air(path: Path, new_graph: Callable[[str], Graph]) -> Graph:
    model = read_model(path)
    with errors_of(path):
        graph = Decoder(new_graph, Reader(), path).model(model)
        in_dependency_order(graph.get_all_nodes())  # refuses cycles
    return graph


def read_model(path: Path) -> Message:
    """The `ModelDef` in a file, which is text if its name says so."""
    with errors_of(path):
        if path.suffix.lower() in TEXT_SUFFIXES:
            return _parse_text(path.read_text(encoding="utf-8-sig"))
        if (data := path.read_bytes()).startswith(OM_MAGIC):
            raise GraphError("it is a compiled .om model, not a graph: open it with ge.load")
        return parse_model(data)


def weight_locations(path: Path) -> Iterator[str]:
    """The external weight files that a graph file refers to."""
    for op in (op for graph in read_model(path).graph for op in graph.op):
        if op.type == "FileConstant" or "value" in op.attr:
            texts = (op.attr[key].s for key in ("location", "file_path") if key in op.attr)
            if location := next(filter(None, texts), None):
                yield os.fsdecode(location)


@contextmanager
def errors_of(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        raise FileError(f"cannot read {path}: {problem.strerror}") from None
    except UnicodeDecodeError:
        raise FileError(f"cannot read {path}: it is not UTF-8 text") from None
    except GraphError as problem:
        raise FileError(f"cannot read {path}: {problem}") from None


def parse_text_message(text: str, message: Message) -> None:
    """Parse text format. ParseError is left to the caller, which knows what file it expected."""
    try:
        text_format.Parse(text, message)
    except RecursionError:
        raise GraphError("it is nested too deeply") from None
    except ValueError as problem:  # an enum's number does not fit 32 bits
        raise GraphError(str(problem)) from None


def _parse_text(text: str) -> Message:
    """GE dumps a `ModelDef`, and torchair a bare `GraphDef`."""
    problems = []
    for message in (ModelDef(), GraphDef()):
        try:
            parse_text_message(text, message)
        except text_format.ParseError as problem:
            problems.append(problem)
            continue
        model = message if isinstance(message, ModelDef) else ModelDef(graph=[message])
        if not model.graph:
            raise GraphError("it holds no graph" if text.strip() else "it is empty")
        return model
    furthest = max(problems, key=lambda each: each.GetLine() or 0)
    raise GraphError(
        "it is not a whole ge_proto dump, the only kind of text that holds a graph: "
        f"line {str(furthest)[:200]}"
    )
