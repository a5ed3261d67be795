"""The register tile, and the loops that sweep it over a result.

All products with one shape of tile share this code, whatever their sizes. It finds the left operand
through two tables: the address of each row, and the offset within a row of each term.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from ge._base.arrays import ALIGNMENT
from ge._base.types import FLOAT64, INT32, INT64, UINT8
from ge._compiler.cpu.builder import Argument, Function, Linkage, Module
from ge._compiler.cpu.pointers import Pointer
from ge._compiler.cpu.registers import Register
from ge._compiler.cpu.schedule.steps import RegisterTile
from ge._compiler.loops.arithmetic import where

_LONGEST_PERIOD = 16  # pairs of terms between two prefetches of an unpacked operand
_LEAD_BYTES = 4096
_FRACTION_BITS = 20  # a prefetch position is a fixed-point row number
_FRACTION = 2**_FRACTION_BITS - 1


class _Block(NamedTuple):
    """The part of the reduction for one call of a register tile."""

    panel: Register
    right: Pointer
    done: Register  # how many terms come before it
    terms: Register


Fetching: TypeAlias = Callable[[Register], Sequence[Argument]]
"""From a register tile's number in its block to the arguments that steer its prefetches."""


def emit_sweep(module: Module, tile: RegisterTile, fetches_rows: bool) -> Function:
    """`result = left @ right`, panel by panel and block by block. See `Product`.

    The rows' table goes on with those of `upcoming` matrices, which are only prefetched.
    """
    function = Function(module, f"sweep_{tile.columns}", Linkage.COMMON)
    term_table, depth = function.pointer_parameter(INT64), function.parameter()
    longest = function.parameter()
    row_table, rows = function.pointer_parameter(INT64), function.parameter()
    upcoming, right = function.parameter(), function.pointer_parameter(tile.dtype)
    panels, result = function.parameter(), function.pointer_parameter(tile.dtype)
    row_stride, earlier = function.parameter(), function.parameter()
    # Rows are shared out evenly: 49 are seven times 7.
    row_blocks = ((rows + (tile.rows - 1)) // tile.rows).maximum(1)
    fewest, taller = rows // row_blocks, rows % row_blocks
    planner = _fetching_unpacked if fetches_rows else _fetching_next_block
    plan_fetches = planner(function, tile, row_blocks, depth)
    # A depth of 0 still gets one block, which writes the zeros.
    with function.loop(0, panels) as panel, function.loop(0, depth.maximum(1), longest) as done:
        packed, length = (
            right + (panel * depth + done) * (tile.vectors * tile.lanes),
            (depth - done).minimum(longest),
        )
        fetching = plan_fetches(_Block(panel, packed, done, length))
        terms = term_table + done, length, packed
        with function.loop(0, row_blocks) as row_block:
            row = row_block * fewest + row_block.minimum(taller)
            count = fewest + (taller - row_block).maximum(0).minimum(1)
            with function.loop(0, where((done + earlier).equal(0), upcoming, 0)) as matrix:
                _prefetch_corner(row_table + ((matrix + 1) * rows + row), count, panel, tile)
            corner = result + (row * row_stride + panel * tile.columns)
            arguments = row_table + row, *terms, corner, row_stride, done + earlier
            fetches = fetching(row_block)
            for height in range(1, tile.rows + 1):
                with function.when(count.equal(height)):
                    form = replace(tile, rows=height)
                    function.call(_tile(module, form, fetches_rows), *arguments, *fetches)
    return function


def _prefetch_corner(rows: Pointer, count: Register, panel: Register, tile: RegisterTile) -> None:
    """Prefetch an operand of the epilogue, so that it arrives while the product is computed."""
    with rows.function.loop(0, count) as row:
        start = rows.function.pointer(rows[row] + panel * tile.row_bytes, UINT8)
        for line in range(0, tile.row_bytes, ALIGNMENT):
            (start + line).prefetch(2)


# Each register tile prefetches its share of what comes next: the next block of a packed operand, or
# else the rows that are packed next. The sweep's side of each is followed by the tile's side.


def _tiers(tile: RegisterTile) -> list[int]:
    """How many cache lines a tile may fetch for a pair of terms: at most as many as it reads."""
    lines = -(-2 * tile.step_bytes // ALIGNMENT)
    return sorted({1, min(3, lines), lines})


def _fetching_next_block(
    function: Function, tile: RegisterTile, row_blocks: Register, depth: Register
) -> Callable[[_Block], Fetching]:
    """A prefetch is not free, so each tile issues only as many as its share needs."""
    *fewer, most = _tiers(tile)
    count = function.constant(most)
    for tier in reversed(fewer):
        count = where(row_blocks * tier >= most, tier, count)
    stride = function.constant(2 * tile.step_bytes) // (row_blocks * count)

    def plan(block: _Block) -> Fetching:
        elements = block.terms * (tile.vectors * tile.lanes)
        # A lone tile needs no whole block ahead of it, and memory serves a short lead sooner.
        lead = where(row_blocks.equal(1), _LEAD_BYTES // tile.dtype.itemsize, elements)
        first, share = block.right + lead, elements // row_blocks
        return lambda row_block: (first + row_block * share, stride, count)

    return plan


def _prefetch_block(function: Function, tile: RegisterTile) -> Callable[[], None]:
    """Add a register tile's prefetch parameters. Gives the emitter for each pair of terms."""
    fetched = function.variable(function.pointer_parameter(UINT8).address)
    stride, count = function.parameter(), function.parameter()

    def prefetch() -> None:
        with ExitStack() as tiers:
            for line in range(_tiers(tile)[-1]):
                if line in _tiers(tile):
                    tiers.enter_context(function.when(count > line))
                function.pointer(fetched.value, UINT8).prefetch(2)
                fetched.value += stride

    return prefetch


def _fetching_unpacked(
    function: Function, tile: RegisterTile, row_blocks: Register, depth: Register
) -> Callable[[_Block], Fetching]:
    """The rows are fetched at an even pace over each panel's multiplication."""
    first = function.pointer_parameter(UINT8)
    rows, panel_stride, row_stride, length = (function.parameter() for _ in range(4))
    pace = (rows << _FRACTION_BITS) // (depth * row_blocks).maximum(1)
    period = row_blocks.minimum(_LONGEST_PERIOD)

    def plan(block: _Block) -> Fetching:
        fixed = first + block.panel * panel_stride, period, pace * period, row_stride, length
        before = block.done * row_blocks
        return lambda row_block: (*fixed, (before + row_block * block.terms) * pace)

    return plan


def _prefetch_rows(function: Function, tile: RegisterTile) -> Callable[[], None]:
    """As `_prefetch_block`. Once a period it fetches two pieces of a panel's width, which may start
    anywhere."""
    first = function.pointer_parameter(UINT8)
    period, pace, stride, length, start = (function.parameter() for _ in range(5))
    position, countdown = function.variable(start), function.variable(period)

    def prefetch() -> None:
        countdown.value -= 1
        with function.when(countdown.value.equal(0)):
            countdown.value = period
            for _ in range(2):
                row, fraction = position.value >> _FRACTION_BITS, position.value & _FRACTION
                piece = first + (row * stride + (fraction * length >> _FRACTION_BITS))
                for line in range(0, tile.step_bytes + 1, ALIGNMENT):
                    (piece + line).prefetch(2)
                position.value += pace

    return prefetch


def _tile(module: Module, tile: RegisterTile, fetches_rows: bool) -> Function:
    """The microkernel: adds a block of outer products to a tile, or sets it if `done` is 0."""
    function = Function(module, f"tile_{tile.rows}x{tile.columns}")
    row_table, term_table = (function.pointer_parameter(INT64) for _ in range(2))
    length = function.parameter()
    right, result = (function.pointer_parameter(tile.dtype) for _ in range(2))
    row_stride, done = function.parameter(), function.parameter()
    prefetch = (_prefetch_rows if fetches_rows else _prefetch_block)(function, tile)
    rows = [function.pointer(row_table[n], UINT8) for n in range(tile.rows)]
    zero = function.constant(0, tile.dtype).splat(tile.lanes)
    sums = [[function.variable(zero) for _ in range(tile.vectors)] for _ in rows]
    width = tile.vectors * tile.lanes

    def add_outer_product(term: Register, further: int = 0) -> None:
        panel_row = right + term * width + further * width
        offset = (term_table + term)[further]
        vectors = [(panel_row + n * tile.lanes).load(tile.lanes) for n in range(tile.vectors)]
        for row, row_sums in zip(rows, sums, strict=True):
            element = _repeated((row + offset).to(tile.dtype), tile)
            for vector, running in zip(vectors, row_sums, strict=True):
                running.value = element * vector + running.value

    with function.loop(0, paired := length & -2, 2) as term:
        prefetch()
        add_outer_product(term)
        add_outer_product(term, 1)
    with function.when(paired < length):
        add_outer_product(paired)
    starts, columns = (
        [result + row_stride * row for row in range(tile.rows)],
        tile.lanes // tile.terms,
    )

    def store(adds: bool) -> None:
        for first, row_sums in zip(starts, sums, strict=True):
            for n, running in enumerate(row_sums):
                total, place = _folded(running.value, columns), first + n * columns
                place.store(total + place.load(columns) if adds else total)

    with function.when(done > 0):
        store(adds=True)
        function.leave()
    store(adds=False)
    return function


def _repeated(first: Pointer, tile: RegisterTile) -> Register:
    """A step's terms, once for each column. LLVM loads a pair at once only as one number."""
    if tile.terms == 1:
        return first.load().splat(tile.lanes)
    if tile.terms == 2:
        return first.to(FLOAT64).load().splat(tile.lanes // 2).regrouped(tile.dtype)
    return first.load(tile.terms).shuffle(lane % tile.terms for lane in range(tile.lanes))


def _folded(sums: Register, columns: int) -> Register:
    """Adds neighbouring lanes until there is one for each column.

    From shuffles LLVM would make x86's horizontal addition, which has only half of the registers.
    """
    while sums.lanes > columns:
        pairs = sums.regrouped(INT64)
        even, odd = (
            half.convert("trunc", INT32).bitcast(sums.dtype) for half in (pairs, pairs >> 32)
        )
        sums = even + odd
    return sums
