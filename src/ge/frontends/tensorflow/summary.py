"""What a TensorFlow file holds, read without importing it: unsupported models can be inspected."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from ge.error import GeError
from ge.frontends.tensorflow import ends
from ge.frontends.tensorflow.files import read_model
from ge.frontends.tensorflow.functions import Port
from ge.frontends.tensorflow.library import Library, port_named
from ge.frontends.tensorflow.protos import dense_bytes
from ge.frontends.tensorflow.schema import Message


def summarise(path: Path) -> dict[str, Any]:
    graph, signature = read_model(path)
    operations = Library(graph).operations(graph.node)
    nodes = [*graph.node, *(node for each in graph.library.function for node in each.node_def)]
    weights = [each.tensor for node in nodes for each in node.attr.values()]

    def tensor(name: str, port: Port) -> dict[str, Any]:
        dtype = None
        with suppress(GeError):
            dtype = ends.declared_type(operations, port).dtype.name
        shape = ends.declared_shape(graph, operations[port.node], port)
        return {"name": name, "dtype": dtype, "shape": shape}

    fed = [x.name for x in operations.values() if x.type in ends.PLACEHOLDERS]
    outputs = signature.outputs or [(name, name) for name in ends.unread(operations)]
    return {
        "name": path.stem,
        "inputs": [tensor(name, Port(name)) for name in fed if name not in signature.captured],
        "outputs": [tensor(name, port_named(source)) for name, source in outputs],
        "nodes": len(nodes),
        "subgraphs": len(graph.library.function),
        "weight_bytes": sum(map(_bytes, weights))
        + sum(x.nbytes for x in signature.captured.values()),
        "operators": dict(Counter(node.op for node in nodes).most_common()),
        "metadata": {"producer": graph.versions.producer},
    }


def _bytes(tensor: Message) -> int:
    return dense_bytes(tensor) or sum(map(len, tensor.string_val))
