"""The graph around a single operator, with the names that GE gives its nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ge._base.arrays import array_of
from ge._compiler.loops import tensor as loops
from ge.error import DataTypeError, InputError, ShapeError, UnsupportedError
from ge.generator.operator_ports import operator_node
from ge.generator.operators import OperatorTensor, SingleOperator
from ge.graph import Format, Graph, Node, Tensor
from ge.graph.names import INPUT_TYPES, OUTPUT_TYPE
from ge.graph.node import Endpoint
from ge.graph.tensor_desc import UNKNOWN_DIM
from ge.ops import DEFINITIONS
from ge.ops.core.lowering import Lowering

_ROW_MAJOR_FORMATS = "ND NCHW NHWC HWCN CHWN NCDHW NDHWC DHWCN DHWNC NC CN NCL"


def operator_graph(operator: SingleOperator) -> Graph:
    """Outputs have their declared types. A declared shape that cannot be right is refused."""
    node = operator_node(operator)
    graph = Graph(node.name)
    graph.add_node(node)
    for index, tensor in enumerate(operator.inputs):
        node.update_input_desc(index, tensor.description())
        if not tensor.is_absent:
            _check_format(tensor, f"input {index}")
            graph.add_data_edge(_add_source(graph, tensor, index), 0, node, index)
    results = [Endpoint(node, port) for port in range(len(node.outputs))]
    computed = _inferred(graph, results)
    for index, tensor in enumerate(operator.outputs):
        _check_format(tensor, f"output {index}")
        results[index] = _with_type(graph, results[index], tensor)
        if computed:
            results[index] = _with_shape(graph, results[index], tensor, computed[index])
    last = _add(graph, OUTPUT_TYPE, "Node_Output", [("x", result) for result in results], {})
    last.set_attr("output_names", _output_names(node))
    for index, tensor in enumerate(operator.outputs):
        last.update_input_desc(index, tensor.description())
    return graph


def _add(
    graph: Graph,
    op_type: str,
    suffix: str,
    inputs: Sequence[tuple[str, Endpoint | None]],
    attributes: dict[str, Any],
) -> Node:
    outputs = [] if op_type == OUTPUT_TYPE else ["y"]
    node = Node.create(f"{graph.name}_{suffix}", op_type, [name for name, _ in inputs], outputs)
    node.attributes = attributes
    graph.add_node(node)
    for port, (_, source) in enumerate(inputs):
        if source:
            graph.add_data_edge(*source, node, port)
    return node


def _add_source(graph: Graph, tensor: OperatorTensor, index: int) -> Node:
    if tensor.value is not None:
        value = array_of(tensor.value)
        if (list(value.shape), value.dtype) != (tensor.shape, tensor.element_type.dtype):
            raise DataTypeError(
                f"E13025: input {index} is described as {tensor.element_type.dtype}{tensor.shape}, "
                f"but its value is {value.dtype}{list(value.shape)}"
            )
        attributes = {"value": Tensor(value, format=tensor.format)}
        node = _add(graph, "Constant", f"in_{index}", [], attributes)
    elif tensor.op_type in INPUT_TYPES:
        number = len(graph.input_nodes())
        node = _add(graph, tensor.op_type, f"in_{index}", [("x", None)], {"index": number})
        node.update_input_desc(0, tensor.description())
    else:
        raise InputError(
            f"E13025: input {index} has no value, so its op_type must be one of "
            f"{', '.join(INPUT_TYPES)}, not {tensor.op_type}"
        )
    node.update_output_desc(0, tensor.description())
    return node


def _check_format(tensor: OperatorTensor, what: str) -> None:
    if (name := _label(tensor.format)) not in _ROW_MAJOR_FORMATS.split():
        raise UnsupportedError(
            f"E10027: {what} has format {name}, but tensors are row-major: use one of "
            + _ROW_MAJOR_FORMATS.replace(" ", ", ")
        )


def _label(format: Format) -> str:
    return format.name.removeprefix("FORMAT_")


def _inferred(graph: Graph, results: Sequence[Endpoint]) -> list[loops.Tensor] | None:
    """What the operator computes, or None if only a call can tell."""
    lowering = Lowering()
    for node in graph.input_nodes():
        description = node.outputs[0].description
        if description.declared_shape is not None:
            lowering.add_input(node, description.declared_shape, description.data_type.dtype)
    try:
        return lowering.lower(results)
    except loops.NotConstantError:
        return None


def _with_type(graph: Graph, result: Endpoint, declared: OperatorTensor) -> Endpoint:
    """A wider type is computed in, so that it gains precision. A narrower one is rounded to."""
    node, port = result
    definition, wanted = DEFINITIONS[node.type], declared.element_type
    operands = [x for x in node.inputs if x.source and x.group in definition.promoted]
    types = [x.description.data_type.dtype for x in operands if definition.keeps_type]
    if all(np.can_cast(dtype, wanted.dtype) for dtype in types):
        node.output(port).description.set_data_type(wanted)
        return result
    cast = _add(graph, "Cast", f"cast_{port}", [("x", result)], {"dst_type": int(wanted)})
    return Endpoint(cast, 0)


def _with_shape(
    graph: Graph, result: Endpoint, declared: OperatorTensor, computed: loops.Tensor
) -> Endpoint:
    """GE does not tell a scalar from a vector of one element, so either may stand for the other."""
    if "ND" not in (label := _label(declared.format), computed.format) and label != computed.format:
        raise ShapeError(f"E14001: an output is described as {label}, but is {computed.format}")
    if (declared.shape, computed.shape) in (([1], ()), ([UNKNOWN_DIM], ()), ([], (1,))):
        name = result.node.name.removeprefix(graph.name) + f"_{result.port}"
        sizes = Tensor(np.array(declared.shape, np.int64))
        shape = Endpoint(_add(graph, "Constant", f"shape{name}", [], {"value": sizes}), 0)
        inputs = [("x", result), ("shape", shape)]
        return Endpoint(_add(graph, "Reshape", f"reshape{name}", inputs, {}), 0)
    pairs = zip(declared.shape, computed.shape, strict=False)
    differs = any(isinstance(size, int) and 0 <= given != size for given, size in pairs)
    if not declared.has_any_rank and (differs or len(declared.shape) != computed.rank):
        raise ShapeError(f"E14001: an output is described as {declared.shape}, but is {computed}")
    return result


def _output_names(node: Node) -> list[str]:
    """The names of the ports. Those of a dynamic list are numbered."""
    groups = [port.group for port in node.outputs]
    return [
        f"{group}{groups[:index].count(group)}" if groups.count(group) > 1 else group
        for index, group in enumerate(groups)
    ]
