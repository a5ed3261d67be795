"""A node of a graph: an operator's type, its attributes, and the edges at its ports."""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ge.error import GeError, GraphError
from ge.graph.attributes import read_attribute, write_attribute
from ge.graph.checks import Uncopyable, expect, expect_integer
from ge.graph.tensor_desc import TensorDesc

if TYPE_CHECKING:
    from ge.graph.graph import Graph


class Endpoint(NamedTuple):
    """One end of a data edge: a node, and the position of one of its ports."""

    node: Node
    port: int


@dataclass(eq=False)
class Port:
    """A node's input or output. `group` is its name in the prototype, shared by a dynamic list."""

    group: str
    description: TensorDesc = field(default_factory=TensorDesc)


@dataclass(eq=False)
class InputPort(Port):
    source: Endpoint | None = None


@dataclass(eq=False)
class OutputPort(Port):
    readers: dict[Endpoint, None] = field(default_factory=dict)  # an ordered set


SomePort = TypeVar("SomePort", bound=Port)


class Node(Uncopyable):
    """One use of an operator. Nodes are made by a `GraphBuilder`."""

    name: str
    type: str
    place: str  # where it came from, for errors: "built at model.py:41"
    graph: Graph | None  # the one that holds it
    attributes: dict[str, Any]
    inputs: list[InputPort]
    outputs: list[OutputPort]
    subgraphs: dict[str, list[Graph]]
    runs_after: dict[Node, None]
    runs_before: dict[Node, None]

    def __init__(self) -> None:
        raise GeError("a Node cannot be constructed directly: use a GraphBuilder")

    @classmethod
    def create(
        cls, name: str, op_type: str, inputs: Iterable[str], outputs: Iterable[str], place: str = ""
    ) -> Node:
        """An unconnected node with the named ports, for builders and file readers."""
        node = cls.__new__(cls)
        node.name, node.type, node.place, node.graph = name, op_type, place, None
        node.inputs = [InputPort(group) for group in inputs]
        node.outputs = [OutputPort(group) for group in outputs]
        node.attributes, node.subgraphs, node.runs_after, node.runs_before = {}, {}, {}, {}
        return node

    def __repr__(self) -> str:
        return f'{self.type} "{self.name}"'

    def input(self, index: int) -> InputPort:
        return self._port(self.inputs, index, "input")

    def output(self, index: int) -> OutputPort:
        return self._port(self.outputs, index, "output")

    def _port(self, ports: list[SomePort], index: int, kind: str) -> SomePort:
        if not 0 <= expect_integer(index, f"an {kind} index") < len(ports):
            raise GraphError(f"{self} has {len(ports)} {kind}s, so none at index {index}")
        return ports[index]

    def retype(self, op_type: str) -> None:
        """Change the operator type, and drop the old prototype's `_ir_` attributes."""
        self.type = op_type
        self.attributes = {k: x for k, x in self.attributes.items() if not k.startswith("_ir_")}

    def predecessors(self) -> list[Node]:
        """The nodes that must run first, by data or by control edges."""
        return [*(port.source.node for port in self.inputs if port.source), *self.runs_after]

    def get_attr(self, key: str) -> Any:
        return read_attribute(self.attributes, key, str(self))

    def set_attr(self, key: str, value: object) -> None:
        write_attribute(self.attributes, key, value)

    def has_attr(self, attr_name: str) -> bool:
        return expect(attr_name, str, "attr_name") in self.attributes

    def get_input_attr(self, attr_name: str, input_index: int) -> Any:
        attributes = self.input(input_index).description.attributes
        return read_attribute(attributes, attr_name, f"input {input_index} of {self}")

    def set_input_attr(self, attr_name: str, input_index: int, value: object) -> None:
        write_attribute(self.input(input_index).description.attributes, attr_name, value)

    def get_output_attr(self, attr_name: str, output_index: int) -> Any:
        attributes = self.output(output_index).description.attributes
        return read_attribute(attributes, attr_name, f"output {output_index} of {self}")

    def set_output_attr(self, attr_name: str, output_index: int, value: object) -> None:
        write_attribute(self.output(output_index).description.attributes, attr_name, value)

    def get_inputs_size(self) -> int:
        return len(self.inputs)

    def get_outputs_size(self) -> int:
        return len(self.outputs)

    def get_in_data_nodes_and_port_indexes(self, in_index: int) -> tuple[Node, int]:
        if (source := self.input(in_index).source) is None:
            raise GraphError(f"input {in_index} of {self} is not connected")
        return source

    def get_out_data_nodes_and_port_indexes(self, out_index: int) -> list[tuple[Node, int]]:
        return list(self.output(out_index).readers)

    def get_in_control_nodes(self) -> list[Node]:
        return list(self.runs_after)

    def get_out_control_nodes(self) -> list[Node]:
        return list(self.runs_before)

    def get_input_desc(self, index: int) -> TensorDesc:
        return self.input(index).description.clone()

    def get_output_desc(self, index: int) -> TensorDesc:
        return self.output(index).description.clone()

    def update_input_desc(self, index: int, tensor_desc: TensorDesc) -> None:
        self.input(index).description = expect(tensor_desc, TensorDesc, "tensor_desc").clone()

    def update_output_desc(self, index: int, tensor_desc: TensorDesc) -> None:
        self.output(index).description = expect(tensor_desc, TensorDesc, "tensor_desc").clone()


def in_dependency_order(last: Iterable[Node], done: Container[Node] = ()) -> list[Node]:
    """`last` and all of its ancestors in topological order, stopping at nodes that are `done`."""
    ordered: dict[Node, None] = {}
    open_nodes: set[Node] = set()
    pending = [(node, False) for node in last][::-1]
    while pending:
        node, expanded = pending.pop()
        if expanded:
            open_nodes.remove(node)
            ordered[node] = None
        elif node in open_nodes:
            raise GraphError(f"the graph has a cycle through {node}")
        elif node not in ordered and node not in done:
            open_nodes.add(node)
            pending.append((node, True))
            pending += [(earlier, False) for earlier in reversed(node.predecessors())]
    return list(ordered)
