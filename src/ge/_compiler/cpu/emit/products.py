"""Code for a matrix product: it lists where the operands lie, and calls the shared sweep."""

from __future__ import annotations

from collections.abc import Sequence

from ge._base.symbolic import product
from ge._base.types import INT64
from ge._compiler.cpu.builder import Argument, Module
from ge._compiler.cpu.emit.formulas import Point
from ge._compiler.cpu.emit.routines import Routine
from ge._compiler.cpu.emit.sweeps import emit_sweep
from ge._compiler.cpu.pointers import Pointer
from ge._compiler.cpu.registers import Register
from ge._compiler.cpu.schedule.steps import TABLE_SLACK, Product, Rows, Run

_NO_BLOCKS = 62  # a shift that leaves 0 of any step's number


def emit_product(module: Module, step: Product) -> Routine:
    routine, itemsize = Routine(module, "product"), step.tile.dtype.itemsize
    point = Point(routine)
    depth, rows = (
        point.size(product(x.count for x in runs)) for runs in (step.depth, step.left.rows)
    )
    term_table = point.address(step.tables)
    row_table = term_table + (depth + TABLE_SLACK)
    _list_places(point, term_table, routine.constant(0), step.depth, _itemsize(step.left))
    with point.loops(step.batch) as point:
        for number, matrix in enumerate((step.left, *step.left_blocks, *step.upcoming)):
            first = point.address(matrix.first).address
            _list_places(point, row_table + rows * number, first, matrix.rows, _itemsize(matrix))
        arguments: list[Argument] = [
            term_table, depth, step.depth_block, row_table, rows, len(step.upcoming),
            point.address(step.right), point.size(step.panels),
            point.address(step.result), point.size(step.row_stride), point.size(step.earlier),
        ]  # fmt: skip
        if step.factors:
            shift = step.block_steps.bit_length() - 1 if step.block_steps else _NO_BLOCKS
            arguments += [*map(point.address, step.factors), shift]
        if source := step.unpacked:
            # A row that is no longer than what one prefetch covers is fetched from its start.
            spread = source.length * (source.length != step.tile.columns)
            arguments += point.address(source.first), point.size(source.rows.count)
            lengths = source.panel_stride, source.rows.stride, spread
            arguments += (point.size(length * itemsize) for length in lengths)
        routine.call(module.once(emit_sweep, step.tile, bool(source)), *arguments)
    return routine


def _itemsize(matrix: Rows) -> int:
    return matrix.first.source.storage_type.itemsize


def _list_places(
    point: Point, table: Pointer, first: Register, runs: Sequence[Run], itemsize: int
) -> None:
    """Fill the table with the place of each element of nested runs, in bytes from `first` on.

    It writes whole vectors, so it may spoil `TABLE_SLACK` entries after its own.
    """
    function, (run, *rest) = point.routine, runs
    count, stride = point.size(run.count), point.size(run.stride * itemsize)
    if rest:
        entries = point.size(product(inner.count for inner in rest))
        with function.loop(0, count) as n:
            _list_places(point.inside(), table + n * entries, first + n * stride, rest, itemsize)
        return
    lanes = min(function.module.target.lanes(INT64), TABLE_SLACK)
    places = function.variable(first + function.vector(range(lanes), INT64) * stride)
    with function.loop(0, count, lanes) as n:
        (table + n).store(places.value)
        places.value += stride * lanes
