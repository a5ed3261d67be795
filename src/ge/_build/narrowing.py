"""The option `precision`: a graph's weights are rounded to a narrower type, layer by layer.

The result is an ordinary quantised graph. So a saved model holds only the narrow weights, and the
compiler needs to know nothing of the option.
"""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from ge._base.types import BFLOAT16, FLOAT16, FLOAT32, Array
from ge._build.inputs import output_names
from ge._compiler.loops.decodings import LEFT_BLOCK
from ge._compiler.loops.stages import Constant
from ge.graph import DataType, Format, Graph, Node, Tensor, TensorDesc
from ge.graph.files.copying import all_graphs, copy_graph
from ge.graph.names import DEFAULT_OF, INPUT_TYPES
from ge.graph.node import Endpoint, in_dependency_order
from ge.ops import DEFINITIONS
from ge.ops.core import state
from ge.ops.core.lowering import Lowering

SWITCHES = "narrow_layers"
"""The input that a graph gets if each of its layers can be narrowed as it runs."""

_PRODUCTS = {
    **dict.fromkeys(("MatMul", "MatMulV2", "MatMulV3"), ("transpose_x1", "transpose_x2")),
    **dict.fromkeys(("BatchMatMul", "BatchMatMulV2"), ("adj_x1", "adj_x2")),
}
_CONVOLUTIONS = ("Convolution", "Conv2D", "Conv2DV2", "Conv3D")
_TABLES = ("Gather", "GatherV2")
_LEAST_WEIGHTS = 2**12  # a smaller layer gains nothing
_LEAST_DEPTH = 16  # which leaves out depthwise filters, and those that read an image's colours


class Layer(NamedTuple):
    """A node with float32 weights. Its `data` port is summed along `axes`, if it has one."""

    node: Node
    port: int
    weights: Array
    feature_axis: int
    axes: tuple[int, ...] = ()

    @property
    def is_product(self) -> bool:
        return self.node.type in _PRODUCTS


def layers_of(graph: Graph) -> Iterator[Layer]:
    """Those that can be narrowed, also in the subgraphs that hold their own weights."""
    for each in all_graphs(graph):
        constant: set[Node] = set()
        lowering = Lowering()
        for node in in_dependency_order(each.nodes.values()):
            sources = [port.source for port in node.inputs if port.source]
            is_pure = node.type not in (*INPUT_TYPES, "Variable") and not state.must_run(node)
            if is_pure and node.type in DEFINITIONS and all(x.node in constant for x in sources):
                constant.add(node)
            elif node.type in (*_PRODUCTS, *_CONVOLUTIONS, *_TABLES) and len(sources) > 1:
                port = int(node.type not in _TABLES)
                if sources[port].node in constant:
                    weights = lowering.lower([sources[port]])[0].source
                    if type(weights) is Constant and weights.dtype == FLOAT32:
                        yield from filter(None, [_layer(node, port, weights.array)])


def _layer(node: Node, port: int, weights: Array) -> Layer | None:
    if weights.size < _LEAST_WEIGHTS or not np.isfinite(weights).all():
        return None
    if node.type in _CONVOLUTIONS:
        order = _filter_format(node)
        layer = Layer(node, port, weights, order.index("N"), tuple(range(1, weights.ndim)))
        return (
            layer
            if weights.ndim >= len(order) and weights.shape[order.index("C")] >= _LEAST_DEPTH
            else None
        )
    if weights.ndim != 2:
        return None
    if node.type in _TABLES:
        return Layer(node, port, weights, 0)
    swaps_data, swaps_weights = (bool(node.attributes.get(x)) for x in _PRODUCTS[node.type])
    return Layer(node, port, weights, 1 - swaps_weights, (-1 - swaps_data,))


def _format(node: Node, port: int) -> str:
    own, source = node.inputs[port].description.format, node.inputs[port].source
    if own is Format.FORMAT_ND and source:
        own = source.node.outputs[source.port].description.format
    return own.name.removeprefix("FORMAT_")


def _filter_format(node: Node) -> str:
    """See `Conv2D`. Only the places of N and C matter here."""
    if node.type == "Convolution":
        return "NC"
    default = {"Conv2D": "NHWC", "Conv3D": "NDHWC"}.get(node.type, "NCHW")
    images, own = _format(node, 0), _format(node, 1)
    images = node.attributes.get("data_format", default) if images == "ND" else images
    by_taps = f"{images[1:-1]}CN" if images.endswith("C") else images
    return own if sorted(own) == sorted(images) and {*"NC"} <= {*own} else str(by_taps)


def narrowed(
    graph: Graph, precision: str, kept: Container[str] = (), switches: bool = False
) -> Graph:
    """A copy with narrow layers, but for those whose nodes are `kept`.

    With `switches`, a last input has a boolean for each layer, which says whether it is narrow.
    No layer may then be in a subgraph.
    """
    graph = copy_graph(graph)
    if last := graph.output_node():
        last.set_attr("output_names", output_names(graph))
    layers = [
        x
        for x in layers_of(graph)
        if x.node.name not in kept and f"OpType::{x.node.type}" not in kept
    ]
    homes = {node: each for each in all_graphs(graph) for node in each.nodes.values()}
    flags = _switches(graph, len(layers)) if switches else None
    for number, layer in enumerate(layers):
        editor = _Editor(homes[layer.node], layer.node)
        for port, narrow in editor.narrow_operands(layer, precision):
            wide = layer.node.inputs[port].source
            assert wide
            if flags:
                flag = editor.add("GatherV2", flags, np.array(number), np.array(0))
                narrow = editor.add("SelectV2", flag, narrow, wide)
            layer.node.inputs[port].description.set_format(
                Format[f"FORMAT_{_format(layer.node, port)}"]
            )
            editor.graph.remove_edge(*wide, layer.node, port)
            editor.graph.add_data_edge(*narrow, layer.node, port)
            editor.drop_if_unread(wide.node)
    return graph


def _switches(graph: Graph, count: int) -> Endpoint:
    node = Node.create(SWITCHES, "Data", ["x"], ["y"])
    node.set_attr("index", len(graph.input_nodes()))
    node.update_output_desc(0, TensorDesc([count], Format.FORMAT_ND, DataType.DT_BOOL))
    graph.add_node(node)
    return Endpoint(node, 0)


class _Editor:
    def __init__(self, graph: Graph, owner: Node) -> None:
        self.graph, self._owner = graph, owner

    def add(self, op_type: str, *operands: Endpoint | Array, **attributes: Any) -> Endpoint:
        names = (f"{self._owner.name}/narrow_{op_type}_{number}" for number in itertools.count())
        sources = [
            x if isinstance(x, Endpoint) else self.add("Const", value=Tensor(x)) for x in operands
        ]
        ports = [slot.name for slot in DEFINITIONS[op_type].prototype.inputs]
        node = Node.create(
            next(x for x in names if x not in self.graph.nodes),
            op_type,
            ports,
            ["y"],
            self._owner.place,
        )
        node.attributes = attributes
        if "value" in attributes:
            node.update_output_desc(0, attributes["value"].get_tensor_desc())
        self.graph.add_node(node)
        for port, source in enumerate(sources):
            self.graph.add_data_edge(*source, node, port)
        return Endpoint(node, 0)

    def narrow_operands(self, layer: Layer, precision: str) -> Iterator[tuple[int, Endpoint]]:
        weights, data = layer.weights, layer.node.inputs[0].source
        assert data
        if precision in ("float16", "bfloat16"):
            with np.errstate(over="ignore"):
                narrow = weights.astype(FLOAT16 if precision == "float16" else BFLOAT16)
            ranged = FLOAT16 if precision == "float16" else FLOAT32  # bfloat16 has float32's
            is_normal = np.abs(weights).max() >= np.finfo(ranged).smallest_normal
            if is_normal and np.isfinite(narrow).all():
                yield layer.port, self.add("Cast", narrow, dst_type=int(DataType.DT_FLOAT))
            return
        axis = 1 - layer.feature_axis
        if (
            precision == "int4"
            and layer.is_product
            and layer.axes == (-1,)
            and weights.shape[axis] % LEFT_BLOCK == 0
        ):
            operands = _in_blocks_of_4_bits(weights, axis)
            yield (
                layer.port,
                self.add("DequantizeLinear", *operands, axis=axis, block_size=LEFT_BLOCK),
            )
            yield 0, self.add("RoundBlocks", data, length=LEFT_BLOCK)
            return
        operands = _in_8_bits(weights, layer.feature_axis)
        yield layer.port, self.add("DequantizeLinear", *operands, axis=layer.feature_axis)
        if layer.axes:
            yield 0, self.add("RoundToBytes", data, axes=list(layer.axes))

    def drop_if_unread(self, last: Node) -> None:
        """The wide weights must go. If a call could replace them, it no longer can."""
        for node in (pending := [last]):
            is_read = node.runs_before or any(output.readers for output in node.outputs)
            if (
                not is_read
                and node.type not in INPUT_TYPES
                and self.graph.nodes.get(node.name) is node
            ):
                pending += (port.source.node for port in node.inputs if port.source)
                self.graph.remove_node(node)
        for node in in_dependency_order([last]):
            if node.type == "Const":
                node.attributes.pop(DEFAULT_OF, None)


def _codes(weights: Array, scales: Array, lowest: int, highest: int) -> Array:
    steps = np.divide(weights, scales, np.zeros_like(weights), where=scales != 0)
    return np.rint(steps, steps).clip(lowest, highest).astype(np.int8)


def _in_8_bits(weights: Array, feature_axis: int) -> tuple[Array, Array]:
    """The codes, and a scale for each feature."""
    others = tuple(axis for axis in range(weights.ndim) if axis != feature_axis)
    scales = np.abs(weights).max(others, keepdims=True) / np.float32(127)
    return _codes(weights, scales, -127, 127), scales.reshape(-1)


def _in_blocks_of_4_bits(weights: Array, axis: int) -> tuple[Array, Array]:
    """A block's weight of largest magnitude gets code -8, so its scale may be negative."""
    blocks = np.moveaxis(weights, axis, -1).reshape(weights.shape[1 - axis], -1, LEFT_BLOCK)
    lowest, highest = blocks.min(-1, keepdims=True), blocks.max(-1, keepdims=True)
    # The scales are rounded first, so that the panels can hold them in 16 bits.
    scales = (np.where(-lowest > highest, lowest, highest) / -8).astype(BFLOAT16).astype(FLOAT32)
    codes = (_codes(blocks, scales, -8, 7).view(np.uint8) & 15).view(ml_dtypes.int4)
    parts = codes.reshape(len(blocks), -1), scales[..., 0]
    return np.moveaxis(parts[0], -1, axis), np.moveaxis(parts[1], -1, axis)
