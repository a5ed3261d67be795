"""Converting a `ModelDef` to an ONNX model for viewers such as Netron. The result cannot run."""

from __future__ import annotations

import onnx
from google.protobuf import text_format
from onnx import helper

from ge.graph.files.conventions import EXTRAS
from ge.graph.files.reading import shape_of, type_of
from ge.graph.files.schema import LIST_FIELDS, Message
from ge.graph.names import INPUT_TYPES, OUTPUT_TYPE
from ge.graph.types import DataType

_SCALARS = ("s", "i", "f", "b", "dt")


def onnx_form(model: Message) -> onnx.ModelProto:
    """As in GE, types start with `ge:`, and each subgraph hangs on a node of type `subgraph`."""
    root = _graph(model.graph[0])
    for graph in model.graph[1:]:
        root.node.append(helper.make_node("subgraph", [], [], graph.name, graph=_graph(graph)))
    return helper.make_model(root, producer_name="anyge")


def _graph(source: Message) -> onnx.GraphProto:
    graph = onnx.GraphProto(name=source.name)
    awaited = {edge for op in source.op for edge in op.input}
    for op in source.op:
        node = graph.node.add(name=op.name, op_type=f"ge:{op.type}", input=op.input)
        ports = range(max(len(op.output_desc), op.type != OUTPUT_TYPE))
        node.output.extend(f"{op.name}:{port}" for port in ports)
        node.output.extend({f"{op.name}:-1"} & awaited)
        for key in sorted(key for key in op.attr if not key.startswith(EXTRAS)):
            node.attribute.append(_attribute(key, op.attr[key]))
        if op.subgraph_name:
            node.attribute.append(helper.make_attribute("subgraph_name", list(op.subgraph_name)))
        for port, descriptor in enumerate(op.output_desc):
            shown = {"dtype": type_of(descriptor).name, "layout": descriptor.layout}
            shown["shape"] = str(shape_of(descriptor))
            node.attribute.extend(
                helper.make_attribute(f"output_desc_{key}:{port}", x) for key, x in shown.items()
            )
        if op.type in INPUT_TYPES:
            graph.input.add(name=f"{op.name}:0")
    for name in source.output:
        graph.output.add(name=name)
    return graph


def _attribute(key: str, source: Message) -> onnx.AttributeProto:
    kind = source.WhichOneof("value")
    if kind in _SCALARS:
        return helper.make_attribute(
            key, DataType(source.dt).name if kind == "dt" else getattr(source, kind)
        )
    name = LIST_FIELDS[source.list.val_type]
    if name in _SCALARS and (items := list(getattr(source.list, name))):
        return helper.make_attribute(key, items)
    if kind == "t":
        description = source.t.desc
        return helper.make_attribute(key, f"{type_of(description).name}{shape_of(description)}")
    return helper.make_attribute(key, text_format.MessageToString(source, as_one_line=True))
