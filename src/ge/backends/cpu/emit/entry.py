"""A model's two exported functions. Both take a context and `sizes`, an array of int64.

`sizes` holds the value of each symbol, then the dimensions of each output, then the arena's bytes.
`measure(context, sizes)` checks the symbols and fills in all that does not depend on data.
`run(context, sizes, tensors)` does the rest. `tensors` has the address of each input and output;
an output whose size depends on data is left in a slot, and its address is written there.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ge.backends.cpu.builder import Function, Module
from ge.backends.cpu.context import Failure, Slot, Word, slot_word
from ge.backends.cpu.conversions import cast
from ge.backends.cpu.emit.kernels import Job, emit_kernel
from ge.backends.cpu.emit.launching import emit_launch, emit_reserve
from ge.backends.cpu.emit.routines import Need, fail
from ge.backends.cpu.emit.sizes import Sizes
from ge.backends.cpu.registers import Register
from ge.backends.cpu.schedule.steps import Buffer, Schedule
from ge.backends.cpu.storage import Storage, is_late, stored_bytes
from ge.error import InputError, ShapeError
from ge.loops.kernels import Kernel, Plan
from ge.loops.program import Requirement
from ge.loops.stages import Measured, Stage
from ge.loops.types import BOOL, FLOAT64, INT64
from ge.loops.values import Source
from ge.symbolic import LARGEST_SIZE, Size, Symbol, Variable, variables_of

_LARGEST_PRODUCT = 2.0**56  # a sum of a hundred such still fits 64 bits
_TOO_LARGE = Failure(InputError, "these sizes make a tensor too large to address")


class Launch(NamedTuple):
    kernel: Kernel
    schedule: Schedule
    buffers: Mapping[Buffer, Source]


def emit_entry(
    module: Module, plan: Plan, launches: Sequence[Launch], storage: Storage, symbols: list[Symbol]
) -> None:
    measure = _Entry(module, "measure", plan, symbols)
    measure.check_requirements()
    measure.report_shapes(late=False)
    measure.sizes[measure.arena_word] = measure.size(storage.arena_bytes)
    measure.check_overflow()
    _Run(module, plan, storage, symbols, measure).emit(launches)


class _CheckedSizes(Sizes):
    """Sizes come from the caller and from data, so their products may not fit."""

    overflows: Register | None = None

    def multiply(self, left: Register, right: Register) -> Register:
        large = abs(cast(left, FLOAT64) * cast(right, FLOAT64)) > _LARGEST_PRODUCT
        self.overflows = large if self.overflows is None else self.overflows | large
        return left * right


class _Entry:
    def __init__(self, module: Module, name: str, plan: Plan, symbols: list[Symbol]) -> None:
        # It runs straight through, once, and may be very long: optimising it would not pay.
        self.function = Function(module, name, exported=True, optimised=False)
        self.context, self.sizes = (self.function.pointer_parameter(INT64) for _ in range(2))
        self.plan, self.symbols = plan, symbols
        self.size = _CheckedSizes(self.function, self._symbol)
        self.dimensions = [(stage, size) for stage in plan.outputs for size in stage.shape]
        self.arena_word = len(symbols) + len(self.dimensions)
        self.unchecked: list[Requirement] = list(plan.requirements)

    def _symbol(self, variable: Variable) -> Register:
        assert isinstance(variable, Symbol)
        return self.sizes[self.symbols.index(variable)]

    def check_overflow(self) -> None:
        if self.size.overflows is not None:
            with self.function.when(self.size.overflows):
                fail(self.context, _TOO_LARGE)
            self.size.overflows = None

    def check_requirements(self) -> None:
        """Those whose sizes are all known by now."""
        waiting = []
        for requirement in self.unchecked:
            variables = variables_of(requirement.margin, *requirement.values)
            if any(
                isinstance(each, Measured) and each not in self.size.known for each in variables
            ):
                waiting.append(requirement)
                continue
            margin, *values = map(self.size, (requirement.margin, *requirement.values))
            self.check_overflow()
            with self.function.when(margin < 0):
                fail(self.context, Failure(ShapeError, requirement.message), *values)
        self.unchecked = waiting

    def report_shapes(self, late: bool) -> None:
        for word, (stage, size) in enumerate(self.dimensions, len(self.symbols)):
            if is_late(*stage.shape) == late:
                self.sizes[word] = self.size(size)
                self.size(stored_bytes(stage))


class _Run(_Entry):
    def __init__(
        self, module: Module, plan: Plan, storage: Storage, symbols: list[Symbol], measure: _Entry
    ) -> None:
        super().__init__(module, "run", plan, symbols)
        self.tensors, self.storage = self.function.pointer_parameter(INT64), storage
        self.positions = {tensor: n for n, tensor in enumerate([*plan.inputs, *plan.outputs])}
        self.unchecked = measure.unchecked
        self.function.call(measure.function, self.context, self.sizes)
        self._leave_if_failed()

    def emit(self, launches: Sequence[Launch]) -> None:
        function, module = self.function, self.function.module
        kernels = [module.once(emit_kernel, launch.schedule) for launch in launches]
        words = max((len(kernel.arguments) for kernel in kernels), default=0)
        job = function.array(INT64, Job.ARGUMENTS + words)
        self._reserve(Slot.ARENA, self.storage.arena_bytes)
        for (kernel, schedule, buffers), compiled in zip(launches, kernels, strict=True):
            stored = [stage for stage in kernel.axes if stage in kernel.stored]
            for stage in stored:
                if stage in self.storage.slots:
                    self._reserve(self.storage.slots[stage], stored_bytes(stage))
            for word, need in enumerate(compiled.arguments, Job.ARGUMENTS):
                job[word] = self._argument(need, buffers)
            sizes = [
                self.size(x) for x in (schedule.tiles, schedule.cycles, schedule.scratch_bytes)
            ]
            self.check_overflow()
            address = function.pointer_to(compiled.function)
            function.call(module.once(emit_launch), self.context, address, job, *sizes)
            if any(stage in self.plan.measured.values() for stage in stored):
                self._leave_if_failed()
                self._read_measured(stored)
        self._leave_if_failed()
        self.report_shapes(late=True)
        for stage in self.plan.outputs:
            if stage in self.storage.slots:
                self.tensors[self.positions[stage]] = self._address(stage)

    def _leave_if_failed(self) -> None:
        with self.function.when(cast(self.context[Word.FAILURE], BOOL)):
            self.function.leave()

    def _reserve(self, slot: int, size: Size) -> None:
        amount = self.size(size)
        self.check_overflow()
        reserve = self.function.module.once(emit_reserve)
        self.function.call(reserve, self.context, slot_word(slot), amount)
        self._leave_if_failed()

    def _read_measured(self, stored: list[Stage]) -> None:
        for symbol, stage in self.plan.measured.items():
            if stage in stored:
                number = self.function.pointer(self._address(stage), INT64)[symbol.position]
                self.size.known[symbol] = number.maximum(-LARGEST_SIZE).minimum(LARGEST_SIZE)
        self.check_requirements()

    def _argument(self, need: Need, buffers: Mapping[Buffer, Source]) -> Register:
        if isinstance(need, Variable):
            return self.size(need)
        assert isinstance(need, Buffer)
        return self._address(buffers[need])

    def _address(self, source: Source) -> Register:
        storage = self.storage
        if source in storage.weight_offsets:
            return self.context[Word.WEIGHTS] + storage.weight_offsets[source]
        if isinstance(source, Stage) and source in storage.slots:
            return self.context[slot_word(storage.slots[source])]
        if isinstance(source, Stage) and source in storage.arena_offsets:
            return self.context[slot_word(Slot.ARENA)] + self.size(storage.arena_offsets[source])
        return self.tensors[self.positions[source]]
