"""What a model comes to once each call is expanded, found without expanding any."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from ge._base.limits import DEEPEST_NESTING, MOST_EXPANDED_BYTES, MOST_NODES
from ge.error import UnsupportedError


class Extent(NamedTuple):
    nodes: int
    constant_bytes: int = 0  # of those that importing makes
    depth: int = 0


def total(parts: Iterable[Extent]) -> Extent:
    nodes = constant_bytes = depth = 0
    for part in parts:
        nodes, constant_bytes = nodes + part.nodes, constant_bytes + part.constant_bytes
        depth = max(depth, part.depth)
        if nodes > MOST_NODES:  # it will be refused, so the rest need not be measured
            break
    return Extent(nodes, constant_bytes, depth)


class Expansion:
    def __init__(self) -> None:
        self._known: dict[Hashable, Extent] = {}
        self._open: list[Hashable] = []

    def of_body(self, title: str, key: Hashable, parts: Iterator[Extent]) -> Extent:
        """Of a function or a subgraph. Its lazy `parts` are read once for each `key`."""
        if key in self._open:
            raise UnsupportedError(f"{title} calls itself")
        if key not in self._known and len(self._open) < DEEPEST_NESTING:
            self._open.append(key)
            inner = total(parts)
            self._known[self._open.pop()] = inner._replace(depth=inner.depth + 1)
        if key not in self._known or len(self._open) + self._known[key].depth > DEEPEST_NESTING:
            problem = f"subgraphs and functions are nested more than {DEEPEST_NESTING} deep"
            raise UnsupportedError(f"{title}: {problem}")
        return self._known[key]


def within_limits(parts: Iterable[tuple[str, Extent]]) -> None:
    """The parts are those of the outermost graph, each with its title."""
    whole = Extent(0)
    for title, part in parts:
        whole = total([whole, part])
        if whole.nodes > MOST_NODES:
            problem = f"the graph and its functions expand to more than {MOST_NODES:,} nodes"
            raise UnsupportedError(f"{title}: with it, {problem}")
        if whole.constant_bytes > MOST_EXPANDED_BYTES:
            raise UnsupportedError(
                f"{title}: with it, the constants that are sparse, repeated or in functions "
                f"expand to over {MOST_EXPANDED_BYTES >> 30} GiB"
            )
