"""`GraphBuilder`: inputs, constants, outputs and attributes of a graph under construction."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import Enum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ge._base.arrays import array_of, is_array
from ge.error import GraphError
from ge.es.node_factory import NodeFactory
from ge.es.scopes import attr_scope, control_dependency_scope
from ge.es.tensor_holder import TensorHolder
from ge.graph import DataType, Format, Graph, Shape, Tensor, TensorDesc
from ge.graph.checks import expect, expect_integer, expect_list
from ge.graph.names import OUTPUT_TYPE
from ge.graph.tensor_desc import Dimensions
from ge.graph.types import DataTypeLike, expect_data_type

__all__ = ["GraphBuilder", "InputType", "attr_scope", "control_dependency_scope"]

Integers: TypeAlias = int | Sequence[int] | np.ndarray[Any, Any]
Floats: TypeAlias = float | Sequence[float] | np.ndarray[Any, Any]


class InputType(Enum):
    DATA = "Data"
    REF_DATA = "RefData"
    AIPP_DATA = "AippData"
    ANY_DATA = "AnyData"


class GraphBuilder(NodeFactory):
    """Builds one graph. Operator functions, such as those of `ge.es.all`, add the nodes."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__("graph" if name in (None, "") else expect(name, str, "name"))
        self._input_indexes: set[int] = set()
        self._outputs: dict[int, TensorHolder] = {}

    # Inputs and variables

    def create_input(
        self,
        index: int,
        *,
        name: str | None = None,
        type_str: InputType = InputType.DATA,
        data_type: DataTypeLike = DataType.DT_FLOAT,
        format: Format = Format.FORMAT_ND,
        shape: Dimensions | None = None,
    ) -> TensorHolder:
        """Graph input number `index`. `shape` may hold symbol names, such as `("batch", 384)`;
        without one, the rank is taken from the first call."""
        op_type, index = (
            expect(type_str, InputType, "type_str").value,
            expect_integer(index, "index"),
        )
        description = TensorDesc(shape, format, expect_data_type(data_type))
        if index < 0 or index in self._input_indexes:
            raise GraphError(f"input index {index} is negative or already in use")
        name = f"input_{index}" if name in (None, "") else expect(name, str, "name")
        node = self._add_node(op_type, name, [("x", None)], ["y"], {"index": index})
        node.update_input_desc(0, description)
        node.update_output_desc(0, description)
        self._input_indexes.add(index)
        return TensorHolder.of(self, node, 0)

    def create_inputs(self, num: int, start_index: int = 0) -> list[TensorHolder]:
        """`num` float32 inputs of undeclared shape."""
        if expect_integer(num, "num") <= 0 or expect_integer(start_index, "start_index") < 0:
            raise TypeError("num must be positive, and start_index not negative")
        return [self.create_input(index) for index in range(start_index, start_index + num)]

    def create_variable(self, index: int, name: str) -> TensorHolder:
        """A `Variable` node. Describe it with the holder's setters."""
        attributes = {"index": expect_integer(index, "index")}
        node = self._add_node(
            "Variable", expect(name, str, "name"), [("x", None)], ["y"], attributes
        )
        return TensorHolder.of(self, node, 0)

    # Constants

    def create_const(self, value: ArrayLike | Tensor) -> TensorHolder:
        """A constant with the type and shape of an array, which is copied, or of a `Tensor`."""
        tensor = value if isinstance(value, Tensor) else Tensor(array_of(value).copy())
        node = self._add_node("Const", None, [], ["y"], {"value": tensor})
        node.update_output_desc(0, tensor.get_tensor_desc().set_origin_format(tensor.format))
        return TensorHolder.of(self, node, 0)

    def _typed_const(self, value: Any, shape: Dimensions | None, dtype: str) -> TensorHolder:
        value = array_of(value) if is_array(value) else value
        numbers = np.asarray(value, object).ravel().tolist()
        for number in numbers:
            if dtype != "float32" or not isinstance(number, float | np.floating):
                expect_integer(number, f"each {dtype} value")
        sizes = list(np.shape(value)) if shape is None else Shape(shape)
        if math.prod(sizes) != len(numbers) or min(sizes, default=0) < 0:
            raise ValueError(f"{len(numbers)} values do not fill shape {sizes}")
        try:
            plain = [
                number.item() if isinstance(number, np.generic) else number for number in numbers
            ]
            return self.create_const(np.array(plain, dtype).reshape(sizes))
        except OverflowError as problem:
            raise ValueError(str(problem)) from None

    def create_const_int64(self, value: Integers, shape: Dimensions | None = None) -> TensorHolder:
        return self._typed_const(value, shape, "int64")

    def create_const_int32(self, value: Integers, shape: Dimensions | None = None) -> TensorHolder:
        return self._typed_const(value, shape, "int32")

    def create_const_uint64(self, value: Integers, shape: Dimensions | None = None) -> TensorHolder:
        return self._typed_const(value, shape, "uint64")

    def create_const_uint32(self, value: Integers, shape: Dimensions | None = None) -> TensorHolder:
        return self._typed_const(value, shape, "uint32")

    def create_const_float(self, value: Floats, shape: Dimensions | None = None) -> TensorHolder:
        return self._typed_const(value, shape, "float32")

    def create_scalar_int64(self, value: int) -> TensorHolder:
        return self.create_const_int64(expect_integer(value, "value"))

    def create_scalar_int32(self, value: int) -> TensorHolder:
        return self.create_const_int32(expect_integer(value, "value"))

    def create_scalar_uint64(self, value: int) -> TensorHolder:
        return self.create_const_uint64(expect_integer(value, "value"))

    def create_scalar_uint32(self, value: int) -> TensorHolder:
        return self.create_const_uint32(expect_integer(value, "value"))

    def create_scalar_float(self, value: float) -> TensorHolder:
        if np.ndim(value):
            raise TypeError(f"value must be a number, not {type(value).__name__}")
        return self.create_const_float(value)

    def create_vector_int64(self, value: Sequence[int] | np.ndarray[Any, Any]) -> TensorHolder:
        numbers = expect_list(value, "value")
        return self.create_const_int64(numbers, [len(numbers)])

    # Attributes and control edges

    def set_graph_attr_int64(self, attr_name: str, value: int) -> None:
        self._open_graph().set_attr(attr_name, expect_integer(value, "value"))

    def set_graph_attr_string(self, attr_name: str, value: str) -> None:
        self._open_graph().set_attr(attr_name, expect(value, str, "value"))

    def set_graph_attr_bool(self, attr_name: str, value: bool) -> None:
        self._open_graph().set_attr(attr_name, expect(value, bool, "value"))

    def set_node_attr_int64(self, tensor: TensorHolder, attr_name: str, value: int) -> None:
        self._set_node_attr(tensor, attr_name, expect_integer(value, "value"))

    def set_node_attr_string(self, tensor: TensorHolder, attr_name: str, value: str) -> None:
        self._set_node_attr(tensor, attr_name, expect(value, str, "value"))

    def set_node_attr_bool(self, tensor: TensorHolder, attr_name: str, value: bool) -> None:
        self._set_node_attr(tensor, attr_name, expect(value, bool, "value"))

    def set_tensor_attr_int64(self, tensor: TensorHolder, attr_name: str, value: int) -> None:
        self._own(tensor).node.set_output_attr(
            attr_name, tensor.port, expect_integer(value, "value")
        )

    def set_tensor_attr_string(self, tensor: TensorHolder, attr_name: str, value: str) -> None:
        self._own(tensor).node.set_output_attr(attr_name, tensor.port, expect(value, str, "value"))

    def set_tensor_attr_bool(self, tensor: TensorHolder, attr_name: str, value: bool) -> None:
        self._own(tensor).node.set_output_attr(attr_name, tensor.port, expect(value, bool, "value"))

    def _set_node_attr(self, tensor: TensorHolder, attr_name: str, value: object) -> None:
        self._own(tensor).node.set_attr(attr_name, value)
        self.forget_inference(tensor.node)

    def add_control_dependency(
        self, dst_tensor: TensorHolder, src_tensors: Sequence[TensorHolder]
    ) -> None:
        """Run the producer of `dst_tensor` after those of `src_tensors`."""
        later = self._own(dst_tensor, "dst_tensor").node
        for earlier in [self._own(tensor) for tensor in expect_list(src_tensors, "src_tensors")]:
            self._graph.add_control_edge(earlier.node, later)

    def _open_graph(self) -> Graph:
        self._check_open()
        return self._graph

    # Outputs

    def set_graph_output(self, tensor: TensorHolder, output_index: int) -> None:
        self._own(tensor).node.output(tensor.port)
        if expect_integer(output_index, "output_index") < 0 or output_index in self._outputs:
            raise GraphError(f"output index {output_index} is negative or already in use")
        self._outputs[int(output_index)] = tensor

    def build_and_reset(self, outputs: Sequence[TensorHolder] | None = None) -> Graph:
        """The finished graph, with `outputs` as outputs 0 to n-1. The builder cannot be reused."""
        graph = self._open_graph()
        graph.input_nodes()
        for index, tensor in enumerate([] if outputs is None else expect_list(outputs, "outputs")):
            self.set_graph_output(tensor, index)
        if (indexes := sorted(self._outputs)) != list(range(len(indexes))):
            raise GraphError(f"output indexes must run from 0 without gaps, but are {indexes}")
        graph.subgraphs.clear()
        for node in graph.nodes.values():
            for subgraph in (each for group in node.subgraphs.values() for each in group):
                graph.add_subgraph(subgraph)
        ports = [("x", self._outputs[index]) for index in indexes]
        self._add_node(OUTPUT_TYPE, f"{OUTPUT_TYPE}_{self.name}", ports, [], {})
        self._finished = True
        return graph
