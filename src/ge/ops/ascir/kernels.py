"""A kernel as plain data: what the builders give, and what a file holds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ge._base.symbolic import Shape, Size
from ge._base.types import DType
from ge.error import GraphError


class Declared(NamedTuple):
    """The type and view that a node declares for a result. Missing parts come from its operands."""

    dtype: DType | None = None
    axes: tuple[str, ...] | None = None
    repeats: Shape | None = None
    strides: Shape | None = None


class Scratch(NamedTuple):
    """Memory that a node would reserve on Ascend. It is only kept."""

    size: Size  # in bytes
    axis: int  # the position of the axis whose loop it lives in, or -1 for one call
    id: int


@dataclass(frozen=True)
class KernelNode:
    name: str
    op: str
    inputs: tuple[tuple[str, int], ...]  # each an earlier node's name, and one of its results
    attributes: Mapping[str, Any]
    results: tuple[Declared, ...]
    place: str = ""
    scratch: tuple[Scratch, ...] = ()

    def __str__(self) -> str:
        return f'{self.op} "{self.name}"'


@dataclass(frozen=True)
class KernelGraph:
    name: str
    sizes: tuple[str, ...]
    axes: Mapping[str, Size]  # the extent of each
    nodes: tuple[KernelNode, ...]  # in topological order

    def numbered(self, op: str) -> list[KernelNode]:
        """The Data or the Output nodes, by their `index`."""
        nodes = [node for node in self.nodes if node.op == op]
        return [nodes[n] for n in index_order([(str(x), x.attributes.get("index")) for x in nodes])]


def index_order(indexes: list[tuple[str, object]]) -> list[int]:
    """The list position of index 0, 1 and so on, given pairs of a node's title and its index."""
    found: dict[int, int] = {}
    for position, (title, index) in enumerate(indexes):
        if not isinstance(index, int):
            raise GraphError(f"{title}: attribute index is missing")
        if not 0 <= index < len(indexes) or found.setdefault(index, position) != position:
            problem = f"indexes must run from 0 to {len(indexes) - 1}, each used once"
            raise GraphError(f"{title} has index {index}, but {problem}")
    return [found[index] for index in range(len(indexes))]
