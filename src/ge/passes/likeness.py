"""Whether one node can stand for a pattern's node, whatever surrounds them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ge.graph import Node, Tensor
from ge.graph.files.conventions import OpaqueTensor
from ge.ops import DEFINITIONS
from ge.passes.matcher_config import PatternMatcherConfig
from ge.passes.region import is_constant

_MOST_SHOWN = 6  # elements of a constant


def difference(own: Node, node: Node, config: PatternMatcherConfig, counted: bool) -> str | None:
    """Unless `counted`, the attributes that repeat the length of a list may differ."""
    if is_constant(own):
        if not is_constant(node):
            return f"{node} is not a constant"
        values = [each.attributes.get("value") for each in (node, own)]
        if config.constant_values and not _equal(*values):
            return f"{node} is {_shown(values[0])}, not {_shown(values[1])}"
        return None
    if node.type != own.type:
        return f"{node} stands where the pattern has {own.type}"
    if len(node.outputs) != len(own.outputs):
        return f"{node} has {len(node.outputs)} outputs, not {len(own.outputs)}"
    if config.attributes:
        found, wanted = _attributes(node, counted), _attributes(own, counted)
        for name in {**wanted, **found}:
            if not _equal(found.get(name), wanted.get(name)):
                return (
                    f"{node} has {name}={_shown(found.get(name))}, not {_shown(wanted.get(name))}"
                )
    return None


def _attributes(node: Node, counted: bool) -> dict[str, Any]:
    if node.type not in DEFINITIONS:
        return {name: x for name, x in node.attributes.items() if not name.startswith("_")}
    values = {}
    for attribute in DEFINITIONS[node.type].prototype.attributes:
        value = node.attributes.get(attribute.name, attribute.default)
        if value is not None and (counted or not attribute.counts):
            try:
                values[attribute.name] = attribute.checked(value)
            except TypeError:  # compiling reports it
                values[attribute.name] = value
    return values


def _equal(one: object, other: object) -> bool:
    if isinstance(one, OpaqueTensor) or isinstance(other, OpaqueTensor):
        return one is other
    if isinstance(one, Tensor) and isinstance(other, Tensor):
        alike = (one.data_type, one.shape) == (other.data_type, other.shape)
        return alike and one.numpy().tobytes() == other.numpy().tobytes()
    return repr(one) == repr(other)  # by their text, -0.0 differs from 0.0 and NaN equals itself


def _shown(value: object) -> str:
    if not isinstance(value, Tensor) or isinstance(value, OpaqueTensor):
        return repr(value)
    array = value.numpy()
    elements = np.array2string(array.ravel(), threshold=_MOST_SHOWN, separator=", ")
    return f"{array.dtype}{list(array.shape)} {elements}"
