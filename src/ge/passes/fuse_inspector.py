"""For passes that edit edges themselves: whether they may, and recording that they did."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ge.graph import Node
from ge.graph.checks import expect
from ge.passes.context import PassContext
from ge.passes.region import fusion_refusal


@dataclass(frozen=True)
class FuseCheckResult:
    ok: bool
    reason: str = ""

    def __bool__(self) -> bool:
        return self.ok


def can_fuse(nodes: Iterable[Node]) -> FuseCheckResult:
    """Whether the nodes could become one, and if not, why."""
    listed = _nodes(nodes, "nodes")
    reason = fusion_refusal(listed) if listed else "there are no nodes"
    return FuseCheckResult(reason is None, reason or "")


def report_fuse(
    nodes_before: Iterable[Node], nodes_after: Iterable[Node], context: PassContext
) -> None:
    """Count a rewrite that the pass made by hand."""
    if not _nodes(nodes_before, "nodes_before"):
        raise ValueError("nodes_before must hold at least one node")
    _nodes(nodes_after, "nodes_after")
    expect(context, PassContext, "context").check_open()
    context.result.match_times += 1
    context.result.effect_times += 1


def _nodes(given: Iterable[Node], name: str) -> list[Node]:
    if not isinstance(given, Iterable):
        raise TypeError(f"{name} must be a list of nodes, not {type(given).__name__}")
    return list(dict.fromkeys(expect(node, Node, f"each of {name}") for node in given))
