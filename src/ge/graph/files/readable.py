"""GE's readable form of a graph: a line for each node."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ge.error import DataTypeError, GraphError
from ge.graph.files.conventions import KERNEL_NAME
from ge.graph.files.copying import all_graphs
from ge.graph.files.ports import port_names, prototype_of
from ge.graph.names import OUTPUT_TYPE
from ge.graph.node import Endpoint, Node, in_dependency_order
from ge.graph.tensor import Tensor
from ge.graph.types import DataType

if TYPE_CHECKING:
    from ge.graph.graph import Graph


_ELEMENTS_AT_EACH_END = 3


def readable_text(root: Graph, has_weights: bool = True) -> str:
    return "\n".join("".join(_lines(graph, has_weights)) for graph in all_graphs(root))


def _lines(graph: Graph, has_weights: bool) -> Iterator[str]:
    try:
        nodes = in_dependency_order(graph.nodes.values())
    except GraphError:  # a graph with a cycle is the one that most needs to be printed
        nodes = list(graph.nodes.values())
    elements = (f"%ret_{n}" if n else "%ret" for n in itertools.count())
    names = {
        Endpoint(node, port): next(elements) if len(node.outputs) > 1 else f"%{node.name}"
        for node in nodes
        for port in range(len(node.outputs))
    }
    yield f'graph("{graph.name}"):\n'
    for node in (node for node in nodes if node.type != OUTPUT_TYPE):
        ports = zip(
            port_names(node.type, "input", [x.group for x in node.inputs]), node.inputs, strict=True
        )
        inputs = ", ".join(f"{name}={names[port.source]}" for name, port in ports if port.source)
        attributes = ", ".join(_attributes(node, has_weights))
        parts = [inputs and f"inputs = ({inputs})", attributes and f"attrs = {{{attributes}}}"]
        details = f" ({', '.join(filter(None, parts))})" if any(parts) else ""
        yield f"  %{node.name} : [#users={len(node.outputs)}] = Node[type={node.type}]{details}\n"
        for port, output in enumerate(node.outputs if len(node.outputs) > 1 else ()):
            name, users = names[Endpoint(node, port)], len(output.readers)
            yield f"  {name} : [#users={users}] = get_element[node=%{node.name}]({port})\n"
    if last := graph.output_node():
        results = [names[port.source] for port in last.inputs if port.source]
        if len(results) > 1:
            results = [f"output_{position}={name}" for position, name in enumerate(results)]
        yield f"\n  return ({', '.join(results)})\n"


def _attributes(node: Node, has_weights: bool) -> Iterator[str]:
    """The attributes in the operator's prototype or, without one, those that are not private."""
    if prototype := prototype_of(node.type):
        keys = [each.name for each in prototype.attributes]
    else:
        keys = [key for key in node.attributes if not key.startswith("_")]
    for key in (key for key in (*keys, KERNEL_NAME) if key in node.attributes):
        if has_weights or not isinstance(node.attributes[key], Tensor):
            yield f"{key}: {_value(node.attributes[key])}"
    for slot, graphs in node.subgraphs.items():
        yield from (f"{slot}: %{graph.name}" for graph in graphs)


def _value(value: object) -> str:
    if isinstance(value, Tensor):
        return _elements(value)
    if isinstance(value, list):
        return f"{{{', '.join(map(_value, value))}}}"
    if isinstance(value, DataType):
        return value.name
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.7g}"
    return f'"{value}"' if isinstance(value, str) else str(value)


def _elements(tensor: Tensor) -> str:
    try:
        array, ends = tensor.numpy(), _ELEMENTS_AT_EACH_END
    except DataTypeError:
        return repr(tensor)
    parts = [array.flat[:ends], array.flat[-ends:]] if array.size > 2 * ends else [array.ravel()]
    return f"[{' ... '.join(' '.join(map(_value, part.tolist())) for part in parts)}]"
