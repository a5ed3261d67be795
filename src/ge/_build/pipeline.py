"""The compiler's steps, in order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING

from ge._compiler.cpu.generate import generate
from ge._compiler.cpu.capacity import CacheCapacity, Capacity
from ge._compiler.explanation import describe_kernels, explain
from ge._compiler.planning.fusion import fuse_stages
from ge._compiler.planning.inlining import inline_stages
from ge._compiler.planning.layout import order_axes
from ge._compiler.planning.normalising import delay_normalisation
from ge._compiler.options import Options
from ge._compiler.planning.splitting import split_reductions
from ge.error import ShapeError
from ge._runtime.executable import Compiled, Facts
from ge._runtime.signature import TensorInfo
from ge.graph import Graph, Node
from ge.graph.graph import DEFAULT_OF
from ge._compiler.loops.decisions import Undecided, make_probe
from ge._compiler.loops.kernels import Plan
from ge._compiler.loops.program import Decisions, Program
from ge._compiler.loops.roots import plan_from_roots
from ge._compiler.loops.tensor import NotConstantError
from ge._compiler.loops.values import Source
from ge.ops.core.lowering import Lowering
from ge._base.symbolic import keeping_recent

if TYPE_CHECKING:
    from ge._compiler.gpu.run.code import DeviceCode

PROBE_OUTPUT = "\0answer"


@keeping_recent()
def compile_graph(
    graph: Graph,
    inputs: Sequence[TensorInfo],
    facts: Facts,
    options: Options,
    prefix: str = "",
) -> Compiled:
    """Compile for these input shapes, and for what `facts` tell of a call.

    The graph's own inputs may be followed by optional ones and by variables. Its outputs are
    followed by the variables that it assigns.
    """
    program, names = lower_graph(graph, inputs, facts, options)
    plan = plan_kernels(plan_from_roots(program), options)  # drops dead code first
    binary = generate(plan, options.target, options.streams, options.reuse_memory, prefix)
    inputs, outputs = _signature(program, names)
    return Compiled(binary, inputs, outputs, describe_kernels(plan, "cpu"), explain(plan), facts)


@keeping_recent()
def compile_for_gpu(
    graph: Graph, inputs: Sequence[TensorInfo], facts: Facts, options: Options
) -> DeviceCode:
    """As `compile_graph`. Triton compiles each kernel when it is first launched."""
    from ge._compiler.gpu import generate as gpu
    from ge._compiler.gpu.products import prepare_products
    from ge._compiler.gpu.schedule.timing import TimeCapacity
    from ge._compiler.gpu.run.code import DeviceCode

    program, names = lower_graph(graph, inputs, facts, replace(options, winograd=False))
    gpu.refuse_calls(plan := plan_from_roots(program))
    plan = prepare_products(plan_stages(plan, TimeCapacity(), options))
    plan = fuse_stages(plan, TimeCapacity(), options.fusion)
    kernels = describe_kernels(plan, "cuda")
    kinds = [kernel.name.rpartition("_")[0] for kernel in kernels]
    module = gpu.generate(plan, kinds, options.streams, options.reuse_memory, options.tf32)
    return DeviceCode(module, *_signature(program, names), kernels, explain(plan))


def lower_graph(
    graph: Graph, inputs: Sequence[TensorInfo], facts: Facts, options: Options
) -> tuple[Program, list[str]]:
    """Infers shapes and types, inserts casts, folds constants and shares equal expressions.

    It also gives the names of the outputs. If a rank is undecided, the program is a probe.
    """
    decisions = Decisions(None if facts.answers is None else iter(facts.answers))
    program = Program(winograd=options.winograd, decisions=decisions)
    lowering, optional = Lowering(program), optional_inputs(graph)
    for own, info in zip_longest(graph.input_nodes(), inputs):
        assert info.shape is not None and info.dtype is not None
        if (node := own or optional.get(info.name)) is None:
            program.variables[info.name] = lowering.add_source(info.name, info.shape, info.dtype)
            continue
        lowering.add_input(node, info.shape, info.dtype).name = info.name
        if info.name in facts.values:
            lowering.fix_input(node, facts.values[info.name])
    before = dict(program.variables)
    try:
        program.outputs = [tensor.source for tensor in lowering.lower_graph(graph)]
    except Undecided as undecided:
        make_probe(program, undecided.size)
        return program, [PROBE_OUTPUT]
    except ShapeError as error:
        if decisions.has_guessed and facts.answers is None:  # another rank may fit
            raise NotConstantError(str(error)) from None
        raise
    assigned = [name for name, value in program.variables.items() if value is not before.get(name)]
    program.outputs += [program.variables[name] for name in assigned]
    return program, [*output_names(graph), *assigned]


def plan_stages(plan: Plan, capacity: Capacity, options: Options) -> Plan:
    plan = order_axes(plan)  # carries a layout, such as channels last, from layer to layer
    plan = delay_normalisation(plan)
    plan = inline_stages(plan, options.fusion)  # which stages need memory at all
    return split_reductions(plan, capacity.parts)  # needs the inlined loads


def plan_kernels(plan: Plan, options: Options) -> Plan:
    capacity = CacheCapacity(options.target.level_2_bytes)
    plan = fuse_stages(plan_stages(plan, capacity, options), capacity, options.fusion)
    for kernel in plan.kernels:
        if kernel.call:
            kernel.blocks = [plan_kernels(block, options) for block in kernel.call.callee.blocks]
    return plan


def optional_inputs(graph: Graph) -> dict[str, Node]:
    return {x.attributes[DEFAULT_OF]: x for x in graph.nodes.values() if DEFAULT_OF in x.attributes}


def output_names(graph: Graph) -> list[str]:
    """Those that an importer recorded, or else the names of the nodes."""
    node = graph.output_node()
    if node and "output_names" in node.attributes:
        return list(node.attributes["output_names"])
    return [f"{x.name}:{port}" if port else x.name for x, port in graph.outputs()]


def _signature(
    program: Program, output_names: Sequence[str]
) -> tuple[tuple[TensorInfo, ...], tuple[TensorInfo, ...]]:
    inputs = tuple(_describe(source.name, source) for source in program.inputs)
    return inputs, tuple(map(_describe, output_names, program.outputs))


def _describe(name: str, source: Source) -> TensorInfo:
    shape = tuple(size if isinstance(size, int) else str(size) for size in source.shape)
    return TensorInfo(name, source.dtype, shape)
