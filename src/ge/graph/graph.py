"""`Graph`: a computation graph, with edits that keep both ends of each edge consistent."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ge._base.paths import path_of
from ge.error import GraphError
from ge.graph.attributes import read_attribute, write_attribute
from ge.graph.checks import Uncopyable, expect
from ge.graph.names import INPUT_TYPES, OUTPUT_TYPE
from ge.graph.node import Endpoint, Node
from ge.graph.types import DumpFormat


class Graph(Uncopyable):
    """Nodes by name, in the order that they were added."""

    def __init__(self, name: str = "graph") -> None:
        self._name = expect(name, str, "name")
        self._nodes: dict[str, Node] = {}
        self.subgraphs: dict[str, Graph] = {}  # the root holds those of every depth
        self.attributes: dict[str, Any] = {}
        self.model_attributes: dict[str, Any] = {}  # from the file that it was loaded from
        self.owner: Node | None = None  # the node that runs it, if it is a subgraph

    @property
    def name(self) -> str:
        return self._name

    def rename(self, name: str) -> None:
        """Change the name. The caller must update the graphs that list this one as a subgraph."""
        self._name = name

    @property
    def nodes(self) -> dict[str, Node]:
        return self._nodes

    @nodes.setter
    def nodes(self, nodes: dict[str, Node]) -> None:
        self._nodes = nodes
        for node in nodes.values():
            node.graph = self

    def __repr__(self) -> str:
        return f'<Graph "{self.name}" of {len(self.nodes)} nodes>'

    def get_attr(self, key: str) -> Any:
        return read_attribute(self.attributes, key, f'graph "{self.name}"')

    def set_attr(self, key: str, value: object) -> None:
        write_attribute(self.attributes, key, value)

    # Nodes

    def get_direct_nodes(self) -> list[Node]:
        return list(self.nodes.values())

    def get_all_nodes(self) -> list[Node]:
        graphs = [self, *self.subgraphs.values()]
        return [node for graph in graphs for node in graph.nodes.values()]

    def find_node_by_name(self, name: str) -> Node:
        expect(name, str, "name")
        for graph in [self, *self.subgraphs.values()]:
            if name in graph.nodes:
                return graph.nodes[name]
        raise GraphError(f'graph "{self.name}" has no node "{name}"')

    def add_node(self, node: Node) -> None:
        if self.nodes.setdefault(node.name, node) is not node:
            raise GraphError(f'graph "{self.name}" already has a node "{node.name}"')
        node.graph = self

    def remove_node(self, node: Node) -> None:
        """Remove a node, with every edge at it and the subgraphs that it runs."""
        home = self._home(node)
        for index, port in enumerate(node.inputs):
            if port.source:
                self.remove_edge(*port.source, node, index)
        for index, output in enumerate(node.outputs):
            for reader in list(output.readers):
                self.remove_edge(node, index, *reader)
        for earlier in list(node.runs_after):
            self.remove_edge(earlier, -1, node, -1)
        for later in list(node.runs_before):
            self.remove_edge(node, -1, later, -1)
        for outer in {self, *home.enclosing()} if node.subgraphs else ():
            for name in [name for name, graph in outer.subgraphs.items() if graph.owner is node]:
                outer.remove_subgraph(name)
        del home.nodes[node.name]
        node.graph = None

    def input_nodes(self) -> list[Node]:
        """The graph's inputs, by their `index`."""
        inputs = [node for node in self.nodes.values() if node.type in INPUT_TYPES]
        for node in (x for x in inputs if not isinstance(x.attributes.get("index", 0), int)):
            raise GraphError(f"{node}: attribute index must be an integer")
        inputs.sort(key=lambda node: node.attributes.get("index", 0))
        indexes = [node.attributes.get("index", 0) for node in inputs]
        if indexes != list(range(len(inputs))):
            problem = f"input indexes must run from 0 without gaps, but are {indexes}"
            raise GraphError(f'graph "{self.name}": {problem}')
        return inputs

    def output_node(self) -> Node | None:
        """The node whose inputs are the graph's outputs."""
        return next((n for n in reversed(self.nodes.values()) if n.type == OUTPUT_TYPE), None)

    def outputs(self) -> list[Endpoint]:
        node = self.output_node()
        ports = range(len(node.inputs) if node else 0)
        return [Endpoint(*node.get_in_data_nodes_and_port_indexes(port)) for port in ports if node]

    def _home(self, *nodes: Node) -> Graph:
        """The graph, this one or a subgraph, that holds all of the nodes."""
        for node in nodes:
            expect(node, Node, "a node")
        for graph in [self, *self.subgraphs.values()]:
            if all(graph.nodes.get(node.name) is node for node in nodes):
                return graph
        raise GraphError(f'graph "{self.name}" does not hold {" with ".join(map(str, nodes))}')

    # Edges

    def add_data_edge(
        self, src_node: Node, src_port_index: int, dst_node: Node, dst_port_index: int
    ) -> None:
        self._home(src_node, dst_node)
        output, port = src_node.output(src_port_index), dst_node.input(dst_port_index)
        if port.source:
            raise GraphError(f"input {dst_port_index} of {dst_node} is already connected")
        port.source = Endpoint(src_node, src_port_index)
        output.readers[Endpoint(dst_node, dst_port_index)] = None

    def add_control_edge(self, src_node: Node, dst_node: Node) -> None:
        self._home(src_node, dst_node)
        dst_node.runs_after[src_node] = src_node.runs_before[dst_node] = None

    def remove_edge(
        self, src_node: Node, src_port_index: int, dst_node: Node, dst_port_index: int
    ) -> None:
        """Remove a data edge or, with -1 for both ports, a control edge."""
        self._home(src_node, dst_node)
        if (src_port_index, dst_port_index) == (-1, -1):
            if src_node not in dst_node.runs_after:
                raise GraphError(f"there is no control edge from {src_node} to {dst_node}")
            del dst_node.runs_after[src_node], src_node.runs_before[dst_node]
            return
        output, port = src_node.output(src_port_index), dst_node.input(dst_port_index)
        if port.source != (src_node, src_port_index):
            raise GraphError(
                f"output {src_port_index} of {src_node} does not feed "
                f"input {dst_port_index} of {dst_node}"
            )
        port.source = None
        del output.readers[Endpoint(dst_node, dst_port_index)]

    # Subgraphs

    def enclosing(self) -> list[Graph]:
        """This graph, the one that runs it, and so on up to the root."""
        graphs = [self]
        while (owner := graphs[-1].owner) and owner.graph and owner.graph not in graphs:
            graphs.append(owner.graph)
        return graphs

    def get_all_subgraphs(self) -> list[Graph]:
        return list(self.subgraphs.values())

    def get_subgraph(self, name: str) -> Graph | None:
        return self.subgraphs.get(expect(name, str, "name"))

    def add_subgraph(self, subgraph: Graph) -> None:
        """Add a subgraph, and those nested in it, to this graph's list."""
        added = [expect(subgraph, Graph, "subgraph"), *subgraph.subgraphs.values()]
        names = [graph.name for graph in added]
        for graph in added:
            if graph is self or graph.name in self.subgraphs or names.count(graph.name) > 1:
                raise GraphError(f'graph "{self.name}" already has a graph "{graph.name}"')
        self.subgraphs.update(zip(names, added, strict=True))

    def remove_subgraph(self, name: str) -> None:
        if (removed := self.get_subgraph(name)) is None:
            raise GraphError(f'graph "{self.name}" has no subgraph "{name}"')
        for each in (name, *removed.subgraphs):
            self.subgraphs.pop(each, None)

    # Files. Their modules need protobuf, which is slow to import, so they are imported late.

    def save_to_air(self, file_path: str | os.PathLike[str]) -> None:
        """Write GE's graph file. Weights beyond 2 GB go into a folder `air_weight` beside it."""
        from ge.graph.files.air import save_air

        save_air(self, _path(file_path))

    def load_from_air(self, file_path: str | os.PathLike[str]) -> None:
        """Replace this graph with that of an .air file, or of a text dump named *.txt."""
        from ge.graph.files.air import read_air

        loaded = read_air(_path(file_path), Graph)
        vars(self).update(vars(loaded))
        self.nodes = loaded.nodes  # the setter points each node at this graph

    def dump_to_stream(self, format: DumpFormat = DumpFormat.kReadable) -> str:
        from ge.graph.files.dumps import dump_text

        return dump_text(self, expect(format, DumpFormat, "format"))

    def dump_to_file(self, format: DumpFormat = DumpFormat.kReadable, suffix: str = "") -> None:
        """Write a numbered file into the working directory, or under `DUMP_GRAPH_PATH`."""
        from ge.graph.files.dumps import Detail, write_dumps

        forms = [expect(format, DumpFormat, "format")]
        write_dumps(self, forms, expect(suffix, str, "suffix"), Detail.ALL)

    def __str__(self) -> str:
        return self.dump_to_stream()


def _path(file_path: str | os.PathLike[str]) -> Path:
    if not isinstance(file_path, str | os.PathLike):
        raise TypeError(f"file_path must be a str, not {type(file_path).__name__}")
    return path_of(file_path)
