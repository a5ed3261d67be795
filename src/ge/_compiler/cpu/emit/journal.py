"""A run that fails puts back what it has overwritten in its inputs."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum

from ge._base.types import INT64, DType
from ge._compiler.cpu.builder import Function, Linkage, Module
from ge._compiler.cpu.pointers import Pointer
from ge._runtime.context import Word


class Record(IntEnum):
    """The words that describe one kernel's writes. `ROWS` is 0 until it has run."""

    ROWS = 0
    WIDTH = 1
    TARGET = 2
    PLACES = 3
    SAVED = 4


def emit_undoing(context: Pointer, journal: Pointer, types: Sequence[tuple[DType, DType]]) -> None:
    """`types` has, for each record, that of the input and that of its saved elements."""
    function = context.function
    with function.when(context[Word.FAILURE].not_equal(0)):
        for number, pair in enumerate(types):
            function.call(function.module.once(_restore, *pair), journal + number * len(Record))


def _restore(module: Module, held: DType, saved_as: DType) -> Function:
    """All rows were saved before any was written, so the order does not matter."""
    function = Function(module, "restore", Linkage.COMMON)
    record = function.pointer_parameter(INT64)
    with function.loop(0, record[Record.ROWS]) as row:
        place = function.pointer(record[Record.PLACES], INT64)[row]
        target = function.pointer(record[Record.TARGET], held) + place
        saved = function.pointer(record[Record.SAVED], saved_as) + row * record[Record.WIDTH]
        with function.loop(0, record[Record.WIDTH]) as position:
            (target + position).store(saved[position])
    return function
