"""A kernel, and the outer graph of several. Each becomes an ordinary `Graph` of AscGraph nodes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ge._base.symbolic import Expression, Size, Symbol, variables_of
from ge.ascir.axes import Axis, expect_name, expect_size
from ge.ascir.nodes import Node, NodeList, Result
from ge.ascir.outer import OuterGraph
from ge.ascir.scratch import frozen_scratch
from ge.error import DataTypeError, GeError, GraphError, UnsupportedError
from ge.es import TensorHolder
from ge.graph import DataType, Graph
from ge.graph.checks import expect_list
from ge.graph.types import data_type_of
from ge.ops.ascir.kernels import Declared, KernelGraph, KernelNode
from ge.ops.ascir.lowering import input_type, result_types


class HintGraph(NodeList):
    """One kernel."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.sizes: dict[str, Symbol] = {}
        self.axes: dict[str, Axis] = {}

    def create_size(self, name: str) -> Symbol:
        """An integer that each call gives. Kernels share the variables that have one name."""
        return self.sizes.setdefault(expect_name(name, "a size"), Symbol(name))

    def create_axis(self, name: str, size: Size) -> Axis:
        if expect_name(name, "an axis") in self.axes:
            raise GraphError(f"{self} already has an axis {name}")
        self.axes[name] = Axis(name, expect_size(size, f"the size of axis {name}"), len(self.axes))
        return self.axes[name]

    def infer_dtypes(self) -> None:
        """Check the kernel, and give each result that has no `dtype` the one that it computes."""
        types = result_types(self.as_kernel())
        for node in self.nodes.values():
            # A Scalar without a type has that of each reader's other operand.
            for result in node.results if node.type != "Scalar" else ():
                result.dtype = data_type_of(types[node.name, result.port])

    def as_kernel(self) -> KernelGraph:
        nodes = tuple(map(self._frozen, self._in_order()))
        extents = {name: axis.size for name, axis in self.axes.items()}
        used: list[Any] = [*extents.values()]
        for node in nodes:
            used += (x for x in node.attributes.values() if isinstance(x, Expression))
            used += (n for x in node.results for n in (*(x.repeats or ()), *(x.strides or ())))
            used += (buffer.size for buffer in node.scratch)
        names = dict.fromkeys([*self.sizes, *sorted(map(str, variables_of(*used)))])
        return KernelGraph(self.name, tuple(names), extents, nodes)

    def as_graph(self) -> Graph:
        kernel, outer = self.as_kernel(), OuterGraph(self.name)
        data = kernel.numbered("Data")
        if not data:
            raise UnsupportedError(f"{self} has no Data, and a kernel needs at least one")
        inputs = [outer.add_input(n, x.name, x.place, kernel, x) for n, x in enumerate(data)]
        name = self.name
        while not name or name in self.nodes:
            name += "_kernel"
        results = outer.add_kernel(name, "", kernel, inputs)
        return outer.finish(results, [node.name for node in kernel.numbered("Output")])

    def _admit(self, node: Node) -> None:
        if node.type == "AscGraph":
            raise GraphError(f"{node} belongs in a FusedGraph, not in {self}")

    def _frozen(self, node: Node) -> KernelNode:
        self._check_axes(node, node.attr.sched.axis)
        inputs = tuple((result.node.name, result.port) for result in node.inputs())
        results = tuple(map(self._declared, node.results))
        try:
            buffers = expect_list(node.attr.tmp_buffers, "it")
            scratch = tuple(frozen_scratch(buffer, len(self.axes)) for buffer in buffers)
        except (TypeError, ValueError) as problem:
            raise GraphError(f"{node}: tmp_buffers: {problem}\n  {node.place}") from None
        attributes = dict(node.attributes)
        return KernelNode(node.name, node.type, inputs, attributes, results, node.place, scratch)

    def _declared(self, result: Result) -> Declared:
        self._check_axes(result.node, result.axis or ())
        return Declared(
            None if result.dtype is None else result.dtype.dtype,
            None if result.axis is None else tuple(axis.name for axis in result.axis),
            None if result.size is None else tuple(result.size),
            None if result.strides is None else tuple(result.strides),
        )

    def _check_axes(self, node: Node, axes: Iterable[object]) -> None:
        for axis in axes:
            if not isinstance(axis, Axis) or self.axes.get(axis.name) is not axis:
                raise GraphError(f"{node}: {axis!r} is not an axis of {self}\n  {node.place}")


class FusedGraph(NodeList):
    """Kernels that feed each other. An input has the buffer of the first Data that it feeds."""

    def infer_dtypes(self) -> None:
        """Check each kernel, and give each result that has no `dtype` the one that it computes."""
        for result, dtype in self._types(self._kernels()).items():
            result.dtype = dtype

    def as_graph(self) -> Graph:
        kernels, outer = self._kernels(), OuterGraph(self.name)
        self._types(kernels)
        readers = self._first_readers(kernels)
        holders: dict[Result, TensorHolder] = {}
        for index, node in enumerate(self._numbered("Data")):
            holders[node.y] = outer.add_input(index, node.name, node.place, *readers[node.y])
        for node, kernel in kernels.items():
            inputs = [holders[result] for result in node.inputs()]
            results = outer.add_kernel(node.name, node.place, kernel, inputs)
            holders |= zip(node.results, results, strict=True)
        outputs = self._numbered("Output")
        return outer.finish([holders[x.inputs()[0]] for x in outputs], [x.name for x in outputs])

    def _admit(self, node: Node) -> None:
        if node.type not in ("Data", "AscGraph", "Output"):
            raise GraphError(f"{node} belongs in a HintGraph: {self} holds only whole kernels")

    def _kernels(self) -> dict[Node, KernelGraph]:
        ordered = self._in_order()
        kernels = {node: node.kernel.as_kernel() for node in ordered if node.type == "AscGraph"}
        for node in ordered:
            given = node.inputs()
            wanted = len(kernels[node].numbered("Data")) if node in kernels else min(len(given), 1)
            if len(given) != wanted:
                raise GraphError(f"{node} takes {wanted} inputs but gets {len(given)}")
            if any(result.node.type == "Output" for result in given):
                raise GraphError(f"{node} reads an Output, which has no result")
            if node in kernels and len(kernels[node].numbered("Output")) != len(node.results):
                raise GraphError(f"the kernel of {node} gained an Output after the node was made")
        return kernels

    def _first_readers(
        self, kernels: dict[Node, KernelGraph]
    ) -> dict[Result, tuple[KernelGraph, KernelNode]]:
        readers: dict[Result, tuple[KernelGraph, KernelNode]] = {}
        for node, kernel in kernels.items():
            for result, data in zip(node.inputs(), kernel.numbered("Data"), strict=True):
                readers.setdefault(result, (kernel, data))
        for node in self._numbered("Data"):
            if node.y not in readers:
                raise GraphError(f"{node} feeds no kernel, so nothing gives its shape")
        return readers

    def _types(self, kernels: dict[Node, KernelGraph]) -> dict[Result, DataType]:
        """Those that the kernels dictate, which any that are declared must agree with."""
        types, readers = {}, self._first_readers(kernels)
        for node, kernel in kernels.items():
            try:
                inner = result_types(kernel)
            except GeError as error:
                raise type(error)(f"{node}: {error}") from None
            for result, output in zip(node.results, kernel.numbered("Output"), strict=True):
                types[result] = data_type_of(inner[output.name, 0])
        types |= {x.y: data_type_of(input_type(readers[x.y][1])) for x in self._numbered("Data")}
        types |= {node.y: types[node.inputs()[0]] for node in self._numbered("Output")}
        for result, dtype in types.items():
            if result.dtype is not None and result.dtype != dtype:
                problem = f"is declared as {result.dtype.dtype}, but its kernel has {dtype.dtype}"
                raise DataTypeError(f"{result.node} {problem}\n  {result.node.place}")
        return types
