"""Decoding a `ModelDef` message into a `Graph`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from google.protobuf.message import DecodeError

from ge._base.limits import DEEPEST_NESTING
from ge.error import GeError, GraphError
from ge.graph.files import conventions, foreign, weights
from ge.graph.files.conventions import (
    CONSTANT_TYPES,
    DECLARING_TYPES,
    EXTRAS,
    PARENT_INDEX,
    SUBGRAPH_SLOTS,
)
from ge.graph.files.encoding import parent_offset
from ge.graph.files.ports import groups_by_position, take_groups
from ge.graph.files.reading import Reader, extras_of
from ge.graph.files.schema import Message, ModelDef
from ge.graph.files.upgrading import upgrade_nodes
from ge.graph.names import (
    DEFAULT_OF,
    EXACT_LITERAL,
    INPUT_TYPES,
    OUTPUT_TYPE,
    SOURCE_PORTS,
    SOURCE_TENSORS,
)
from ge.graph.node import Endpoint, Node
from ge.graph.tensor import Tensor

if TYPE_CHECKING:
    from ge.graph.graph import Graph


def parse_model(data: bytes | memoryview) -> Message:
    try:
        model = ModelDef.FromString(data)
    except DecodeError:
        raise GraphError("it is not a GE graph, or is cut short") from None
    if not model.graph:
        raise GraphError("it holds no graph" if len(data) else "it is empty")
    return model


@contextmanager
def reading_of(place: str) -> Iterator[None]:
    """Turn any error that malformed data causes into a GraphError that names `place`."""
    try:
        yield
    except (
        GeError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
    ) as problem:
        raise GraphError(f"{place}: {problem}") from None


@dataclass
class Decoder:
    new_graph: Callable[[str], Graph]  # `Graph`, passed in to avoid an import cycle
    reader: Reader
    path: Path | None = None  # of the file, beside which external weights may lie

    def model(self, model: Message) -> Graph:
        graphs = [
            self._graph(each, not foreign.is_hiai(model.graph[0].attr)) for each in model.graph
        ]
        root = graphs[0]
        with reading_of("the model"):
            root.model_attributes = self.reader.attributes(model)
        root.model_attributes |= conventions.other_fields(model, (2, 3, 12))
        by_name = dict(zip((each.name for each in model.graph[1:]), graphs[1:], strict=True))
        if len(by_name) < len(graphs) - 1:
            raise GraphError("two subgraphs have the same name")
        parents: dict[Graph, Graph] = {}
        for source, graph in zip(model.graph, graphs, strict=True):
            for op in (op for op in source.op if op.subgraph_name):
                with reading_of(str(node := graph.nodes[op.name])):
                    parents |= dict.fromkeys(_attach(node, op.subgraph_name, by_name), graph)
        for source, graph in zip(model.graph, graphs, strict=True):
            with reading_of(f'graph "{graph.name}"'):
                _list_in_ancestors(graph, root, parents)
                if EXTRAS not in source.attr:
                    foreign.complete(graph, source.output)
                _follow_parent(graph)
        return root

    def _graph(self, source: Message, by_position: bool) -> Graph:
        with reading_of(f'graph "{source.name}"'):
            graph = self.new_graph(extras_of(source).get("name", source.name))
            graph.attributes = self.reader.attributes(source, without=EXTRAS)
            graph.attributes |= conventions.other_fields(source, (12,))
        for op in source.op:
            with reading_of(f'{op.type} "{op.name}"'):
                graph.add_node(self._node(op, by_position, EXTRAS in source.attr))
        for op, node in zip(source.op, graph.nodes.values(), strict=True):
            with reading_of(str(node)):
                _connect(graph, node, op.input)
        if EXTRAS in source.attr:
            with reading_of(f'graph "{source.name}"'):
                upgrade_nodes(graph)
        return graph

    def _node(self, op: Message, by_position: bool, is_ours: bool) -> Node:
        is_external = all(key in op.attr for key in ("value", "location", "length"))
        is_external = is_external and op.attr["value"].HasField("t") and not op.attr["value"].t.data
        attributes = self.reader.attributes(op, without="value" if is_external else None)
        inputs = take_groups(attributes, op.type, "input", len(op.input_desc), by_position)
        outputs = take_groups(attributes, op.type, "output", len(op.output_desc), by_position)
        place = str(attributes.pop(conventions.PLACE, "" if is_ours else "from a graph file"))
        node = Node.create(op.name, op.type, inputs, outputs, place)
        node.attributes = attributes | conventions.other_fields(op, (11, 20, 21, 22))
        declares = op.type in DECLARING_TYPES
        ports = [*node.inputs, *node.outputs]
        for port, descriptor in zip(ports, [*op.input_desc, *op.output_desc], strict=True):
            port.description = self.reader.description(descriptor, declares)
        if declares and not outputs:
            raise ValueError(f"it describes no output; {conventions.ONLY_FULL_DUMPS}")
        if declares and len(outputs) > 1:
            raise ValueError(f"it has {len(outputs)} outputs instead of 1")
        if is_external:
            path = weights.inside(self.path, node.attributes.pop("location"))
            data = weights.read_bytes(path, 0, node.attributes.pop("length"))
            node.attributes["value"] = self.reader.tensor(op.attr["value"].t, data)
        if op.type == "FileConstant" and self.path:
            _read_file_constant(node, self.path)
        _check_reserved(node)
        if op.type in CONSTANT_TYPES:
            _require_weights(node, is_ours)
        return node


def _check_reserved(node: Node) -> None:
    """Check the types of the reserved attributes, which no prototype describes."""
    attributes, holds_value = node.attributes, node.type in (*CONSTANT_TYPES, "Variable")
    kinds: dict[str, type] = {DEFAULT_OF: str, EXACT_LITERAL: Tensor}
    if node.type not in CONSTANT_TYPES and (stray := kinds.keys() & attributes):
        raise ValueError(f"only a constant can have attribute {min(stray)}")
    kinds |= {"value": Tensor} if holds_value else {}
    kinds |= {"index": int} if node.type in INPUT_TYPES else {}
    for key, kind in kinds.items():
        if key in attributes and not isinstance(attributes[key], kind):
            raise ValueError(f"attribute {key} must be of type {kind.__name__}")
    if attributes.keys() & {DEFAULT_OF, EXACT_LITERAL}:
        for key in {"value", EXACT_LITERAL} & attributes.keys():
            attributes[key].numpy()  # raises for an opaque tensor, which we never write here
    if node.type == OUTPUT_TYPE and "output_names" in attributes:
        names = conventions.names_in(attributes["output_names"], "output_names")
        if len(names) != len(node.inputs):
            raise ValueError(f"it has {len(names)} output_names for {len(node.inputs)} outputs")
    for port in node.outputs:
        for key in {SOURCE_PORTS, SOURCE_TENSORS} & port.description.attributes.keys():
            conventions.names_in(port.description.attributes[key], key)


def _require_weights(node: Node, is_ours: bool) -> None:
    """Without this, a constant that has lost its data would compile as an empty tensor."""
    value = node.attributes.get("value")
    if value is None or (
        not is_ours
        and not isinstance(value, conventions.OpaqueTensor)
        and value.numpy().shape != tuple(value.shape)
    ):
        raise ValueError(f"it has no weights; {conventions.ONLY_FULL_DUMPS}")


def _read_file_constant(node: Node, path: Path) -> None:
    attributes: dict[str, Any] = node.attributes
    if location := attributes.pop("location", None):
        offset, length = attributes.pop("offset", 0), attributes.pop("length", None)
        length = length or weights.constant_length(attributes)
        data = weights.read_bytes(weights.inside(path, location), offset, length)
    elif location := attributes.get("file_path"):
        data = weights.read_bytes(weights.inside(path, location))
    else:
        return
    attributes["value"] = weights.file_constant(attributes, data)
    node.retype("Const")


def _connect(graph: Graph, node: Node, edges: list[str]) -> None:
    position = 0
    for edge in edges:
        if ":" in edge:
            source = foreign.endpoint(graph, edge)
            if source.port == -1:
                node.runs_after[source.node] = source.node.runs_before[node] = None
                continue
            node.input(position).source = source
            source.node.output(source.port).readers[Endpoint(node, position)] = None
        position += 1


def _attach(node: Node, names: list[str], by_name: dict[str, Graph]) -> list[Graph]:
    slots: list[str] | None
    slots = conventions.names_in(node.attributes.pop(SUBGRAPH_SLOTS, []), SUBGRAPH_SLOTS)
    slots = slots or groups_by_position(node.type, "subgraph", len(names))
    attached = []
    for slot, name in zip(slots or ["subgraphs"] * len(names), names, strict=True):
        if not name:
            continue
        if name not in by_name:
            raise ValueError(f'it runs subgraph "{name}", which is not in the file')
        if (graph := by_name[name]).owner:
            raise ValueError(f'it runs subgraph "{name}", which {graph.owner} runs too')
        graph.owner = node
        node.subgraphs.setdefault(slot, []).append(graph)
        attached.append(graph)
    return attached


def _list_in_ancestors(graph: Graph, root: Graph, parents: dict[Graph, Graph]) -> None:
    ancestor = graph
    for _ in range(DEEPEST_NESTING + 1):
        if ancestor is root:
            return
        ancestor = parents.get(ancestor, root)
        ancestor.subgraphs.setdefault(graph.name, graph)
    raise ValueError(f"it runs itself, or is nested more than {DEEPEST_NESTING} deep")


def _follow_parent(graph: Graph) -> None:
    """Renumber a subgraph's inputs and outputs, which a file numbers as its parent node's ports."""
    if graph.owner is None:
        return
    offset = parent_offset(graph)
    for node in graph.nodes.values():
        if node.type in INPUT_TYPES and PARENT_INDEX in node.attributes:
            node.attributes["index"] = node.attributes.pop(PARENT_INDEX) - offset
    if (last := graph.output_node()) is None:
        return
    ports = list(enumerate(last.inputs))
    numbers = [port.description.attributes.pop(PARENT_INDEX, n) for n, port in ports]
    if sorted(numbers) != list(range(len(ports))):
        raise ValueError(f"its outputs are those numbered {numbers} of {graph.owner}")
    for position, port in ports:
        if port.source:
            del port.source.node.outputs[port.source.port].readers[Endpoint(last, position)]
    for number, (_, port) in zip(numbers, ports, strict=True):
        last.inputs[number] = port
        if port.source:
            port.source.node.outputs[port.source.port].readers[Endpoint(last, number)] = None
