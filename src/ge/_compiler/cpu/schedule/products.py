"""The shapes of a matrix product: its register tile, its blocks, and its packed right operand."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from ge._base.symbolic import (
    Index,
    Interned,
    Shape,
    Size,
    ceil_divide,
    estimate,
    remembered,
    round_up,
    stride_along,
    variables_of,
)
from ge._base.types import FLOAT32, Array, working_type
from ge._compiler.cpu.schedule.steps import Loop, RegisterTile, Run
from ge._compiler.loops.evaluate import evaluate, viewed
from ge._compiler.loops.kernels import Contraction
from ge._compiler.loops.stages import Constant, Stage, binding, indices_over
from ge._compiler.loops.values import Source, Value, loads_in, rewrite
from ge._runtime.target import Target

_MOST_ROWS = 8  # each takes an integer register for its address
_MOST_VECTORS = 5
_FOLDING_COST = 6  # in steps, of adding up the lanes of each column
_LONGEST_DEPTH_BLOCK = 512  # which also bounds the rounding error of one running sum


@remembered
def register_tile(stage: Contraction, target: Target) -> RegisterTile:
    """The tile that wastes the least on padding and on loads."""
    dtype = working_type(stage.dtype)
    lanes, columns = target.lanes(dtype), estimate(stage.shape[stage.column])

    def tile(terms: int, vectors: int) -> RegisterTile:
        # One register for each sum, one for each vector of the right, and one for the left.
        rows = min(_MOST_ROWS, (target.registers - vectors - 1) // vectors)
        return RegisterTile(dtype, rows, vectors, lanes, terms)

    def cost(tile: RegisterTile) -> float:
        # The right operand's vectors come from a slower cache than the left's scalars.
        loads = (tile.rows + 3 * tile.vectors) / (tile.rows * tile.vectors)
        folding = _FOLDING_COST * (tile.terms - 1) / max(estimate(stage.depth), 1)
        return estimate(round_up(columns, tile.columns)) * (1 + loads / 3 + folding)

    # Steps of several terms give a narrow product more vectors for each load of the left.
    is_narrow = dtype == FLOAT32 and columns < 3 * lanes
    steps = [1, *(n for n in (2, 4) if is_narrow and 4 * n <= lanes and _may_pair_terms(stage, n))]
    tiles = itertools.starmap(tile, itertools.product(steps, range(1, _MOST_VECTORS + 1)))
    return min(tiles, key=cost)


def _may_pair_terms(stage: Contraction, terms: int) -> bool:
    """Whether so many neighbouring terms of the left operand can be read as one."""
    last = stage.reduced[-1] if stage.reduced else 0
    if not (isinstance(last, Index) and isinstance(last.extent, int) and last.extent % terms == 0):
        return False
    # Scratch memory keeps a stage's last axis innermost too.
    *others, inner = stage.left.sizes
    is_adjacent = stride_along(inner, last) == 1 and last not in variables_of(*others)
    return is_adjacent and Panels.of(stage, 1, 1).is_constant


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


def depth_block(depth: Size) -> int:
    """The length of the blocks in which a reduction is summed. They are about equally long."""
    if not isinstance(depth, int) or depth == 0:
        return _LONGEST_DEPTH_BLOCK
    return estimate(round_up(math.ceil(depth / math.ceil(depth / _LONGEST_DEPTH_BLOCK)), 16))


def operand_indices(stage: Contraction) -> Shape:
    """The indices of the right operand: batch axes, then summed axes, then column."""
    return (*(stage.indices[a] for a in stage.batch), *stage.reduced, stage.indices[stage.column])


class Panels(Source, metaclass=Interned):
    """A right operand, stored as `[batch..., panel, depth..., column within the panel]`.

    If a step has several `terms`, those of one column are adjacent. Only packing knows that order.
    """

    def __init__(
        self, shape: Shape, element: Value, batch_rank: int, width: int, terms: int
    ) -> None:
        super().__init__(shape, working_type(element.dtype))
        self.element, self.batch_rank, self.width, self.terms = element, batch_rank, width, terms

    @classmethod
    def of(cls, stage: Contraction, width: int, terms: int) -> Panels:
        indices = operand_indices(stage)
        shape = tuple(index.extent for index in indices if isinstance(index, Index))
        element = rewrite(stage.right, binding(indices, indices_over(shape)))
        return cls(shape, element, len(stage.batch), width, terms)

    @property
    def is_constant(self) -> bool:
        return (
            all(isinstance(size, int) for size in self.shape)
            and all(isinstance(variable, Index) for variable in self.element.variables)
            and all(isinstance(load.source, Constant) for load in loads_in(self.element))
        )

    def packed(self, shape: Shape) -> Shape:
        """The shape in memory of a part that has `shape`."""
        batch, (*depth, columns) = shape[: self.batch_rank], shape[self.batch_rank :]
        return (*batch, ceil_divide(columns, self.width), *depth, self.width)

    def packed_indices(self, indices: Shape) -> tuple[Size, ...]:
        batch, (*depth, column) = indices[: self.batch_rank], indices[self.batch_rank :]
        return (*batch, column // self.width, *depth, column % self.width)

    def pack_into(self, zeros: Array) -> Array:
        """Pack the operand into `zeros`. Gives it unpacked, as a view of its constant if it can."""
        stage = Stage(self.shape, self.element)
        matrices = view if (view := viewed(stage)) is not None else evaluate(stage)
        for number, panel in enumerate(np.moveaxis(zeros, self.batch_rank, 0)):
            columns = matrices[..., number * self.width :][..., : self.width]
            panel[..., : columns.shape[-1]] = columns
        if self.terms > 1:
            steps = zeros.reshape(-1, self.terms, self.width)
            steps.reshape(-1, self.width, self.terms)[...] = steps.transpose(0, 2, 1).copy()
        return matrices
