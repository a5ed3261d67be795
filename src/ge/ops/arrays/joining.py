"""Operators that concatenate or stack tensors. Each element is a guarded load."""

from itertools import accumulate

from ge._base.symbolic import Size
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor, common_format, compute
from ge._compiler.loops.values import Value, choose
from ge.error import ShapeError
from ge.ops.core.definition import InputCount, Same, operator
from ge.ops.nn.layouts import labelled


def concatenate(pieces: list[Tensor], axis: int) -> Tensor:
    axis = pieces[0].axis(axis)
    shape = list(pieces[0].shape)
    for piece in pieces[1:]:
        if piece.rank != len(shape):
            raise ShapeError(f"cannot join ranks {len(shape)} and {piece.rank}")
        for other in set(range(piece.rank)) - {axis}:
            problem = f"sizes {{}} and {{}} differ on axis {other}"
            shape[other] = require_equal(shape[other], piece.shape[other], problem)
    pieces = [piece for piece in pieces if piece.shape[axis] != 0] or pieces[:1]
    *starts, shape[axis] = accumulate((piece.shape[axis] for piece in pieces), initial=0)

    def element(*at: Size) -> Value:
        choices = [
            piece[(*at[:axis], at[axis] - start, *at[axis + 1 :])]
            for piece, start in zip(pieces, starts, strict=True)
        ]
        return choose(at[axis], starts, choices)

    return labelled(compute(shape, element), common_format(pieces))


@operator()
def Concat(concat_dim: Tensor, x: list[Same], *, N: InputCount = 1) -> Same:
    """Joins the tensors of `x` along `concat_dim`."""
    return concatenate(x, concat_dim.integer())


@operator()
def ConcatD(x: list[Same], *, concat_dim: int, N: InputCount = 1) -> Same:
    """Concat with its axis as an attribute."""
    return concatenate(x, concat_dim)


@operator()
def ConcatV2(x: list[Same], concat_dim: Tensor, *, N: InputCount = 1) -> Same:
    """Concat with its axis last."""
    return concatenate(x, concat_dim.integer())


@operator()
def ConcatV2D(x: list[Same], *, concat_dim: int, N: InputCount = 1) -> Same:
    """ConcatV2 with its axis as an attribute."""
    return concatenate(x, concat_dim)


@operator()
def Pack(x: list[Same], *, axis: int = 0, N: InputCount = 1) -> Same:
    """Stacks tensors of one shape along a new `axis`."""
    return concatenate([piece.unsqueeze([axis]) for piece in x], axis)
