"""Nodes under construction. Edges, attributes and views are set by assignment, as upstream."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from ge._base.symbolic import Size
from ge.ascir.axes import Axis, expect_size
from ge.error import GraphError
from ge.es.node_factory import call_site
from ge.graph import DataType, Graph
from ge.graph.checks import expect, expect_integer, expect_list
from ge.graph.types import expect_data_type
from ge.ops.ascir.definition import KernelOperator
from ge.ops.ascir.kernels import index_order


class Result:
    """A node's `y`: its type and its view. What is left None follows from the operands."""

    dtype: DataType | None = None
    axis: list[Axis] | None = None
    size: list[Size] | None = None
    strides: list[Size] | None = None
    node: Node
    port: int

    def __init__(self, node: Node, port: int = 0) -> None:
        vars(self).update(node=node, port=port)

    @property
    def repeats(self) -> list[Size] | None:
        """The name that C++ has for `size`."""
        return self.size

    def __setattr__(self, name: str, value: Any) -> None:
        name = "size" if name == "repeats" else name
        what = f"{name} of {self.node}"
        if name not in ("dtype", "axis", "size", "strides"):
            raise AttributeError(f"a result has dtype, axis, size and strides, but no {name}")
        if value is not None and name == "dtype":
            value = expect_data_type(value, what)
        elif value is not None and name == "axis":
            value = [expect(each, Axis, f"each {what}") for each in expect_list(value, what)]
        elif value is not None:
            value = [expect_size(each, f"each of the {what}") for each in expect_list(value, what)]
        vars(self)[name] = value

    def __repr__(self) -> str:
        return f"<result {self.port} of {self.node}>"


class Results:
    """The `y` of a node that has several. Unless their count is fixed, asking for one adds it."""

    def __init__(self, node: Node, count: int | None) -> None:
        self._node, self._is_fixed = node, count is not None
        self._results = [Result(node, port) for port in range(count or 0)]

    def __getitem__(self, port: int) -> Result:
        while not self._is_fixed and len(self) <= expect_integer(port, "a port"):
            self._results.append(Result(self._node, len(self)))
        if not -len(self) <= port < len(self):
            raise GraphError(f"{self._node} has {len(self)} results, so none at index {port}")
        return self._results[port]

    def __len__(self) -> int:
        return len(self._results)

    def __iter__(self) -> Iterator[Result]:
        return iter(self._results)


class OperatorAttributes:
    """A node's `attr.ir_attr`."""

    _node: Node

    def __init__(self, node: Node) -> None:
        vars(self)["_node"] = node

    def __getattr__(self, name: str) -> Any:
        parameter = self._parameter(name)
        default = None if parameter.default is parameter.empty else parameter.default
        return self._node.attributes.get(name, default)

    def __setattr__(self, name: str, value: object) -> None:
        self._parameter(name)
        try:
            self._node.attributes[name] = self._node.definition.checked(name, value)
        except TypeError as problem:
            raise TypeError(f"{self._node}: {problem}") from None

    def _parameter(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in (known := self._node.definition.attributes):
            own = ", ".join(known) or "none"
            raise AttributeError(f"{self._node} has no attribute {name}: it has {own}")
        return known[name]


@dataclass(slots=True)
class Attributes:
    """All but `ir_attr` steer upstream's scheduler. Here the compiler chooses the loops."""

    ir_attr: OperatorAttributes
    sched: SimpleNamespace = field(default_factory=lambda: SimpleNamespace(axis=[]))
    api: SimpleNamespace = field(default_factory=SimpleNamespace)
    tmp_buffers: list[Any] = field(default_factory=list)


class Node:
    """One use of an operator. Without a graph, it joins that of the first node that it meets."""

    definition: KernelOperator
    name: str
    graph: NodeList | None
    place: str
    attr: Attributes
    attributes: dict[str, Any]
    operands: dict[str, list[Result]]
    y: Any

    def __init__(self, name: str, graph: NodeList | None = None) -> None:
        vars(self).update(
            name=expect(name, str, "name"),
            graph=None,
            place=call_site(),
            attr=Attributes(OperatorAttributes(self)),
            attributes={},
            operands={},
            y=self._new_results(),
        )
        if graph is not None:
            expect(graph, NodeList, "graph").add(self)

    def _new_results(self) -> Result | Results:
        return Results(self, None) if self.definition.gives_list else Result(self)

    @property
    def type(self) -> str:
        return self.__class__.__name__

    @property
    def results(self) -> list[Result]:
        return [self.y] if isinstance(self.y, Result) else list(self.y)

    def inputs(self) -> list[Result]:
        """In port order."""
        for port in self.definition.ports:
            if not self.operands.get(port):
                raise GraphError(f"{self}: input {port} is not connected\n  {self.place}")
        return [result for port in self.definition.ports for result in self.operands[port]]

    def __getattr__(self, port: str) -> Any:
        if port not in self.definition.ports:
            raise AttributeError(f"{self.type} has no {port}")
        given = self.operands.get(port, [])
        return list(given) if self.definition.takes_list else given[0] if given else None

    def __setattr__(self, port: str, value: object) -> None:
        if port not in self.definition.ports:
            own = ", ".join(self.definition.ports) or "none"
            raise AttributeError(f"{self} has no input {port}: it has {own}")
        is_list = self.definition.takes_list and isinstance(value, list | tuple | Results)
        given: Any = value if is_list else [value]
        # Upstream lets a node stand for its only result.
        results = [each.y if isinstance(each, Node) else each for each in given]
        for result in results:
            self._meet(expect(result, Result, f"input {port} of {self}").node)
        self.operands[port] = results

    def _meet(self, other: Node) -> None:
        if self.graph is None and other.graph is not None:
            other.graph.add(self)
        elif self.graph is not None:
            self.graph.add(other)

    def __repr__(self) -> str:
        return f'{self.type} "{self.name}"'


class NodeList:
    """What the two kinds of graph share."""

    def __init__(self, name: str) -> None:
        self.name = expect(name, str, "name")
        self.nodes: dict[str, Node] = {}

    def __repr__(self) -> str:
        return f'{type(self).__name__} "{self.name}"'

    def add(self, node: Node) -> None:
        """Add a node, with the nodes before it that have no graph yet."""
        pending = [node]
        while pending:
            if (node := pending.pop()).graph is self:
                continue
            if node.graph is not None:
                raise GraphError(f"{node} belongs to {node.graph}, not to {self}")
            self._admit(node)
            if self.nodes.setdefault(node.name, node) is not node:
                raise GraphError(f'{self} already has a node "{node.name}"')
            vars(node)["graph"] = self
            pending += (x.node for results in node.operands.values() for x in results)

    def _admit(self, node: Node) -> None:
        raise NotImplementedError

    def as_graph(self) -> Graph:
        """An ordinary graph, which can be compiled, saved as .air or added to a session."""
        raise NotImplementedError

    def _in_order(self) -> list[Node]:
        if not any(node.type == "Output" for node in self.nodes.values()):
            raise GraphError(f"{self} has no Output")
        is_done: dict[Node, bool] = {}
        ordered, pending = [], [(node, False) for node in reversed(self.nodes.values())]
        while pending:
            node, expanded = pending.pop()
            if expanded:
                is_done[node] = True
                ordered.append(node)
            elif node not in is_done:
                is_done[node] = False
                pending += [(node, True), *((x.node, False) for x in reversed(node.inputs()))]
            elif not is_done[node]:
                raise GraphError(f"{self} has a cycle through {node}")
        return ordered

    def _numbered(self, op: str) -> list[Node]:
        nodes = [node for node in self.nodes.values() if node.type == op]
        return [nodes[n] for n in index_order([(str(x), x.attributes.get("index")) for x in nodes])]
