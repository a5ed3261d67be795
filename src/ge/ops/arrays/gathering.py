"""Operators that read at indices held in another tensor. Every index is checked."""

from ge._base.symbolic import Size
from ge._base.types import INT64, INTEGERS
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.broadcasting import broadcast_shapes
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, compute, gathered, vector_of
from ge._compiler.loops.values import Value, size_value
from ge.error import DataTypeError, ShapeError
from ge.ops.arrays.joining import Pack
from ge.ops.core.definition import Ints, Same, operator


def check_indices(indices: Tensor) -> None:
    if indices.dtype not in INTEGERS:
        raise DataTypeError(f"indices must be integers, not {indices.dtype}")


def _take(x: Tensor, indices: Tensor, axis: int, batch_axes: int, wraps: bool) -> Tensor:
    check_indices(indices)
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


def take(x: Tensor, indices: Tensor, axis: int = 0, wraps: bool = False) -> Tensor:
    return _take(x, indices, axis, 0, wraps)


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
def GatherV2D(x: Same, indices: Tensor, *, axis: int) -> Same:
    """GatherV2 with its axis as an attribute."""
    return take(x, indices, axis)


@operator()
def IndexByTensor(x: Same, indices: list[Tensor], *, indices_mask: Ints = ()) -> Same:
    """NumPy's indexing by tensors of integers, which broadcast against each other.

    `indices_mask` has 1 for each leading axis that takes the next of `indices`, and 0 for one
    that is taken whole. By default they index the first axes.
    """
    axes = [axis for axis, bit in enumerate(indices_mask or [1] * len(indices)) if bit]
    if len(axes) != len(indices) or axes[-1] >= x.rank:
        problem = f"{len(indices)} indices with mask {list(indices_mask)} do not fit rank {x.rank}"
        raise ShapeError(problem)
    for each in indices:
        check_indices(each)
    shape = broadcast_shapes(*(each.shape for each in indices))
    rows = Pack([each.astype(INT64).broadcast(shape) for each in indices], axis=-1)
    y = BatchGatherNd(x.transpose([*axes, *(a for a in range(x.rank) if a not in axes)]), rows)
    # The new axes take the place of those indexed, unless other axes lie among those.
    first, new = axes[0] if axes[-1] - axes[0] < len(axes) else 0, len(shape)
    return y.transpose([*range(new, new + first), *range(new), *range(new + first, y.rank)])


@operator()
def GatherElements(x: Same, index: Tensor, *, dim: int = 0) -> Same:
    """NumPy's `take_along_axis`. A negative index counts from the end."""
    check_indices(index)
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


@operator(ours=True)
def BatchGatherNd(x: Same, indices: Tensor, *, batch_dims: int = 0, wraps: bool = True) -> Same:
    """GatherNd within each entry of the first `batch_dims` axes, which the two operands share."""
    check_indices(indices)
    count = vector_of([indices.shape[indices.axis(-1)]]).integer()
    if not 0 <= batch_dims < indices.rank or batch_dims + count > x.rank:
        raise ShapeError(f"{batch_dims} batch axes and {count} indices do not fit the operands")
    for ours, theirs in zip(x.shape[:batch_dims], indices.shape, strict=False):
        require_equal(ours, theirs, "x has batch size {} but indices has {}")

    def element(*at: Size) -> Value:
        outer, inner = at[: indices.rank - 1], at[indices.rank - 1 :]

        def within(*found: Size) -> Value:
            if len(found) == count:
                return x[(*at[:batch_dims], *found, *inner)]
            index, extent = indices[(*outer, len(found))], x.shape[batch_dims + len(found)]
            return gathered(index, extent, wraps, lambda i: within(*found, i))

        return within()

    return compute([*indices.shape[:-1], *x.shape[batch_dims + count :]], element)


@operator()
def GatherNd(x: Same, indices: Tensor, *, negative_index_support: bool = False) -> Same:
    """The slices of `x` whose leading indices lie along the last axis of `indices`."""
    return BatchGatherNd(x, indices, wraps=negative_index_support)


@operator()
def ReverseSequence(x: Same, seq_lengths: Tensor, *, seq_dim: int, batch_dim: int = 0) -> Same:
    """Reverses the first `seq_lengths[b]` elements along `seq_dim`, for each b of `batch_dim`."""
    check_indices(seq_lengths)
    time, batch = x.axes([seq_dim, batch_dim])
    if seq_lengths.rank != 1:
        raise ShapeError(f"seq_lengths must have rank 1, not {seq_lengths.rank}")
    require_equal(x.shape[batch], seq_lengths.size, "x has batch size {} but there are {} lengths")

    def element(*at: Size) -> Value:
        length, step = seq_lengths[at[batch]].astype(INT64), size_value(at[time])
        # A negative length gives a negative index, which is reported.
        index = where((step < length) | (length < 0), length - 1 - step, step)
        return gathered(index, x.shape[time], False, lambda i: x[(*at[:time], i, *at[time + 1 :])])

    return compute(x.shape, element)
