"""The CPU back end's three steps: from a plan to schedules, to LLVM's text, and to a binary."""

from __future__ import annotations

from typing import NamedTuple

from ge._base.concurrency import in_background
from ge._compiler.cpu.builder import Module
from ge._compiler.cpu.emit.entry import emit_entry
from ge._compiler.cpu.emit.host import host_calls
from ge._compiler.cpu.emit.pool import emit_pool, pool_code
from ge._compiler.cpu.emit.routines import failures
from ge._compiler.cpu.storage import Storage
from ge._compiler.explanation import describe_kernels, explain, signature
from ge._compiler.loops.kernels import Plan
from ge._compiler.options import Options
from ge._runtime.binary import Binary
from ge._runtime.executable import Compiled
from ge._runtime.llvm import object_code


class Emitted(NamedTuple):
    storage: Storage
    module: Module
    text: str


def schedule_kernels(plan: Plan, options: Options) -> Storage:
    return Storage(plan, options.target, options.streams, options.reuse_memory)


def emit_llvm(storage: Storage, options: Options) -> Emitted:
    emit_entry(module := Module(storage.target, options.c_prefix), storage)
    if options.c_prefix:  # a C program has no other source for the thread pool's code
        emit_pool(module)
    return Emitted(storage, module, str(module))


def make_binary(emitted: Emitted, options: Options) -> Compiled:
    (storage, module, text), target = emitted, options.target
    # Compiling overlaps with packing, since both LLVM and NumPy's copies release the GIL.
    code = in_background(object_code, text, target.processor)
    weights, packings = storage.gather_weights()
    plan = storage.model.plan
    binary = Binary(
        code(),
        pool_code(target),
        target.name,
        weights,
        tuple(storage.weight_offsets.values()),
        tuple(symbol.name for symbol in plan.symbols),
        tuple(module.once(failures)),
        storage.slot_count,
        frozenset(n for n, stage in enumerate(plan.outputs) if stage in storage.model.slots),
        packings=packings,
        host_calls=tuple(module.once(host_calls)),
    )
    return Compiled(binary, *signature(plan), describe_kernels(plan, "cpu"), explain(plan))
