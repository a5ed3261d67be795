"""How a model describes its plan: its signature, its kernels, and the text of `explain`."""

from __future__ import annotations

from textwrap import indent

from ge._base.symbolic import estimate
from ge._base.types import working_type
from ge._compiler.loops.calls import HostCall
from ge._compiler.loops.decodings import as_held
from ge._compiler.loops.kernels import Contraction, Kernel, Plan
from ge._compiler.loops.stages import Input, Stage
from ge._compiler.loops.values import Source
from ge._runtime.signature import KernelInfo, TensorInfo

_REDUCTIONS = {"add": "sum", "multiply": "product", "maximum": "max", "minimum": "min"}


def signature(plan: Plan) -> tuple[tuple[TensorInfo, ...], tuple[TensorInfo, ...]]:
    """A model's inputs and its outputs."""
    inputs = (_describe(x.name, x) for x in plan.inputs if isinstance(x, Input))
    return tuple(inputs), tuple(map(_describe, plan.output_names, plan.outputs))


def _describe(name: str, source: Source) -> TensorInfo:
    shape = tuple(size if isinstance(size, int) else str(size) for size in source.shape)
    return TensorInfo(name, source.dtype, shape)


def describe_kernels(plan: Plan, engine: str) -> tuple[KernelInfo, ...]:
    return tuple(
        KernelInfo(
            _name(number, kernel),
            kernel.nodes,
            "host" if kernel.call and isinstance(kernel.call.callee, HostCall) else engine,
            tuple(x for block in kernel.blocks for x in describe_kernels(block, engine)),
            _layer(kernel),
            _types(_heaviest(kernel)),
        )
        for number, kernel in enumerate(plan.kernels)
    )


def _heaviest(kernel: Kernel) -> Stage:
    return max(kernel.axes, key=lambda stage: estimate(stage.volume) * bool(stage.nodes))


def _layer(kernel: Kernel) -> str:
    return (_heaviest(kernel).nodes or kernel.nodes or ("",))[-1]


def _types(stage: Stage) -> str:
    """Those in which a product's operands lie in memory, or else that of the result."""
    if not isinstance(stage, Contraction):
        return stage.dtype.name
    left = working_type(stage.dtype).name
    if stage.dot:
        left = "uint8" if stage.dot.is_mixed and not stage.left_blocks else "int8"
    right = f"int{stage.right_bits}" if stage.decoding else as_held(stage.right)[1].name
    return left if left == right and not stage.dot else f"{left} * {right}"


def explain(plan: Plan) -> str:
    lines = []
    for number, kernel in enumerate(plan.kernels):
        if call := kernel.call:
            lines.append(f"{_name(number, kernel)}: {', '.join(call.nodes)}")
            for position, block in enumerate(kernel.blocks):
                lines += [f"  block {position}", *filter(None, [indent(explain(block), "    ")])]
            continue
        lines.append(f"{_name(number, kernel)}, in tiles of {list(kernel.shared)}")
        for stage in kernel.axes:
            place = "stored" if stage in kernel.stored else "per tile"
            nodes = ", ".join(stage.nodes) or "a copy"
            lines.append(f"  {_kind(stage)} {stage.dtype}{list(stage.shape)}, {place}: {nodes}")
            if "*" in (types := _types(stage)):
                lines.append(f"    multiplies {types}")
            if stage.why_not_inlined and not stage.reduction and stage not in plan.outputs:
                lines.append(f"    not inlined: {stage.why_not_inlined}")
        for other, why in ("its reader", kernel.refusals), ("a sibling", kernel.sibling_refusals):
            lines += (f"  not fused with {other}: {x}" for x in dict.fromkeys(why.values()))
    return "\n".join(lines)


def _name(number: int, kernel: Kernel) -> str:
    if kernel.call:
        return f"{kernel.call.callee.name}_{number}"
    kinds = [kind for kind in map(_kind, kernel.axes) if kind != "map"] or ["map"]
    return "_".join([*dict.fromkeys(kinds), str(number)])


def _kind(stage: Stage) -> str:
    if isinstance(stage, Contraction):
        return "matmul"
    return _REDUCTIONS[stage.reduction.combiner] if stage.reduction else "map"
