"""Operators on tensor lists, which are stored as the rows of one tensor.

While the shape of its items is not known, a list has no rows, whatever its length.
"""

from collections.abc import Sequence

from ge._base.symbolic import Size, equality, maximum, minimum
from ge._base.types import DType
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, compute, full, vector_of
from ge._compiler.loops.values import Value, guard, literal
from ge.error import ShapeError
from ge.graph import DataType
from ge.graph.types import numpy_type
from ge.ops.arrays.scattering import scatter_slices
from ge.ops.core.definition import Same, operator


@operator(ours=True)
def BlankRows(length: Tensor, item_shape: Tensor, *, dtype: DataType) -> Tensor:
    """`length` rows of zeros, or no rows if `item_shape` is -1 or has a size of -1."""
    return _blank(length, item_shape.reshape([item_shape.size]).sizes(), numpy_type(dtype))


def _blank(length: Tensor, sizes: Sequence[Size], dtype: DType) -> Tensor:
    (count,) = length.scalar().extents()
    for size in sizes:
        count *= minimum(maximum(size + 1, 0), 1)
    return full([count, *(maximum(size, 0) for size in sizes)], literal(0, dtype))


@operator(ours=True)
def WriteRows(rows: Same, length: Tensor, indices: Tensor, items: Same) -> Same:
    """`rows`, extended with zeros to `length` rows, with `items` at `indices`.

    If `rows` has no rows, its other sizes do not matter. Of equal indices, the last holds.
    """
    (count,), sizes = length.scalar().extents(), items.shape[indices.rank :]
    if rows.rank == 0:
        raise ShapeError("rows cannot be a scalar")
    held, zero = rows.shape[0], literal(0, items.dtype)
    if held == 0 or rows.rank != len(sizes) + 1:
        require(-held, f"items of rank {len(sizes)} do not fit a list of rank {rows.rank - 1}")
        return scatter_slices(full([count, *sizes], zero), indices.unsqueeze([-1]), items)
    for old, new in zip(rows.shape[1:], sizes, strict=True):
        difference = maximum(old - new, new - old)
        require(-minimum(held, difference), "items have sizes {} and {} on one axis", old, new)

    def element(*at: Size) -> Value:
        return guard(held - 1 - at[0], rows[at], zero)

    return scatter_slices(compute([count, *sizes], element), indices.unsqueeze([-1]), items)


@operator(ours=True)
def ListLimits(most: Tensor, item_shape: Tensor) -> Tensor:
    """A list's greatest length and the declared shape of its items, in one vector.

    -1 leaves the length, a size or the whole shape open.
    """
    if item_shape.rank > 1:
        raise ShapeError(f"item_shape must be -1 or a vector, not {item_shape}")
    sizes = item_shape.sizes()
    for size in sizes:
        require(size + 1, "an item cannot have size {}", size)
    if not item_shape.rank:
        require_equal(sizes.pop(), -1, "item_shape is the scalar {}, which can only be {}")
    return vector_of([*most.scalar().sizes(), len(sizes) if item_shape.rank else -1, *sizes])


def _limit(limits: Tensor, position: int) -> Size:
    if limits.rank != 1:
        raise ShapeError(f"limits must be a vector, not {limits}")
    value = guard(limits.size - 1 - position, limits[position], literal(-1, limits.dtype))
    return full((), value).sizes()[0]


def _require_declared(declared: Size, size: Size, problem: str) -> None:
    """A negative `declared` allows any size."""
    require(maximum(-1 - declared, equality(declared, size)), problem, size, declared)


def _require_within(limits: Tensor, sizes: Sequence[Size]) -> None:
    _require_declared(_limit(limits, 1), len(sizes), "an item has rank {}, but {} is declared")
    for position, size in enumerate(sizes, 2):
        _require_declared(_limit(limits, position), size, "an item has size {}, but {} is declared")


@operator(ours=True)
def AdmitItems(
    length: Same, limits: Tensor, indices: Tensor, items: Tensor, *, is_push: bool = False
) -> Same:
    """`length`, if the `items` for `indices` fit `limits`. A push must fit the greatest length."""
    _require_within(limits, items.shape[indices.rank :])
    if is_push and (most := _limit(limits, 0)) != -1:
        (count,) = length.scalar().sizes()
        require(maximum(equality(most, -1), most - count), "the list is full at length {}", most)
    return length


@operator(ours=True)
def ReadRows(
    rows: Same, length: Tensor, limits: Tensor, item_shape: Tensor, *, is_checked: bool = False
) -> Same:
    """`rows`, or else zeros if it has none and `item_shape` tells what `limits` left open.

    If `is_checked`, the items must have `item_shape`, in which -1 stands for any size.
    """
    if not item_shape.rank:
        return rows
    sizes = item_shape.sizes()
    if rows.shape[0] == 0:
        held = rows.shape[1:] if rows.rank == len(sizes) + 1 else [0] * len(sizes)
        merged = [maximum(size, _limit(limits, n)) for n, size in enumerate(sizes, 2)]
        merged = [x if old == 0 else maximum(x, old) for x, old in zip(merged, held, strict=True)]
        _require_within(limits, merged)
        rows = _blank(length, merged, rows.dtype)
    if is_checked:
        _require_within(ListLimits(vector_of([-1]), item_shape), rows.shape[1:])
    return rows


@operator(ours=True)
def StackRows(rows: Same, limits: Tensor, item_shape: Tensor, *, expected_length: int = -1) -> Same:
    """`rows`, which must be `expected_length` many unless that is -1.

    If there are none, `limits` and `item_shape` together must tell the whole shape of an item.
    """
    count, rank = rows.shape[rows.axis(0)], rows.rank - 1
    _require_declared(expected_length, count, "the list has {} items, but {} are declared")
    given = item_shape.sizes() if item_shape.rank else [-1] * rank
    merged = [maximum(size, _limit(limits, n)) for n, size in enumerate(given, 2)]
    known = minimum(0 if item_shape.rank else _limit(limits, 1), *merged)
    require(maximum(count - 1, known), "the list is empty, and its items' shape is not declared")
    return rows
