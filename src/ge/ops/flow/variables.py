"""Operators that assign to a variable. Each gives the new value, and the lowering stores it.

If the first input is no variable and no RefData, the new value is just the result.
"""

from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor
from ge.error import ShapeError
from ge.graph.registry import Effect
from ge.ops.arrays.scattering import scatter_slices
from ge.ops.core.definition import operator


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
