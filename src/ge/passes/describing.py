"""The shapes, types and formats that passes see."""

from __future__ import annotations

from collections.abc import Sequence

from ge._build.inference import infer_descriptions
from ge._runtime.signature import TensorInfo
from ge.graph import Format, Graph, Node, TensorDesc
from ge.graph.files import copy_graph
from ge.graph.names import INPUT_TYPES
from ge.graph.node import Endpoint
from ge.passes.region import Region, is_constant
from ge.passes.settling import depends_on_shapes, settle


def description_of(tensor: Endpoint) -> TensorDesc:
    return tensor.node.outputs[tensor.port].description


def label(description: TensorDesc, layout: Format) -> None:
    """Give it a format, unless it has one."""
    if description.format is Format.FORMAT_ND and layout is not Format.FORMAT_ND:
        description.set_format(layout).set_origin_format(layout)


def incoming_format(region: Region, tensor: Endpoint) -> Format:
    """A format may be set on the ports that read a tensor, where it overrides the tensor's own."""
    ports = (port for node in region.nodes for port in node.inputs if port.source == tensor)
    layouts = {port.description.format for port in ports} - {Format.FORMAT_ND}
    return layouts.pop() if len(layouts) == 1 else description_of(tensor).format


def describe_graph(graph: Graph, inputs: Sequence[TensorInfo], lenient: bool = True) -> None:
    """It is lenient because a pass may be there to remove what cannot be compiled."""
    infer_descriptions(graph, inputs, lenient)
    for port in (port for node in graph.get_all_nodes() for port in node.inputs):
        if port.source:
            label(port.description, description_of(port.source).format)
    for node in filter(depends_on_shapes, graph.get_all_nodes()):
        settle(node, node)


def settle_attributes(graph: Graph, inputs: Sequence[TensorInfo]) -> None:
    """Only those, for the passes that run before shapes are inferred."""
    if any(map(depends_on_shapes, nodes := graph.get_all_nodes())):
        describe_graph(copy := copy_graph(graph), inputs)
        for node, described in zip(nodes, copy.get_all_nodes(), strict=True):
            if depends_on_shapes(node):
                settle(node, described)


def describe_replacement(replacement: Graph, region: Region, lenient: bool) -> None:
    """Describe it as it will be in the place of the region."""
    scratch, inputs = copy_graph(replacement), []
    copies = scratch.get_all_nodes()
    for data, source in zip(scratch.input_nodes(), region.inputs, strict=True):
        given = description_of(source)
        shape = None if given.declared_shape is None else tuple(given.declared_shape)
        inputs.append(TensorInfo(data.name, given.data_type.dtype, shape))
        label(data.outputs[0].description, incoming_format(region, source))
        if is_constant(source.node):
            _read_constant(scratch, data, source.node)
    for new, old in zip(scratch.outputs(), region.outputs, strict=True):
        if new.node.type not in INPUT_TYPES:
            label(description_of(new), description_of(old).format)
    describe_graph(scratch, inputs, lenient)
    for node, copy in zip(replacement.get_all_nodes(), copies, strict=True):
        ports = zip([*node.inputs, *node.outputs], [*copy.inputs, *copy.outputs], strict=True)
        for port, described in ports:
            port.description = described.description


def _read_constant(graph: Graph, data: Node, constant: Node) -> None:
    """Shapes may depend on its value, as that of a Reshape does."""
    twin = Node.create(f"\0{data.name}", constant.type, [], ["y"], constant.place)
    twin.attributes = constant.attributes
    twin.outputs[0].description = constant.outputs[0].description.clone()
    label(twin.outputs[0].description, data.outputs[0].description.format)
    graph.add_node(twin)
    for reader in list(data.outputs[0].readers):
        graph.remove_edge(data, 0, *reader)
        graph.add_data_edge(twin, 0, *reader)
