"""A list of tensors of one shape, held as the rows of one tensor.

While the shape of its items is not known, a list has no rows, whatever its length.
"""

from ge.error import ShapeError
from ge.graph import DataType
from ge.graph.types import numpy_type
from ge.loops.program import require
from ge.loops.tensor import Tensor, compute, full
from ge.loops.values import Value, guard, literal
from ge.ops.definition import Same, operator
from ge.ops.scattering import scatter_slices
from ge.symbolic import Size, maximum, minimum


@operator(ours=True)
def BlankRows(length: Tensor, item_shape: Tensor, *, dtype: DataType) -> Tensor:
    """`length` rows of zeros, or no rows if `item_shape` is -1 or has a size of -1."""
    (count,) = length.scalar().extents()
    sizes = item_shape.reshape([item_shape.size]).sizes()
    for size in sizes:
        count *= minimum(maximum(size + 1, 0), 1)
    return full([count, *(maximum(size, 0) for size in sizes)], literal(0, numpy_type(dtype)))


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
