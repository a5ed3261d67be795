"""Compatibility for nodes built on an older or a newer prototype than the installed one.

Such a node records its prototype in GE's `_ir_` attributes, and omits attributes that have their
defaults. Whatever its prototype lacks gets the installed default. Any input or attribute that the
installed prototype lacks must be unused.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ge.error import GraphError, UnsupportedError
from ge.graph import Node, Tensor
from ge.graph.prototype import Arity, Prototype

_ATTRIBUTES, _INPUTS = "_ir_attr_names", "_ir_inputs_key"


def carried(prototype: Prototype, values: Mapping[str, Any]) -> dict[str, Any]:
    """A node's attributes: the `values` that are not defaults, and a record of `prototype`."""
    kept: dict[str, Any] = {}
    for attribute in prototype.attributes:
        value, default = values[attribute.name], attribute.default
        if isinstance(value, Tensor):
            is_default = not attribute.required and not value.shape and not value.numpy().size
        else:  # compare reprs, so that -0.0 differs from 0.0 and NaN equals itself
            is_default = not attribute.required and repr(value) == repr(attribute.checked(default))
        kept |= {} if is_default else {attribute.name: value}
    return kept | {
        _ATTRIBUTES: [each.name for each in prototype.attributes],
        _INPUTS: [slot.name for slot in prototype.inputs],
        "_ir_inputs_value": [list(Arity).index(slot.arity) for slot in prototype.inputs],
        "_ir_outputs_key": [slot.name for slot in prototype.outputs],
        "_ir_outputs_value": [int(slot.arity is Arity.DYNAMIC) for slot in prototype.outputs],
    }


def check_version(node: Node, installed: Prototype) -> None:
    extra, missing, used = [], [], []
    connected = {port.group for port in node.inputs if port.source}
    for kind, key, items, in_use in (
        ("input", _INPUTS, installed.inputs, connected),
        ("attribute", _ATTRIBUTES, installed.attributes, node.attributes),
    ):
        if (own := node.attributes.get(key)) is None:
            continue
        if not isinstance(own, list) or not all(isinstance(name, str) for name in own):
            raise GraphError(f"attribute {key} must be a list of names")
        known = [each.name for each in items]
        missing += [f"{kind} {name}" for name in known if name not in own]
        extra += [f"{kind} {name}" for name in own if name not in known]
        used += [f"{kind} {name}" for name in own if name not in known and name in in_use]
    if extra and missing:
        raise GraphError(
            "its prototype is neither older nor newer than the installed one: "
            f"it has {', '.join(extra)} and lacks {', '.join(missing)}"
        )
    if used:
        raise UnsupportedError(
            f"it uses {', '.join(used)} of a newer prototype than the installed one"
        )
