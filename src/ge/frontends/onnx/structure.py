"""The rules of an ONNX model that protobuf does not enforce."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import onnx
from google.protobuf.message import Message

from ge.error import GraphError
from ge.frontends.onnx.library import node_name

# Nothing reads these, and some exporters fill them in a local encoding.
_UNREAD = (
    "doc_string", "denotation", "metadata_props", "producer_name", "producer_version", "value_info",
)  # fmt: skip


def parts_of(model: onnx.ModelProto) -> Iterator[Any]:
    """Its messages, at any depth. Protobuf gives a name that is not UTF-8 as bytes: refuse it."""
    pending: list[Any] = [model]
    while pending:
        part = pending.pop()
        if isinstance(part, onnx.TensorProto):  # listing its fields would copy its data
            _expect_text([part.name], "TensorProto.name")
            pending += part.external_data
        else:
            for field, value in part.ListFields():
                values = [value] if isinstance(value, str | bytes | Message) else value
                if field.type == field.TYPE_MESSAGE and field.name not in _UNREAD:
                    pending += values
                elif field.type == field.TYPE_STRING and field.name not in _UNREAD:
                    _expect_text(values, field.full_name)
        yield part


def _expect_text(values: Iterable[object], field: str) -> None:
    for value in values:
        if not isinstance(value, str):
            raise GraphError(f"{value!r:.80}, in {field.removeprefix('onnx.')}, is not UTF-8 text")


def check_names(model: onnx.ModelProto) -> None:
    """Where two things have one name, whichever was read last would win in silence."""
    for part in parts_of(model):
        if isinstance(part, onnx.NodeProto) and len(part.attribute) > 1:
            title = f'ONNX {part.op_type} "{node_name(part)}"'
            _expect_unique(title, "attributes", (each.name for each in part.attribute))
        elif isinstance(part, onnx.FunctionProto):
            given = [*part.input, *_results(part.node)]
            _expect_unique(f'ONNX function "{part.name}"', "tensors", given)
        elif isinstance(part, onnx.GraphProto):
            title, inputs = f'ONNX graph "{part.name}"', [value.name for value in part.input]
            weights = weight_names(part)
            _expect_unique(title, "inputs", inputs)
            _expect_unique(title, "initializers", weights)
            _expect_unique(title, "tensors", [*{*inputs, *weights}, *_results(part.node)])
    # Merging models repeats their functions, which does no harm if they are the same.
    functions: dict[tuple[str, str, str], onnx.FunctionProto] = {}
    for each in model.functions:
        if functions.setdefault((each.domain, each.name, each.overload), each) != each:
            raise GraphError(f'the ONNX model has two functions named "{each.name}"')


def _results(nodes: Iterable[onnx.NodeProto]) -> Iterator[str]:
    return (name for node in nodes for name in node.output if name)


def _expect_unique(title: str, kind: str, names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if not name:
            raise GraphError(f"{title}: one of its {kind} has no name")
        if name in seen:
            raise GraphError(f'{title} has two {kind} named "{name}"')
        seen.add(name)


def weight_names(graph: onnx.GraphProto) -> list[str]:
    sparse = [each.values for each in graph.sparse_initializer]
    return [tensor.name for tensor in (*graph.initializer, *sparse)]
