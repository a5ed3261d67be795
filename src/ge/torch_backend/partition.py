"""Which nodes of a graph are compiled together, and which are left to PyTorch.

A view or a size costs nothing, so whoever needs one works it out again. Only tensors with memory
of their own then cross between PyTorch and a model, and outputs alias each other as in eager mode.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import torch
from torch.fx import Graph, Node
from torch.utils._pytree import tree_leaves

from ge.error import UnsupportedError
from ge.frontends.torch.decompositions import objection
from ge.frontends.torch.nodes import is_assertion, is_draw, is_number, is_view, needed_by, producer
from ge.frontends.torch.tensors import type_of

aten = torch.ops.aten

_DEVICES = ("cpu", "cuda")
_COPIES = (aten._to_copy.default, aten.copy.default)
_BLANKS = (aten.empty.memory_format, aten.empty_strided.default, aten.empty_permuted.default)


class Segment(NamedTuple):
    """The nodes of one model, in order."""

    device: torch.device
    nodes: list[Node]
    inputs: list[Node]
    outputs: list[Node]


class Partition:
    """`steps` are segments and nodes for PyTorch, in an order in which they can run."""

    def __init__(self, graph: Graph, refused: Mapping[Node, str]) -> None:
        self.fallbacks: dict[Node, str] = {}  # the nodes that make PyTorch compute, and why
        self.free: set[Node] = set()
        self._position = {node: position for position, node in enumerate(graph.nodes)}
        self._homes: dict[Node, tuple[int, torch.device]] = {}
        left: dict[int, list[Node]] = defaultdict(list)
        # A turn is some nodes in PyTorch, and then a model for each device.
        ready: dict[Node, dict[torch.device | None, int]] = {}
        turn = 0
        for node in graph.nodes:
            if node.target is aten._assert_tensor_metadata.default:
                continue  # tracing has checked it
            waits = ready[node] = _latest(ready[each] for each in node.all_input_nodes)
            origin = producer(node)
            reason = refused.get(origin) or _refusal(origin)
            if node.op == "get_attr" or (reason is None and _is_free(origin)):
                self.free.add(node)
            elif reason is None and not _belongs_to_pytorch(origin):
                device = _devices(origin)[0]
                own = max((n + (at not in (None, device)) for at, n in waits.items()), default=0)
                self._homes[node], ready[node] = (own, device), {device: own}
            else:
                # These keep their order, since they may draw random numbers.
                turn = max([turn, *(n + (at is not None) for at, n in waits.items())])
                left[turn].append(node)
                ready[node] = {None: turn}
                if reason and node is origin and not (_is_free(node) or _belongs_to_pytorch(node)):
                    self.fallbacks[node] = reason
        segments = self._segments([node for nodes in left.values() for node in nodes])
        self.steps: list[Node | Segment] = []
        for each in range(turn + 1):
            self.steps += left[each]
            self.steps += [segment for (own, _), segment in segments.items() if own == each]

    def _segments(self, left: list[Node]) -> dict[tuple[int, torch.device], Segment]:
        members: dict[tuple[int, torch.device], list[Node]] = defaultdict(list)
        for node, home in self._homes.items():
            members[home].append(node)
        wanted, found = self._reach(left), {}
        for home in sorted(members, key=lambda home: -home[0]):
            if not (outputs := [node for node in members[home] if node in wanted]):
                continue
            own = self.free.union(members[home])
            needed = sorted(needed_by(outputs, own.__contains__), key=self._position.__getitem__)
            inputs = [node for node in needed if node not in own]
            found[home] = Segment(home[1], [x for x in needed if x in own], inputs, outputs)
            wanted.update(inputs)
        return found

    def _reach(self, nodes: list[Node]) -> set[Node]:
        operands = (each for node in nodes for each in node.all_input_nodes)
        return needed_by(operands, self.free.__contains__)


def _latest(waits: Iterable[dict[torch.device | None, int]]) -> dict[torch.device | None, int]:
    found: dict[torch.device | None, int] = {}
    for place, turn in (pair for each in waits for pair in each.items()):
        found[place] = max(found.get(place, 0), turn)
    return found


def _tensors(node: Node) -> list[torch.Tensor]:
    """Its results, then its operands."""
    values = tree_leaves([each.meta.get("val") for each in (node, *node.all_input_nodes)])
    return [value for value in values if isinstance(value, torch.Tensor)]


def _devices(node: Node) -> list[torch.device]:
    """A scalar operand on the CPU may be used on any device."""
    first, *others = _tensors(node)
    return [first.device, *(x.device for x in others if x.dim() or x.device.type != "cpu")]


def _is_free(node: Node) -> bool:
    is_size = is_number(node) and not _reads_an_element(node)
    return is_size or is_view(node) or node.target in _BLANKS


def _reads_an_element(node: Node) -> bool:
    return node.target is aten._local_scalar_dense.default


def _belongs_to_pytorch(node: Node) -> bool:
    """What is no computation: it hands a value over, checks one, or draws from the generator."""
    if node.op != "call_function" or is_assertion(node) or _reads_an_element(node) or is_draw(node):
        return True
    return node.target in _COPIES and len(set(_devices(node))) > 1


def _refusal(node: Node) -> str | None:
    """What can be said against compiling a node without trying to."""
    if node.op != "call_function" or is_assertion(node):
        return "it computes nothing"
    if reason := objection(node):
        return reason
    try:
        for tensor in _tensors(node):
            type_of(tensor)
    except UnsupportedError as problem:
        return str(problem)
    devices = set() if _is_free(node) or not _tensors(node) else set(_devices(node))
    if len(devices) > 1 or any(device.type not in _DEVICES for device in devices):
        return "its tensors are not all on one CPU or CUDA device"
    return None
