"""Variants of our operators for frameworks that are stricter, or differ in edge cases.

An importer builds our operator, so that passes and files see the usual node, and marks it. The
marks are attributes, because shapes and types may be unknown until the graph is compiled.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ge._compiler.loops.tensor import Tensor
from ge.error import GraphError, ShapeError
from ge.graph.node import Node

DIALECT = "_dialect"
"""The framework's operator that a node stands for, such as "tensorflow.FloorDiv"."""
RANKS = "_operand_ranks"
"""A flat list of triples: an input port, its lowest allowed rank and its highest."""
LIKE_FIRST_INPUT = "_like_first_input"
"""The first result has the type of the first input, whatever the operands were promoted to."""

Lowering = TypeVar("Lowering", bound=Callable[..., Any])
VARIANTS: dict[str, dict[str, Callable[..., Any]]] = {}  # by dialect, and by our operator


def variant(
    framework: str, ours: Callable[..., Any], *names: str
) -> Callable[[Lowering], Lowering]:
    """Define how `ours` is lowered for the framework's operators `names`, or the one of its name.

    The function gets the same inputs, promoted, all of the attributes, and any `Extra` of its own.
    """

    def define(function: Lowering) -> Lowering:
        for name in names or [ours.__name__]:
            VARIANTS.setdefault(f"{framework}.{name}", {})[ours.__name__] = function
        return function

    return define


def variant_of(node: Node) -> Callable[..., Any] | None:
    if (dialect := node.attributes.get(DIALECT)) is None:
        return None
    if not isinstance(dialect, str) or dialect not in VARIANTS:
        raise GraphError(f"attribute {DIALECT} is {dialect!r}, which is not known")
    return VARIANTS[dialect].get(node.type)


def check_ranks(node: Node, operands: Sequence[Tensor | None]) -> None:
    numbers = node.attributes.get(RANKS, [])
    if not isinstance(numbers, list) or len(numbers) % 3 or {*map(type, numbers)} - {int}:
        raise GraphError(f"attribute {RANKS} must hold triples of integers")
    for port, lowest, highest in zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True):
        x = operands[port] if 0 <= port < len(operands) else None
        if x is not None and not lowest <= x.rank <= highest:
            bound = f"at least {lowest}" if x.rank < lowest else f"at most {highest}"
            wanted = lowest if lowest == highest else bound
            raise ShapeError(f"{node.inputs[port].group} must have rank {wanted}, not {x.rank}")
