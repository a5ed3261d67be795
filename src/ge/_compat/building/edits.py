"""The options that change a graph's inputs and outputs. Each function edits in place."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ge._base.types import FLOATS
from ge._build.inputs import output_names
from ge._compat.building.naming import find_inputs, find_tensor, is_imported, tensors_by_name
from ge.error import InputError
from ge.graph import DataType, Format, Graph, Node
from ge.graph.names import OUTPUT_TYPE
from ge.graph.node import Endpoint, InputPort, in_dependency_order
from ge.ops.core import state


def label_input(node: Node, layout: Format) -> None:
    """Set an input's format, unless the node was imported and its framework fixes the layout."""
    if not is_imported(node):
        node.outputs[0].description.set_format(layout).set_origin_format(layout)


def label_inputs(graph: Graph, layout: Format, ranks: Mapping[str, int]) -> None:
    """Set `layout` on each input that has no format and whose rank is unknown or matches it."""
    for node in graph.input_nodes():
        fits = ranks.get(node.name) in (None, len(layout.name.removeprefix("FORMAT_")))
        if fits and node.outputs[0].description.format is Format.FORMAT_ND:
            label_input(node, layout)


def choose_outputs(graph: Graph, names: Sequence[str]) -> None:
    """Make the named tensors the outputs, and drop the nodes that are then of no use."""
    tensors = tensors_by_name(graph)
    chosen = [find_tensor(tensors, name, "out_nodes") for name in names]
    if (last := graph.output_node()) is None:
        last = Node.create(unused_name(graph, OUTPUT_TYPE), OUTPUT_TYPE, [], [])
        graph.add_node(last)
    for port, source in enumerate(graph.outputs()):
        graph.remove_edge(*source, last, port)
    last.inputs = [InputPort("x") for _ in chosen]
    for port, source in enumerate(chosen):
        graph.add_data_edge(*source, last, port)
    last.set_attr("output_names", names)
    assigning = filter(state.must_run, graph.nodes.values())
    needed = set(in_dependency_order([last, *graph.input_nodes(), *assigning]))
    for node in graph.get_direct_nodes():
        if node not in needed:
            graph.remove_node(node)


def cast_outputs(graph: Graph, types: Mapping[str, DataType]) -> None:
    """Cast outputs to `types`, which is keyed by output name. The empty name means all outputs."""
    if (last := graph.output_node()) is None:
        return
    names, sources, tensors = output_names(graph), graph.outputs(), tensors_by_name(graph)
    chosen = dict.fromkeys(range(len(names)), types[""]) if "" in types else {}
    for name in filter(None, types):
        # One tensor may be several outputs, which only their names tell apart.
        if not (ports := [port for port, each in enumerate(names) if each == name]):
            wanted = find_tensor(tensors, name, "output_type")
            ports = [port for port, source in enumerate(sources) if source == wanted]
        if not ports:
            raise InputError(f'E10001: output_type: "{name}" is no output; add it to out_nodes')
        chosen |= dict.fromkeys(ports, types[name])
    for port, data_type in chosen.items():
        _insert_cast(graph, sources[port], [Endpoint(last, port)], data_type)


def feed_as_float16(graph: Graph, names: Iterable[str]) -> None:
    """The inputs become float16, and the nodes that read them see the type that they had."""
    for node in find_inputs(graph, names, "input_fp16_nodes"):
        output = node.outputs[0]
        data_type = output.description.data_type
        if node.type == "RefData" or data_type.dtype not in FLOATS:
            raise InputError(
                f"E10001: input_fp16_nodes: {node} of {data_type.dtype} cannot be fed as float16"
            )
        _insert_cast(graph, Endpoint(node, 0), list(output.readers), data_type)
        for port in (*node.inputs, output):
            port.description.set_data_type(DataType.DT_FLOAT16)


def _insert_cast(
    graph: Graph, source: Endpoint, readers: Iterable[Endpoint], data_type: DataType
) -> None:
    cast = insert_node(graph, source, readers, "Cast", ["x"])
    cast.set_attr("dst_type", int(data_type))


def insert_node(
    graph: Graph, source: Endpoint, readers: Iterable[Endpoint], kind: str, ports: Sequence[str]
) -> Node:
    """A new node that reads `source` at its first port, and which the readers read instead."""
    # Fix the outputs' names first, or they would be named after the new node.
    if last := graph.output_node():
        last.set_attr("output_names", output_names(graph))
    name = unused_name(graph, f"{source.node.name}/{kind}")
    node = Node.create(name, kind, ports, ["y"], "added for a build option")
    node.outputs[0].description.set_format(source.node.outputs[source.port].description.format)
    graph.add_node(node)
    for reader in readers:
        graph.remove_edge(*source, *reader)
        graph.add_data_edge(node, 0, *reader)
    graph.add_data_edge(*source, node, 0)
    return node


def unused_name(graph: Graph, name: str) -> str:
    while name in graph.nodes:
        name += "_"
    return name
