"""Code for the statements of a procedure."""

from __future__ import annotations

from collections.abc import Sequence

from ge._compiler.cpu.builder import Module
from ge._compiler.cpu.emit.formulas import Point
from ge._compiler.cpu.emit.routines import Routine
from ge._compiler.cpu.schedule.steps import Loop, Statements
from ge._compiler.loops.procedures import Cell, For, Statement, Store, When
from ge._compiler.loops.values import Load


def emit_statements(module: Module, step: Statements) -> Routine:
    point = Point(Routine(module, "procedure"))
    _emit(point.inside({index: point.size(value) for index, value in step.indices}), step.body)
    return point.routine


def _emit(outer: Point, body: Sequence[Statement]) -> None:
    routine = outer.routine
    for statement in body:
        # Each statement gets a fresh point, so it never reuses a value loaded before a store.
        match statement:
            case Store(Load(source=Cell() as cell), value):
                routine.cell(cell).value = outer.inside().value(value)
            case Store(Load() as target, value):
                point = outer.inside()
                point.store(target, point.value(value))
            case For():
                _emit_loop(outer, statement)
            case When(condition, False, inner):
                with routine.when(outer.inside().value(condition)):
                    _emit(outer, inner)
            case When(condition, True, inner):
                with routine.forever() as leave_if:
                    leave_if(~outer.inside().value(condition))
                    _emit(outer, inner)


def _emit_loop(outer: Point, statement: For) -> None:
    routine, loop = outer.routine, Loop(statement.index, 0, statement.index.extent)
    stop = outer.inside().size(loop.count)
    if not statement.independent:
        with routine.loop(0, stop) as index:
            _emit(outer.inside({loop.index: index}), statement.body)
        return
    types = [store.value.dtype for store in statement.body if isinstance(store, Store)]
    lanes = min(map(routine.module.target.lanes, types))
    with routine.loop(0, whole := stop & -lanes, lanes) as first:
        _emit(outer.along(loop, first, lanes, None), statement.body)
    with routine.when(whole < stop):
        mask = outer.lanes_below(stop - whole, lanes)
        _emit(outer.along(loop, whole, lanes, mask), statement.body)
