"""The attributes of imported nodes that follow from shapes, filled in for passes to read.

GE does this while it infers shapes. Compiling does not need it, but a pass that copies a node's
attributes to a new one does.
"""

from __future__ import annotations

from contextlib import suppress

from ge.graph import Node
from ge.graph.node import Port
from ge.graph.tensor_desc import UNKNOWN_DIM
from ge.ops.core.dialects import DIALECT
from ge.ops.nn.windows import OPEN_PAD

_WINDOWS = ("Conv2D", "Conv3D", "DepthwiseConv2D", "Conv2DBackpropInput", "AvgPool3D")
_GROUPED = ("tensorflow.Conv2D", "tensorflow.Conv3D")


def _same_padding(node: Node) -> str:
    mode = node.attributes.get("padding") or node.attributes.get("auto_pad")
    is_same = node.type in _WINDOWS and mode in ("SAME", "SAME_UPPER", "SAME_LOWER")
    return ("SAME_UPPER" if mode == "SAME" else str(mode)) if is_same else ""


def depends_on_shapes(node: Node) -> bool:
    return bool(_same_padding(node)) or node.attributes.get(DIALECT) in (*_GROUPED, "onnx.Softmax")


def settle(node: Node, described: Node) -> None:
    """`described` is the node itself or a copy, with its ports described."""
    attributes, dialect = node.attributes, node.attributes.get(DIALECT)
    # Either a size is not known, or the node is malformed, which compiling reports.
    with suppress(LookupError, ValueError, TypeError, ZeroDivisionError):
        if dialect in _GROUPED:
            channels, depth = (_sizes(port)["C"] for port in described.inputs[:2])
            attributes["groups"] = channels // depth if min(channels, depth) > 0 else 1
        if dialect == "onnx.Softmax" and (shape := described.inputs[0].description.declared_shape):
            first = attributes["axes"][0]
            attributes["axes"] = [first, *range(first + 1, 0 if first < 0 else len(shape))]
        if mode := _same_padding(node):
            attributes["pads"] = [OPEN_PAD] * len(attributes["pads"])
            attributes["pads"] = _pads(described, mode)


def _sizes(port: Port, default: str = "") -> dict[str, int]:
    layout = port.description.format.name.removeprefix("FORMAT_")
    return dict(zip(default if layout == "ND" else layout, port.description.shape, strict=True))


def _pads(node: Node, mode: str) -> list[int]:
    attributes, layout = node.attributes, node.attributes["data_format"]
    sizes = _sizes(
        node.outputs[0] if node.type == "Conv2DBackpropInput" else node.inputs[0], layout
    )
    strides = dict(zip(sizes, attributes["strides"], strict=True))
    dilations = dict(zip(sizes, attributes.get("dilations", [1] * len(sizes)), strict=True))
    is_pool = "ksize" in attributes
    kernel = (
        dict(zip(sizes, attributes["ksize"], strict=True)) if is_pool else _sizes(node.inputs[1])
    )
    pads = []
    for axis in (axis for axis in sizes if axis not in "NC"):
        size, stride, taps = sizes[axis], strides[axis], kernel[axis]
        if taps == UNKNOWN_DIM or (size == UNKNOWN_DIM and stride > 1):
            raise ValueError("the pads depend on the call")
        total = max((taps - 1) * dilations[axis] - (size - 1) % stride, 0)
        before = total // 2 if mode == "SAME_UPPER" else total - total // 2
        pads += [before, total - before]
    return pads
