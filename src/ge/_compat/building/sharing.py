"""Making a bundle's graphs agree on their shared variables, whichever graph runs first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ge.error import GraphError
from ge.graph import Graph, Node, Tensor
from ge.graph.files import copy_graph
from ge.ops.core import state


def with_shared_variables(graphs: Sequence[Graph]) -> list[Graph]:
    """Copy the graphs, giving each variable the initial value and type that any graph declares."""
    copies = list(map(copy_graph, graphs))
    uses: dict[str, list[tuple[str, Node]]] = {}
    for position, graph in enumerate(copies):
        for node in state.with_nested(graph.nodes.values()):
            if node.type == "Variable":
                place = f'graph {position}, "{graph.name}"'
                uses.setdefault(state.variable_name(node), []).append((place, node))
    for name, nodes in uses.items():
        _cross_check(name, nodes)
        # An explicit value takes priority over the zeros that a declared shape implies.
        best = max((node for _, node in nodes), key=_priority)
        stated = [node.outputs[0].description.declared_type for _, node in nodes]
        if (start := state.initial_value(best)) is not None:
            data_type = next((each for each in stated if each is not None), None)
            for _, node in nodes:
                node.attributes["value"] = Tensor(start, data_type=data_type)
    return copies


def _cross_check(name: str, nodes: Sequence[tuple[str, Node]]) -> None:
    witnesses: dict[str, tuple[object, str]] = {}
    for place, node in nodes:
        for aspect, stated in _declarations(node):
            first, first_place = witnesses.setdefault(aspect, (stated, place))
            if stated != first:
                ours, theirs = ("", "") if aspect == "value" else (f" {first}", f" {stated}")
                raise GraphError(
                    f'E10001: variable "{name}" has one {aspect}{ours} in {first_place}, '
                    f"but another{theirs} in {place}"
                )


def _declarations(variable: Node) -> Iterator[tuple[str, object]]:
    description, start = variable.outputs[0].description, state.initial_value(variable)
    if start is not None and _has_value(variable):
        yield from (("type", str(start.dtype)), ("shape", list(start.shape)))
        yield "value", start.tobytes()
        return
    if description.declared_type is not None:
        yield "type", str(description.declared_type.dtype)
    if start is not None:
        yield "shape", list(start.shape)


def _priority(variable: Node) -> tuple[bool, bool]:
    return _has_value(variable), state.initial_value(variable) is not None


def _has_value(variable: Node) -> bool:
    return "value" in variable.attributes and variable.attributes["value"].numpy().size > 0
