"""The three builds of a single operator: which shapes its model takes."""

from __future__ import annotations

import math
from dataclasses import replace
from enum import StrEnum

from ge._compat.building import Settings
from ge._runtime.limits import Limits
from ge.error import ShapeError
from ge.generator.operators import UNBOUNDED, OperatorTensor, SingleOperator
from ge.graph import Graph
from ge.graph.tensor_desc import UNKNOWN_DIM, UNKNOWN_DIM_NUM


class BuildMode(StrEnum):
    PRECISE = "shape_precise"
    GENERALISED = "shape_generalized"
    ANY_RANK = "any_rank"


def build_mode(operator: SingleOperator, settings: Settings) -> BuildMode:
    if operator.attributes.get("_AllShape"):
        return BuildMode.ANY_RANK
    has_ranges = any(tensor.shape_range for tensor in operator.inputs)
    is_asked = operator.compile_flag or settings.shape_generalized_build_mode == "shape_generalized"
    if settings.jit_compile == 0 or (is_asked and not has_ranges):
        return BuildMode.GENERALISED
    return BuildMode.PRECISE


def generalised(operator: SingleOperator, mode: BuildMode) -> SingleOperator:
    """The operator with the shapes that it is compiled for."""
    loosen = _with_any_rank if mode is BuildMode.ANY_RANK else _with_any_sizes
    inputs = [loosen(tensor) if tensor.is_fed else tensor for tensor in operator.inputs]
    # An output described as [1] may be computed as a scalar, and must still become a vector.
    outputs = [loosen(x) if x.shape == [1] else _with_any_rank(x) for x in operator.outputs]
    return replace(operator, inputs=inputs, outputs=outputs)


def _with_any_rank(tensor: OperatorTensor) -> OperatorTensor:
    return replace(tensor, shape=[UNKNOWN_DIM_NUM], shape_range=(), value_range=())


def _with_any_sizes(tensor: OperatorTensor) -> OperatorTensor:
    """Ranges that were given still hold. So does a size, if each element has a value range."""
    if tensor.has_any_rank or len(tensor.value_range) > 1:
        return tensor
    pairs = zip(tensor.shape, tensor.axis_ranges(), strict=True)
    ranges = [given if size == UNKNOWN_DIM else [0, UNBOUNDED] for size, given in pairs]
    return replace(tensor, shape=[UNKNOWN_DIM] * len(ranges), shape_range=ranges)


def limits_of(operator: SingleOperator, graph: Graph) -> Limits:
    """The ranges that each call of the operator's model is checked against."""
    shapes, values = {}, {}
    fed = [tensor for tensor in operator.inputs if tensor.is_fed]
    for node, tensor in zip(graph.input_nodes(), fed, strict=True):
        if tensor.shape_range:
            shapes[node.name] = tuple(
                (low, None if high == UNBOUNDED else high) for low, high in tensor.axis_ranges()
            )
        if count := len(tensor.value_range):
            if count > 1 and not (tensor.is_static and count == math.prod(tensor.shape)):
                raise ShapeError(
                    f'E13014: input "{node.name}" of shape {tensor.shape} has {count} value '
                    "ranges: give one for all elements, or one for each"
                )
            # Values may be negative, so -1 is "unbounded" only where it cannot be an end.
            values[node.name] = tuple(
                (low, None if high < low else high) for low, high in tensor.value_range
            )
    return Limits(shapes=shapes, values=values)
