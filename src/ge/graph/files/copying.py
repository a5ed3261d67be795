"""A copy of a graph that can be edited while the original stays as it is."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ge.graph.node import Endpoint, InputPort, Node, OutputPort

if TYPE_CHECKING:
    from ge.graph.graph import Graph


def copy_graph(root: Graph) -> Graph:
    """New graphs, nodes and descriptions. The values of attributes, tensors too, are shared."""
    graphs = {graph: type(graph)(graph.name) for graph in all_graphs(root)}
    nodes = {
        node: Node.create(node.name, node.type, [], [], node.place)
        for graph in graphs
        for node in graph.nodes.values()
    }

    def moved(endpoint: Endpoint) -> Endpoint:
        return Endpoint(nodes[endpoint.node], endpoint.port)

    for old, new in nodes.items():
        new.attributes = dict(old.attributes)
        new.inputs = [
            InputPort(x.group, x.description.clone(), moved(x.source) if x.source else None)
            for x in old.inputs
        ]
        new.outputs = [
            OutputPort(x.group, x.description.clone(), dict.fromkeys(map(moved, x.readers)))
            for x in old.outputs
        ]
        new.runs_after = {nodes[each]: None for each in old.runs_after}
        new.runs_before = {nodes[each]: None for each in old.runs_before}
        new.subgraphs = {slot: [graphs[x] for x in group] for slot, group in old.subgraphs.items()}
    for graph, copy in graphs.items():
        copy.nodes = {name: nodes[node] for name, node in graph.nodes.items()}
        copy.subgraphs = {name: graphs[x] for name, x in graph.subgraphs.items() if x in graphs}
        copy.attributes, copy.model_attributes = {**graph.attributes}, {**graph.model_attributes}
        copy.owner = nodes.get(graph.owner) if graph.owner else None
    return graphs[root]


def all_graphs(root: Graph) -> list[Graph]:
    """The root, those that it lists, and any other that a node runs."""
    graphs = [root, *root.subgraphs.values()]
    seen = set(graphs)
    for graph in graphs:
        for node in graph.nodes.values():
            for group in node.subgraphs.values():
                graphs += [each for each in group if each not in seen]
                seen.update(group)
    return graphs
