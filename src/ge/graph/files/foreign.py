"""Filling in the inputs and outputs that files from GE and torchair omit, as atc does."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import TYPE_CHECKING

from ge.graph.names import INPUT_TYPES, OUTPUT_TYPE
from ge.graph.node import Endpoint, InputPort, Node

if TYPE_CHECKING:
    from ge.graph.graph import Graph


def is_hiai(root_attributes: Container[str]) -> bool:
    """Whether the graph is from HiAI, Huawei's phone toolchain, which orders ports differently."""
    return "hiai_version" in root_attributes


def endpoint(graph: Graph, text: str) -> Endpoint:
    name, _, port = text.rpartition(":")
    if name not in graph.nodes or not port.removeprefix("-").isdecimal():
        raise ValueError(f'it reads "{text}", which is no output of a node of the graph')
    return Endpoint(graph.nodes[name], int(port))


def complete(graph: Graph, outputs: Sequence[str]) -> None:
    inputs = [node for node in graph.nodes.values() if node.type in INPUT_TYPES]
    indexes = [node.attributes.get("index") for node in inputs]
    is_numbered = all(type(n) is int for n in indexes) and {*indexes} == {*range(len(inputs))}
    for position, node in enumerate(inputs):
        if not is_numbered:
            node.attributes["index"] = position
        _describe_input(node)
    _collect_outputs(graph, [endpoint(graph, text) for text in outputs])


def _describe_input(node: Node) -> None:
    """Copy a Data node's type and shape from its input port, unless the output port says more."""
    given, taken = (node.inputs or node.outputs)[0].description, node.outputs[0].description
    if given.declared_type is not None and (given.shape or taken.declared_type is None):
        taken.set_data_type(given.declared_type)
    if given.shape or (given.has_shape and not taken.has_shape):
        taken.set_shape(given.shape)


def _collect_outputs(graph: Graph, listed: Sequence[Endpoint]) -> None:
    """The outputs are those of a NetOutput and those listed, or else all that nothing reads."""
    last = graph.output_node()
    collected = {port.source for port in last.inputs} if last else set()
    wanted = [x for x in listed if x.node is not last and x not in collected]
    if last is None:
        wanted = wanted or [
            Endpoint(node, port)
            for node in graph.nodes.values()
            if node.type not in INPUT_TYPES and not any(x.readers for x in node.outputs)
            for port in range(len(node.outputs))
        ]
        graph.add_node(last := Node.create(f"{OUTPUT_TYPE}_{graph.name}", OUTPUT_TYPE, [], []))
    for source in wanted:
        last.inputs.append(InputPort("x"))
        graph.add_data_edge(*source, last, len(last.inputs) - 1)
