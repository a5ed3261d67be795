"""The part of an entry point that runs one block: its sizes, checks, memory and launches."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Mapping

from ge._base.symbolic import LARGEST_SIZE, Atom, Derived, Size, Variable, maximum, variables_of
from ge._base.types import BOOL, FLOAT64, INT64
from ge._compiler.conversions import cast
from ge._compiler.cpu.emit.journal import Record
from ge._compiler.cpu.emit.kernels import COUNTER_BYTES, Job, emit_kernel
from ge._compiler.cpu.emit.launching import emit_launch, emit_reserve, emit_streams
from ge._compiler.cpu.emit.routines import fail
from ge._compiler.cpu.emit.sizes import Sizes
from ge._compiler.cpu.launches import Launch
from ge._compiler.cpu.pointers import Pointer
from ge._compiler.cpu.registers import Register
from ge._compiler.cpu.schedule.steps import Buffer
from ge._compiler.cpu.storage import Block, Storage, journal_of
from ge._compiler.loops.kernels import Kernel
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.values import Source
from ge._compiler.memory import stored_bytes
from ge._compiler.streams import Fork
from ge._runtime.context import Failure, Word, slot_word
from ge.error import InputError

_LARGEST_PRODUCT = 2.0**56  # a sum of a hundred such still fits 64 bits
_TOO_LARGE = Failure(InputError, "these sizes make a tensor too large to address")


class _CheckedSizes(Sizes):
    """Size arithmetic that detects overflow, since sizes come from the caller and from data."""

    overflows: Register | None = None

    def is_given(self, atom: Atom) -> bool:
        return isinstance(atom, Variable) and not isinstance(atom, Derived)

    def multiply(self, left: Register, right: Register) -> Register:
        large = abs(cast(left, FLOAT64) * cast(right, FLOAT64)) > _LARGEST_PRODUCT
        self.overflows = large if self.overflows is None else self.overflows | large
        return left * right


class _Figures(Sizes):
    """Estimates and statistics. No address depends on them, so they may overflow."""

    def is_given(self, atom: Atom) -> bool:
        return True


class Scope:
    """The state of emitting one block. A symbol enters `size.known` when it gets its value."""

    def __init__(self, context: Pointer, storage: Storage, block: Block) -> None:
        self.function, self.context, self.storage, self.block = (
            context.function, context, storage, block,
        )  # fmt: skip
        self.size = _CheckedSizes(self.function, _undefined)
        self._figure = _Figures(self.function, self.size)
        self.given: dict[Source, Register] = {}  # addresses that come from outside the block
        self.host: Callable[[], Register]  # reads the address of the function that calls Python
        self.records: dict[Kernel, Pointer] = {}  # in the journal
        self.unchecked = list(block.plan.requirements)
        self._measured: dict[Stage, list[Variable]] = {}
        for symbol, stage in block.plan.measured.items():
            self._measured.setdefault(stage, []).append(symbol)

    def nested(self, block: Block, given: Mapping[Source, Register]) -> Scope:
        """The scope of a branch or a loop body. Its values do not dominate the code after it."""
        inner = Scope(self.context, self.storage, block)
        inner.size.known, inner.given = ChainMap({}, self.size.known), dict(given)
        inner.host = self.host
        return inner

    def defined_by(self, stage: Stage) -> list[Variable]:
        return self._measured.get(stage, [])

    # Checks

    def check_overflow(self) -> None:
        if self.size.overflows is not None:
            with self.function.when(self.size.overflows):
                fail(self.context, _TOO_LARGE)
            self.size.overflows = None

    def check_requirements(self) -> None:
        """Emit the checks of the requirements whose sizes are all known at this point."""
        waiting = []
        for requirement in self.unchecked:
            variables = variables_of(requirement.margin, *requirement.values)
            if any(variable not in self.size.known for variable in variables):
                waiting.append(requirement)
                continue
            margin, *values = map(self.size, (requirement.margin, *requirement.values))
            self.check_overflow()
            with self.function.when(margin < 0):
                fail(self.context, Failure(requirement.kind, requirement.message), *values)
        self.unchecked = waiting

    def leave_if_failed(self) -> None:
        with self.function.when(cast(self.context[Word.FAILURE], BOOL)):
            self.function.leave()

    # Memory

    def reserve(self, slot: int, size: Size | Register, kept: Register | int = 0) -> None:
        amount = size if isinstance(size, Register) else self.size(size)
        self.check_overflow()
        reserve = self.function.module.once(emit_reserve)
        self.function.call(reserve, self.context, slot_word(slot), amount, kept)
        self.leave_if_failed()

    def address(self, source: Source) -> Register:
        block = self.block
        if source in self.storage.weight_numbers:
            table = self.context[Word.WEIGHTS]
            return table + self.function.pointer(table, INT64)[self.storage.weight_numbers[source]]
        if isinstance(source, Stage) and source in block.slots:
            return self.context[slot_word(block.slots[source])]
        if isinstance(source, Stage) and source in block.arena_offsets:
            arena = self.context[slot_word(block.arena_slot)]
            return arena + self.size(block.arena_offsets[source])
        return self.given[source]

    # Kernels

    def words_of(self, launch: Launch) -> int:
        """The number of words in the launch's `Job`."""
        return Job.ARGUMENTS + len(
            self.function.module.once(emit_kernel, launch.schedule).arguments
        )

    def _describe(self, launch: Launch, job: Pointer) -> None:
        kernel, schedule, buffers = launch
        compiled = self.function.module.once(emit_kernel, schedule)
        for word, need in enumerate(compiled.arguments, Job.ARGUMENTS):
            assert isinstance(need, Buffer | Atom)
            job[word] = self.address(buffers[need]) if isinstance(need, Buffer) else self.size(need)
        job[Job.FUNCTION] = self.function.pointer_to(compiled.function)
        for word, size in (
            (Job.TILES, schedule.tiles),
            (Job.SCRATCH_BYTES, schedule.scratch_bytes),
            (Job.KERNEL, self.storage.kernel_numbers[kernel]),
        ):
            job[word] = self.size(size)
        job[Job.CYCLES] = self._figure(schedule.cycles)
        job[Job.OPERATIONS], job[Job.BYTES] = map(self._figure, (kernel.operations, kernel.traffic))
        self.check_overflow()

    def fork(self, fork: Fork[Launch]) -> None:
        function, launches = self.function, fork.launches
        job = function.array(INT64, Job.ARGUMENTS + len(fork.streams))
        for word, stream in enumerate(fork.streams, Job.ARGUMENTS):
            link = job + word
            for launch in stream:
                link[0] = own = function.array(INT64, self.words_of(launch))
                self._describe(launch, own)
                link = own + Job.NEXT
            link[0] = 0
        scratch = maximum(*{launch.schedule.scratch_bytes for launch in launches})
        job[Job.FUNCTION] = function.pointer_to(function.module.once(emit_streams))
        job[Job.TILES], job[Job.KERNEL] = len(fork.streams), -1
        job[Job.CYCLES] = self._figure(sum(launch.schedule.cycles for launch in launches))
        job[Job.SCRATCH_BYTES] = self.size(scratch + COUNTER_BYTES)
        self.check_overflow()
        function.call(function.module.once(emit_launch), self.context, job)

    def launch(self, launch: Launch, job: Pointer) -> None:
        function, kernel = self.function, launch.kernel
        stored = [stage for stage in kernel.axes if stage in kernel.stored]
        for stage in stored:
            if stage in self.block.slots:
                self.reserve(self.block.slots[stage], stored_bytes(stage))
        self._describe(launch, job)
        if journal := journal_of(kernel):
            self.leave_if_failed()
            record, (places, saved) = self.records[kernel], journal
            record[Record.ROWS], record[Record.WIDTH] = map(self.size, saved.shape)
            for word, source in zip(
                range(Record.TARGET, len(Record)), (*stored, places, saved), strict=True
            ):
                record[word] = self.address(source)
        function.call(function.module.once(emit_launch), self.context, job)
        for stage in filter(self.defined_by, stored):
            self.leave_if_failed()
            numbers = function.pointer(self.address(stage), INT64)
            for position, symbol in enumerate(self.defined_by(stage)):
                number = numbers[position].maximum(-LARGEST_SIZE).minimum(LARGEST_SIZE)
                self.size.known[symbol] = number
            self.check_requirements()


def _undefined(variable: Atom) -> Register:
    raise AssertionError(f"{variable} is used before it has a value")
