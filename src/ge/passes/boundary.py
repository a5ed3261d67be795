"""How a graph pass describes a region: by the ports at which tensors enter and leave it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from ge.error import GraphError
from ge.graph import Node
from ge.graph.checks import expect, expect_integer
from ge.graph.names import INPUT_TYPES
from ge.graph.node import Endpoint
from ge.passes.context import running
from ge.passes.region import Region, is_constant

SUCCESS, FAILED = 0, 0xFFFFFFFF

Slot = TypeVar("Slot")


def status_of(action: Callable[[], object]) -> int:
    """GE's status for an action. A pass that returns it is reported with the cause."""
    try:
        action()
    except GraphError as problem:
        if context := running.get():
            context.refusal = str(problem)
        return FAILED
    return SUCCESS


def _endpoint(node: Node, index: int) -> Endpoint:
    return Endpoint(expect(node, Node, "node"), expect_integer(index, "out_index"))


class SubgraphInput:
    """One incoming tensor, as the input ports inside the region that read it."""

    def __init__(self, node_inputs: Iterable[tuple[Node, int]] = ()) -> None:
        self.ports = [_endpoint(*pair) for pair in node_inputs]

    def add_input(self, node: Node, out_index: int) -> int:
        """Despite GE's name for it, `out_index` is an input port of `node`."""
        # A bad port is kept, so that a pass which ignores the status fails at the rewrite.
        self.ports.append(_endpoint(node, out_index))
        return status_of(self.source)

    def source(self) -> Endpoint:
        sources = [Endpoint(*node.get_in_data_nodes_and_port_indexes(n)) for node, n in self.ports]
        if len(distinct := dict.fromkeys(sources)) != 1:
            read = " and ".join(f"output {port} of {node}" for node, port in distinct) or "none"
            raise GraphError(f"the ports of a SubgraphInput must read one tensor, but read {read}")
        return sources[0]


class SubgraphOutput:
    """One output port inside the region."""

    def __init__(self, node: Node | None = None, out_index: int = 0) -> None:
        self._port = None if node is None else _endpoint(node, out_index)

    def set_output(self, node: Node, out_index: int) -> int:
        self._port = _endpoint(node, out_index)
        return status_of(self.source)

    def source(self) -> Endpoint:
        if self._port is None:
            raise GraphError("a SubgraphOutput has no node")
        self._port.node.output(self._port.port)
        return self._port


class SubgraphBoundary:
    """Slot i pairs with input or output i of a replacement."""

    def __init__(self) -> None:
        self._inputs: dict[int, SubgraphInput] = {}
        self._outputs: dict[int, SubgraphOutput] = {}

    def add_input(self, index: int, input: SubgraphInput) -> int:
        return _fill(self._inputs, index, expect(input, SubgraphInput, "input"), "input")

    def add_output(self, index: int, output: SubgraphOutput) -> int:
        return _fill(self._outputs, index, expect(output, SubgraphOutput, "output"), "output")

    def region(self) -> Region:
        """All that lies between its inputs and its outputs."""
        inputs, outputs = _in_order(self._inputs, "input"), _in_order(self._outputs, "output")
        sources, results = [x.source() for x in inputs], [x.source() for x in outputs]
        if not results:
            raise GraphError("the boundary has no output")
        entries = dict.fromkeys(port for each in inputs for port in each.ports)
        nodes = list(dict.fromkeys(node for node, _ in (*results, *entries)))
        seen, constants = set(nodes), list[Node]()
        for node in nodes:
            for index, port in enumerate(node.inputs):
                if not port.source or (node, index) in entries or port.source.node in seen:
                    continue
                if (source := port.source.node).type in (*INPUT_TYPES, "Variable"):
                    raise GraphError(
                        f"the boundary is open: input {index} of {node} reads {source}, "
                        "but is in no SubgraphInput"
                    )
                seen.add(source)
                (constants if is_constant(source) else nodes).append(source)
        return Region(nodes, sources, results, constants)


def _fill(slots: dict[int, Slot], index: int, slot: Slot, kind: str) -> int:
    def fill() -> None:
        if expect_integer(index, "index") < 0 or index in slots:
            raise GraphError(f"{kind} {index} of the boundary is negative or already in use")
        slots[int(index)] = slot

    return status_of(fill)


def _in_order(slots: Mapping[int, Slot], kind: str) -> list[Slot]:
    if (indexes := sorted(slots)) != list(range(len(slots))):
        raise GraphError(f"the boundary's {kind}s must run from 0 without gaps, but are {indexes}")
    return [slots[index] for index in indexes]
