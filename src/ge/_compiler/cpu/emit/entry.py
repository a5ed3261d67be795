"""A model's two exported functions. Both take a context and `sizes`, an array of int64.

`sizes` holds the value of each symbol, then the dimensions of each output, then the arena's bytes.
A symbol that neither an input's shape nor the caller gives is -1.
`measure(context, sizes)` checks the symbols and fills in all that does not depend on data.
`run(context, sizes, tensors)` does the rest. `tensors` has the address of each input and output;
an output whose size depends on data is left in a slot, and its address is written there.
If the model calls Python, the address of the function for that comes last. An output that
is written in place must be given the address of its input.
"""

from __future__ import annotations

from collections.abc import Sequence

from ge._base.types import INT64, DType
from ge._compiler.cpu.builder import Function, Linkage, Module
from ge._compiler.cpu.emit.blocks import Scope
from ge._compiler.cpu.emit.control import emit_steps
from ge._compiler.cpu.emit.journal import Record, emit_undoing
from ge._compiler.cpu.emit.routines import fail
from ge._compiler.cpu.pointers import Pointer
from ge._compiler.cpu.storage import Storage, journal_of
from ge._compiler.loops.arithmetic import where
from ge._compiler.memory import stored_bytes
from ge._runtime.context import Failure, unstated_size
from ge.error import InputError


def emit_entry(module: Module, storage: Storage) -> None:
    model, plan = storage.model, storage.model.plan
    symbols = plan.symbols
    dimensions = [(stage, size) for stage in plan.outputs for size in stage.shape]

    def begin(name: str, linkage: Linkage = Linkage.EXPORTED) -> tuple[Scope, Pointer]:
        # The entry point is straight-line code and may be very long: optimising would not pay.
        function = Function(module, name, linkage, optimised=False)
        context, sizes = (function.pointer_parameter(INT64) for _ in range(2))
        scope = Scope(context, storage, model)
        scope.size.known.update({symbol: sizes[n] for n, symbol in enumerate(symbols)})
        for symbol, default in plan.open_sizes.items():
            stated = scope.size(symbol)
            if default is None:
                with function.when(stated < 0):
                    fail(context, Failure(InputError, unstated_size(symbol.name)))
            else:
                scope.size.known[symbol] = where(stated < 0, scope.size(default), stated)
        return scope, sizes

    def report_shapes(scope: Scope, sizes: Pointer, late: bool) -> None:
        for word, (stage, size) in enumerate(dimensions, len(symbols)):
            if (stage in model.slots) == late:
                sizes[word] = scope.size(size)
                scope.size(stored_bytes(stage))

    measure, sizes = begin("measure")
    measure.check_requirements()
    report_shapes(measure, sizes, late=False)
    sizes[len(symbols) + len(dimensions)] = measure.size(model.arena_bytes)
    measure.check_overflow()

    journals = {kernel: found for kernel in plan.kernels if (found := journal_of(kernel))}
    run, sizes = begin("attempt", Linkage.INTERNAL) if journals else begin("run")
    tensors, every = run.function.pointer_parameter(INT64), [*plan.inputs, *plan.outputs]
    if journals:
        journal = run.function.pointer_parameter(INT64)
        run.records = {kernel: journal + n * len(Record) for n, kernel in enumerate(journals)}
    run.function.call(measure.function, run.context, sizes)
    run.leave_if_failed()
    run.unchecked = measure.unchecked
    run.given = {source: tensors[n] for n, source in enumerate(every) if source not in model.slots}
    run.host = lambda: tensors[len(every)]
    emit_steps(run)
    report_shapes(run, sizes, late=True)
    for position, stage in enumerate(plan.outputs, len(plan.inputs)):
        if stage in model.slots:
            tensors[position] = run.address(stage)
    if journals:
        _emit_run(run.function, [(x.dtype, x.storage_type) for _, x in journals.values()])


def _emit_run(attempt: Function, types: Sequence[tuple[DType, DType]]) -> None:
    function = Function(attempt.module, "run", Linkage.EXPORTED, optimised=False)
    context, sizes, tensors = (function.pointer_parameter(INT64) for _ in range(3))
    journal = function.array(INT64, len(types) * len(Record))
    for number in range(len(types)):
        journal[number * len(Record) + Record.ROWS] = 0
    function.call(attempt, context, sizes, tensors, journal)
    emit_undoing(context, journal, types)
