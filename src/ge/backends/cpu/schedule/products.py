"""The shapes of a matrix product: its register tile, its blocks, and its packed right operand."""

from __future__ import annotations

from ge.backends.cpu.schedule.steps import RegisterTile
from ge.backends.cpu.target import Target
from ge.loops.evaluate import evaluate
from ge.loops.kernels import Contraction
from ge.loops.stages import Constant, Stage, binding, indices_over
from ge.loops.types import Array, working_type
from ge.loops.values import Source, Value, loads_in, rewrite
from ge.symbolic import Index, Interned, Shape, Size, ceil_divide, estimate, round_up

_MOST_ROWS = 8  # each takes an integer register for its address
_MOST_VECTORS = 4
_LONGEST_DEPTH_BLOCK = 512  # which also bounds the rounding error of one running sum


def register_tile(stage: Contraction, target: Target) -> RegisterTile:
    """The tile that wastes the least on padding and on loads."""
    dtype = working_type(stage.dtype)
    lanes, columns = target.lanes(dtype), estimate(stage.shape[stage.column])

    def tile(vectors: int) -> RegisterTile:
        # One register for each sum, one for each vector of the right, and one for the left.
        rows = min(_MOST_ROWS, (target.registers - vectors - 1) // vectors)
        return RegisterTile(dtype, rows, vectors, lanes)

    def cost(tile: RegisterTile) -> float:
        # A vector of the right comes from further away than one number of the left.
        loads = (tile.rows + 3 * tile.vectors) / (tile.rows * tile.vectors)
        return estimate(round_up(columns, tile.columns)) * (1 + loads / 3)

    return min(map(tile, range(1, _MOST_VECTORS + 1)), key=cost)


def depth_block(stage: Contraction) -> int:
    """How much of the summed axis is added up in registers, in blocks of about equal length."""
    if not isinstance(stage.depth, int) or stage.depth == 0:
        return _LONGEST_DEPTH_BLOCK
    blocks = ceil_divide(stage.depth, _LONGEST_DEPTH_BLOCK)
    return estimate(round_up(ceil_divide(stage.depth, blocks), 16))


def operand_indices(stage: Contraction) -> Shape:
    """The indices of the right operand: batch axes, then depth, then column."""
    return (*(stage.indices[a] for a in stage.batch), *stage.reduced, stage.indices[stage.column])


class Panels(Source, metaclass=Interned):
    """A right operand, stored as `[batch..., panel, depth, column within the panel]`."""

    def __init__(self, shape: Shape, element: Value, width: int) -> None:
        super().__init__(shape, working_type(element.dtype))
        self.element, self.width = element, width

    @classmethod
    def of(cls, stage: Contraction, width: int) -> Panels:
        indices = operand_indices(stage)
        shape = tuple(index.extent for index in indices if isinstance(index, Index))
        return cls(shape, rewrite(stage.right, binding(indices, indices_over(shape))), width)

    @property
    def is_constant(self) -> bool:
        return (
            all(isinstance(size, int) for size in self.shape)
            and all(isinstance(variable, Index) for variable in self.element.variables)
            and all(isinstance(load.source, Constant) for load in loads_in(self.element))
        )

    def packed(self, shape: Shape) -> Shape:
        """The shape in memory of a part that has `shape`."""
        *batch, depth, columns = shape
        return (*batch, ceil_divide(columns, self.width), depth, self.width)

    def packed_indices(self, indices: Shape) -> tuple[Size, ...]:
        *batch, depth, column = indices
        return (*batch, column // self.width, depth, column % self.width)

    def pack_into(self, zeros: Array) -> None:
        matrices = evaluate(Stage(self.shape, self.element))
        whole, rest = divmod(matrices.shape[-1], self.width)
        panels = matrices[..., : whole * self.width].reshape(
            *matrices.shape[:-1], whole, self.width
        )
        zeros[..., :whole, :, :] = panels.swapaxes(-2, -3)
        if rest:
            zeros[..., whole, :, :rest] = matrices[..., -rest:]
