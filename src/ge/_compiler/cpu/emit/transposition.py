"""Code that transposes square blocks in registers."""

from __future__ import annotations

from ge._base.symbolic import stride_along
from ge._base.types import FLOAT32, INT32
from ge._compiler.conversions import cast
from ge._compiler.cpu.builder import Argument, Function, Linkage, Module
from ge._compiler.cpu.emit.formulas import Point
from ge._compiler.cpu.emit.routines import Routine
from ge._compiler.cpu.registers import Register
from ge._compiler.cpu.schedule.steps import Transposition

_BLOCKS_AHEAD = 2


def emit_transposition(module: Module, step: Transposition) -> Routine:
    routine, side = Routine(module, "transposition"), module.target.lanes(FLOAT32)
    read, written = step.read, step.written
    source_stride = stride_along(step.source.sizes[0], written.index)
    assert source_stride is not None
    with Point(routine).loops(step.outer) as point:
        rows_end, columns_end = (point.size(x.start + x.count) for x in (written, read))
        with (
            routine.loop(point.size(written.start), rows_end, side) as row,
            routine.loop(point.inside().size(read.start), columns_end, side) as column,
        ):
            at = point.inside({written.index: row, read.index: column})
            source = at.address(step.source), at.size(source_stride)
            if step.is_exact:
                places = ((column + n).minimum(columns_end - 1) for n in range(side))
                starts = (point.inside({written.index: row, read.index: x}) for x in places)
                target: list[Argument] = [start.address(step.target) for start in starts]
            else:
                target_stride = stride_along(step.target.sizes[0], read.index)
                assert target_stride is not None
                target = [at.address(step.target), at.size(target_stride)]
            block = module.once(_block, step.is_exact)
            routine.call(block, *source, *target, rows_end - row, columns_end - column)
    return routine


def _block(module: Module, is_exact: bool) -> Function:
    """Reads at most `rows` by `columns` elements, and writes a whole block.

    If `is_exact`, each target row has its own address, and surplus rows repeat the last one's.
    """
    function = Function(module, "transpose_block", Linkage.COMMON)
    side = module.target.lanes(FLOAT32)
    source, source_stride = function.pointer_parameter(FLOAT32, True), function.parameter()
    if is_exact:
        targets = [function.pointer_parameter(FLOAT32) for _ in range(side)]
    else:
        first, stride = function.pointer_parameter(FLOAT32, True), function.parameter()
    rows, columns = function.parameter(), function.parameter()

    def finish(vectors: list[Register]) -> None:
        for row, vector in reversed(list(enumerate(_transposed(vectors)))):
            (targets[row] if is_exact else first + stride * row).store(vector)

    with function.when((rows >= side) & (columns >= side)):
        starts = [source + source_stride * row for row in range(side)]
        # The hardware prefetcher cannot track this many rows at once.
        for start in starts:
            (start + _BLOCKS_AHEAD * side).prefetch(1)
        finish([start.load(side) for start in starts])
        function.leave()
    mask = function.vector(range(side), INT32) < cast(columns.minimum(side), INT32)
    starts = [source + source_stride * (rows - 1).minimum(row) for row in range(side)]
    finish([start.load(side, mask) for start in starts])
    return function


def _transposed(rows: list[Register]) -> list[Register]:
    """Swap the off-diagonal quarters of ever smaller squares."""
    side = len(rows)
    for half in (side >> shift for shift in range(1, side.bit_length())):
        upper = [side + lane - half if lane & half else lane for lane in range(side)]
        lower = [pick + half for pick in upper]
        for row in (row for row in range(side) if not row & half):
            first, second = rows[row], rows[row + half]
            rows[row], rows[row + half] = first.shuffle(upper, second), first.shuffle(lower, second)
    return rows
