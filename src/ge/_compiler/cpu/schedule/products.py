"""The shapes of a matrix product: its register tile and its blocks."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

from ge._base.symbolic import (
    Index,
    Size,
    estimate,
    remembered,
    round_up,
    stride_along,
    variables_of,
)
from ge._base.types import FLOAT32, INT8, INT32, NARROW_FLOATS, UINT4, working_type
from ge._compiler.cpu.schedule.panels import factors_of
from ge._compiler.cpu.schedule.steps import Loop, RegisterTile, Run
from ge._compiler.loops.decodings import as_held, held_type, held_zero, is_constant
from ge._compiler.loops.kernels import Contraction
from ge._runtime.target import DotStep, Target

_MOST_ROWS = 8  # each takes an integer register for its address
_MOST_VECTORS = 5
_FOLDING_COST = 6  # in steps, of adding up the lanes of each column
_LONGEST_DEPTH_BLOCK = 512  # which also bounds the rounding error of one running sum
DECODED_STEPS = 128
"""So many rows of a panel, once they are floats, fit the level 1 cache."""


@remembered
def register_tile(stage: Contraction, target: Target) -> RegisterTile:
    """The tile that wastes the least on padding and on loads."""
    dtype = working_type(stage.dtype)
    lanes, columns = target.lanes(dtype), estimate(stage.shape[stage.column])
    form, dot = _with_operand_types(stage, lanes), stage.dot or DotStep("")
    spare = dot.spare_registers + (form.has_blocks and form.held == UINT4)

    def tile(terms: int, vectors: int) -> RegisterTile:
        # Registers for each sum, for each vector of the right, and for one of the left.
        free = target.registers - (vectors + 1) * dot.operand_registers - spare
        each_row = vectors + (dot.picks_lanes and form.has_blocks)
        return replace(
            form, rows=min(_MOST_ROWS, max(free // each_row, 1)), vectors=vectors, terms=terms
        )

    def cost(tile: RegisterTile) -> float:
        # The right operand's vectors come from a slower cache than the left's scalars.
        loads = (tile.rows + 3 * tile.vectors) / (tile.rows * tile.vectors)
        folding = _FOLDING_COST * (tile.terms - 1) / max(estimate(stage.depth), 1)
        return estimate(round_up(columns, tile.columns)) * (1 + loads / 3 + folding)

    # Steps of several terms give a narrow product more vectors for each load of the left.
    is_narrow = form.held == FLOAT32 and columns < 3 * lanes
    steps = [1, *(n for n in (2, 4) if is_narrow and 4 * n <= lanes and _may_pair_terms(stage, n))]
    tiles = itertools.starmap(tile, itertools.product(steps, range(1, _MOST_VECTORS + 1)))
    return min(tiles, key=cost)


def _with_operand_types(stage: Contraction, lanes: int) -> RegisterTile:
    dtype, found = working_type(stage.dtype), stage.decoding
    tile = RegisterTile(dtype, 1, 1, lanes, dtype, dot=stage.dot)
    if found is None:
        assert stage.dot is None
        held = as_held(stage.right)[1]
        return (
            replace(tile, held=held) if held in NARROW_FLOATS and is_constant(stage.right) else tile
        )
    if dtype == INT32:
        return replace(tile, held=INT8)
    is_unsigned = stage.dot is None or stage.dot.is_mixed
    (held, shift), zero = held_type(found.codes, is_unsigned), held_zero(found, is_unsigned)
    factors = tuple((name, kind) for name, (_, kind) in factors_of(stage, zero, shift).items())
    return replace(tile, held=held, zero=zero, factors=factors)


def _may_pair_terms(stage: Contraction, terms: int) -> bool:
    """Whether so many neighbouring terms of the left operand can be read as one."""
    last = stage.reduced[-1] if stage.reduced else 0
    if not (isinstance(last, Index) and isinstance(last.extent, int) and last.extent % terms == 0):
        return False
    # Scratch memory keeps a stage's last axis innermost too.
    *others, inner = stage.left.sizes
    is_adjacent = stride_along(inner, last) == 1 and last not in variables_of(*others)
    return is_adjacent and is_constant(stage.right)


def runs_of(loops: Sequence[Loop], position: Size) -> tuple[Run, ...]:
    """The counts and strides of `position` in nested loops, with contiguous loops merged."""
    runs: list[Run] = []
    for loop in reversed(loops):
        stride = stride_along(position, loop.index)
        assert stride is not None
        if runs and stride == runs[0].count * runs[0].stride:
            runs[0] = Run(loop.count * runs[0].count, runs[0].stride)
        elif loop.count != 1:
            runs.insert(0, Run(loop.count, stride))
    return tuple(runs) or (Run(1, 0),)


def depth_block(steps: Size, tile: RegisterTile) -> int:
    """The length of the blocks in which a reduction is summed. They are about equally long."""
    longest = (
        DECODED_STEPS if tile.is_decoded else _LONGEST_DEPTH_BLOCK // (8 if tile.has_blocks else 1)
    )
    if not isinstance(steps, int) or steps == 0:
        return longest
    return estimate(round_up(math.ceil(steps / math.ceil(steps / longest)), 16))
