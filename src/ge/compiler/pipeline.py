"""The compiler's steps, in order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ge.backends.cpu.generate import generate
from ge.backends.cpu.target import Target
from ge.compiler.explanation import describe_kernels, explain
from ge.compiler.fusion import fuse_stages
from ge.compiler.inlining import inline_stages
from ge.compiler.roots import plan_from_roots
from ge.compiler.splitting import split_reductions
from ge.executor.executable import Compiled
from ge.executor.signature import TensorInfo
from ge.graph import Graph
from ge.graph.node import Endpoint
from ge.loops.kernels import Plan
from ge.loops.program import Program
from ge.loops.types import Array
from ge.loops.values import Source
from ge.ops.lowering import Lowering


def compile_graph(
    graph: Graph, inputs: Sequence[TensorInfo], fixed: Mapping[str, Array], target: Target
) -> Compiled:
    """Compile for these input shapes, and for the values of the inputs in `fixed`."""
    plan = plan_kernels(lower_graph(graph, inputs, fixed), target)
    return Compiled(
        generate(plan, target),
        tuple(_describe(source.name, source) for source in plan.inputs),
        tuple(map(_describe, output_names(graph), plan.outputs)),
        describe_kernels(plan, "cpu"),
        explain(plan),
    )


def lower_graph(graph: Graph, inputs: Sequence[TensorInfo], fixed: Mapping[str, Array]) -> Program:
    """Infers shapes and types, inserts casts, folds constants and shares equal expressions."""
    lowering = Lowering()
    for node, info in zip(graph.input_nodes(), inputs, strict=True):
        assert info.shape is not None and info.dtype is not None
        lowering.add_input(node, info.shape, info.dtype)
        if node.name in fixed:
            lowering.fix_input(node, fixed[node.name])
    lowering.program.outputs = [tensor.source for tensor in lowering.lower(graph_outputs(graph))]
    return lowering.program


def plan_kernels(program: Program, target: Target) -> Plan:
    plan = plan_from_roots(program)  # drops dead code
    plan = inline_stages(plan)  # which stages need memory at all
    plan = split_reductions(plan)  # needs the inlined loads, to see how memory is walked
    return fuse_stages(plan, target.level_2_bytes)  # which of those share a kernel


def graph_outputs(graph: Graph) -> list[Endpoint]:
    node = graph.output_node()
    ports = range(len(node.inputs) if node else 0)
    return [Endpoint(*node.get_in_data_nodes_and_port_indexes(port)) for port in ports if node]


def output_names(graph: Graph) -> list[str]:
    """Those that an importer recorded, or else the names of the nodes."""
    node = graph.output_node()
    if node and "output_names" in node.attributes:
        return list(node.attributes["output_names"])
    return [f"{x.name}:{port}" if port else x.name for x, port in graph_outputs(graph)]


def _describe(name: str, source: Source) -> TensorInfo:
    shape = tuple(size if isinstance(size, int) else str(size) for size in source.shape)
    return TensorInfo(name, source.dtype, shape)
