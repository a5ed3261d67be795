"""Summarising a `ModelDef` without building a graph, so that any file that parses can be shown."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ge.error import DataTypeError
from ge.graph.files.conventions import CONSTANT_TYPES, text_of
from ge.graph.files.decoding import reading_of
from ge.graph.files.reading import extras_of, shape_of, type_of
from ge.graph.files.schema import Message
from ge.graph.names import INPUT_TYPES, OUTPUT_TYPE
from ge.graph.tensor_desc import UNKNOWN_DIM_NUM


def summarise(model: Message) -> dict[str, Any]:
    root, ops = model.graph[0], [op for graph in model.graph for op in graph.op]
    inputs = [op for op in root.op if op.type in INPUT_TYPES]
    inputs.sort(key=lambda op: op.attr["index"].i if "index" in op.attr else 0)
    with reading_of(f'graph "{root.name}"'):
        return {
            "name": model.name or root.name,
            "inputs": [_tensor(op.name, [*op.input_desc, *op.output_desc], True) for op in inputs],
            "outputs": _outputs(root),
            "nodes": len(ops),
            "subgraphs": len(model.graph) - 1,
            "weight_bytes": sum(map(_weight_bytes, ops)),
            "operators": dict(Counter(op.type for op in ops).most_common()),
            "metadata": _metadata(model),
        }


def tensors_of(model: Message) -> Iterator[Message]:
    for op in (op for graph in model.graph for op in graph.op):
        for value in op.attr.values():
            yield from [value.t] if value.HasField("t") else value.list.t


def _outputs(root: Message) -> list[dict[str, Any]]:
    ops = {op.name: op for op in root.op}
    last = next((op for op in reversed(root.op) if op.type == OUTPUT_TYPE), None)
    edges = [x for x in (last.input if last else root.output) if ":" in x and x[-3:] != ":-1"]
    names = last.attr["output_names"].list.s if last and "output_names" in last.attr else ()
    outputs = []
    for position, edge in enumerate(edges):
        name, _, port = edge.rpartition(":")
        descriptors = ops[name].output_desc[int(port) :] if name in ops else []
        name = text_of(names[position]) if position < len(names) else edge
        outputs.append(_tensor(name, descriptors, False))
    return outputs


def _tensor(name: str, descriptors: list[Message], declares: bool) -> dict[str, Any]:
    if not descriptors:
        return {"name": name, "dtype": None, "shape": None}
    shape, data_type = shape_of(descriptors[0]), type_of(descriptors[0])
    dtype: str | None = data_type.name
    with suppress(DataTypeError):
        dtype = data_type.dtype.name
    if shape is None and not extras_of(descriptors[0]).get("declared", declares):
        dtype = None  # it has not been inferred, so the type is just GE's default
    return {"name": name, "dtype": dtype, "shape": None if shape == [UNKNOWN_DIM_NUM] else shape}


def _weight_bytes(op: Message) -> int:
    """A constant's size, from its shape, since the data may be in another partition or file."""
    if op.type not in CONSTANT_TYPES or "value" not in op.attr:
        return op.attr["length"].i if op.type == "FileConstant" and "length" in op.attr else 0
    tensor = op.attr["value"].t
    with suppress(DataTypeError):
        return int(math.prod(tensor.desc.shape.dim) * type_of(tensor.desc).dtype.itemsize)
    return len(tensor.data)


def _metadata(model: Message) -> dict[str, Any]:
    """The model's attributes that are one number or one text."""
    kinds = {key: model.attr[key].WhichOneof("value") for key in sorted(model.attr)}
    plain = (key for key, kind in kinds.items() if kind in ("s", "i", "b") and key.isprintable())
    return {
        key: model.attr[key].s.decode(errors="replace")
        if kinds[key] == "s"
        else getattr(model.attr[key], kinds[key])
        for key in plain
    }
