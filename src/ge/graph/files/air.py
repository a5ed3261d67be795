"""Graph files: .air, which is one binary `ModelDef`, and the same as text."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from google.protobuf import text_format

from ge.error import DataTypeError, FileError, GraphError
from ge.files import replacing, together
from ge.graph.files.copying import all_graphs
from ge.graph.files.decoding import Decoder, parse_model
from ge.graph.files.encoding import Encoder, serialised, with_files_read
from ge.graph.files.reading import Reader
from ge.graph.files.schema import GraphDef, Message, ModelDef
from ge.graph.files.writing import Writer, raw_bytes
from ge.graph.graph import Graph, in_dependency_order
from ge.graph.node import Node
from ge.graph.tensor import Tensor

MOST_INLINE_BYTES = 2**31 - 2**27  # of weights; the rest of protobuf's 2 GB is for the nodes
OM_MAGIC = b"IMOD"
TEXT_SUFFIXES = (".txt", ".pbtxt")


@together()
def save_air(graph: Graph, path: Path) -> None:
    graph, numbers = with_files_read(graph), itertools.count()

    def store(home: Graph, node: Node, value: Tensor) -> dict[str, Any]:
        if not (length := _size(value)):
            return {}
        name = re.sub(r"\W", "_", f"{node.type}_{home.name}_{node.name}", flags=re.ASCII)
        location = Path("air_weight", path.name, f"{next(numbers)}_{name[:200]}_file")
        try:
            for folder in (location.parent.parent, location.parent):
                (path.parent / folder).mkdir(exist_ok=True)
        except OSError as problem:
            raise FileError(f"cannot write {problem.filename}: {problem.strerror}") from None
        with replacing(path.parent / location) as file:
            file.write(raw_bytes(value.numpy()).data)
        return {"location": location.as_posix(), "length": length}

    nodes = (node for each in all_graphs(graph) for node in each.nodes.values())
    is_large = sum(_size(node.attributes.get("value")) for node in nodes) > MOST_INLINE_BYTES
    data = serialised(Encoder(Writer(), store if is_large else None).model(graph, {}))
    with replacing(path) as file:
        file.write(data)


def _size(value: object) -> int:
    with suppress(DataTypeError):
        return value.numpy().nbytes if isinstance(value, Tensor) else 0
    return 0


def load_graph(path: Path) -> Graph:
    """The graph of an .air file or of a text dump, with its weights."""
    model = read_model(path)
    with errors_of(path):
        graph = Decoder(Reader(), path).model(model)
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
    """Errors of syntax stay protobuf's, since the caller knows what kind of file it expected."""
    try:
        text_format.Parse(text, message)
    except RecursionError:
        raise GraphError("it is nested too deeply") from None
    except ValueError as problem:  # the number of an enumeration has more than 32 bits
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
