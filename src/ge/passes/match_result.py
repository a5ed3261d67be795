"""One place where a pattern matches."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

from ge.graph import Node
from ge.graph.checks import expect_integer
from ge.graph.names import INPUT_TYPES
from ge.graph.node import Endpoint
from ge.passes.context import PassError
from ge.passes.pattern import ANY_NUMBER, NodeIo, Pattern
from ge.passes.region import Region, is_constant

Tensors: TypeAlias = tuple[Endpoint, ...]


class MatchResult:
    """Valid only during the hooks that it is given to, since a rewrite removes its nodes."""

    def __init__(
        self, pattern: Pattern, nodes: Mapping[Node, Node], inputs: Mapping[Node, Tensors]
    ) -> None:
        """`nodes` and `inputs` give, for the pattern's nodes, what they stand for."""
        self._pattern, self._nodes, self._inputs = pattern, nodes, inputs
        self._is_open = True

    def get_matched_nodes(self) -> list[Node]:
        """Operators and constants, in the order in which the pattern was built."""
        own = self._open().graph.nodes.values()
        return list(dict.fromkeys(self._nodes[node] for node in own if node in self._nodes))

    def get_captured_tensor(self, capture_index: int) -> NodeIo:
        """Of an input that stands for any number of tensors, it is the first."""
        return self.get_captured_tensors(capture_index)[0]

    def get_captured_tensors(self, capture_index: int) -> list[NodeIo]:
        """All that an input of `inputs.any_number` stands for."""
        captured = self._open().get_captured_tensors()
        if not 0 <= expect_integer(capture_index, "capture_index") < len(captured):
            raise PassError(
                f'pattern "{self.get_pattern_graph_name()}" captures {len(captured)} tensors, '
                f"so none at index {capture_index}"
            )
        own = captured[capture_index]
        if own.node.type in INPUT_TYPES:
            return [NodeIo(*tensor) for tensor in self._inputs[own.node]]
        return [NodeIo(self._nodes[own.node], own.index)]

    def get_pattern_graph_name(self) -> str:
        return self._open().graph.name

    def slots(self) -> list[Endpoint | list[Endpoint]]:
        """What each input of the pattern stands for."""
        return [
            list(self._inputs[node]) if ANY_NUMBER in node.attributes else self._inputs[node][0]
            for node in self._open().graph.input_nodes()
        ]

    def region(self) -> Region:
        graph, matched = self._open().graph, self.get_matched_nodes()
        outputs = [Endpoint(self._nodes[node], port) for node, port in graph.outputs()]
        return Region(
            list(dict.fromkeys([outputs[0].node, *(x for x in matched if not is_constant(x))])),
            [tensor for node in graph.input_nodes() for tensor in self._inputs[node]],
            outputs,
            list(filter(is_constant, matched)),
        )

    def close(self) -> None:
        self._is_open = False

    def _open(self) -> Pattern:
        if not self._is_open:
            raise PassError("a MatchResult is valid only during the hooks that it is given to")
        return self._pattern

    def __str__(self) -> str:
        nodes = ", ".join(map(str, dict.fromkeys(self._nodes.values())))
        return f'match of "{self._pattern.graph.name}": {nodes}'
