"""Operators that assign to a variable. Each gives the new value, and the lowering stores it.

If the first input is no variable and no RefData, the new value is just the result.
"""

from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor
from ge.error import ShapeError
from ge.graph.registry import Effect
from ge.ops.arrays.gathering import check_indices
from ge.ops.arrays.positions import positions
from ge.ops.arrays.scattering import UpdateCache, scatter_slices
from ge.ops.arrays.views import AsStrided
from ge.ops.core.definition import expect_one_of, operator
from ge.ops.nn.layouts import expect_shape


def _like(ref: Tensor, value: Tensor) -> Tensor:
    if value.rank != ref.rank:
        raise ShapeError(f"the variable has rank {ref.rank} but its new value has {value.rank}")
    for old, new in zip(ref.shape, value.shape, strict=True):
        require_equal(old, new, "the variable has size {} where its new value has {}")
    return value.reshape(ref.shape)


@operator(outputs="ref", effect=Effect.ASSIGNS)
def Assign(
    ref: Tensor, value: Tensor, *, validate_shape: bool = True, use_locking: bool = False
) -> Tensor:
    """Sets the variable to `value`, whose shape may differ only without `validate_shape`."""
    return (_like(ref, value) if validate_shape else value).astype(ref.dtype)


@operator(outputs="ref", effect=Effect.ASSIGNS)
def AssignAdd(ref: Tensor, value: Tensor, *, use_locking: bool = False) -> Tensor:
    """Adds `value`, which broadcasts, to the variable."""
    return Assign(ref, ref + value.astype(ref.dtype))


@operator(outputs="var", effect=Effect.ASSIGNS)
def AssignSub(var: Tensor, value: Tensor, *, use_locking: bool = False) -> Tensor:
    """Subtracts `value`, which broadcasts, from the variable."""
    return Assign(var, var - value.astype(var.dtype))


@operator(outputs="var", effect=Effect.ASSIGNS)
def ScatterUpdate(
    var: Tensor, indices: Tensor, updates: Tensor, *, use_locking: bool = False
) -> Tensor:
    """Sets the variable's rows at `indices` to `updates`."""
    return ScatterNdUpdate(var, indices.unsqueeze([-1]), updates)


@operator(outputs="var", effect=Effect.ASSIGNS)
def ScatterNdUpdate(
    var: Tensor, indices: Tensor, updates: Tensor, *, use_locking: bool = False
) -> Tensor:
    """Sets slices of the variable, as TensorScatterUpdate does."""
    return scatter_slices(var, indices, updates.astype(var.dtype))


@operator(outputs="var", effect=Effect.ASSIGNS)
def Scatter(var: Tensor, indices: Tensor, updates: Tensor, *, reduce: str, axis: int = 0) -> Tensor:
    """Updates a cache: `updates[b]` replaces the slice of `var[b]` that starts at `indices[b]`
    along `axis`. `reduce` must be "update"."""
    expect_one_of("reduce", reduce, ("update",))
    check_indices(indices)
    starts = expect_shape(indices, "indices", var.shape[var.axis(0)])
    return UpdateCache(var, updates.astype(var.dtype), starts, axis=axis)


@operator(outputs="var", effect=Effect.ASSIGNS)
def InplaceIndexAdd(
    var: Tensor, indices: Tensor, updates: Tensor, alpha: Tensor | None, *, axis: int
) -> Tensor:
    """PyTorch's `index_add_`: adds `alpha * updates` to the slices at `indices` along `axis`."""
    terms = updates.astype(var.dtype)
    terms = terms if alpha is None else terms * alpha.scalar().astype(var.dtype)
    places = indices.reshape([indices.size, 1])
    sums = scatter_slices(var.move_axis(axis, 0), places, terms.move_axis(axis, 0), "add")
    return sums.move_axis(0, axis)


@operator(outputs="dst", effect=Effect.ASSIGNS)
def ViewCopy(
    dst: Tensor,
    dst_size: Tensor,
    dst_stride: Tensor,
    dst_storage_offset: Tensor,
    src: Tensor,
    src_size: Tensor,
    src_stride: Tensor,
    src_storage_offset: Tensor,
) -> Tensor:
    """Copies an AsStrided view of `src` into one of `dst`. The rest of `dst` stays."""
    places = AsStrided(positions(dst.size), dst_size, dst_stride, dst_storage_offset)
    view = AsStrided(src, src_size, src_stride, src_storage_offset).astype(dst.dtype)
    view = expect_shape(view, "the view of src", *places.shape)
    return scatter_slices(dst.reshape([dst.size]), places.unsqueeze([-1]), view).reshape(dst.shape)
