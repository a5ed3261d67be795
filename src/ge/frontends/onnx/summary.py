"""What an ONNX file holds, read without importing it: unsupported models can be inspected too."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import onnx

from ge.error import GeError
from ge.frontends.onnx.files import read_file
from ge.frontends.onnx.library import subgraphs_of
from ge.frontends.onnx.ports import tensor_shape
from ge.frontends.onnx.protos import declared_port, dense_bytes


def summarise(path: Path) -> dict[str, Any]:
    model = read_file(path, with_external_data=False)
    graphs = [model.graph]
    for graph in graphs:
        graphs += (each for node in graph.node for each in subgraphs_of(node))
    nodes = [node for graph in graphs for node in graph.node]
    weights = [tensor for graph in graphs for tensor in graph.initializer]
    weights += (x.t for node in nodes for x in node.attribute if x.HasField("t"))
    given = {tensor.name for tensor in model.graph.initializer}
    types = Counter(f"{x.domain}.{x.op_type}" if x.domain else x.op_type for x in nodes)
    return {
        "name": model.graph.name,
        "inputs": [_tensor(value) for value in model.graph.input if value.name not in given],
        "outputs": list(map(_tensor, model.graph.output)),
        "nodes": len(nodes),
        "subgraphs": len(graphs) - 1,
        "weight_bytes": sum(map(_bytes, weights)),
        "operators": dict(types.most_common()),
        "metadata": {
            "producer": f"{model.producer_name} {model.producer_version}".strip(),
            "ir_version": model.ir_version,
            **{f"opset {each.domain or 'ai.onnx'}": each.version for each in model.opset_import},
            **{str(each.key): str(each.value) for each in model.metadata_props},
        },
    }


def _tensor(value: onnx.ValueInfoProto) -> dict[str, Any]:
    item = value.type.sequence_type.elem_type
    holds_maps = item.HasField("map_type")  # which only an output can, so no port declares it
    with suppress(GeError):
        form = (port := declared_port(value.name, item if holds_maps else value.type)).form
        tensor = {"name": value.name, "dtype": form.dtype, "shape": tensor_shape(port)}
        if container := "sequence of maps" if holds_maps else form.container:
            return tensor | {"shape": None, "container": container}
        return tensor
    return {"name": value.name, "dtype": None, "shape": None}


def _bytes(tensor: onnx.TensorProto) -> int:
    """By the shape if the data is in another file, or is a list of numbers."""
    if tensor.string_data:
        return sum(map(len, tensor.string_data))
    return len(tensor.raw_data) or dense_bytes(tensor.dims, tensor.data_type)
