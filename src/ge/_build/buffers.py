"""Works out the buffers through which ACL's callers run a model."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ge._runtime.aipp import AippType, InputFormat
from ge._runtime.buffers import GEAR_INPUT, UNDEFINED, Buffer, Buffers, Gear
from ge._runtime.formulas import UNKNOWN, dims_of, symbols_in
from ge._runtime.om.offline import OfflineModel
from ge._runtime.signature import TensorInfo
from ge.graph import DataType, Format, Graph, Node
from ge.graph.names import DESCRIPTION, SOURCE_PORTS, SOURCE_TENSORS
from ge.graph.types import data_type_of

_Cases = Sequence[Mapping[str, int]]  # the symbols of each gear, or those of the largest call


def buffers_of(graph: Graph, model: OfflineModel) -> Buffers:
    limits = model.limits
    largest = {
        name: [UNKNOWN if high is None else high for _, high in ranges]
        for name, ranges in limits.shapes.items()
    }
    cases = [symbols_in(model.inputs, {**largest, **gear}) for gear in limits.gears or [{}]]
    nodes = graph.input_nodes()
    inputs = [
        _input(node, info, cases, model)
        for node, info in zip(nodes, model.inputs, strict=True)
        if not any(reader.type == "DynamicAipp" and port == 2 for reader, port in _readers(node))
    ]
    names, outputs = _output_names(graph), []
    for info in model.outputs:
        dims = max(
            (dims_of(info, case) for case in cases if limits.gears), key=math.prod, default=None
        )
        buffer = _buffer(info, Format.FORMAT_ND, cases, dims)
        outputs.append(replace(buffer, name=names.get(info.name, info.name)))
    gears = []
    for position, gear in enumerate(limits.gears):
        symbols = symbols_in(model.inputs, gear)
        sides = [[dims_of(x, symbols) for x in side] for side in (model.inputs, model.outputs)]
        sizes = limits.gear_sizes[position] if limits.gear_sizes else [*symbols.values()]
        gears.append(Gear(sizes, *sides))
    if gears:
        count = len(gears[0].sizes)
        numbers = int(DataType.DT_INT32), int(Format.FORMAT_ND)
        inputs.append(Buffer(GEAR_INPUT, *numbers, [count], [count], 4 * count))
    return Buffers(inputs, outputs, limits.gear_kind or "dims" * bool(gears), gears)


def _readers(node: Node) -> list[tuple[Node, int]]:
    return list(node.outputs[0].readers)


def _buffer(
    info: TensorInfo, layout: Format, cases: _Cases, dims: Sequence[int] | None = None
) -> Buffer:
    shapes, size = [dims_of(info, symbols) for symbols in cases], 0
    if info.dtype is not None and all(size >= 0 for shape in shapes for size in shape):
        size = max(map(math.prod, shapes)) * info.dtype.itemsize
    data_type = UNDEFINED if info.dtype is None else int(data_type_of(info.dtype))
    dims = dims_of(info, {}) if dims is None else dims
    return Buffer(info.name, data_type, int(layout), dims, dims, size)


def _input(node: Node, info: TensorInfo, cases: _Cases, model: OfflineModel) -> Buffer:
    buffer = _buffer(info, _format(node, info, model), cases)
    for reader, port in _readers(node):
        if reader.type == "StaticAipp" and len(buffer.dims) == 4:
            batch, rows, width, _ = buffer.dims
            if reader.attributes.get("input_format") == InputFormat.YUV420SP_U8.name:
                buffer = replace(buffer, dims=[batch, max(rows * 2 // 3, UNKNOWN), width, 3])
            return replace(buffer, format=int(Format.FORMAT_NHWC), aipp=AippType.STATIC)
        if reader.type == "DynamicAipp" and port:
            return replace(buffer, aipp=AippType.SETTINGS)
        if reader.type == "DynamicAipp" and (settings := reader.input(1).source):
            return replace(
                buffer,
                format=int(Format.FORMAT_NHWC),
                dims=reader.attributes["shape"],
                stored_dims=[1, buffer.size],
                aipp=AippType.DYNAMIC,
                settings=settings.node.attributes.get("index", UNDEFINED),
            )
    return buffer


def _format(node: Node, info: TensorInfo, model: OfflineModel) -> Format:
    """An imported input has no format, so it reports the one that GE's atc would give it."""
    own = (description := node.outputs[0].description).format
    if own is not Format.FORMAT_ND or SOURCE_TENSORS not in description.attributes:
        return own
    usual = "NHWC" if model.metadata.get("framework_type") == "TensorFlow" else "NCHW"
    name = model.metadata.get("input_format", usual)
    return Format[f"FORMAT_{name}"] if len(name) == len(info.shape or ()) else own


def _output_names(graph: Graph) -> dict[str, str]:
    """GE's names for imported tensors: `node:port:tensor` from ONNX, and else `node:port`."""
    names: dict[str, str] = {}
    for port in (port for node in graph.nodes.values() for port in node.outputs):
        ports, tensors = (
            port.description.attributes.get(kind, ()) for kind in (SOURCE_PORTS, SOURCE_TENSORS)
        )
        # A graph's input or a weight has a name but no node, and comes first.
        for place, tensor in zip(reversed(ports), reversed(tensors), strict=False):
            names[place] = names[tensor] = (
                f"{place}:{tensor}" if DESCRIPTION in graph.attributes else place
            )
    return names
