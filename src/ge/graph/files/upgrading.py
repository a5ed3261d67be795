"""Nodes of operators whose names had another meaning in release 0.1, as today's operators.

A file names each node's ports, and those differ between the two meanings. So no version is needed,
and a file from GE is never mistaken for an old one of ours.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ge.graph.node import InputPort, Node
from ge.graph.tensor import Tensor
from ge.graph.types import DataType

if TYPE_CHECKING:
    from ge.graph.graph import Graph

_RENAMED = {
    ("CastLike", "x", "like"): "CastWithRounding",
    ("Compress", "x", "condition"): "SelectSlices",
    ("Dropout", "x", "ratio"): "RandomDropout",
    ("STFT", "x", "step"): "ShortTimeDFT",
}


def upgrade_nodes(graph: Graph) -> None:
    for node in list(graph.nodes.values()):
        form = node.type, *(port.group for port in node.inputs[:2])
        if form in _RENAMED:
            node.retype(_RENAMED[form])
        elif form == ("Trilu", "x", "diagonal"):
            node.retype("Trilu")
            node.inputs[1].group = "k"
            node.attributes["upper"] = int(node.attributes.get("upper", True))
        elif form == ("Multinomial", "logits"):
            node.retype("Multinomial")
            node.attributes.setdefault("dtype", DataType.DT_INT32)
            _add_input(graph, node, "num_samples", node.attributes.pop("count", 1))


def _add_input(graph: Graph, node: Node, port: str, number: int) -> None:
    name, value = f"{node.name}/{port}", Tensor(np.array(number, np.int64))
    while name in graph.nodes:
        name += "_"
    constant = Node.create(name, "Const", [], ["y"], node.place)
    constant.attributes["value"] = value
    constant.update_output_desc(0, value.get_tensor_desc())
    graph.add_node(constant)
    node.inputs.append(InputPort(port))
    graph.add_data_edge(constant, 0, node, len(node.inputs) - 1)
