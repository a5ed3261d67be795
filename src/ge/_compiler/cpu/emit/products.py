"""Code for matrix products: one register tile, and the loops that sweep it over a result."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from ge._base.arrays import ALIGNMENT
from ge._base.symbolic import product
from ge._base.types import UINT8
from ge._compiler.cpu.builder import Argument, Function, Module
from ge._compiler.cpu.emit.formulas import Point
from ge._compiler.cpu.emit.routines import Routine
from ge._compiler.cpu.pointers import Pointer
from ge._compiler.cpu.registers import Register
from ge._compiler.cpu.schedule.steps import Product, RegisterTile, Run
from ge._compiler.loops.arithmetic import where

_UNROLLING = 4
_FRACTION_BITS = 20  # a prefetch position is a fixed-point row number

Fetching: TypeAlias = Callable[[Register], Sequence[Argument]]
"""From a register tile's number in its block to the arguments that steer its prefetches."""


def emit_product(module: Module, step: Product) -> Routine:
    routine, tile = Routine(module, "product"), step.tile
    row_count = product(run.count for run in step.left.rows)
    with Point(routine).loops(step.batch) as point:
        rows, depth = point.size(row_count), point.size(product(run.count for run in step.depth))
        left, right, result = map(point.address, (step.left.first, step.right, step.result))
        row_stride = point.size(step.row_stride)
        row_blocks = ((rows + (tile.rows - 1)) // tile.rows).maximum(1)
        fewest, taller = rows // row_blocks, rows % row_blocks
        with routine.loop(0, point.size(step.panels)) as panel, _blocks(point, step) as block:
            first = right + (panel * depth + block.done) * tile.columns
            # Each register tile prefetches its share of the next block, which may be uncached.
            if step.unpacked:
                fetching = _fetching_unpacked(point.inside(), step, panel, block, row_blocks)
            else:
                fetching = _fetching_next_block(routine, tile, first, block, row_blocks)
            done = block.done + point.inside().size(step.earlier)
            with routine.loop(0, row_blocks) as row_block:
                row = row_block * fewest + row_block.minimum(taller)
                count = fewest + (taller - row_block).maximum(0).minimum(1)
                with routine.when(done.equal(0)):
                    _prefetch_upcoming(point.inside(), step, row, count, panel)
                corner = result + (row * row_stride + panel * tile.columns)
                arguments = first, corner, row_stride, done, *block[2:], *fetching(row_block)
                for height in step.heights:
                    with routine.when(count.equal(height)):
                        form = replace(tile, rows=height), step.depth[-1].stride == 1
                        function = module.once(
                            _tile, *form, step.depth_blocks[0] > 1, bool(step.unpacked)
                        )
                        numbers = (row + each for each in range(height))
                        offsets = (_offset(point.inside(), step.left.rows, n) for n in numbers)
                        addresses = [left + block.offset + offset for offset in offsets]
                        routine.call(function, *arguments, *addresses)
    return routine


class _Block(NamedTuple):
    """The part of the reduction for one call of a register tile: `runs` runs of `length` terms."""

    offset: Register  # of the first term, in the left operand
    done: Register  # how many terms come before this block
    runs: Register
    run_stride: Register
    length: Register
    stride: Register


@contextmanager
def _blocks(point: Point, step: Product) -> Iterator[_Block]:
    """Loop over the reduction in blocks. A depth of 0 still gets one, which writes the zeros."""
    routine, (most_runs, longest) = point.routine, step.depth_blocks
    *outer, middle, inner = (Run(1, 0), Run(1, 0), *step.depth)
    planes, runs = point.size(product(run.count for run in outer)), point.size(middle.count)
    length = where((planes * runs).equal(0), 0, point.size(inner.count))
    run_stride, stride = point.size(middle.stride), point.size(inner.stride)
    with (
        routine.loop(0, planes.maximum(1)) as plane,
        routine.loop(0, runs.maximum(1), most_runs) as run,
        routine.loop(0, length.maximum(1), longest) as start,
    ):
        offset = _offset(point.inside(), outer[1:], plane) + run * run_stride + start * stride
        counts = (runs - run).minimum(most_runs), (length - start).minimum(longest)
        done = (plane * runs + run) * length + start
        yield _Block(offset, done, counts[0], run_stride, counts[1], stride)


def _offset(point: Point, runs: Sequence[Run], number: Register) -> Register:
    """The offset of the element with this flat number in nested runs."""
    offset = point.size(0)
    for position, run in reversed(list(enumerate(runs))):
        within = number
        if position:
            count = point.size(run.count).maximum(1)
            number, within = number // count, number % count
        offset += within * point.size(run.stride)
    return offset


def _prefetch_upcoming(
    point: Point, step: Product, first: Register, count: Register, panel: Register
) -> None:
    """Prefetch the epilogue's operands, so that they arrive while the product is computed."""
    for matrix in step.upcoming:
        corner = point.address(matrix.first) + panel * step.tile.columns
        with point.routine.loop(first, first + count) as row:
            start = corner + _offset(point.inside(), matrix.rows, row)
            for column in range(0, step.tile.columns, ALIGNMENT // start.dtype.itemsize):
                (start + column).prefetch(2)


def _fetching_next_block(
    routine: Routine, tile: RegisterTile, first: Pointer, block: _Block, row_blocks: Register
) -> Fetching:
    elements = block.runs * block.length * tile.columns
    share = elements // row_blocks
    stride = routine.constant(_prefetched_bytes(tile) // _prefetches(tile)) // row_blocks
    return lambda row_block: (first + (elements + row_block * share), stride)


def _fetching_unpacked(
    point: Point, step: Product, panel: Register, block: _Block, row_blocks: Register
) -> Fetching:
    """Prefetch the rows that are packed next, at an even pace over this panel's multiplication."""
    source, itemsize = step.unpacked, step.tile.dtype.itemsize
    assert source
    first = point.address(source.first) + panel * point.size(source.panel_stride)
    depth = point.size(product(run.count for run in step.depth))
    pace = (point.size(source.rows.count) << _FRACTION_BITS) // (depth * row_blocks).maximum(1)
    # A row that is no longer than what one pass fetches is fetched from its start.
    spread = source.length * (source.length != step.tile.columns)
    sizes = (
        pace * _UNROLLING,
        point.size(source.rows.stride * itemsize),
        point.size(spread * itemsize),
    )
    before, terms = block.done * row_blocks, block.runs * block.length
    return lambda row_block: (first, *sizes, (before + row_block * terms) * pace)


def _prefetched_bytes(tile: RegisterTile) -> int:
    return _UNROLLING * tile.columns * tile.dtype.itemsize


def _prefetches(tile: RegisterTile) -> int:
    """Prefetches per unrolled pass: enough for every cache line if two tiles share a block."""
    return max(1, _prefetched_bytes(tile) // ALIGNMENT // 2)


def _prefetch_block(function: Function, tile: RegisterTile) -> Callable[[int], None]:
    """Add a register tile's prefetch parameters. Gives the emitter for each unrolled step."""
    ahead, stride = function.pointer_parameter(UINT8), function.parameter()
    fetched = function.variable(function.constant(0))

    def prefetch(offset: int) -> None:
        for _ in range(offset, _prefetches(tile), _UNROLLING):
            (ahead + fetched.value).prefetch(2)
            fetched.value += stride

    return prefetch


def _prefetch_rows(function: Function, tile: RegisterTile) -> Callable[[int], None]:
    """As `_prefetch_block`. Each pass fetches a panel's width, which may start anywhere."""
    first = function.pointer_parameter(UINT8)
    pace, stride, length, start = (function.parameter() for _ in range(4))
    position = function.variable(start)

    def prefetch(offset: int) -> None:
        if offset == 0:
            row, fraction = (
                position.value >> _FRACTION_BITS,
                position.value & (2**_FRACTION_BITS - 1),
            )
            piece = first + (row * stride + (fraction * length >> _FRACTION_BITS))
            for line in range(0, tile.columns * tile.dtype.itemsize + 1, ALIGNMENT):
                (piece + line).prefetch(2)
            position.value += pace

    return prefetch


def _tile(
    module: Module, tile: RegisterTile, is_contiguous: bool, has_runs: bool, fetches_rows: bool
) -> Function:
    """The microkernel: adds a `_Block` of outer products to a tile, or sets it if `done` is 0."""
    function = Function(module, f"tile_{tile.rows}x{tile.columns}_")
    right, result = (function.pointer_parameter(tile.dtype) for _ in range(2))
    row_stride, done, runs, run_stride, length, stride = (function.parameter() for _ in range(6))
    prefetch = (_prefetch_rows if fetches_rows else _prefetch_block)(function, tile)
    rows = [function.pointer_parameter(tile.dtype) for _ in range(tile.rows)]
    zero = function.constant(0, tile.dtype).splat(tile.lanes)
    sums = [[function.variable(zero) for _ in range(tile.vectors)] for _ in rows]

    def add_outer_product(run: Register, k: Register, offset: int) -> None:
        panel_row = right + run * length * tile.columns + k * tile.columns + offset * tile.columns
        vectors = [(panel_row + n * tile.lanes).load(tile.lanes) for n in range(tile.vectors)]
        for row, row_sums in zip(rows, sums, strict=True):
            row += run * run_stride
            element = (row + k)[offset] if is_contiguous else row[(k + offset) * stride]
            for vector, running in zip(vectors, row_sums, strict=True):
                running.value = element * vector + running.value

    unrolled = length & -_UNROLLING
    with function.loop(0, runs) if has_runs else nullcontext(function.constant(0)) as run:
        with function.loop(0, unrolled, _UNROLLING) as k:
            for offset in range(_UNROLLING):
                prefetch(offset)
                add_outer_product(run, k, offset)
        with function.loop(unrolled, length) as k:
            add_outer_product(run, k, 0)
    places = {
        running: result + row_stride * row + n * tile.lanes
        for row, row_sums in enumerate(sums)
        for n, running in enumerate(row_sums)
    }
    with function.when(done > 0):
        for running, place in places.items():
            running.value += place.load(tile.lanes)
    for running, place in places.items():
        place.store(running.value)
    return function
