"""A segment as a GE graph, and the function that runs its model on PyTorch's tensors."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from operator import attrgetter, call
from typing import Any, NamedTuple, TypeAlias

import torch
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ge._base.types import BOOL
from ge.frontends.torch.holders import permute, sizes_of
from ge.frontends.torch.importer import Importer
from ge.frontends.torch.nodes import base_of
from ge.frontends.torch.tensors import dimension, memory_order
from ge.graph import Graph
from ge.torch_backend import crossing
from ge.torch_backend.partition import Segment
from ge.torch_backend.settings import Settings

Call: TypeAlias = Callable[..., list[Any]]

_SCATTER = torch.ops.aten.as_strided_scatter.default


class Imported(NamedTuple):
    graph: Graph
    positions: list[int]  # for each of the graph's inputs, which of the segment's it is made from
    feeders: list[crossing.Step]


def import_segment(
    module: GraphModule,
    segment: Segment,
    settings: Settings,
    constants: Mapping[Node, torch.Tensor] | None = None,
) -> Imported:
    """Tensors enter and leave with their axes in the order that they have in memory."""
    device = settings.device_for(segment.device)
    importer = Importer("torch", has_procedures=device == "cpu")
    host = settings.host_for(segment.device)
    feeders: dict[Node, crossing.Step] = {}
    addressed = {base_of(x.all_input_nodes[0]) for x in segment.nodes if x.target is _SCATTER}
    # Tensors come first, since their shapes hold most of the integers.
    for node in sorted(segment.inputs, key=lambda x: not isinstance(x.meta["val"], torch.Tensor)):
        value = node.meta["val"]
        if constants and node in constants:
            importer.add_constant(node, constants[node])
        elif isinstance(value, torch.Tensor):
            importer.add_input(node, memory_order(value))
            feeders[node] = crossing.tensor_feeder(value, host, node in addressed)
        elif isinstance(value, torch.SymInt) and importer.add_size(node):
            continue
        elif isinstance(value, torch.SymInt) and statically_known_true(value >= 0):
            # As the size of an empty tensor it is a symbol, where an element would be data.
            carrier = importer.declare(node.name, [0, dimension(value)], BOOL)
            importer.values[node] = sizes_of(carrier)[1]
            feeders[node] = crossing.size_feeder(host)
        else:
            importer.add_input(node)
            feeders[node] = crossing.number_feeder(value, host)
    for node in (node for node in segment.nodes if node.op == "get_attr"):
        importer.add_constant(node, attrgetter(str(node.target))(module))
    importer.convert(node for node in segment.nodes if node.op != "get_attr")
    outputs = [permute(importer.values[x], memory_order(x.meta["val"])) for x in segment.outputs]
    graph = importer.finish(outputs, [node.name for node in segment.outputs])
    positions = {node: position for position, node in enumerate(segment.inputs)}
    return Imported(graph, [positions[node] for node in feeders], list(feeders.values()))


def compile_call(segment: Segment, imported: Imported, settings: Settings) -> Call:
    graph, positions, feeders = imported
    run, place = settings.compile(graph, segment.device).run, segment.device
    gives_arrays = not (feeders and place.type == settings.device_for(place) == "cuda")
    receivers = [crossing.receiver(node.meta["val"], gives_arrays) for node in segment.outputs]

    def run_segment(*inputs: Any) -> list[Any]:
        fed = list(map(call, feeders, map(inputs.__getitem__, positions)))
        return list(map(call, receivers, run(fed)))

    return run_segment
