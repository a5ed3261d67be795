"""The node that a user's plug-in makes of an ONNX node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from types import MappingProxyType
from typing import Any

import onnx

from ge.error import GeError, GraphError, UnsupportedError
from ge.es import GraphBuilder, TensorHolder
from ge.graph import Node, Operator
from ge.graph.files.ports import Side, groups_by_position, prototype_of, slots_of
from ge.graph.prototype import Arity
from ge.onnx_plugin import OnnxNode, OnnxPlugin


def apply_plugin(
    plugin: OnnxPlugin,
    node: onnx.NodeProto,
    inputs: Sequence[TensorHolder | None],
    attributes: Mapping[str, Any],
    builder: GraphBuilder,
) -> list[TensorHolder]:
    if (prototype := prototype_of(plugin.target)) is None:
        raise UnsupportedError(f"its plug-in maps it to {plugin.target}, which is not defined")
    draft, known = (
        Node.create(node.name, plugin.target, [], []),
        {x.name for x in prototype.attributes},
    )
    if plugin.parser is None:
        for name in (name for name in attributes if name not in known):
            raise UnsupportedError(f"{plugin.target} has no attribute {name}: write a parse_node")
        flags = {each.name for each in prototype.attributes if each.kind == "Bool"}  # ONNX has none
        draft.attributes = {key: bool(x) if key in flags else x for key, x in attributes.items()}
    else:
        names = tuple(node.input), tuple(node.output)
        try:
            seen = OnnxNode(node.name, node.op_type, *names, MappingProxyType(attributes))
            plugin.parser(seen, Operator.of(draft))
        except Exception as problem:
            raise GeError(f"its parse_node raised {type(problem).__name__}: {problem}") from problem
    sources = _groups(plugin, "input", [port.group for port in draft.inputs], len(inputs))
    results = _groups(plugin, "output", [port.group for port in draft.outputs], len(node.output))
    given: list[Any] = []
    for slot in prototype.inputs:
        own = [x for group, x in zip_longest(sources, inputs) if group == slot.name]
        given.append(own if slot.arity is Arity.DYNAMIC else next(iter(own), None))
    for each in (x for x in prototype.attributes if x.required and not x.counts):
        if each.name not in draft.attributes:
            raise GraphError(f"attribute {each.name} of {plugin.target} is not set")
    counts = [results.count(slot.name) for slot in prototype.outputs if slot.arity is Arity.DYNAMIC]
    built = builder.apply(plugin.target, given, draft.attributes, counts)
    members = {
        slot.name: iter(each if isinstance(each, list) else [each])
        for slot, each in zip(prototype.outputs, built, strict=False)
    }
    holders = [holder for group in results if (holder := next(members[group], None)) is not None]
    for holder in holders[:1]:
        holder.node.attributes.update({k: v for k, v in draft.attributes.items() if k not in known})
    return holders


def _groups(plugin: OnnxPlugin, side: Side, registered: list[str], count: int) -> list[str]:
    """The port of each of the ONNX node's tensors. Names that the target lacks go by position."""
    slots = {slot.name: slot.arity for slot in slots_of(plugin.target, side)}
    is_named = len(registered) >= count and set(registered) <= set(slots)
    groups = registered if is_named else groups_by_position(plugin.target, side, count)
    if groups is None or any(groups.count(x) > 1 and slots[x] is not Arity.DYNAMIC for x in groups):
        raise GraphError(f"its {count} {side}s do not fit those of {plugin.target}: {list(slots)}")
    return groups
