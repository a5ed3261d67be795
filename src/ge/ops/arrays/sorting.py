"""Sorting, and what is built on it. Every sort is stable, and takes NaN for the largest value."""

from ge._base.symbolic import Size, product
from ge._base.types import BOOL, INT64
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.procedures import Procedure
from ge._compiler.loops.program import require
from ge._compiler.loops.tensor import Tensor, checked_index, compute, full, reduce_over
from ge._compiler.loops.values import Value, guard, literal, size_value
from ge.error import ShapeError
from ge.graph import DataType
from ge.ops.arrays.gathering import GatherElements, take
from ge.ops.arrays.ranking import Ranking, below, by_key, by_position, merge_sort, select
from ge.ops.arrays.scattering import scatter_slices
from ge.ops.core.definition import Same, operator
from ge.ops.maths.scans import index_type, running, true_positions
from ge.ops.nn.layouts import expect_shape

_STEPS_TO_SELECT, _STEPS_TO_SORT = 4, 64  # for each element


def _first_positions(code: Procedure, length: Size, kept: Size, ranking: Ranking) -> Tensor:
    """For each task, the positions of the first `kept` of its elements, in order."""
    runs, order = code.scratch([2, length], INT64), code.output([*code.tasks, kept], INT64)
    with code.loop(length, independent=True) as i:
        runs[0, i] = ranking.item(i)
    if kept != length:
        select(code, runs, length, kept, ranking.precedes)
    side = merge_sort(code, runs, size_value(kept), ranking.precedes)
    with code.loop(kept, independent=True) as i:
        order[(*code.task, i)] = ranking.position(runs[side, i])
    return code.finish(steps=length * _STEPS_TO_SELECT + kept * _STEPS_TO_SORT)[0]


def sorted_order(
    x: Tensor, axis: int = -1, descending: bool = False, kept: Size | None = None
) -> Tensor:
    """NumPy's stable `argsort`, or the first `kept` of it."""
    keys = x.move_axis(axis, -1)
    *outer, length = keys.shape
    code = Procedure("sort", outer)
    ranking = by_key(lambda position: keys[(*code.task, position)], length, descending)
    order = _first_positions(code, length, length if kept is None else kept, ranking)
    return order.move_axis(-1, axis)


@operator(outputs="y1 y2", jumps=True)
def Sort(
    x: Same,
    *,
    axis: int = -1,
    descending: bool = False,
    stable: bool = False,
    y2_dtype: DataType = DataType.DT_INT32,
) -> tuple[Tensor, Tensor]:
    """The sorted values along `axis`, and the indices that they came from."""
    order = sorted_order(x, axis, descending)
    return GatherElements(x, order, dim=axis), order.astype(index_type(y2_dtype))


@operator(outputs="values indices", jumps=True)
def TopKV2(
    x: Same,
    k: Tensor,
    *,
    sorted: bool = True,
    dim: int = -1,
    largest: bool = True,
    indices_dtype: int = 3,
) -> tuple[Tensor, Tensor]:
    """The `k` largest or smallest values along `dim`, in order, and their indices."""
    (count,), size = k.scalar().extents(), x.shape[x.axis(dim)]
    require(size - count, "k is {} but the axis has size {}", count, size)
    order = sorted_order(x, dim, largest, count)
    return GatherElements(x, order, dim=dim), order.astype(index_type(indices_dtype))


@operator(outputs="values indices", jumps=True)
def TopK(
    x: Same, k: Tensor, *, sorted: bool = True, largest: bool = True, dim: int = -1
) -> tuple[Tensor, Tensor]:
    """TopKV2 with int32 indices."""
    return TopKV2(x, k, dim=dim, largest=largest)


def _row_order(rows: Tensor) -> Tensor:
    """The indices that sort a matrix's rows lexicographically."""
    (count, width), code = rows.shape, Procedure("sort")

    def precedes(first: Size, second: Size) -> Value:
        verdict = code.cell(0)
        with code.loop(width) as k, code.when(verdict.value.equal(0)):
            left, right = rows[first, k], rows[second, k]
            verdict.value = below(left, right).astype(INT64) - below(right, left).astype(INT64)
        is_earlier = size_value(first) < size_value(second)
        return where(verdict.value.equal(0), is_earlier, verdict.value > 0)

    return _first_positions(code, count, count, by_position(count, precedes))


@operator(outputs="y first inverse counts", ours=True, jumps=True)
def UniqueSlices(
    x: Same, *, axis: int = 0, sorted: bool = True
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """NumPy's `unique` along `axis`, with all of its extras. Unsorted, the order is that in `x`."""
    moved = x.move_axis(axis, 0)
    count, width = moved.shape[0], product(moved.shape[1:])
    order = _row_order(rows := moved.reshape([count, width]))
    rows = take(rows, order)

    def differs(n: Size, k: Size) -> Value:
        return guard(n - 1, below(rows[n - 1, k], rows[n, k]), literal(False, BOOL))

    changes = reduce_over("maximum", [count], [width], differs)
    begins = compute([count], lambda n: changes[n] | size_value(n).equal(0))
    starts = true_positions(begins)
    groups = running(begins.astype(INT64), 0, Value.__add__, 0) - 1
    inverse = scatter_slices(full([count], size_value(0)), order.unsqueeze([1]), groups)
    first = take(order, starts)
    counts = compute(
        starts.shape,
        lambda n: guard(starts.size - 2 - n, starts[n + 1], size_value(count)) - starts[n],
    )
    if not sorted:
        arrival = sorted_order(first)
        first, counts = take(first, arrival), take(counts, arrival)
        inverse = take(sorted_order(arrival), inverse)
    return take(x, first, axis), first, inverse, counts


@operator(outputs="y idx", jumps=True)
def Unique(x: Same, *, out_idx: DataType = DataType.DT_INT32) -> tuple[Tensor, Tensor]:
    """The distinct values of a vector as they first occur, and where each element is among them."""
    if x.rank != 1:
        raise ShapeError(f"x must have rank 1, not {x.rank}")
    y, _, inverse, _ = UniqueSlices(x, sorted=False)
    return y, inverse.astype(index_type(out_idx))


@operator(outputs="out", jumps=True)
def SearchSorted(
    sorted_sequence: Same,
    values: Same,
    sorter: Tensor | None,
    *,
    dtype: DataType = DataType.DT_INT64,
    right: bool = False,
) -> Tensor:
    """The first place, or the last if `right`, at which each value fits into its sorted row.

    There is one row, or one for each row of `values`. `sorter` holds the indices that sort it.
    """
    rows = sorted_sequence if sorter is None else GatherElements(sorted_sequence, sorter, dim=-1)
    length = rows.shape[rows.axis(-1)]
    if rows.rank > 1:
        rows = expect_shape(rows, "sorted_sequence", *values.shape[:-1], length)
    if length == 0:
        return full(values.shape, literal(0, index_type(dtype)))
    code = Procedure("search", values.shape)
    places, low, high = code.output(values.shape, INT64), code.cell(0), code.cell(length)
    with code.as_long_as(low.value < high.value):
        middle = code.keep((low.value + high.value) >> 1)
        item = rows[(*code.task[: rows.rank - 1], checked_index(middle, length))]
        value = values[code.task]
        is_later = code.keep(~below(value, item) if right else below(item, value))
        low.value = where(is_later, middle + 1, low.value)
        high.value = where(is_later, high.value, middle)
    places[code.task] = low.value
    return code.finish(steps=_STEPS_TO_SORT)[0].astype(index_type(dtype))
