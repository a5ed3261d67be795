"""The Python function that runs a partition's steps."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from torch.fx import Graph, GraphModule, Node
from torch.fx.node import map_arg

from ge.frontends.torch.nodes import needed_by
from ge.torch_backend.calls import Call
from ge.torch_backend.partition import Partition, Segment


def assemble(
    module: GraphModule, partition: Partition, calls: Sequence[Call]
) -> Callable[..., Any]:
    """`calls` has a function for each segment."""
    graph, remaining = Graph(), iter(calls)
    values: dict[Node, Node] = {}
    position = {node: position for position, node in enumerate(module.graph.nodes)}

    def copy(node: Node) -> None:
        arguments = map_arg(node.args, values.__getitem__), map_arg(node.kwargs, values.__getitem__)
        values[node] = graph.create_node(node.op, node.target, *arguments, name=node.name)

    for step in partition.steps:
        operands = step.inputs if isinstance(step, Segment) else step.all_input_nodes
        missing = needed_by(operands, lambda node: node not in values) - values.keys()
        for node in sorted(missing, key=position.__getitem__):
            copy(node)
        if isinstance(step, Segment):
            results = graph.call_function(next(remaining), tuple(values[x] for x in operands))
            for index, node in enumerate(step.outputs):
                values[node] = graph.call_function(operator.getitem, (results, index))
        else:
            copy(step)
    forward = GraphModule(module, graph).forward

    def run(inputs: list[Any]) -> Any:
        return forward(*inputs)

    run._boxed_call = True  # type: ignore[attr-defined]
    return run
