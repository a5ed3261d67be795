"""Operators on sequences, whose items may differ in shape and even in rank.

A sequence is two tensors. `rows` has an item in each row, padded to the largest. `shapes` has a row
for each item too: its rank, then its sizes after as many ones as fill the row.
"""

from collections.abc import Sequence

from ge._base.symbolic import Size, ceil_divide, is_negative, maximum, minimum
from ge._base.types import INT64
from ge._compiler.loops.checks import check
from ge._compiler.loops.control import with_rank
from ge._compiler.loops.procedures import Procedure
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.tensor import Tensor, checked_index, compute, vector_of
from ge._compiler.loops.values import Value, as_size, choose, guard, literal, size_value
from ge._runtime.description import MOST_ITEM_AXES
from ge.error import DataTypeError, ShapeError
from ge.ops.core.definition import operator

_WIDTH = 1 + MOST_ITEM_AXES


def _length(rows: Tensor, shapes: Tensor) -> Size:
    if not 0 < rows.rank <= _WIDTH or shapes.shape[1:] != (_WIDTH,) or shapes.dtype != INT64:
        raise ShapeError(f"{rows} and {shapes} are not the rows and the shapes of a sequence")
    return require_equal(rows.shape[0], shapes.shape[0], "a sequence has {} rows but {} shapes")


def _place(position: Tensor | None, length: Size, last: Size) -> Size:
    """A position from 0 to `last`, which is the default. A negative one counts from the end."""
    (given,) = [last] if position is None else position.scalar().sizes()
    problem = "position {} is outside a sequence of {} items"
    require(minimum(given + length, last - given, last), problem, given, length)
    return minimum(maximum(given + length * is_negative(given), 0), last)


def _shape_row(shape: Sequence[Size], column: Size) -> Value:
    if len(shape) > MOST_ITEM_AXES:
        raise ShapeError(f"an item has rank {len(shape)}, above the limit of {MOST_ITEM_AXES}")
    starts = [0, 1, *range(_WIDTH - len(shape), _WIDTH)]
    return choose(column, starts, [*map(size_value, (len(shape), 1, *shape))])


def _padded(x: Tensor, at: Sequence[Size]) -> Value:
    """The element, or zero outside the tensor."""
    value = x[at]
    for index, size in zip(at, x.shape, strict=True):
        value = guard(minimum(index, size - 1 - index), value, literal(0, x.dtype))
    return value


@operator(outputs="new_rows new_shapes", ours=True)
def InsertItem(
    rows: Tensor, shapes: Tensor, item: Tensor, position: Tensor | None
) -> tuple[Tensor, Tensor]:
    """A sequence with `item` before `position`, or at its end."""
    length, added = _length(rows, shapes), item.unsqueeze([0])
    if length == 0:
        rows = rows.astype(item.dtype)
    if rows.dtype != item.dtype:
        raise DataTypeError(f"the sequence holds {rows.dtype}, but the item is {item}")
    place = _place(position, length, length)
    rows, added = with_rank(rows, added.rank), with_rank(added, rows.rank)

    def inserted(old: Tensor, new: Value, i: Size, *at: Size) -> Value:
        later = guard(i - place - 1, _padded(old, (i - 1, *at)), new)
        return guard(place - 1 - i, _padded(old, (i, *at)), later)

    sizes = added.shape[1:] if length == 0 else map(maximum, rows.shape[1:], added.shape[1:])
    return (
        compute(
            [length + 1, *sizes], lambda i, *at: inserted(rows, _padded(added, (0, *at)), i, *at)
        ),
        compute(
            [length + 1, _WIDTH], lambda i, k: inserted(shapes, _shape_row(item.shape, k), i, k)
        ),
    )


@operator(outputs="new_rows new_shapes", ours=True)
def EraseItem(rows: Tensor, shapes: Tensor, position: Tensor | None) -> tuple[Tensor, Tensor]:
    """A sequence without the item at `position`, or without its last."""
    length = _length(rows, shapes)
    place = _place(position, length, length - 1)

    def erased(x: Tensor) -> Tensor:
        return compute(
            [maximum(length - 1, 0), *x.shape[1:]],
            lambda i, *at: guard(i - place, _padded(x, (i + 1, *at)), _padded(x, (i, *at))),
        )

    return erased(rows), erased(shapes)


def _item_shape(rows: Tensor, shapes: Tensor, place: Size) -> list[Size]:
    """An item's sizes. Where a formula makes the table, they may be known without a kernel."""
    columns, source = [0, *range(_WIDTH - rows.rank + 1, _WIDTH)], shapes.source
    has_formula = type(source) is Stage and not source.reduction
    known = [as_size(source.at((place, k))) if has_formula else None for k in columns]  # type: ignore[attr-defined]
    if None in known:
        values = [_padded(shapes, (place, k)) for k in columns]
        known = [*compute([len(values)], lambda k: choose(k, range(len(values)), values)).sizes()]
    rank, *sizes = (size for size in known if size is not None)
    require_equal(rank, rows.rank - 1, "an item of rank {} cannot be read beside those of rank {}")
    return [maximum(size, 0) for size in sizes]


@operator(ours=True)
def ItemAt(rows: Tensor, shapes: Tensor, position: Tensor) -> Tensor:
    """The item of a sequence at `position`. It must have the highest rank among the items."""
    length = _length(rows, shapes)
    place = _place(position, length, length - 1)
    return compute(_item_shape(rows, shapes, place), lambda *at: _padded(rows, (place, *at)))


@operator(outputs="rows shapes", ours=True)
def SplitIntoItems(
    x: Tensor, lengths: Tensor | None, *, axis: int = 0, keeps_axis: bool = True
) -> tuple[Tensor, Tensor]:
    """A sequence of the pieces of `x` along `axis`.

    A scalar in `lengths` is that of each piece, and the last may be shorter. Without `lengths` each
    has length 1, and then loses the axis unless it `keeps_axis`.
    """
    total = x.shape[axis := x.axis(axis)]
    if lengths is None and not keeps_axis:
        rows = x.move_axis(axis, 0)
        return rows, compute([total, _WIDTH], lambda _, k: _shape_row(rows.shape[1:], k))

    def read(index: Size, at: Sequence[Size]) -> Value:
        return _padded(x, (*at[:axis], index + at[axis], *at[axis + 1 :]))

    def shaped(length: Size) -> list[Size]:
        return [*x.shape[:axis], length, *x.shape[axis + 1 :]]

    if lengths is None or lengths.rank == 0:
        (step,) = [1] if lengths is None else lengths.sizes()
        require(step - 1, "a piece cannot have length {}", step)
        count = ceil_divide(total, step := maximum(step, 1))
        return (
            compute([count, *shaped(minimum(step, total))], lambda i, *at: read(i * step, at)),
            compute(
                [count, _WIDTH], lambda i, k: _shape_row(shaped(minimum(step, total - i * step)), k)
            ),
        )
    sizes = lengths.extents() or [0]
    require_equal(sum(sizes), total, "the lengths sum to {}, but the axis has size {}")
    starts, cases = [sum(sizes[:n]) for n in range(len(sizes))], range(len(sizes))
    return (
        compute(
            [lengths.size, *shaped(maximum(0, *sizes))],
            lambda i, *at: choose(i, cases, [read(start, at) for start in starts]),
        ),
        compute(
            [lengths.size, _WIDTH],
            lambda i, k: choose(i, cases, [_shape_row(shaped(size), k) for size in sizes]),
        ),
    )


@operator(ours=True)
def JoinItems(rows: Tensor, shapes: Tensor, *, axis: int, stacks: bool = False) -> Tensor:
    """A sequence's items, concatenated along `axis` or, if it `stacks`, along a new one."""
    length = _length(rows, shapes)
    require(length - 1, "the sequence is empty")
    shape = _item_shape(rows, shapes, 0)
    axis = rows.axis(axis, 0 if stacks else -1)
    column = -1 if stacks else _WIDTH - len(shape) + axis
    is_alike = compute(shapes.shape, lambda i, k: shapes[i, k].equal(_padded(shapes, (0, k))))
    is_free = vector_of([int(k == column) for k in range(_WIDTH)]) > 0
    check(is_alike | is_free, "the shapes of the items do not fit together")
    if stacks:
        return compute([length, *shape], lambda *at: _padded(rows, at)).move_axis(0, axis)
    lengths = compute([length], lambda i: shapes[i, column])
    (shape[axis],) = lengths.sum([0]).extents()
    code = Procedure("places_of_items")
    owners, offsets = code.output([shape[axis]], INT64), code.output([shape[axis]], INT64)
    filled = code.cell(0)
    with code.loop(length) as item, code.counting(0, lengths[item]) as offset:
        owners[filled.value], offsets[filled.value] = size_value(item), offset
        filled.value += 1
    owner, within = code.finish(shape[axis])

    def element(*at: Size) -> Value:
        row = checked_index(owner[at[axis]], length)
        index = checked_index(within[at[axis]], rows.shape[1 + axis])
        return _padded(rows, (row, *at[:axis], index, *at[axis + 1 :]))

    return compute(shape, element)
