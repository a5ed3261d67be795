"""Lays out the graph's drawing. Layers run down a column and continue at the top of the next."""

from __future__ import annotations

import math
import statistics
from collections.abc import Container, Mapping, Sequence

from ge.graph import Graph, Node
from ge.graph.names import OUTPUT_TYPE
from ge.graph.node import in_dependency_order

_WIDEST_ROW = 3
_ROWS_PER_COLUMN = 28
_READ_ONLY_SHAPES = frozenset({"Shape", "ShapeN", "Size", "Rank"})
_MOST_BYPASSED = 8  # sources that an edge through a hidden node may stand for


def visible_edges(graph: Graph, computed: Container[str]) -> dict[Node, list[Node]]:
    """The predecessors of each drawn node. Edges bypass the nodes that compute nothing."""
    ends, drawn, hidden = set(graph.input_nodes()), {}, dict[Node, list[Node]]()
    for node in in_dependency_order(graph.nodes.values()):
        feeders = (port.source.node for port in node.inputs if port.source)
        sources = list(dict.fromkeys(x for each in feeders for x in hidden.get(each, [each])))
        if node.name in computed or node in ends or node.type == OUTPUT_TYPE:
            drawn[node] = sources
        else:
            hidden[node] = [] if node.type in _READ_ONLY_SHAPES else sources[:_MOST_BYPASSED]
    return drawn


def place(sources: Mapping[Node, Sequence[Node]]) -> dict[Node, tuple[int, float, int]]:
    """Each node's column, its distance from the left in nodes, and its row."""
    rows, across = list[list[Node]](), dict[Node, float]()
    for layer in _layers(sources):
        layer.sort(key=lambda node: statistics.fmean([across[x] for x in sources[node]] or [0]))
        for start in range(0, len(layer), _WIDEST_ROW):
            rows.append(row := layer[start : start + _WIDEST_ROW])
            across |= {node: n - (len(row) - 1) / 2 for n, node in enumerate(row)}
    height = math.ceil(len(rows) / math.ceil(len(rows) / _ROWS_PER_COLUMN)) if rows else 1
    places, left = dict[Node, tuple[int, float, int]](), 0
    for column, start in enumerate(range(0, len(rows), height)):
        width = max(map(len, own := rows[start : start + height]))
        for number, row in enumerate(own):
            places |= {x: (column, left + (width - 1) / 2 + across[x], number) for x in row}
        left += width
    return places


def _layers(sources: Mapping[Node, Sequence[Node]]) -> list[list[Node]]:
    """Each node is placed just above its first consumer, which keeps side branches short."""
    depths: dict[Node, int] = {}
    for node, own in sources.items():
        depths[node] = 1 + max((depths[source] for source in own), default=-1)
    latest: dict[Node, int] = {}
    for node in reversed(list(sources)):
        depths[node] = latest.get(node, depths[node])
        for source in sources[node]:
            latest[source] = min(latest.get(source, depths[node]), depths[node] - 1)
    layers: list[list[Node]] = [[] for _ in range(1 + max(depths.values(), default=-1))]
    for node in sources:
        layers[depths[node]].append(node)
    return layers
