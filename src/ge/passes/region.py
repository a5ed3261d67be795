"""The part of a graph that a rewrite replaces, and the reasons why it may not."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ge.graph import Graph, Node
from ge.graph.files.conventions import CONSTANT_TYPES
from ge.graph.names import DEFAULT_OF, INPUT_TYPES, OUTPUT_TYPE
from ge.graph.node import Endpoint
from ge.ops.core import state

SCHEDULING_ATTRIBUTES = (
    "_user_stream_label",
    "_stream_label",
    "_super_kernel_scope",
    "_super_kernel_options",
    "_op_aicore_num",
    "_op_vectorcore_num",
)


@dataclass
class Region:
    nodes: list[Node]
    inputs: list[Endpoint]  # the tensors that come in, one for each input of a replacement
    outputs: list[Endpoint]
    constants: Sequence[Node] = ()  # those that it reads, which stay while others read them too

    @classmethod
    def of_node(cls, node: Node) -> Region:
        sources = dict.fromkeys(port.source for port in node.inputs if port.source)
        return cls([node], list(sources), [Endpoint(node, n) for n in range(len(node.outputs))])

    @property
    def graph(self) -> Graph:
        assert self.nodes[0].graph
        return self.nodes[0].graph

    def refusal(self) -> str | None:
        """Why it cannot be replaced."""
        inside, outputs = set(self.nodes), set(self.outputs)
        for node in self.nodes:
            if node.type in (*INPUT_TYPES, OUTPUT_TYPE):
                return f"{node} is an end of the graph, which a pass cannot replace"
            for port, output in enumerate(node.outputs):
                outside = [reader for reader, _ in output.readers if reader not in inside]
                if outside and (node, port) not in outputs:
                    return f"{node} is read from outside too, by {outside[0]}"
        for node, _ in self.inputs:
            if node in inside:
                return f"{node} would be both replaced and an input"
        return fusion_refusal(self.nodes)


def is_constant(node: Node) -> bool:
    """The default of an optional input is a Const too, but a call may feed another value."""
    return node.type in CONSTANT_TYPES and DEFAULT_OF not in node.attributes


def reads_variable(nodes: Iterable[Node]) -> bool:
    return any(x.type in ("Variable", "RefData") for node in nodes for x in node.predecessors())


def fusion_refusal(nodes: Sequence[Node]) -> str | None:
    """Why the nodes cannot become one."""
    for node in nodes:
        if node.graph is None:
            return f"{node} is in no graph"
        if node.graph is not nodes[0].graph:
            return f"{nodes[0]} and {node} lie in different graphs"
    operators = [node for node in nodes if not is_constant(node)]
    for name in SCHEDULING_ATTRIBUTES:
        holders = {repr(x.attributes[name]): x for x in operators if name in x.attributes}
        if len(holders) > 1:
            (one, first), (other, second), *_ = holders.items()
            return f"{first} and {second} disagree on {name}: {one} and {other}"
    if detour := _detour(operators):
        return f"fusing would form a cycle through {detour}"
    if assignment := _assignment_between(operators):
        return f"{assignment} runs between the nodes, which read a variable"
    return None


def _successors(node: Node) -> list[Node]:
    return [*(reader for port in node.outputs for reader, _ in port.readers), *node.runs_before]


def _reached(first: Iterable[Node], following: Callable[[Node], Iterable[Node]]) -> list[Node]:
    found = list(dict.fromkeys(first))
    seen = set(found)
    for node in found:
        for each in following(node):
            if each not in seen:
                seen.add(each)
                found.append(each)
    return found


def _detour(nodes: Sequence[Node]) -> Node | None:
    """A node outside that runs after one of these and before another."""
    inside = set(nodes)
    exits = [node for node in nodes if not inside.issuperset(_successors(node))]
    # If all lead to the only exit, a way back would be a cycle already. That saves the search.
    before = _reached(exits, lambda node: inside.intersection(node.predecessors()))
    if len(exits) == 1 and len(before) == len(inside):
        return None
    later = _reached(exits, lambda node: (x for x in _successors(node) if x not in inside))
    return next((x for x in later[len(exits) :] if not inside.isdisjoint(_successors(x))), None)


def _assignment_between(nodes: Sequence[Node]) -> Node | None:
    """Where no edge says otherwise, a variable is read and assigned in the order of the nodes."""
    if len(nodes) < 2 or not reads_variable(nodes):
        return None
    assert nodes[0].graph
    every, inside = nodes[0].graph.get_direct_nodes(), set(nodes)
    positions = [position for position, node in enumerate(every) if node in inside]
    between = every[positions[0] : positions[-1]]
    return next((node for node in between if node not in inside and state.must_run(node)), None)
