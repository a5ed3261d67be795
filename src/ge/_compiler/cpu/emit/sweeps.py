"""The loops that sweep a register tile over a result.

All products with one shape of tile share this code, whatever their sizes. It finds the left operand
through two tables: the address of each row, and the offset within a row of each term.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from ge._base.arrays import ALIGNMENT
from ge._base.types import INT64, UINT8
from ge._compiler.cpu.builder import Argument, Function, Linkage, Module
from ge._compiler.cpu.emit.tiles import Factors, emit_decoding, emit_tile
from ge._compiler.cpu.pointers import Pointer
from ge._compiler.cpu.registers import Register
from ge._compiler.cpu.schedule.products import DECODED_STEPS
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

    The rows' table goes on with those of the left's blocks, and then with those of `upcoming`
    matrices, which are only prefetched.
    """
    function = Function(module, f"sweep_{tile.columns}", Linkage.COMMON)
    term_table, depth = function.pointer_parameter(INT64), function.parameter()
    longest = function.parameter()
    row_table, rows = function.pointer_parameter(INT64), function.parameter()
    upcoming, right = function.parameter(), function.pointer_parameter(UINT8)
    panels, result = function.parameter(), function.pointer_parameter(tile.dtype)
    row_stride, earlier = function.parameter(), function.parameter()
    factors, read_matrices = (
        Factors.as_parameters(function, tile),
        1 + tile.has_blocks * (1 + (tile.zero != 0)),
    )
    # Rows are shared out evenly: 49 are seven times 7.
    row_blocks = ((rows + (tile.rows - 1)) // tile.rows).maximum(1)
    fewest, taller = rows // row_blocks, rows % row_blocks
    planner = _fetching_unpacked if fetches_rows else _fetching_next_block
    plan_fetches = planner(function, tile, row_blocks, depth)
    prefetcher = _prefetch_rows if fetches_rows else _prefetch_block
    decoded = function.array(tile.dtype, DECODED_STEPS * tile.columns if tile.is_decoded else 0)
    # A depth of 0 still gets one block, which writes the zeros.
    with function.loop(0, panels) as panel, function.loop(0, depth.maximum(1), longest) as done:
        packed, length = (
            right + (panel * depth + done) * tile.step_bytes,
            (depth - done).minimum(longest),
        )
        fetching = plan_fetches(_Block(panel, packed, done, length))
        own_factors = factors.of_panel(panel, depth)
        if tile.is_decoded:  # weights that several tiles will read are decoded once for all
            with function.when(row_blocks > 1):
                function.call(
                    module.once(emit_decoding, tile), packed, length, done, *own_factors, decoded
                )
        with function.loop(0, row_blocks) as row_block:
            row = row_block * fewest + row_block.minimum(taller)
            count = fewest + (taller - row_block).maximum(0).minimum(1)
            with function.loop(0, where((done + earlier).equal(0), upcoming, 0)) as matrix:
                _prefetch_corner(
                    row_table + ((matrix + read_matrices) * rows + row), count, panel, tile
                )
            corner = result + (row * row_stride + panel * tile.columns)
            shared = row_table + row, rows, term_table + done, corner, row_stride
            fetches = fetching(row_block)

            forms = [(tile, packed, own_factors), (tile.as_floats, decoded, [])][
                : 1 + tile.is_decoded
            ]
            choice = count + (row_blocks - 1).minimum(1) * (tile.rows * tile.is_decoded)
            for number, (form, weights, own) in enumerate(forms):
                for height in range(1, tile.rows + 1):
                    with function.when(choice.equal(number * tile.rows + height)):
                        callee = emit_tile(module, replace(form, rows=height), prefetcher)
                        function.call(
                            callee, *shared, weights, length, done + earlier, *own, *fetches
                        )
    return function


def _prefetch_corner(rows: Pointer, count: Register, panel: Register, tile: RegisterTile) -> None:
    """Prefetch an operand of the epilogue, so that it arrives while the product is computed."""
    with rows.function.loop(0, count) as row:
        start = rows.function.pointer(rows[row] + panel * tile.row_bytes, UINT8)
        for line in range(0, tile.row_bytes, ALIGNMENT):
            (start + line).prefetch(2)


# Each register tile prefetches its share of what comes next: the next block of a packed operand, or
# else the rows that are packed next. The sweep's side of each is followed by the tile's side.


def _fetched_bytes(tile: RegisterTile) -> int:
    """What a tile reads between two turns to prefetch: a pair of steps, or one block."""
    return tile.step_bytes * (1 if tile.has_blocks else 2)


def _tiers(tile: RegisterTile) -> list[int]:
    """How many cache lines a tile may fetch in a turn: at most as many as it reads."""
    lines = -(-_fetched_bytes(tile) // ALIGNMENT)
    return sorted({1, min(3, lines), lines})


def _fetching_next_block(
    function: Function, tile: RegisterTile, row_blocks: Register, depth: Register
) -> Callable[[_Block], Fetching]:
    """A prefetch is not free, so each tile issues only as many as its share needs."""
    *fewer, most = _tiers(tile)
    count = function.constant(most)
    for tier in reversed(fewer):
        count = where(row_blocks * tier >= most, tier, count)
    stride = function.constant(_fetched_bytes(tile)) // (row_blocks * count)

    def plan(block: _Block) -> Fetching:
        size = block.terms * tile.step_bytes
        # A lone tile needs no whole block ahead of it, and memory serves a short lead sooner.
        first, share = (
            block.right + where(row_blocks.equal(1), _LEAD_BYTES, size),
            size // row_blocks,
        )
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
