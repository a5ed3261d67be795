"""The CPU back end from start to finish."""

from __future__ import annotations

from ge._base.concurrency import in_background
from ge._compiler.cpu.builder import Module
from ge._compiler.cpu.emit.entry import emit_entry
from ge._compiler.cpu.emit.host import host_calls
from ge._compiler.cpu.emit.pool import emit_pool, pool_code
from ge._compiler.cpu.emit.routines import failures
from ge._compiler.cpu.storage import Storage
from ge._compiler.loops.kernels import Plan
from ge._runtime.binary import Binary
from ge._runtime.llvm import object_code
from ge._runtime.target import Target


def emit_module(storage: Storage, prefix: str = "") -> Module:
    emit_entry(module := Module(storage.target, prefix), storage)
    if prefix:
        emit_pool(module)
    return module


def generate(plan: Plan, target: Target, streams: bool, reuse_memory: bool, prefix: str) -> Binary:
    """With a `prefix` for its names, the code is for a C program, and has the pool's in it."""
    storage = Storage(plan, target, streams, reuse_memory)
    module = emit_module(storage, prefix)
    # Neither LLVM nor NumPy's copying holds Python's lock.
    code = in_background(object_code, str(module), target.processor)
    weights, packings = storage.gather_weights()
    return Binary(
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
