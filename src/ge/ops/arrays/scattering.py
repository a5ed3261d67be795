"""Operators that write at indices held in another tensor. Every index is checked.

Updates are applied in order, so where indices repeat the result is the same in every run.
"""

from collections.abc import Sequence

from ge._base.symbolic import Size, flatten_index, product
from ge._base.types import FLOAT64, FLOATS, INT64
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.patches import COMBINERS, patched
from ge._compiler.loops.program import current_program, require, require_equal
from ge._compiler.loops.tensor import (
    NotConstantError,
    Tensor,
    checked_index,
    compute,
    full,
    gathered,
)
from ge._compiler.loops.values import Value, guard, literal, size_value
from ge.error import ShapeError
from ge.ops.arrays.gathering import check_indices
from ge.ops.arrays.slicing import Span, take_spans
from ge.ops.core.definition import Number, Same, expect_one_of, operator
from ge.ops.maths.elementwise import FloorDiv


def _scatter(
    x: Tensor, places: Tensor, updates: Tensor, reduction: str, leading: Sequence[Size], wraps: bool
) -> Tensor:
    """Scatter row n of `updates` to index `places[n]` of `x`, viewed with the `leading` axes."""
    expect_one_of("reduction", reduction, [*COMBINERS, "mean"])
    if reduction == "mean":
        # The old element is one of the terms. Sums are wide, so that they do not overflow.
        wide = FLOAT64 if x.dtype in FLOATS else x.dtype if x.dtype.itemsize == 8 else INT64
        sums = _scatter(x.astype(wide), places, updates.astype(wide), "add", leading, wraps)
        ones = [full(each.shape, literal(1, wide)) for each in (x, updates)]
        counts = _scatter(ones[0], places, ones[1], "add", leading, wraps)
        return (sums / counts if wide == FLOAT64 else FloorDiv(sums, counts)).astype(x.dtype)
    count, width = updates.shape

    def start(n: Size) -> Value:
        """The indices are checked even if the rows are empty."""
        row = size_value(0)
        for axis, size in enumerate(leading):
            row = row * size_value(size) + size_value(checked_index(places[n, axis], size, wraps))
        return row * size_value(width)

    return patched(x, compute([count], start), updates, reduction)


def _require_shape(updates: Tensor, shape: Sequence[Size]) -> None:
    if updates.rank != len(shape):
        raise ShapeError(f"updates has rank {updates.rank} where {len(shape)} is expected")
    for given, wanted in zip(updates.shape, shape, strict=True):
        require_equal(given, wanted, "updates has size {} where {} is expected")


def scatter_slices(
    x: Tensor, indices: Tensor, updates: Tensor, reduction: str = "none", wraps: bool = False
) -> Tensor:
    """The last axis of `indices` holds an index into the leading axes of `x`."""
    check_indices(indices)
    *outer, depth = indices.shape or [x.rank + 1]
    if not isinstance(depth, int):
        raise NotConstantError("the last size of indices must be known while compiling", (), depth)
    if depth > x.rank:
        raise ShapeError(f"indices of shape {list(indices.shape)} do not fit rank {x.rank}")
    _require_shape(updates, [*outer, *x.shape[depth:]])
    rows = updates.reshape([product(outer), product(x.shape[depth:])])
    places = indices.reshape([product(outer), depth])
    return _scatter(x, places, rows, reduction, x.shape[:depth], wraps)


@operator()
def TensorScatterUpdate(x: Same, indices: Tensor, updates: Same) -> Same:
    """`x` with slices replaced. The last axis of `indices` indexes the leading axes of `x`."""
    return scatter_slices(x, indices, updates)


@operator(ours=True)
def ScatterSlices(x: Same, indices: Tensor, updates: Same, *, reduction: str = "none") -> Same:
    """TensorScatterUpdate with negative indices, and a `reduction` as in ScatterElements."""
    return scatter_slices(x, indices, updates, reduction, wraps=True)


@operator()
def ScatterNd(indices: Tensor, x: Number, shape: Tensor) -> Number:
    """Zeros of `shape`, with the slices of `x` added at `indices`."""
    return scatter_slices(full(shape.extents(), literal(0, x.dtype)), indices, x, "add")


@operator()
def ScatterElements(
    data: Same, indices: Tensor, updates: Same, *, axis: int = 0, reduction: str = "none"
) -> Same:
    """NumPy's `put_along_axis`, on a copy. `reduction` is none, add, mul, max, min or mean."""
    check_indices(indices)
    axis, shape = data.axis(axis), indices.shape
    if indices.rank != data.rank:
        raise ShapeError(f"data has rank {data.rank} but indices has rank {indices.rank}")
    _require_shape(updates, shape)
    for other, (ours, theirs) in enumerate(zip(data.shape, shape, strict=True)):
        if other != axis:
            problem = f"on axis {other}, data has size {{}} but indices has {{}}"
            require(ours - theirs, problem, ours, theirs)

    def position(*at: Size) -> Value:
        def moved(i: Size) -> Value:
            return size_value(flatten_index((*at[:axis], i, *at[axis + 1 :]), data.shape))

        return gathered(indices[at], data.shape[axis], True, moved)

    places, rows = (x.reshape([indices.size, 1]) for x in (compute(shape, position), updates))
    return _scatter(data, places, rows, reduction, [data.size], False)


@operator()
def UnsortedSegmentSum(
    x: Number,
    segment_ids: Tensor,
    num_segments: Tensor,
    *,
    is_preprocessed: bool = False,
    check_ids: bool = False,
) -> Number:
    """The sum of the slices of `x` that have each id. Those with a negative id are left out."""
    check_indices(segment_ids)
    (count,) = num_segments.scalar().extents()

    def row(*at: Size) -> Value:
        given = segment_ids[at].astype(INT64)
        # Negative ids go to an extra first row, which is dropped afterwards.
        checked = size_value(checked_index(where(given < 0, size_value(count - 1), given), count))
        return where(given < 0, 0, checked + 1)

    rows = compute(segment_ids.shape, row).unsqueeze([-1])
    zeros = full([count + 1, *x.shape[segment_ids.rank :]], literal(0, x.dtype))
    return take_spans(scatter_slices(zeros, rows, x, "add"), {0: Span(1, count)})


@operator(ours=True)
def MaxUnpool(x: Same, indices: Tensor, shape: Tensor) -> Same:
    """Zeros of `shape`, with each element of `x` at the row-major position that `indices` has."""
    check_indices(indices)
    _require_shape(x, indices.shape)
    zeros = full(shape.extents(), literal(0, x.dtype))
    places, rows = (each.reshape([x.size, 1]) for each in (indices, x))
    return _scatter(zeros, places, rows, "none", [zeros.size], False)


@operator(ours=True)
def UpdateCache(
    cache: Same, update: Same, starts: Tensor | None, *, axis: int = -2, circular: bool = False
) -> Same:
    """`cache` with `update` written along `axis`, from `starts[b]` on for batch entry b."""
    if (axis := cache.axis(axis)) == 0:
        raise ShapeError("axis cannot be the batch axis")
    room, length = cache.shape[axis], update.shape[update.axis(axis)]
    _require_shape(update, [*cache.shape[:axis], length, *cache.shape[axis + 1 :]])
    require(room - length, "an update of length {} does not fit a cache of {}", length, room)
    starts = full(cache.shape[:1], size_value(0)) if starts is None else starts.astype(INT64)
    starts = starts.reshape(cache.shape[:1])

    size, inner = size_value(room), product(cache.shape[axis + 1 :])

    def start_of(entry: Size) -> Value:
        start = starts[entry] - starts[entry] / size * size if circular else starts[entry]
        return size_value(checked_index(start, room if circular else room - length + 1, circular))

    def place(*at: Size) -> Value:
        time = start_of(at[0]) + size_value(at[axis])
        row = size_value(flatten_index(at[:axis], cache.shape[:axis]) * room)
        return (row + where(time < size, time, time - size)) * size_value(inner)

    # A scatter could then be done in place. Otherwise a formula is better, since it fuses.
    if cache.source in current_program().writable:
        places = compute(update.shape[: axis + 1], place)
        return patched(cache, places.reshape([places.size]), update.reshape([places.size, inner]))

    def element(*at: Size) -> Value:
        offset = size_value(at[axis]) - start_of(at[0])
        offset = where(offset < 0, offset + size, offset) if circular else offset
        inside = (offset >= 0) & (offset < size_value(length))
        source = checked_index(where(inside, offset, 0), length)
        new = update[(*at[:axis], source, *at[axis + 1 :])]
        return guard(length - 1, where(inside, new, cache[at]), cache[at])

    return compute(cache.shape, element)
