"""Putting a copy of a replacement in the place of a region. Every rewrite ends here."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence

from ge.error import GraphError
from ge.graph import Format, Graph, Node
from ge.graph.files import copy_graph
from ge.graph.names import INPUT_TYPES, OUTPUT_TYPE
from ge.graph.node import Endpoint, in_dependency_order
from ge.ops.core import state
from ge.ops.core.application import ROUNDS_TO_FLOAT16
from ge.passes.context import PassContext
from ge.passes.describing import describe_replacement, description_of, incoming_format, label
from ge.passes.region import SCHEDULING_ATTRIBUTES, Region, is_constant, reads_variable


def check_fit(replacement: Graph, region: Region) -> None:
    for kind, own, wanted in (
        ("inputs", replacement.input_nodes(), region.inputs),
        ("outputs", replacement.outputs(), region.outputs),
    ):
        if len(own) != len(wanted):
            raise GraphError(
                f'replacement "{replacement.name}" has {len(own)} {kind}, '
                f"but what it replaces at {region.nodes[0]} has {len(wanted)}"
            )
    in_dependency_order(replacement.nodes.values())  # refuses cycles


def splice(region: Region, replacement: Graph, context: PassContext | None) -> None:
    """The region must have no refusal. If the replacement does not fit, nothing changes."""
    check_fit(replacement, region)
    graph, copy = region.graph, copy_graph(replacement)
    inside = set(region.nodes)
    earlier = [x for node in region.nodes for x in node.runs_after if x not in inside]
    later = [x for node in region.nodes for x in node.runs_before if x not in inside]
    _give_outputs_nodes(
        copy, region, is_ordered=bool(earlier or later) or reads_variable(region.nodes)
    )
    if context and context.inferred:
        describe_replacement(copy, region, lenient=True)
    sources = dict(zip(copy.input_nodes(), region.inputs, strict=True))
    results = [sources.get(result.node, result) for result in copy.outputs()]
    added = [x for x in copy.nodes.values() if x.type not in (*INPUT_TYPES, OUTPUT_TYPE)]
    entries, orderings = [], [(x, node) for x in earlier for node in added]
    for data, source in sources.items():
        layout = data.outputs[0].description.format
        layout = incoming_format(region, source) if layout is Format.FORMAT_ND else layout
        entries += [(source, reader, layout) for reader in data.outputs[0].readers]
        orderings += [(source.node, node) for node in data.runs_before]
    orderings += [(node, x) for x in later for node in added]
    _inherit(region, copy, context)
    for node in [x for x in copy.nodes.values() if x.type in (*INPUT_TYPES, OUTPUT_TYPE)]:
        copy.remove_node(node)

    _move_in(region, copy)
    for source, reader, layout in entries:
        if reader.node.graph is graph:
            graph.add_data_edge(*source, *reader)
            label(reader.node.inputs[reader.port].description, layout)
    for first, second in orderings:
        if second.graph is graph:
            graph.add_control_edge(first, second)
    for old, new in zip(region.outputs, results, strict=True):
        for reader in [x for x in old.node.outputs[old.port].readers if x.node not in inside]:
            graph.remove_edge(*old, *reader)
            graph.add_data_edge(*new, *reader)
    for node in region.nodes:
        graph.remove_node(node)
    for node in region.constants:
        if not (node.outputs[0].readers or node.runs_before):
            graph.remove_node(node)


def _give_outputs_nodes(copy: Graph, region: Region, is_ordered: bool) -> None:
    """Pass on what the old outputs declare: a type is a cast, and a format tells the readers.

    An input or a repeated output has other readers, so it gets an Identity to bear that, or
    to keep its place among control edges and assignments.
    """
    shared, last = {Endpoint(node, 0) for node in copy.input_nodes()}, copy.output_node()
    for port, (result, old) in enumerate(zip(copy.outputs(), region.outputs, strict=True)):
        assert last
        before = description_of(old)
        if result in shared:
            declares = before.declared_type is not None or before.format is not Format.FORMAT_ND
            if not (declares or is_ordered):
                continue
            identity = Node.create(_unused("Identity", [copy.nodes]), "Identity", ["x"], ["y"])
            copy.add_node(identity)
            copy.remove_edge(*result, last, port)
            copy.add_data_edge(*result, identity, 0)
            copy.add_data_edge(identity, 0, last, port)
            result = Endpoint(identity, 0)
        shared.add(result)
        after = description_of(result)
        label(after, before.format)
        after.attributes = before.attributes | after.attributes
        if before.declared_type is not None and after.declared_type is None:
            after.set_data_type(before.declared_type)


def _inherit(region: Region, copy: Graph, context: PassContext | None) -> None:
    """New nodes are scheduled and rounded like the old ones, and errors in them name the pass."""
    old = [node for node in region.nodes if not is_constant(node)]
    kept = {x: n.attributes[x] for n in old for x in SCHEDULING_ATTRIBUTES if x in n.attributes}
    rounds = bool(old) and all(ROUNDS_TO_FLOAT16 in node.attributes for node in old)
    on_data = set(copy.input_nodes())
    for node in in_dependency_order(copy.nodes.values()):
        node.attributes = kept | node.attributes
        if rounds and not on_data.isdisjoint(node.predecessors()):
            on_data.add(node)
            node.attributes[ROUNDS_TO_FLOAT16] = True
    origin = f'added by pass "{context.result.name}"' if context else ""
    for node in copy.get_all_nodes():
        node.place = ", ".join(filter(None, (node.place, origin)))


def _move_in(region: Region, copy: Graph) -> None:
    """Under names that are free, and at the region's place in the order of the nodes."""
    graph, stem = region.graph, region.nodes[0].name
    names, inside = list(graph.nodes), {node.name for node in region.nodes}
    following = names[max(map(names.index, inside)) + 1 :]
    for node in copy.nodes.values():
        if node.type == "Variable":
            node.attributes["shared_name"] = state.variable_name(node)
        node.name = _unused(f"{stem}/{node.name}", [graph.nodes])
        graph.add_node(node)
    for name in following:
        graph.nodes[name] = graph.nodes.pop(name)
    _adopt(list(copy.subgraphs.values()), graph, stem)


def _adopt(subgraphs: Sequence[Graph], graph: Graph, stem: str) -> None:
    """Each graph lists the subgraphs of every depth below it."""
    lists = [outer.subgraphs for outer in graph.enclosing()]
    for subgraph in subgraphs:
        subgraph.rename(_unused(f"{stem}/{subgraph.name}", lists))
        for listed in lists:
            listed[subgraph.name] = subgraph
    for subgraph in subgraphs:
        subgraph.subgraphs = {each.name: each for each in subgraph.subgraphs.values()}


def _unused(name: str, taken: Iterable[Container[str]]) -> str:
    while any(name in names for names in taken):
        name += "_"
    return name
