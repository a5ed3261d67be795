"""Shapes and types, found by lowering a graph and written into its descriptions."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from ge._base.symbolic import keeping_recent
from ge._base.types import DType
from ge._compiler.loops.tensor import NotConstantError, Tensor
from ge._runtime.signature import TensorInfo
from ge.error import GeError, InputError, UnsupportedError
from ge.graph import Graph, Node, TensorDesc
from ge.graph.names import INPUT_TYPES, OUTPUT_TYPE
from ge.graph.node import in_dependency_order
from ge.graph.tensor_desc import UNKNOWN_DIM, UNKNOWN_DIM_NUM, Dimensions
from ge.graph.types import data_type_of
from ge.ops import DEFINITIONS
from ge.ops.core.lowering import Lowering, refuse_unsupported


def infer_descriptions(graph: Graph, inputs: Sequence[TensorInfo], lenient: bool = False) -> None:
    """Describe every port, in subgraphs too. After an error the graph is as it was.

    A symbolic size becomes -1, and a rank that is known only at run time becomes `[-2]`. Inferred
    values do not count as declarations, so the graph still compiles for other inputs. If `lenient`,
    everything downstream of a node that cannot be lowered has an unknown rank, and there is no
    error.
    """
    if len(nodes := graph.input_nodes()) != len(inputs):
        raise InputError(f'graph "{graph.name}" takes {len(nodes)} inputs but got {len(inputs)}')
    results = _lower_all(graph, inputs, lenient)
    for node in graph.get_all_nodes():
        if node.type == "Variable" or node in nodes:
            continue  # their descriptions are declarations
        for position, port in enumerate(node.outputs):
            if node not in results:
                # An operator without a definition keeps the description that its author gave.
                if not (lenient and port.description.has_shape and node.type not in DEFINITIONS):
                    _describe(port.description, None, None, False)
                continue
            tensor = results[node][position]
            shape = [size if isinstance(size, int) else UNKNOWN_DIM for size in tensor.shape]
            _describe(port.description, shape, tensor.dtype, node.type in INPUT_TYPES)
    declare_inputs(graph, inputs)
    for reader in (port for node in graph.get_all_nodes() for port in node.inputs):
        if reader.source:
            given = reader.source.node.outputs[reader.source.port].description
            _describe(reader.description, given.shape, None, False)
            reader.description.assume_data_type(given.data_type)


def declare_inputs(graph: Graph, inputs: Sequence[TensorInfo]) -> None:
    for node, info in zip(graph.input_nodes(), inputs, strict=True):
        for each in (*node.inputs, *node.outputs):
            _describe(each.description, info.shape, info.dtype, True)


@keeping_recent()
def _lower_all(
    graph: Graph, inputs: Sequence[TensorInfo], lenient: bool
) -> dict[Node, list[Tensor]]:
    trace: list[Lowering] = []
    lowering, unknown = Lowering(trace=trace), set[Node]()
    needed = set() if lenient else set(in_dependency_order(node for node, _ in graph.outputs()))
    tolerated = GeError if lenient else NotConstantError
    refuse_unsupported(node for node in graph.nodes.values() if node in needed)
    for node, info in zip(graph.input_nodes(), inputs, strict=True):
        if info.shape is not None and info.dtype is not None:
            lowering.add_input(node, info.shape, info.dtype)
    for node in in_dependency_order(graph.nodes.values()):
        if node.type != OUTPUT_TYPE and unknown.isdisjoint(node.predecessors()):
            with suppress(tolerated, *[] if node in needed else [UnsupportedError]):
                lowering.lower([], first=[node])
                continue
        unknown.add(node)
    # A loop's body is lowered until its shapes reach a fixed point, so the last result counts.
    return {node: tensors for each in trace for node, tensors in each.results.items()}


def _describe(
    description: TensorDesc, shape: Dimensions | None, dtype: DType | None, declares: bool
) -> None:
    sizes = [UNKNOWN_DIM_NUM] if shape is None else shape
    description.set_shape(sizes).set_origin_shape(sizes)
    if dtype is not None:
        record = description.set_data_type if declares else description.assume_data_type
        record(data_type_of(dtype))
