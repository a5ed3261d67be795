"""A product's right operand as its register tile reads it: in panels of a few columns."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ge._base.symbolic import Index, Interned, Shape, Size, ceil_divide
from ge._base.types import UINT4, UINT8, Array, DType, bit_width, working_type
from ge._compiler.cpu.schedule.steps import RegisterTile
from ge._compiler.loops.decodings import (
    as_held,
    block_length,
    held_type,
    is_byte,
    is_constant,
    widened,
)
from ge._compiler.loops.evaluate import evaluate, viewed
from ge._compiler.loops.kernels import Contraction
from ge._compiler.loops.stages import Stage, binding, indices_over
from ge._compiler.loops.values import Source, Value, rewrite


class PanelForm(NamedTuple):
    batch_rank: int
    width: int
    group: int  # so many terms of a column are adjacent; only packing knows that order
    held: DType
    shift: int = 0  # added to each code


class Panels(Source, metaclass=Interned):
    """An operand, stored as `[batch..., panel, depth..., column within the panel]`."""

    def __init__(self, shape: Shape, element: Value, form: PanelForm) -> None:
        super().__init__(shape, working_type(element.dtype))
        self.element, self.form = element, form

    @property
    def storage_type(self) -> DType:
        return UINT8 if self.form.held == UINT4 else self.form.held

    @property
    def is_constant(self) -> bool:
        return all(isinstance(size, int) for size in self.shape) and is_constant(self.element)

    def packed(self, shape: Shape) -> Shape:
        """The shape in memory of a part that has `shape`."""
        rank, width = self.form[:2]
        batch, (*depth, columns) = shape[:rank], shape[rank:]
        return (
            *batch,
            ceil_divide(columns, width),
            *depth,
            width // (1 + (self.form.held == UINT4)),
        )

    def packed_indices(self, indices: Shape) -> tuple[Size, ...]:
        rank, width = self.form[:2]
        batch, (*depth, column) = indices[:rank], indices[rank:]
        return (*batch, column // width, *depth, column % width)

    def pack_into(self, zeros: Array) -> Array:
        """Pack the operand into `zeros`. Gives it unpacked, as a view of its constant if it can."""
        stage, (rank, width, group, held, _) = Stage(self.shape, self.element), self.form
        view = viewed(stage)
        is_plain = view is not None and not (is_byte(view.dtype) and bit_width(view.dtype) < 4)
        matrices = source = view if view is not None and is_plain else evaluate(stage)
        if is_byte(held) and group > 1:
            source, group = self._as_lanes(matrices), 1
            zeros = zeros.reshape(-1).view(np.uint32).reshape(*zeros.shape[: rank + 1], -1, width)
        for number, panel in enumerate(np.moveaxis(zeros, rank, 0)):
            columns = source[..., number * width :][..., :width]
            panel[..., : columns.shape[-1]] = columns
        if group > 1:
            steps = zeros.reshape(-1, group, width)
            steps.reshape(-1, width, group)[...] = steps.transpose(0, 2, 1).copy()
        return matrices

    def _as_lanes(self, codes: Array) -> Array:
        """Each column's codes in 32-bit words. Of eight, the last four are the upper halves."""
        rank, _, _, held, shift = self.form
        by_column = np.ascontiguousarray(np.moveaxis(codes.view(np.uint8), -1, rank))
        by_column = by_column + np.uint8(shift % 256) if shift else by_column
        words: Array = by_column.reshape(*by_column.shape[: rank + 1], -1).view(np.uint32)
        if held == UINT4:
            words = words[..., ::2] & 0x0F0F0F0F | (words[..., 1::2] & 0x0F0F0F0F) << 4
        return words.swapaxes(-1, -2)


def operand_indices(stage: Contraction) -> Shape:
    """The indices of the right operand: batch axes, then summed axes, then column."""
    return (*(stage.indices[a] for a in stage.batch), *stage.reduced, stage.indices[stage.column])


def right_panels(stage: Contraction, tile: RegisterTile) -> Panels:
    element, shift = stage.right, 0
    if stage.decoding:
        element, shift = (
            stage.decoding.codes,
            held_type(stage.decoding.codes, tile.held != np.int8)[1],
        )
        shift *= tile.held == UINT4 or bit_width(element.dtype) == 8
    elif tile.is_decoded:
        element = as_held(element)[0]
    indices = operand_indices(stage)
    shape = tuple(index.extent for index in indices if isinstance(index, Index))
    form = PanelForm(len(stage.batch), tile.columns, tile.group, tile.held, shift)
    return Panels(shape, rewrite(element, binding(indices, indices_over(shape))), form)


def factors_of(stage: Contraction, zero: int | None, shift: int) -> dict[str, tuple[Value, DType]]:
    """What turns the codes into numbers, each with the type that it is held in."""
    factors = dict(stage.decoding.factors) if stage.decoding else {}
    if zero is not None:
        factors.pop("zero", None)
    elif shift:
        factors["zero"] = widened(factors["zero"], working_type(stage.dtype)) + shift
    held = {name: as_held(value) for name, value in factors.items()}
    return {
        name: (x, working_type(dtype) if is_byte(dtype) else dtype)
        for name, (x, dtype) in held.items()
    }


def factor_block(stage: Contraction) -> int:
    """How many terms share their factors, or 0 if all do."""
    depth, factors = stage.variables[-1], stage.decoding.factors if stage.decoding else {}
    return math.gcd(*(block_length(x, depth) for x in factors.values() if depth in x.variables))


def factor_panels(stage: Contraction, tile: RegisterTile) -> list[Panels]:
    """Each has a row for each block."""
    *batch, column = (stage.indices[axis] for axis in (*stage.batch, stage.column))
    block, extents = factor_block(stage), [stage.shape[axis] for axis in stage.batch]
    shape = (*extents, ceil_divide(stage.depth, block) if block else 1, stage.shape[stage.column])
    *outer, row, inner = indices_over(shape)
    moved = binding((*batch, stage.variables[-1], column), (*outer, row * block, inner))
    factors = factors_of(stage, tile.zero, right_panels(stage, tile).form.shift).values()
    return [
        Panels(shape, rewrite(value, moved), PanelForm(len(batch), tile.columns, 1, held))
        for value, held in factors
    ]
