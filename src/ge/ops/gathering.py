"""Operators that read at indices held in another tensor. Every index is checked."""

from ge.error import DataTypeError, ShapeError
from ge.loops.program import require, require_equal
from ge.loops.tensor import Tensor, compute, gathered
from ge.loops.types import INTEGERS
from ge.loops.values import Value
from ge.ops.definition import Same, operator
from ge.symbolic import Size


def _check_indices(indices: Tensor) -> None:
    if indices.dtype not in INTEGERS:
        raise DataTypeError(f"indices must be integers, not {indices.dtype}")


def _take(x: Tensor, indices: Tensor, axis: int, batch_axes: int, wraps: bool) -> Tensor:
    _check_indices(indices)
    axis, batch_axes = x.axis(axis), batch_axes + (indices.rank if batch_axes < 0 else 0)
    if not 0 <= batch_axes <= min(axis, indices.rank):
        raise ShapeError(f"batch_dims {batch_axes} does not fit axis {axis} and the indices")
    for ours, theirs in zip(x.shape[:batch_axes], indices.shape, strict=False):
        require_equal(ours, theirs, "x has batch size {} but indices has {}")
    after = axis + indices.rank - batch_axes

    def element(*at: Size) -> Value:
        index = indices[(*at[:batch_axes], *at[axis:after])]
        return gathered(index, x.shape[axis], wraps, lambda i: x[(*at[:axis], i, *at[after:])])

    return compute([*x.shape[:axis], *indices.shape[batch_axes:], *x.shape[axis + 1 :]], element)


@operator()
def Gather(
    x: Same,
    indices: Tensor,
    *,
    validate_indices: bool = True,
    batch_dims: int = 0,
    is_preprocessed: bool = False,
    negative_index_support: bool = False,
) -> Same:
    """The slices of `x` at `indices`, along the first axis after `batch_dims`."""
    axis = batch_dims + (indices.rank if batch_dims < 0 else 0)
    return _take(x, indices, axis, batch_dims, negative_index_support)


@operator()
def GatherV2(
    x: Same,
    indices: Tensor,
    axis: Tensor,
    *,
    batch_dims: int = 0,
    is_preprocessed: bool = False,
    negative_index_support: bool = False,
) -> Same:
    """The slices of `x` at `indices` along `axis`, as NumPy's `take`."""
    return _take(x, indices, axis.integer(), batch_dims, negative_index_support)


@operator()
def GatherElements(x: Same, index: Tensor, *, dim: int = 0) -> Same:
    """NumPy's `take_along_axis`. A negative index counts from the end."""
    _check_indices(index)
    axis = x.axis(dim)
    if index.rank != x.rank:
        raise ShapeError(f"x has rank {x.rank} but index has rank {index.rank}")
    for other in set(range(x.rank)) - {axis}:
        ours, theirs = x.shape[other], index.shape[other]
        require(ours - theirs, f"on axis {other}, x has size {{}} but index has {{}}", ours, theirs)

    def element(*at: Size) -> Value:
        return gathered(
            index[at], x.shape[axis], True, lambda i: x[(*at[:axis], i, *at[axis + 1 :])]
        )

    return compute(index.shape, element)
