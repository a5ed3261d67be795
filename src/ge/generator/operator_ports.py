"""Checking a single operator against its prototype: which tensor is at which port."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from ge._base.limits import MOST_OUTPUTS
from ge.error import GraphError, UnsupportedError
from ge.generator.errors import check_names
from ge.generator.operators import OperatorTensor, SingleOperator
from ge.graph import DataType, Node
from ge.graph.attributes import stored_attribute
from ge.graph.prototype import Arity, Attribute, Prototype, Slot
from ge.ops import DEFINITIONS


def operator_node(operator: SingleOperator) -> Node:
    """The operator as an unconnected node, with an input port for each of its inputs."""
    prototype = DEFINITIONS[operator.type].prototype
    if prototype.subgraphs:
        raise UnsupportedError("E13010: it runs subgraphs, which a single operator cannot have")
    inputs = _ports(prototype.inputs, operator.inputs, "input")
    if operator.outputs:
        outputs = _ports(prototype.outputs, operator.outputs, "output")
    else:
        outputs = [x.name for x in prototype.outputs for _ in range(_count(x, prototype, operator))]
    node = Node.create(operator.name or operator.type, operator.type, inputs, outputs)
    node.attributes = _attributes(prototype, operator, [*inputs, *outputs])
    # Optional inputs at the end may be left out, yet a node has a port for each.
    unused = [x.name for x in prototype.inputs if x.name not in inputs]
    node.inputs += Node.create("", "", unused, []).inputs
    return node


def _ports(slots: Sequence[Slot], tensors: Sequence[OperatorTensor], kind: str) -> list[str]:
    """The name of the slot that each tensor fills. Tensors come in the order of the slots."""
    listing = f"its {kind}s are {', '.join(map(_spelling, slots)) or 'none'}"
    ports: list[str] = []
    for position, slot in enumerate(slots):
        rest = tensors[len(ports) :]
        if slot.arity is not Arity.DYNAMIC:
            members = list(rest[:1])
        elif any(tensor.dynamic_input for tensor in tensors):
            members = _members(slot, rest)
        else:
            members = list(rest[: max(len(rest) - len(slots[position + 1 :]), 0)])
        if slot.arity is not Arity.OPTIONAL and (not members or any(x.is_absent for x in members)):
            raise GraphError(f"E13014: {kind} {slot.name} is missing: {listing}")
        ports += [slot.name] * len(members)
    if len(ports) < len(tensors):
        raise GraphError(f"E14001: it is given {len(tensors)} {kind}s, but {listing}")
    names = {slot.name for slot in slots}
    for index, (port, tensor) in enumerate(zip(ports, tensors, strict=True)):
        # A name that is no port's is only a label.
        if tensor.name in names - {port} or tensor.dynamic_input not in ("", port):
            named = tensor.dynamic_input or tensor.name
            raise GraphError(f'E14001: {kind} {index} is "{port}", not "{named}": {listing}')
    return ports


def _members(slot: Slot, tensors: Sequence[OperatorTensor]) -> list[OperatorTensor]:
    return list(takewhile(lambda tensor: tensor.dynamic_input == slot.name, tensors))


def _spelling(slot: Slot) -> str:
    return slot.name if slot.arity is Arity.REQUIRED else f"{slot.name} ({slot.arity.value})"


def _count(slot: Slot, prototype: Prototype, operator: SingleOperator) -> int:
    """The number of outputs in a slot, where no output is described."""
    if slot.arity is not Arity.DYNAMIC:
        return 1
    for attribute in prototype.attributes:
        if attribute.counts == slot.name and attribute.name in operator.attributes:
            count = int(_checked(attribute, operator.attributes[attribute.name]))
            if not 1 <= count <= MOST_OUTPUTS:
                raise GraphError(f"E10030: {attribute.name} must be from 1 to {MOST_OUTPUTS}")
            return count
    raise GraphError(f"E13014: describe its outputs, to say how many {slot.name} has")


def _attributes(
    prototype: Prototype, operator: SingleOperator, ports: Sequence[str]
) -> dict[str, Any]:
    public = [name for name in operator.attributes if not name.startswith("_")]
    known = [attribute.name for attribute in prototype.attributes]
    check_names(public, known, f"{operator.type} attribute", "E14001")
    values = {name: stored_attribute(value) for name, value in operator.attributes.items()}
    for attribute in prototype.attributes:
        name = attribute.name
        if name in values:
            values[name] = _checked(attribute, values[name])
        if attribute.counts:
            count = ports.count(attribute.counts)
            if values.setdefault(name, count) != count:
                raise GraphError(
                    f"E14001: {name} is {values[name]}, but {attribute.counts} has {count} tensors"
                )
        if attribute.required and name not in values:
            raise GraphError(f"E10030: attribute {name} is missing")
    return values


def _checked(attribute: Attribute, value: Any) -> Any:
    try:
        # GE's files give a type as its number too.
        is_number = attribute.kind == "Type" and type(value) is int
        return attribute.checked(DataType(value) if is_number else value)
    except (TypeError, ValueError) as problem:
        raise GraphError(f"E10030: attribute {attribute.name}: {problem}") from None
