"""`force_fp16`: which nodes round to float16. `ge.ops.core.application` does the rounding."""

from __future__ import annotations

import re
from collections.abc import Collection

from ge._base.spelling import suggestion
from ge.error import InputError
from ge.graph import Graph, Node
from ge.graph.names import INPUT_TYPES
from ge.graph.node import in_dependency_order
from ge.ops import DEFINITIONS
from ge.ops.core.application import ROUNDS_TO_FLOAT16

_BY_TYPE = "OpType::"
_SIZE_READERS = ("Shape", "ShapeN", "Size", "Rank")


def check_kept(graph: Graph, kept: Collection[str]) -> None:
    """Reject unknown node names. Unknown types are fine, since one list may serve many models."""
    known = {name for node in graph.get_all_nodes() for name in _names(node)}
    for name in kept:
        if name not in known and not name.startswith(_BY_TYPE):
            raise InputError(
                f'E10016: keep_dtype: there is no node "{name}"{suggestion(name, known)}'
            )


def force_float16(graph: Graph, kept: Collection[str]) -> None:
    """Mark the nodes that compute on data. Arithmetic on constants and sizes stays exact."""
    kept = set(kept)
    for each in (graph, *graph.subgraphs.values()):
        on_data: set[Node] = set()
        for node in in_dependency_order(each.nodes.values()):
            definition = DEFINITIONS.get(node.type)
            if node.type in (*INPUT_TYPES, "Variable") or (definition and definition.effect):
                on_data.add(node)
            elif node.type not in _SIZE_READERS and any(
                port.source and port.source.node in on_data for port in node.inputs
            ):
                on_data.add(node)
                if kept.isdisjoint(_names(node)):
                    node.set_attr(ROUNDS_TO_FLOAT16, True)


def _names(node: Node) -> tuple[str, ...]:
    """The names by which `keep_dtype` can select a node: its own, its ONNX node's, and its type.

    The extra nodes that an ONNX node expands to are named `<its name>/<type>_<number>`.
    """
    origin = re.sub(rf"/{re.escape(node.type)}_\d+$", "", node.name)
    return node.name, origin, _BY_TYPE + node.type
