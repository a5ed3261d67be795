"""Makes the tensors that are to be dumped further outputs of a graph."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ge._base.spelling import suggestion
from ge._base.types import Array
from ge._build.inputs import output_names
from ge._compat.building.edits import unused_name
from ge._compat.dumps.request import DumpRequest
from ge.building import OptionWarning
from ge.graph import Graph, Node
from ge.graph.files.conventions import CONSTANT_TYPES
from ge.graph.names import INPUT_TYPES, OUTPUT_TYPE, SOURCE_PORTS
from ge.graph.node import Endpoint, InputPort, in_dependency_order
from ge.graph.registry import DEFINITIONS, Effect
from ge.ops.core import state
from ge.ops.core.gates import gates_of

_IDLE_TYPES = (*INPUT_TYPES, *CONSTANT_TYPES, "Variable", OUTPUT_TYPE)


class Tap(NamedTuple):
    """One port of a node. Its tensor is the output at a position, or else a constant."""

    node_type: str
    node_name: str
    task: int  # the node's place in the graph's order
    side: str
    port: int
    tensor: int | Array


def add_taps(graph: Graph, request: DumpRequest) -> list[Tap]:
    """Edits the graph. Its own outputs stay first."""
    ends, names = graph.outputs(), output_names(graph)
    effectful = filter(state.must_run, graph.nodes.values())
    nodes = in_dependency_order([*effectful, *(node for node, _ in ends)])
    # What lies behind a Switch is not computed in every run, so it cannot be an output.
    gated = gates_of(nodes, ends, frozenset())
    working = [x for x in nodes if x.type not in (*_IDLE_TYPES, "Switch") and x not in gated]
    chosen, positions, taps = _chosen(working, request.layers), dict[Endpoint, int](), []
    for task, node in enumerate(working):
        for side, port, end in list(_ports(node, request.mode)) if node in chosen else ():
            if end.node in gated or end.node.type == "Switch":
                continue
            if end.node.type in ("Variable", "RefData"):
                end = _read_before(graph, end, node)
            if end.node.type in CONSTANT_TYPES and "value" in end.node.attributes:
                tensor = end.node.attributes["value"].numpy()
            else:
                tensor = positions.setdefault(end, len(ends) + len(positions))
            taps.append(Tap(node.type, node.name, task, side, port, tensor))
    if (last := graph.output_node()) is None:
        graph.add_node(last := Node.create(unused_name(graph, OUTPUT_TYPE), OUTPUT_TYPE, [], []))
    for end, position in positions.items():
        last.inputs.append(InputPort("x"))
        graph.add_data_edge(*end, last, position)
    last.set_attr("output_names", [*names, *(f"\0dump {n}" for n in positions.values())])
    return taps


def _ports(node: Node, mode: str) -> Iterator[tuple[str, int, Endpoint]]:
    # The target of an assignment need not have a value yet.
    assigns = node.type in DEFINITIONS and DEFINITIONS[node.type].effect is Effect.ASSIGNS
    for position, port in enumerate(node.inputs if mode != "output" else ()):
        if port.source and not (assigns and position == 0):
            yield "input", position, port.source
    for position in range(len(node.outputs) if mode != "input" else 0):
        yield "output", position, Endpoint(node, position)


def _read_before(graph: Graph, variable: Endpoint, reader: Node) -> Endpoint:
    """A variable as the reader finds it. As an output it would have its last value."""
    copy = Node.create(unused_name(graph, f"{reader.name}/Identity"), "Identity", ["x"], ["y"])
    nodes = list(graph.nodes.values())
    nodes.insert(nodes.index(reader), copy)
    graph.nodes = {node.name: node for node in nodes}
    graph.add_data_edge(*variable, copy, 0)
    for earlier in reader.predecessors():
        graph.add_control_edge(earlier, copy)
    graph.add_control_edge(copy, reader)
    return Endpoint(copy, 0)


def _chosen(nodes: Sequence[Node], layers: Sequence[str]) -> set[Node]:
    """A layer is a node, or an imported one, whose result another of our nodes may give."""
    by_name: dict[str, set[Node]] = {}
    for node in nodes:
        sources = (x for y in node.outputs for x in y.description.attributes.get(SOURCE_PORTS, ()))
        for name in (node.name, *(source.rpartition(":")[0] for source in sources)):
            by_name.setdefault(name, set()).add(node)
    if unknown := [f'"{x}"{suggestion(x, by_name)}' for x in layers if x not in by_name]:
        text = f"these layers are no nodes that compute, and are not dumped: {', '.join(unknown)}"
        warnings.warn(text, OptionWarning, stacklevel=1)
    return {node for name in layers or by_name for node in by_name.get(name, ())}
