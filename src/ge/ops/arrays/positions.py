"""Operators whose elements depend on where they are: triangles, diagonals and one-hot codes."""

import numpy as np

from ge._base.symbolic import Size
from ge._base.types import INT64, INTEGERS, DType
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.tensor import Tensor, compute, constant
from ge._compiler.loops.values import size_value
from ge.error import DataTypeError, ShapeError
from ge.ops.core.definition import Same, operator


def positions(extent: Size, trailing: int = 0, dtype: DType = INT64) -> Tensor:
    """0, 1, 2 and so on, along an axis that `trailing` axes of size 1 follow."""
    return compute([extent, *[1] * trailing], lambda i, *_: size_value(i, dtype))


def _diagonals(x: Tensor) -> Tensor:
    """How far above the main diagonal each element of the last two axes lies."""
    if x.rank < 2:
        raise ShapeError(f"x must have at least rank 2, not {x.rank}")
    return compute(x.shape[-2:], lambda row, column: size_value(column - row))


@operator()
def Trilu(x: Same, k: Tensor | None, *, upper: int = 0) -> Same:
    """Tril or, if `upper`, Triu, with the diagonal `k` as an input."""
    if k is not None and k.dtype not in INTEGERS:
        raise DataTypeError(f"the diagonal must be an integer, not {k.dtype}")
    edge = 0 if k is None else k.scalar().astype(INT64)
    return where(_diagonals(x) >= edge if upper else _diagonals(x) <= edge, x, 0)


@operator()
def Tril(x: Same, *, diagonal: int = 0) -> Same:
    """Zeros above `diagonal` of the last two axes. 0 is the main one, and 1 lies above it."""
    return Trilu(x, constant(np.array(diagonal)), upper=0)


@operator()
def Triu(x: Same, *, diagonal: int = 0) -> Same:
    """Zeros below `diagonal` of the last two axes. 0 is the main one, and 1 lies above it."""
    return Trilu(x, constant(np.array(diagonal)), upper=1)


@operator(ours=True)
def EyeLike(x: Same, *, diagonal: int = 0) -> Same:
    """A matrix of the shape and type of `x`, with ones on `diagonal` and zeros elsewhere."""
    if x.rank != 2:
        raise ShapeError(f"x must have rank 2, not {x.rank}")
    return _diagonals(x).equal(diagonal).astype(x.dtype)


@operator()
def OneHot(x: Tensor, depth: Tensor, on_value: Same, off_value: Same, *, axis: int = -1) -> Same:
    """A new `axis` of size `depth`, which holds `on_value` at index `x` and `off_value` elsewhere.

    An index that is negative or too large gives `off_value` throughout.
    """
    if x.dtype not in INTEGERS:
        raise DataTypeError(f"x must hold integers, not {x.dtype}")
    (count,), axis = depth.scalar().extents(), x.axis(axis, extra=1)
    is_on = x.astype(INT64).unsqueeze([axis]).equal(positions(count, x.rank - axis))
    return where(is_on, on_value.scalar(), off_value.scalar())
