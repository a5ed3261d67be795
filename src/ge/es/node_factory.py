"""The core of a builder: it adds nodes to a graph by their prototypes, and infers on demand."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from types import FrameType
from typing import TYPE_CHECKING, Any, cast
from weakref import WeakSet

import numpy as np

from ge._base.limits import MOST_OUTPUTS
from ge._compiler.loops.tensor import NotConstantError
from ge.error import GraphError, UnsupportedError
from ge.es import scopes
from ge.es.tensor_holder import TensorHolder
from ge.es.tensor_like import Builder, convert_to_tensor_holder
from ge.graph import Graph, Node, Tensor
from ge.graph.checks import expect, expect_integer, expect_list
from ge.graph.names import INPUT_TYPES
from ge.graph.node import Endpoint, in_dependency_order
from ge.graph.prototype import Arity, Prototype, Slot
from ge.ops import DEFINITIONS
from ge.ops.core.lowering import Lowering
from ge.ops.core.versions import carried

if TYPE_CHECKING:
    from ge.es.graph_builder import GraphBuilder

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_attached_tensors: WeakSet[Tensor] = WeakSet()


class NodeFactory(Builder):
    def __init__(self, name: str) -> None:
        self._graph = Graph(name)
        self._finished = False
        self._counter = 0
        self._inference: Lowering | None = None
        self.origin: tuple[str, str] | None = None
        """A name and a place for the next nodes, set by importers in place of the call site."""

    @property
    def name(self) -> str:
        return self._graph.name

    def apply(
        self,
        op_type: str | Prototype,
        inputs: Sequence[Any],
        attributes: Mapping[str, object] | None = None,
        counts: Sequence[int | None] = (),
        subgraphs: Sequence[Any] = (),
    ) -> list[Any]:
        """Add an operator, with arguments in its prototype's order. `counts` are the lengths of
        its dynamic outputs. Gives one holder for each output, or a list for a dynamic one.

        A generated package passes its own prototype, which need not be the installed one.
        """
        self._check_open()
        prototype = DEFINITIONS[op_type].prototype if isinstance(op_type, str) else op_type
        padded = [*inputs, *[None] * (len(prototype.inputs) - len(inputs))]
        groups = {s.name: _members(s, x) for s, x in zip(prototype.inputs, padded, strict=True)}
        for operand in (x for group in groups.values() for x in group):
            if isinstance(operand, TensorHolder):
                self._own(operand).node.output(operand.port)
        given = {name: value for name, value in (attributes or {}).items() if value is not None}
        lengths = _port_counts(prototype, groups, given, counts)
        values = _attribute_values(prototype, given, lengths)
        bodies = {
            s.name: _members(s, x) for s, x in zip(prototype.subgraphs, subgraphs, strict=True)
        }
        _check_unowned([graph for group in bodies.values() for graph in group], values.values())

        builder = cast("GraphBuilder", self)
        ports = [
            (name, convert_to_tensor_holder(x, builder)) for name in groups for x in groups[name]
        ]
        outputs = [slot.name for slot in prototype.outputs for _ in range(lengths[slot])]
        values = values if isinstance(op_type, str) else carried(prototype, values)
        node = self._add_node(prototype.name, None, ports, outputs, values)
        node.subgraphs = bodies
        for graph in (graph for group in bodies.values() for graph in group):
            graph.owner = node
        holders = (TensorHolder.of(builder, node, port) for port in range(len(outputs)))
        return [
            [next(holders) for _ in range(lengths[slot])]
            if slot.arity is Arity.DYNAMIC
            else next(holders)
            for slot in prototype.outputs
        ] or [TensorHolder.of(builder, node, -1)]

    def _add_node(
        self,
        op_type: str,
        name: str | None,
        inputs: Sequence[tuple[str, TensorHolder | None]],
        outputs: Sequence[str],
        attributes: Mapping[str, Any],
    ) -> Node:
        self._check_open()
        stem, place = self.origin or ("", call_site())
        if name is None and stem and op_type != "Const" and stem not in self._graph.nodes:
            name = stem
        while name is None:
            candidate = f"{stem}/" * bool(stem) + f"{op_type}_{self._counter}"
            name = None if candidate in self._graph.nodes else candidate
            self._counter += 1
        node = Node.create(name, op_type, [group for group, _ in inputs], outputs, place)
        node.attributes = {**attributes, **scopes.active.attributes}
        self._graph.add_node(node)
        for port, (_, holder) in enumerate(inputs):
            if holder is not None:
                self._graph.add_data_edge(holder.node, holder.port, node, port)
        for holder in scopes.active.dependencies:
            # A subgraph that is built inside a scope is ordered by the node that runs it.
            if holder.get_owner_builder() is self:
                self._graph.add_control_edge(holder.node, node)
        return node

    def _check_open(self) -> None:
        if self._finished:
            raise GraphError(f'graph "{self.name}" has been built, so its builder is finished')

    def _own(self, holder: object, name: str = "tensor") -> TensorHolder:
        self._check_open()
        checked = expect(holder, TensorHolder, name)
        if checked.get_owner_builder() is not self:
            raise ValueError(f"{checked.node} belongs to another GraphBuilder")
        return checked

    # Inference, for `TensorHolder.shape` and `.dtype`. Building itself checks no shape.

    def describe(
        self, holder: TensorHolder
    ) -> tuple[tuple[int | str, ...] | None, np.dtype[Any] | None]:
        description = holder.node.output(holder.port).description
        inference = self._inference = self._inference or Lowering()
        for node in in_dependency_order([holder.node], inference.results):
            declared = node.outputs[0].description if node.type in INPUT_TYPES else None
            if declared and declared.declared_shape is not None:
                inference.add_input(node, declared.declared_shape, declared.data_type.dtype)
        try:
            (tensor,) = inference.lower([Endpoint(holder.node, holder.port)])
        except (NotConstantError, UnsupportedError):
            data_type = description.declared_type
            return None, None if data_type is None else data_type.dtype
        return tuple(n if isinstance(n, int) else str(n) for n in tensor.shape), tensor.dtype

    def forget_inference(self, changed: Node) -> None:
        self._check_open()
        if self._inference and changed in self._inference.results:
            self._inference = None


def call_site() -> str:
    frame: FrameType | None = sys._getframe()
    # A generated package's functions are no more the user's lines than ours are.
    while frame and (frame.f_code.co_filename.startswith(_PACKAGE) or "_ge_ir" in frame.f_globals):
        frame = frame.f_back
    return (
        f"built at {os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}" if frame else ""
    )


def _members(slot: Slot, given: object) -> list[Any]:
    members = expect_list(given, slot.name) if slot.arity is Arity.DYNAMIC else [given]
    if slot.arity is not Arity.OPTIONAL and any(member is None for member in members):
        raise TypeError(f"{slot.name} cannot be None")
    return members


def _port_counts(
    prototype: Prototype,
    groups: Mapping[str, list[Any]],
    attributes: Mapping[str, object],
    counts: Sequence[int | None],
) -> dict[Slot, int]:
    """How many ports each slot has. A dynamic output may be counted by an attribute instead."""
    lengths = {slot: len(groups[slot.name]) for slot in prototype.inputs}
    lengths |= dict.fromkeys(prototype.outputs, 1)
    dynamic = [slot for slot in prototype.outputs if slot.arity is Arity.DYNAMIC]
    for slot, count in zip(dynamic, counts or [None] * len(dynamic), strict=True):
        counters = [each.name for each in prototype.attributes if each.counts == slot.name]
        stated = [count, *map(attributes.get, counters)]
        if (first := next((each for each in stated if each is not None), None)) is None:
            raise TypeError(
                f"{prototype.name} needs {' or '.join([slot.name + '_num', *counters])}"
            )
        lengths[slot] = expect_integer(first, f"{slot.name}_num")
        if lengths[slot] < 0:
            raise ValueError(f"{slot.name}_num is negative")
        if lengths[slot] > MOST_OUTPUTS:
            raise UnsupportedError(
                f"{lengths[slot]:,} outputs are more than the limit of {MOST_OUTPUTS:,}"
            )
    return lengths


def _attribute_values(
    prototype: Prototype, given: Mapping[str, object], lengths: Mapping[Slot, int]
) -> dict[str, Any]:
    values = {}
    by_name = {slot.name: length for slot, length in lengths.items()}
    for attribute in prototype.attributes:
        default = by_name[attribute.counts] if attribute.counts else attribute.default
        if attribute.kind == "Tensor" and default is None:
            default = Tensor()
        values[attribute.name] = value = attribute.checked(given.get(attribute.name, default))
        if attribute.counts and value != default:
            raise ValueError(
                f"{attribute.name} is {value}, but {attribute.counts} has {default} tensors"
            )
    return values


def _check_unowned(graphs: Sequence[object], values: Iterable[object]) -> None:
    """As in GE, a node takes over the subgraphs and tensor attributes that it is given."""
    for graph in graphs:
        if expect(graph, Graph, "a subgraph").owner or graphs.count(graph) > 1:
            raise GraphError(f"{graph!r} is already the subgraph of a node")
    for value in values:
        if isinstance(value, Tensor):
            if value in _attached_tensors:
                raise GraphError(f"{value!r} is already the attribute of a node")
            _attached_tensors.add(value)
