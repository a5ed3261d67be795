"""The ordinary graph around kernels: Data nodes, AscGraph nodes and a NetOutput."""

from __future__ import annotations

from collections.abc import Sequence

from ge.es import GraphBuilder, TensorHolder
from ge.graph import Graph
from ge.graph.tensor_desc import UNKNOWN_DIM
from ge.ops.ascir.files import write_kernel
from ge.ops.ascir.kernels import KernelGraph, KernelNode
from ge.ops.ascir.lowering import declared_view, input_type


class OuterGraph:
    def __init__(self, name: str) -> None:
        self._builder = GraphBuilder(name)

    def add_input(
        self, index: int, name: str, place: str, kernel: KernelGraph, data: KernelNode
    ) -> TensorHolder:
        """An input with the buffer of one of a kernel's Data nodes."""
        view = declared_view(kernel, data)
        # A size such as `2*s1` is a symbol of that name, which the kernel checks against `s1`.
        shape = [
            max(size, 0) if isinstance(size, int) else str(size) if view.is_dense else UNKNOWN_DIM
            for size in view.buffer_shape
        ]
        self._builder.origin = ("", place)
        holder = self._builder.create_input(
            index, name=name, data_type=input_type(data), shape=shape
        )
        holder.node.set_attr("_parent_node_index", index)
        return holder

    def add_kernel(
        self, name: str, place: str, kernel: KernelGraph, inputs: Sequence[TensorHolder]
    ) -> list[TensorHolder]:
        self._builder.origin = (name, place)
        attributes, count = {"ascgraph": write_kernel(kernel)}, len(kernel.numbered("Output"))
        return list(self._builder.apply("AscGraph", [list(inputs)], attributes, [count])[0])

    def finish(self, outputs: Sequence[TensorHolder], names: Sequence[str]) -> Graph:
        self._builder.origin = None
        graph = self._builder.build_and_reset(outputs)
        node = graph.output_node()
        assert node
        node.set_attr("output_names", list(names))
        return graph
