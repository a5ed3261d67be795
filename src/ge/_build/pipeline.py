"""The compiler's steps, in order. `_compiler/driver.py` runs them."""

from __future__ import annotations

from contextlib import ExitStack
from functools import partial, update_wrapper
from typing import Any

from ge._base.concurrency import pausing_collection
from ge._base.progress import showing_progress
from ge._base.symbolic import assuming
from ge._build.cache import Cache
from ge._build.lowering import lower_graph, typical_sizes
from ge._build.request import Request
from ge._compiler.cpu.capacity import CacheCapacity
from ge._compiler.cpu.generate import emit_llvm, make_binary, schedule_kernels
from ge._compiler.cpu.objects import making_objects
from ge._compiler.driver import Step, expect_known_steps, run_steps
from ge._compiler.gpu.capacity import TimeCapacity
from ge._compiler.gpu.generate import make_launches, refuse_calls
from ge._compiler.gpu.products import prepare_products
from ge._compiler.gpu.weights import decode_weights, pack_codes
from ge._compiler.loops.control import ControlFlow
from ge._compiler.loops.kernels import Plan
from ge._compiler.options import Options
from ge._compiler.planning.fusion import fuse_stages
from ge._compiler.planning.fusion_rules import Capacity
from ge._compiler.planning.in_place import write_in_place
from ge._compiler.planning.inlining import inline_stages
from ge._compiler.planning.integer_products import multiply_integers
from ge._compiler.planning.layout import order_axes
from ge._compiler.planning.narrow_weights import keep_weights_narrow
from ge._compiler.planning.normalising import delay_normalisation
from ge._compiler.planning.requantising import fold_output_scales
from ge._compiler.planning.splitting import split_reductions
from ge._compiler.planning.subnormals import lift_subnormals


def _within(capacity: Capacity, step: Any) -> Step:
    return update_wrapper(partial(step, capacity=capacity), step)


def plan_blocks(plan: Plan, options: Options) -> Plan:
    """Each branch and each loop's body is a plan of its own, which takes the same steps."""
    first, last = CPU_STEPS.index(order_axes), CPU_STEPS.index(plan_blocks)
    for kernel in plan.kernels:
        if kernel.call and isinstance(kernel.call.callee, ControlFlow):
            steps, blocks = CPU_STEPS[first : last + 1], kernel.call.callee.blocks
            kernel.blocks = [run_steps(steps, block, options) for block in blocks]
    return plan


CPU_STEPS: tuple[Step, ...] = (
    lower_graph,  # to a Plan: stages, each a formula of its indices
    write_in_place,  # appends to a state, and scatters into it, without copying it
    order_axes,  # carries a layout, such as channels last, from layer to layer
    delay_normalisation,  # divides a softmax by its sum after the product that reads it
    lift_subnormals,  # which would make a matrix product many times slower
    multiply_integers,  # takes the scales and zero points out of quantised sums
    inline_stages,  # which stages need memory at all, and which are matrix products
    fold_output_scales,  # so that requantising is one multiply-add
    keep_weights_narrow,  # for their products to decode
    _within(CacheCapacity(), split_reductions),  # needs the loads as inlining leaves them
    _within(CacheCapacity(), fuse_stages),  # which stages share a kernel
    plan_blocks,
    schedule_kernels,  # loops, vectors, tiles, and memory; LLVM starts on each kernel at once
    emit_llvm,  # to text, already vectorised
    make_binary,  # packs the weights, and waits for the object code
)

GPU_STEPS: tuple[Step, ...] = (
    lower_graph,
    refuse_calls,
    order_axes,
    delay_normalisation,
    multiply_integers,
    inline_stages,
    _within(TimeCapacity(), split_reductions),
    decode_weights,  # in the kernels that read them, so that they stay narrow
    prepare_products,  # the layout and depth that tensor cores want
    pack_codes,  # of fewer than 8 bits, in that layout
    _within(TimeCapacity(), fuse_stages),
    make_launches,  # Triton compiles each kernel when it is first launched
)


@pausing_collection()
@showing_progress("ge is compiling")
def run_pipeline(request: Request, last: Step | None = None) -> Any:
    """What the `last` step gives, or by default the code."""
    options = request.options
    steps = CPU_STEPS if options.device == "cpu" else GPU_STEPS
    expect_known_steps(steps)
    steps = steps[: steps.index(last) + 1 if last else None]
    with ExitStack() as stack:
        stack.enter_context(assuming(typical_sizes(request)))
        if make_binary in steps:
            stack.enter_context(
                making_objects(options.target.processor, Cache(options.cache_folder))
            )
        return run_steps(steps, request, options)
