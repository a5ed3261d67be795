"""`insert_op_conf`: an image input becomes bytes, and a node makes of them what it used to be."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ge._compat.building.aipp_files import AippOp
from ge._compat.building.edits import insert_node, unused_name
from ge._compat.building.naming import find_inputs
from ge._compat.building.settings import Settings
from ge._compat.building.values import Range
from ge._runtime.aipp import SETTINGS_INPUT, InputFormat, settings_bytes
from ge._runtime.limits import Limits
from ge._runtime.signature import TensorInfo
from ge.error import InputError
from ge.graph import DataType, Format, Graph, Node
from ge.graph.node import Endpoint
from ge.graph.tensor_desc import UNKNOWN_DIM, Dimension

_BYTE = np.dtype(np.uint8)
_LAYOUTS: dict[Format | None, str] = {Format.FORMAT_NCHW: "NCHW", Format.FORMAT_NHWC: "NHWC"}


@dataclass(frozen=True)
class _Axis:
    """An input's size on one axis, with its range and its value in each gear."""

    size: Dimension
    range: Range
    gears: Sequence[int]

    @property
    def largest(self) -> int | None:
        return max(self.gears, default=self.range[1])


class _Inputs:
    """The inputs of a graph and their limits, which are edited together."""

    def __init__(self, graph: Graph, inputs: Sequence[TensorInfo], limits: Limits) -> None:
        self.graph, self.infos = graph, {info.name: info for info in inputs}
        self.ranges, self.gears = dict(limits.shapes), [dict(gear) for gear in limits.gears]

    def fixed(self, size: int) -> _Axis:
        return _Axis(size, (size, size), [size] * len(self.gears))

    def axes(self, name: str) -> list[_Axis]:
        return [
            self.fixed(size)
            if isinstance(size, int)
            else _Axis(
                size,
                self.ranges[name][axis] if name in self.ranges else (0, None),
                [gear[name][axis] for gear in self.gears if name in gear],
            )
            for axis, size in enumerate(self.infos[name].shape or ())
        ]

    def declare(self, node: Node, axes: Sequence[_Axis]) -> None:
        """Make the node an input of bytes, with these axes."""
        shape = tuple(axis.size for axis in axes)
        self.infos[node.name] = TensorInfo(node.name, _BYTE, shape)
        for port in (*node.inputs, *node.outputs):
            port.description.set_shape(shape).set_origin_shape(shape)
            port.description.set_data_type(DataType.DT_UINT8)
            port.description.set_format(Format.FORMAT_ND).set_origin_format(Format.FORMAT_ND)
        open_axes = [axis for axis in axes if isinstance(axis.size, str)]
        self.ranges.pop(node.name, None)
        if any(axis.range != (0, None) for axis in open_axes):
            self.ranges[node.name] = [axis.range for axis in axes]
        for position, gear in enumerate(self.gears):
            gear.pop(node.name, None)
            if any(axis.gears for axis in open_axes):
                gear[node.name] = tuple(axis.gears[position] for axis in axes)

    def add(self, name: str, axes: Sequence[_Axis]) -> Node:
        node = Node.create(unused_name(self.graph, name), "Data", ["x"], ["y"], "added for AIPP")
        node.set_attr("index", len(self.infos))
        self.graph.add_node(node)
        self.declare(node, axes)
        return node


def insert_aipp(
    graph: Graph, inputs: Sequence[TensorInfo], limits: Limits, settings: Settings
) -> tuple[list[TensorInfo], Limits]:
    """Edits the graph, and gives its new inputs and their limits."""
    if settings.dynamic_dims:
        raise InputError("E10047: insert_op_conf and dynamic_dims exclude each other")
    blocks: dict[Node, list[AippOp]] = {}
    for block in settings.insert_op_conf:
        blocks.setdefault(_related_input(graph, block), []).append(block)
    edited, geared = _Inputs(graph, inputs, limits), []
    for count, (node, own) in enumerate(blocks.items()):
        try:
            if node.name in settings.input_fp16_nodes:
                raise InputError("it is in input_fp16_nodes too, but AIPP makes it uint8")
            layout, axes = _network_axes(node, edited, settings.input_format)
            shared = {"data_format": layout, "dst_type": int(node.outputs[0].description.data_type)}
            readers = _readers(node, own)
            if own[0].most_bytes:
                name = f"{SETTINGS_INPUT}_{count}" if count else SETTINGS_INPUT
                added = [_insert_dynamic(node, own, axes, edited, name)]
                geared += [(node, added[0], axes)] * any(isinstance(x.size, str) for x in axes)
            else:
                added = _insert_static(node, own, readers, axes, edited)
        except InputError as problem:
            raise InputError(f'E10001: insert_op_conf: input "{node.name}": {problem}') from None
        for aipp, block in zip(added, own, strict=True):
            for key, value in (shared | {"padding_value": block.padding_value}).items():
                aipp.set_attr(key, value)
    # Bytes do not show which gear they are for, so an input without elements has its shape.
    for node, aipp, axes in geared:
        like = edited.add(f"{node.name}/shape", [edited.fixed(0), *axes])
        graph.add_data_edge(like, 0, aipp, 2)
    return [*edited.infos.values()], replace(limits, shapes=edited.ranges, gears=edited.gears)


def feeds_aipp(graph: Graph, name: str) -> bool:
    readers = graph.nodes[name].outputs[0].readers
    return any(node.type in ("StaticAipp", "DynamicAipp") for node, _ in readers)


def _related_input(graph: Graph, block: AippOp) -> Node:
    if isinstance(block.input, str):
        return find_inputs(graph, [block.input], "insert_op_conf: related_input_name")[0]
    if block.input >= len(nodes := graph.input_nodes()):
        raise InputError(
            f"E10016: insert_op_conf: related_input_rank is {block.input}, "
            f"but the model has {len(nodes)} inputs"
        )
    return nodes[block.input]


def _network_axes(node: Node, inputs: _Inputs, stated: Format | None) -> tuple[str, list[_Axis]]:
    """The layout that the network takes, and its axes as N, H, W, C."""
    info = inputs.infos[node.name]
    if node.type == "RefData" or len(axes := inputs.axes(node.name)) != 4:
        raise InputError(f"AIPP needs four sizes that input_shape or the model gives, not {info}")
    named = [_LAYOUTS[x] for x in (node.outputs[0].description.format, stated) if x in _LAYOUTS]
    for letters in named[:1] or _LAYOUTS.values():
        if axes[letters.index("C")].size in (1, 3):
            return letters, [axes[letters.index(letter)] for letter in "NHWC"]
    raise InputError(
        f"AIPP gives 1 or 3 channels, but the network takes {info}"
        + f" as {letters}\n  hint: input_format says whether it is NCHW or NHWC" * bool(named)
    )


def _readers(node: Node, blocks: Sequence[AippOp]) -> list[list[Endpoint]]:
    """Those of the input that each block serves."""
    readers = list(node.outputs[0].readers)
    chosen = [block.edges or range(len(readers)) for block in blocks]
    if sorted(edge for edges in chosen for edge in edges) != [*range(len(readers))]:
        listed = "".join(f"\n  edge {n}: {reader}" for n, (reader, _) in enumerate(readers))
        raise InputError(f"each edge needs exactly one aipp_op, by its input_edge_idx{listed}")
    return [[readers[edge] for edge in edges] for edges in chosen]


def _insert_static(
    node: Node,
    blocks: Sequence[AippOp],
    readers: Sequence[Sequence[Endpoint]],
    axes: Sequence[_Axis],
    inputs: _Inputs,
) -> list[Node]:
    if len({(block.input_format, *block.source) for block in blocks}) > 1:
        raise InputError("its aipp_ops must agree on input_format and src_image_size")
    batch, rows, columns, channels = axes
    form, count, added = blocks[0].input_format, int(channels.size), []
    if count > form.channels:
        raise InputError(f"{form.name} has one channel, but the network takes {count}")
    for block, own in zip(blocks, readers, strict=True):
        aipp = insert_node(inputs.graph, Endpoint(node, 0), own, "StaticAipp", ["images"])
        aipp.set_attr("input_format", form.name)
        for key in ("rbuv_swap", "ax_swap", "matrix", "input_bias", "output_bias", "pads"):
            aipp.set_attr(key, getattr(block, key))
        aipp.set_attr("crop", _crop(block, columns, rows))
        aipp.set_attr("mean", block.mean[:count])
        aipp.set_attr("scale", block.scale[:count])
        added.append(aipp)
    width, height = (
        inputs.fixed(size) if size else axis
        for size, axis in zip(blocks[0].source, (columns, rows), strict=True)
    )
    depth = form.channels
    if form is InputFormat.YUV420SP_U8:
        height, depth = _with_chroma(node, width, height), 1
    inputs.declare(node, [batch, height, width, inputs.fixed(depth)])
    return added


def _crop(block: AippOp, columns: _Axis, rows: _Axis) -> list[int]:
    """The block's crop in full, checked against the picture and the network."""
    starts, sizes = [*block.crop[:2]], []
    crops, (top, bottom, left, right) = block.crop[2:] or block.source, block.pads
    sides = zip(("wide", "high"), (columns, rows), (left + right, top + bottom), strict=True)
    for n, (word, axis, padding) in enumerate(sides):
        if not (source := block.source[n]):
            continue
        if isinstance(axis.size, str) and axis.gears:
            raise InputError("dynamic_image_size needs src_image_size 0, and no crop or padding")
        if not (size := crops[n] or axis.size) or isinstance(size, str):
            raise InputError("crop_size is 0, and the network's size is open: give input_shape")
        if starts and starts[n] + size > source:
            span = f"from {starts[n]} to {starts[n] + size}"
            raise InputError(f"the crop goes {span} in a picture that is {source} {word}")
        if not axis.range[0] <= size + padding <= (axis.range[1] or size + padding):
            wanted = "~".join(dict.fromkeys(map(str, axis.range)))
            raise InputError(
                f"after cropping and padding the picture is {size + padding} {word}, but the "
                f"network's is {wanted}\n  hint: static AIPP does not resize"
            )
        sizes.append(size)
    return starts and [*starts, *sizes]


def _with_chroma(node: Node, width: _Axis, height: _Axis) -> _Axis:
    """The rows of a YUV420SP picture."""
    for size in (size for axis in (width, height) for size in (axis.size, *axis.gears)):
        if isinstance(size, int) and size % 2:
            raise InputError(f"the sides of a YUV420SP_U8 picture are even, unlike {size}")
    low, high = height.range
    return _Axis(
        height.size * 3 // 2 if isinstance(height.size, int) else f"{node.name}.rows",
        (low * 3 // 2, high and high // 2 * 3),
        [size * 3 // 2 for size in height.gears],
    )


def _insert_dynamic(
    node: Node, blocks: Sequence[AippOp], axes: Sequence[_Axis], inputs: _Inputs, name: str
) -> Node:
    if len(blocks) > 1:
        raise InputError("dynamic AIPP takes one aipp_op for an input")
    if any(isinstance(axis.size, str) and not axis.gears for axis in axes):
        raise InputError("dynamic AIPP needs fixed sizes or gears: give them with input_shape")
    graph, readers = inputs.graph, list(node.outputs[0].readers)
    ports = ["images", "settings", "like"]
    aipp = insert_node(graph, Endpoint(node, 0), readers, "DynamicAipp", ports)
    aipp.set_attr("shape", [x.size if isinstance(x.size, int) else UNKNOWN_DIM for x in axes])
    inputs.declare(node, [_Axis(f"{node.name}.bytes", (1, blocks[0].most_bytes), ())])
    settings = inputs.add(name, [inputs.fixed(settings_bytes(axes[0].largest or 0))])
    graph.add_data_edge(settings, 0, aipp, 1)
    return aipp
