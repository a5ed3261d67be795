"""A graph's inputs as a model will take them, given the shapes that the user states."""

from __future__ import annotations

from collections.abc import Mapping

from ge.error import DataTypeError, ShapeError
from ge.executor.signature import TensorInfo, expect_inputs
from ge.graph import Graph, Node
from ge.graph.tensor_desc import UNKNOWN_DIM, UNKNOWN_DIM_NUM, Dimensions, dimensions_of


def describe_inputs(graph: Graph, shapes: Mapping[str, Dimensions]) -> list[TensorInfo]:
    nodes = graph.input_nodes()
    expect_inputs(shapes, [node.name for node in nodes])
    return [_describe_input(node, shapes.get(node.name)) for node in nodes]


def _describe_input(node: Node, given: Dimensions | None) -> TensorInfo:
    description = node.outputs[0].description
    shape = declared = description.declared_shape
    if given is not None:
        try:
            shape = dimensions_of(given, f'the shape of "{node.name}"')
        except (TypeError, ValueError) as problem:
            raise ShapeError(str(problem)) from None
        if declared is not None and len(declared) == len(shape):
            pairs = zip(shape, declared, strict=True)
            shape = [
                old if new == UNKNOWN_DIM and isinstance(old, str) else new for new, old in pairs
            ]
    if shape == [UNKNOWN_DIM_NUM]:
        shape = None
    if shape is not None:
        shape = [f"{node.name}.{axis}" if n == UNKNOWN_DIM else n for axis, n in enumerate(shape)]
    try:
        dtype = description.data_type.dtype
    except DataTypeError as problem:
        raise DataTypeError(f'input "{node.name}": {problem}') from None
    return TensorInfo(node.name, dtype, None if shape is None else (*shape,))
