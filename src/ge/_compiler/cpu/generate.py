"""The CPU back end's three steps: from a plan to schedules, to LLVM's text, and to a binary."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from ge._base.progress import report
from ge._compiler.cpu.builder import Function, Linkage, Module, reached_from
from ge._compiler.cpu.emit.entry import emit_entry
from ge._compiler.cpu.emit.host import host_calls
from ge._compiler.cpu.emit.kernels import emit_kernel
from ge._compiler.cpu.emit.pool import emit_pool, pool_text
from ge._compiler.cpu.emit.routines import failures
from ge._compiler.cpu.launches import Launch
from ge._compiler.cpu.linker import link
from ge._compiler.cpu.objects import ObjectMaker, current_maker
from ge._compiler.cpu.storage import Storage
from ge._compiler.explanation import describe_kernels, explain, signature
from ge._compiler.loops.kernels import Plan
from ge._compiler.options import Options
from ge._compiler.timing import timed
from ge._runtime.binary import Binary
from ge._runtime.executable import Compiled


class Scheduled(NamedTuple):
    storage: Storage
    module: Module


class Emitted(Scheduled):
    @property
    def text(self) -> str:
        return str(self.module)


def schedule_kernels(plan: Plan, options: Options) -> Scheduled:
    module, maker = Module(options.target, options.c_prefix), current_maker()
    numbers, count = itertools.count(1), sum(1 for _ in plan.every_kernel())

    def start_compiling(launch: Launch) -> None:
        report(f"kernel {next(numbers)} of {count}")
        if maker and not options.c_prefix:
            with timed(emit_llvm.__name__):
                _request(maker, [module.once(emit_kernel, launch.schedule).function])

    return Scheduled(Storage(plan, options, start_compiling), module)


def emit_llvm(scheduled: Scheduled, options: Options) -> Emitted:
    emit_entry(scheduled.module, scheduled.storage)
    if options.c_prefix:  # a C program has no other source for the thread pool's code
        emit_pool(scheduled.module)
    return Emitted(*scheduled)


def _request(maker: ObjectMaker, roots: Sequence[Function]) -> list[str]:
    """Asks for the units that these functions need, and gives their texts."""
    functions = [x for x in reached_from(roots) if x.linkage is not Linkage.INTERNAL]
    for function in functions:
        maker.request(function.unit, function.linkage is Linkage.COMMON)
    return [function.unit for function in functions]


def make_binary(emitted: Emitted, options: Options) -> Compiled:
    (storage, module), target, maker = emitted, options.target, current_maker()
    assert maker
    if not options.c_prefix:
        maker.request(pool := pool_text(target), is_common=True)
        units = _request(maker, module.exports)
    report("packing weights")
    weights, packings = storage.gather_weights()
    if options.c_prefix:  # `_tools/deploy` makes one object file of all targets' texts
        code, pool_code = emitted.text.encode(), b""
    else:
        pool_object, *objects = maker.collect([pool, *units])
        code = link(objects, [function.name for function in module.exports])
        pool_code = link([pool_object], ["dispatch", "work"])
    plan = storage.model.plan
    binary = Binary(
        code,
        pool_code,
        target.name,
        weights,
        tuple(storage.weight_offsets.values()),
        tuple(symbol.name for symbol in plan.symbols),
        tuple(module.once(failures)),
        storage.slot_count,
        frozenset(n for n, stage in enumerate(plan.outputs) if stage in storage.model.slots),
        packings=packings,
        weight_layouts=storage.weight_layouts,
        host_calls=tuple(module.once(host_calls)),
        in_place=tuple(plan.in_place.items()),
        growths=tuple(plan.growths),
    )
    return Compiled(binary, *signature(plan), describe_kernels(plan, "cpu"), explain(plan))
