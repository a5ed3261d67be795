"""Patterns: graphs whose inputs stand for any tensor."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from ge.es import TensorHolder
from ge.graph import Graph, Node
from ge.graph.checks import expect
from ge.graph.names import INPUT_TYPES
from ge.graph.node import in_dependency_order
from ge.passes.context import PassError
from ge.passes.region import is_constant

IS_PATTERN = "__ge_pattern__"
ANY_NUMBER = "_any_number"
"""An input of a pattern with this attribute stands for a whole list of operands."""

Method = TypeVar("Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class NodeIo:
    """An output port of a node."""

    node: Node
    index: int = 0


class Pattern:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._is_released = expect(graph, Graph, "graph"), False
        self._captured: list[NodeIo] = []

    @property
    def graph(self) -> Graph:
        self._check_held()
        return self._graph

    def _check_held(self) -> None:
        if self._is_released:
            raise PassError(f'pattern "{self._graph.name}" has been released')

    def capture_tensor(
        self, source: TensorHolder | Node | NodeIo, index: int | None = None
    ) -> Self:
        """Let a match tell which tensor stands for this one. `index` overrides its port."""
        if isinstance(source, TensorHolder):
            node, port = source.node, source.port
        elif isinstance(source, NodeIo):
            node, port = source.node, source.index
        elif isinstance(source, Node):
            node, port = source, 0
        else:
            kinds = "a TensorHolder, a Node or a NodeIo"
            raise TypeError(f"source must be {kinds}, not {type(source).__name__}")
        if node.graph is not self.graph:
            raise PassError(f'{node} is not a node of pattern "{self.graph.name}"')
        node.output(port := port if index is None else index)
        self._captured.append(NodeIo(node, port))
        return self

    def get_captured_tensors(self) -> list[NodeIo]:
        self._check_held()
        return list(self._captured)

    def is_valid(self) -> bool:
        return not self._is_released and self.fault() is None

    def release(self) -> int:
        """End its use. The number stands for the handle that GE gives."""
        handle, self._is_released = id(self.graph), True
        return handle

    def fault(self) -> str | None:
        """Why it cannot be matched."""
        if not (outputs := [node for node, _ in self.graph.outputs()]):
            return "it has no output"
        for node in self.graph.nodes.values():
            if node.subgraphs:
                return f"{node} has a subgraph"
            if node.runs_after:
                return f"{node} has a control edge"
        for node in outputs:
            if node.type in INPUT_TYPES or is_constant(node):
                return f"its output {node} is not an operator"
        needed = set(in_dependency_order(outputs))
        for node in (*self.graph.input_nodes(), *(each.node for each in self._captured)):
            if node not in needed:
                return f"no output depends on {node}"
            readers = node.outputs[0].readers if ANY_NUMBER in node.attributes else ()
            for reader, port in readers:
                if [x.group for x in reader.inputs].count(reader.inputs[port].group) > 1:
                    return f"{node} stands for any number of operands, but {reader} has others too"
        return None


def create_pattern(graph: Graph) -> Pattern:
    return Pattern(graph)


def pattern(method: Method) -> Method:
    """Mark a `method(self, inputs)` of a `PatternFusionPass` that builds a pattern on `inputs`."""
    if not callable(method):
        raise TypeError(f"@pattern decorates a method, not a {type(method).__name__}")
    setattr(method, IS_PATTERN, True)
    return method
