"""Code for matrix products: one register tile, and the loops that sweep it over a result."""

from __future__ import annotations

from dataclasses import replace

from ge.backends.cpu.builder import Function, Module
from ge.backends.cpu.emit.formulas import Point
from ge.backends.cpu.emit.routines import Routine
from ge.backends.cpu.pointers import Pointer
from ge.backends.cpu.registers import Register
from ge.backends.cpu.schedule.steps import Product, RegisterTile
from ge.backends.memory import ALIGNMENT
from ge.loops.types import UINT8
from ge.symbolic import Variable, product, stride_along

_UNROLLING = 4


def emit_product(module: Module, step: Product) -> Routine:
    routine, tile = Routine(module, "product"), step.tile
    left_stride = stride_along(step.left.sizes[0], step.depth.index)
    assert left_stride is not None
    row_count = product(loop.count for loop in step.rows)
    with Point(routine).loops(step.batch) as point:
        rows, depth = point.size(row_count), point.size(step.depth.count)
        right, result = point.address(step.right), point.address(step.result)
        strides = point.size(left_stride), point.size(step.row_stride)
        row_blocks = ((rows + (tile.rows - 1)) // tile.rows).maximum(1)
        # One pass even if the depth is 0, to write the zeros.
        with (
            routine.loop(0, point.size(step.panels)) as panel,
            routine.loop(0, depth.maximum(1), step.depth_block) as start,
        ):
            length = (depth - start).minimum(step.depth_block)
            block = right + (panel * depth + start) * tile.columns
            # Each register tile fetches its share of the next block, which may be out of cache.
            share = length * tile.columns // row_blocks
            fetch_stride = (
                routine.constant(_prefetched_bytes(tile) // _prefetches(tile)) // row_blocks
            )
            with routine.loop(0, row_blocks) as row_block:
                row, ahead = (
                    row_block * tile.rows,
                    block + (length * tile.columns + row_block * share),
                )
                corner = result + (row * strides[1] + panel * tile.columns)
                arguments = block, corner, ahead, fetch_stride, length, start, *strides
                for fewer, height in _heights(tile, row_count):
                    left = (rows - row).minimum(tile.rows)
                    with routine.when((left > fewer) & (left <= height)):
                        function = module.once(_tile, replace(tile, rows=height), left_stride == 1)
                        # Rows past the last repeat it. Their results land in spare room.
                        numbers = ((row + each).minimum(rows - 1) for each in range(height))
                        addresses = [_row_address(point, step, each, start) for each in numbers]
                        routine.call(function, *arguments, *addresses)
    return routine


def _heights(tile: RegisterTile, rows: object) -> list[tuple[int, int]]:
    """The tile heights that are needed, each after the most rows that a lower one takes."""
    if isinstance(rows, int):
        heights = sorted({min(rows, tile.rows), rows % tile.rows} - {0})
    else:
        heights = [height for height in (1, 2, 4) if height < tile.rows] + [tile.rows]
    return list(zip([0, *heights], heights, strict=False))


def _row_address(point: Point, step: Product, row: Register, depth: Register) -> Pointer:
    indices: dict[Variable, Register] = {step.depth.index: depth}
    point = point.inside()
    for loop in reversed(step.rows):
        within = row
        if loop is not step.rows[0]:
            count = point.size(loop.count)
            row, within = row // count, row % count
        indices[loop.index] = point.size(loop.start) + within
    return point.inside(indices).address(step.left)


def _prefetched_bytes(tile: RegisterTile) -> int:
    return _UNROLLING * tile.columns * tile.dtype.itemsize


def _prefetches(tile: RegisterTile) -> int:
    """In one unrolled pass: enough for every cache line, once two register tiles share a block."""
    return max(1, _prefetched_bytes(tile) // ALIGNMENT // 2)


def _tile(module: Module, tile: RegisterTile, is_contiguous: bool) -> Function:
    """Adds `depth` outer products to a tile of the result, or sets it if `done` is 0."""
    function = Function(module, f"tile_{tile.rows}x{tile.columns}_")
    right, result = (function.pointer_parameter(tile.dtype) for _ in range(2))
    ahead = function.pointer_parameter(UINT8)
    fetch_stride, depth, done, left_stride, row_stride = (function.parameter() for _ in range(5))
    rows = [function.pointer_parameter(tile.dtype) for _ in range(tile.rows)]
    zero = function.constant(0, tile.dtype).splat(tile.lanes)
    sums = [[function.variable(zero) for _ in range(tile.vectors)] for _ in rows]
    fetched = function.variable(function.constant(0))

    def add_outer_product(k: Register, offset: int) -> None:
        panel_row = right + k * tile.columns + offset * tile.columns
        vectors = [(panel_row + n * tile.lanes).load(tile.lanes) for n in range(tile.vectors)]
        for row, row_sums in zip(rows, sums, strict=True):
            element = (row + k)[offset] if is_contiguous else row[(k + offset) * left_stride]
            for vector, running in zip(vectors, row_sums, strict=True):
                running.value = element * vector + running.value

    unrolled = depth & -_UNROLLING
    with function.loop(0, unrolled, _UNROLLING) as k:
        for offset in range(_UNROLLING):
            for _ in range(offset, _prefetches(tile), _UNROLLING):
                (ahead + fetched.value).prefetch(2)
                fetched.value += fetch_stride
            add_outer_product(k, offset)
    with function.loop(unrolled, depth) as k:
        add_outer_product(k, 0)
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
