"""`GeUtils`."""

from __future__ import annotations

from collections.abc import Sequence

from ge._build.inference import infer_descriptions
from ge._build.inputs import describe_inputs
from ge.error import InputError, UnsupportedError
from ge.graph import Graph, Node
from ge.graph.checks import expect, expect_list
from ge.graph.tensor_desc import Dimensions, dimensions_of
from ge.ops.core.lowering import refuse_unsupported


class GeUtils:
    @staticmethod
    def infer_shape(graph: Graph, input_shapes: Sequence[Dimensions]) -> None:
        """Write each port's shape and type into the graph, given one shape for each input."""
        nodes = expect(graph, Graph, "graph").input_nodes()
        given = expect_list(input_shapes, "input_shapes")
        shapes = [dimensions_of(shape, "each input's shape") for shape in given]
        if len(shapes) != len(nodes):
            raise InputError(
                f'graph "{graph.name}" has {len(nodes)} inputs but got {len(shapes)} shapes'
            )
        named = {node.name: shape for node, shape in zip(nodes, shapes, strict=True)}
        infer_descriptions(graph, describe_inputs(graph, named))

    @staticmethod
    def check_node_support_on_aicore(node: Node) -> tuple[bool, str]:
        """Whether its operator, and those of its subgraphs, compile to kernels; and if not, why.

        Generated kernels are what stands for the AI Core here.
        """
        try:
            refuse_unsupported([expect(node, Node, "node")])
        except UnsupportedError as problem:
            return False, str(problem)
        return True, ""
