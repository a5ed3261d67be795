"""Encoding a `Graph` as a `ModelDef` message."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from google.protobuf.message import EncodeError

from ge.error import GeError, GraphError
from ge.graph.files import conventions
from ge.graph.files.conventions import DECLARING_TYPES, EXTRAS, PARENT_INDEX, EmptyList
from ge.graph.files.copying import all_graphs, copy_graph
from ge.graph.files.ports import port_attributes, prototype_of
from ge.graph.files.schema import Message, ModelDef, OpDef, TensorDescriptor
from ge.graph.files.weights import file_constant
from ge.graph.files.writing import SetAside, Writer
from ge.graph.names import INPUT_TYPES, OUTPUT_TYPE
from ge.graph.node import Node
from ge.graph.tensor import Tensor

if TYPE_CHECKING:
    from ge.graph.graph import Graph


_ABSENT = TensorDescriptor(layout="FORMAT_RESERVED")  # of an optional input that is left out
_LIST_FIELDS = {"ListFloat": "f", "ListBool": "b", "ListString": "s", "ListType": "dt"}


def encode_graph(
    graph: Graph, set_aside: SetAside | None = None, attributes: Mapping[str, Any] | None = None
) -> bytes:
    """Serialise all that compiling reads as a `ModelDef`. The same graph gives the same bytes.

    `attributes` become the model's. Where `set_aside` gives a number for a tensor's array, the
    number is recorded in place of the data.
    """
    encoder = Encoder(Writer(viewable=True, set_aside=set_aside))
    return serialised(encoder.model(with_files_read(graph), attributes or {}))


def without_labels(encoded: bytes) -> bytes:
    """An encoded graph without the model's attributes, or the places where its nodes were built."""
    model = ModelDef.FromString(encoded)
    model.ClearField("attr")
    for op in (op for graph in model.graph for op in graph.op):
        op.attr.pop(conventions.PLACE, None)
    return serialised(model)


def serialised(model: Message) -> bytes:
    with suppress(EncodeError):
        if len(data := model.SerializeToString(deterministic=True)) < 2**31:
            return bytes(data)
    raise GraphError(f'graph "{model.name}" is larger than the 2 GB that protobuf allows')


def with_files_read(graph: Graph) -> Graph:
    """The graph with a Const for each FileConstant, so that it depends on no other file."""
    if all(x.type != "FileConstant" for each in all_graphs(graph) for x in each.nodes.values()):
        return graph
    graph = copy_graph(graph)
    for node in (node for each in all_graphs(graph) for node in each.nodes.values()):
        if node.type == "FileConstant":
            with suppress(GeError):  # compiling reports it, if the node is needed
                node.attributes["value"] = file_constant(node.attributes)
                node.retype("Const")
    return graph


def parent_offset(graph: Graph) -> int:
    """The position among the parent node's inputs at which the subgraph's inputs start.

    They start at the node's last dynamic input, or earlier if the subgraph has more inputs than
    that has ports.
    """
    assert graph.owner
    groups = [port.group for port in graph.owner.inputs]
    own = sum(node.type in INPUT_TYPES for node in graph.nodes.values())
    return len(groups) - max(own, groups.count(groups[-1]) if groups else 0)


@dataclass
class Encoder:
    writer: Writer
    store: Callable[[Graph, Node, Tensor], Mapping[str, Any]] | None = None
    """A hook that may store a node's `value` externally, and returns attributes that locate it."""
    _names: dict[Graph, str] = field(default_factory=dict)
    _written: set[Node] = field(default_factory=set)
    _templates: dict[Hashable, Message] = field(default_factory=dict)

    def model(self, root: Graph, attributes: Mapping[str, Any]) -> Message:
        taken: set[str] = set()
        for graph in all_graphs(root):
            name = graph.name
            while name in taken or (not name and taken):
                name += f"_{len(taken)}"
            self._names[graph] = name
            taken.add(name)
        model, place = ModelDef(), f'graph "{root.name}"'
        try:
            model.name = root.name
            self.writer.attributes(model, {**root.model_attributes, **attributes})
            for graph in self._names:
                target = self._graph(model.graph.add(), graph)
                offset = parent_offset(graph) if graph.owner and graph is not root else None
                for node in graph.nodes.values():
                    place = repr(node)
                    self._node(target.op.add(), graph, node, offset)
        except (TypeError, ValueError) as problem:
            raise GraphError(f"{place} cannot be written: {problem}") from None
        return model

    def _graph(self, target: Message, graph: Graph) -> Message:
        target.name = self._names[graph]
        extras = json.dumps({"name": graph.name})
        self.writer.attributes(target, graph.attributes | {EXTRAS: extras})
        with suppress(GraphError):
            target.input.extend(f"{node.name}:0" for node in graph.input_nodes())
        with suppress(GraphError):
            target.output.extend(f"{node.name}:{port}" for node, port in graph.outputs())
        return target

    def _node(self, target: Message, graph: Graph, node: Node, offset: int | None) -> None:
        target.CopyFrom(self._template(node))
        target.name = node.name
        sources = (port.source for port in node.inputs)
        target.input.extend([f"{x.node.name}:{x.port}" if x else "" for x in sources])
        if node.runs_after:
            target.input.extend([f"{earlier.name}:-1" for earlier in node.runs_after])
        self._descriptors(target, node)
        attributes: dict[str, Any] = {
            key: _typed(node, key) if type(value) is list and not value else value
            for key, value in node.attributes.items()
        }
        if node.place:
            attributes[conventions.PLACE] = node.place
        if members := [(slot, x) for slot, group in node.subgraphs.items() for x in group]:
            target.subgraph_name.extend(self._names[each] for _, each in members)
            attributes[conventions.SUBGRAPH_SLOTS] = [slot for slot, _ in members]
        if offset is not None and node.type in INPUT_TYPES:
            attributes[PARENT_INDEX] = attributes.get("index", 0) + offset
        if offset is not None and node.type == OUTPUT_TYPE and not _is_condition(graph):
            for position, descriptor in enumerate(target.input_desc):
                descriptor.attr[PARENT_INDEX].i = position
        value = attributes.get("value")
        if self.store and isinstance(value, Tensor) and (where := self.store(graph, node, value)):
            self.writer.tensor(target.attr["value"].t, attributes.pop("value"), has_data=False)
            attributes |= where
        self.writer.attributes(target, attributes)

    def _template(self, node: Node) -> Message:
        inputs, outputs = [x.group for x in node.inputs], [x.group for x in node.outputs]
        if (key := (node.type, *inputs, None, *outputs)) not in self._templates:
            self._templates[key] = template = OpDef(type=node.type)
            self.writer.attributes(template, port_attributes(node.type, "input", inputs))
            self.writer.attributes(template, port_attributes(node.type, "output", outputs))
        return self._templates[key]

    def _descriptors(self, target: Message, node: Node) -> None:
        # Netron fails unless a shape that it is shown agrees with the first use of that tensor.
        declares, viewable = node.type in DECLARING_TYPES, self.writer.viewable
        for port in node.inputs:
            description = port.description
            if node.type in INPUT_TYPES and node.outputs:
                # atc reads the input's description, and ES edits the output's.
                description = node.outputs[0].description.clone()
                description.attributes = port.description.attributes
            if port.source or declares or description.attributes:
                shown = description.has_shape and not viewable
                target.input_desc.append(self.writer.descriptor(description, declares, shown))
            else:
                target.input_desc.append(_ABSENT)
        for output in node.outputs:
            shown = not viewable or (
                output.description.has_shape
                and not any(x in self._written for x, _ in output.readers)
            )
            target.output_desc.append(self.writer.descriptor(output.description, declares, shown))
        self._written.add(node)


def _is_condition(graph: Graph) -> bool:
    return graph.owner is not None and graph in graph.owner.subgraphs.get("cond", ())


def _typed(node: Node, key: str) -> EmptyList:
    """An empty list with the element type from the prototype, which GE's format requires."""
    prototype, empty = prototype_of(node.type), EmptyList()
    kinds = [each.kind for each in prototype.attributes if each.name == key] if prototype else []
    empty.field = _LIST_FIELDS.get("".join(kinds), "i")
    return empty
