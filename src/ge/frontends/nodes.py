"""What importers put on a node beyond its prototype, as GE's parsers do."""

from __future__ import annotations

from typing import Any

from ge.es import TensorHolder
from ge.graph import Format
from ge.ops.core.dialects import DIALECT, LIKE_FIRST_INPUT


def reading_as(layout: Format, result: TensorHolder, port: int = 0) -> TensorHolder:
    """`result`, whose node now takes an operand as `layout`, however that is labelled.

    Some of GE's operators obey the format of their operand. Those of other frameworks never do.
    """
    result.node.inputs[port].description.set_format(layout).set_origin_format(layout)
    result.get_owner_builder().forget_inference(result.node)
    return result


def in_layouts(result: TensorHolder, y: str, **inputs: str) -> TensorHolder:
    """Gives formats to the result and to the input ports of these names."""
    for position, port in enumerate(result.node.inputs):
        if port.group in inputs:
            reading_as(Format[f"FORMAT_{inputs[port.group]}"], result, position)
    return result.set_format(Format[f"FORMAT_{y}"])


def with_extras(result: TensorHolder, dialect: str = "", **extras: Any) -> TensorHolder:
    """Sets `Extra` attributes, and the `dialect` whose variant lowers the node."""
    for name, value in (extras | {DIALECT: dialect} if dialect else extras).items():
        result.node.set_attr(name, value)
    return result


def like_first_input(result: TensorHolder) -> TensorHolder:
    """In place of a CastLike, whose second edge would keep patterns from matching."""
    result.node.set_attr(LIKE_FIRST_INPUT, True)
    return result


def prepared(op_type: str, x: TensorHolder, *others: Any, **attributes: Any) -> TensorHolder:
    """A node that comes before the main one of an operation, and leaves it the operation's name."""
    builder = x.get_owner_builder()
    origin, graph = builder.origin, x.node.graph
    if origin and graph:
        builder.origin = f"{origin[0]}/{op_type}_{len(graph.nodes)}", origin[1]
    try:
        result: TensorHolder = builder.apply(op_type, [x, *others], attributes)[0]
    finally:
        builder.origin = origin
    return result
