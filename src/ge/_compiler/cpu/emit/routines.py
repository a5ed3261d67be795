"""Functions whose parameters are whatever their bodies turn out to need."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from ge._base.symbolic import Atom
from ge._base.types import INT64
from ge._compiler.cpu import builder
from ge._compiler.cpu.builder import Argument, Function, Linkage, Module
from ge._compiler.cpu.pointers import Pointer
from ge._compiler.cpu.registers import Register
from ge._compiler.cpu.schedule.steps import Buffer
from ge._compiler.loops.values import Source
from ge._runtime.context import FAILURE_VALUES, Failure, Word

Need: TypeAlias = Source | Atom

CONTEXT = Buffer(-1, INT64, INT64)  # buffers with negative numbers are shared among threads


class Routine(Function):
    """A function that gains a parameter for each buffer or size on its first use."""

    def __init__(self, module: Module, stem: str, linkage: Linkage = Linkage.INTERNAL) -> None:
        super().__init__(module, stem, linkage)
        self.needs: dict[Need, Pointer | Register] = {}
        self._cells: dict[Source, builder.Variable] = {}

    def cell(self, source: Source) -> builder.Variable:
        """Where a procedure's cell is kept. Its first use is its first assignment."""
        if source not in self._cells:
            self._cells[source] = self.variable(self.constant(0, source.storage_type))
        return self._cells[source]

    def buffer(self, source: Source) -> Pointer:
        if source not in self.needs:
            is_shared = isinstance(source, Buffer) and source.number < 0
            self.needs[source] = self.pointer_parameter(source.storage_type, not is_shared)
        pointer = self.needs[source]
        assert isinstance(pointer, Pointer)
        return pointer

    def number(self, variable: Atom) -> Register:
        if variable not in self.needs:
            self.needs[variable] = self.parameter()
        register = self.needs[variable]
        assert isinstance(register, Register)
        return register

    def call_from(self, caller: Function, supply: Callable[[Need], Argument]) -> None:
        caller.call(self, *map(supply, self.needs))


def failures(module: Module) -> dict[Failure, int]:
    """The code of each failure. `Module.once` makes it one table for the module."""
    return {}


def fail(context: Pointer, failure: Failure, *values: Register | int) -> None:
    """Record a failure, unless there is an earlier one, and return."""
    function = context.function
    codes = function.module.once(failures)
    code = codes.setdefault(failure, len(codes) + 1)
    padding = [0] * (FAILURE_VALUES - len(values))
    function.call(function.module.once(_record), context, code, *values, *padding)
    function.leave()


def _record(module: Module) -> Function:
    function = Function(module, "record_failure")
    record, code = function.pointer_parameter(INT64) + Word.FAILURE, function.parameter()
    with function.when(record.compare_and_swap(0, code)):
        for position in range(1, 1 + FAILURE_VALUES):
            record[position] = function.parameter()
    return function
