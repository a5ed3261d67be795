"""Procedures that put items in order: a merge sort, a selection and a heap.

An item is an int64 that stands for one element. No two are equal in the order, so it is stable.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from ge._base.symbolic import Size
from ge._base.types import BOOL, FLOAT32, FLOATS, INT32, INT64, UINT32, working_type
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.procedures import Cell, Memory, Procedure
from ge._compiler.loops.program import require
from ge._compiler.loops.tensor import checked_index
from ge._compiler.loops.values import Value, literal, size_value

Precedes: TypeAlias = Callable[[Value, Value], Value]

_INDEX_BITS = 32
_SCATTERING = 0x9E3779B1  # multiplying by this odd number makes a count look random


def below(left: Value, right: Value) -> Value:
    """`left < right`, with NaN as the largest value."""
    if left.dtype not in FLOATS:
        return left < right
    return (left < right) | (right.not_equal(right) & left.equal(left))


class Ranking(NamedTuple):
    item: Callable[[Size], Value]
    position: Callable[[Value], Value]
    precedes: Precedes


def by_position(length: Size, comes_first: Callable[[Size, Size], Value]) -> Ranking:
    """Items that are positions. `comes_first` must decide ties too."""

    def precedes(first: Value, second: Value) -> Value:
        return comes_first(checked_index(first, length), checked_index(second, length))

    return Ranking(size_value, lambda item: item, precedes)


def by_key(key: Callable[[Size], Value], length: Size, descending: bool) -> Ranking:
    """A key of up to 32 bits goes into the item, above its position: one comparison orders them."""
    if key(0).dtype.itemsize > 4 or (isinstance(length, int) and length > 2**_INDEX_BITS):

        def comes_first(first: Size, second: Size) -> Value:
            left, right = (key(second), key(first)) if descending else (key(first), key(second))
            is_earlier = size_value(first) < size_value(second)
            return below(left, right) | (is_earlier & ~below(right, left))

        return by_position(length, comes_first)
    require(2**_INDEX_BITS - length, "an axis of open size is too long to sort: it has {}", length)

    def item(position: Size) -> Value:
        number = _ordered_number(key(position))
        return ((-1 - number if descending else number) << _INDEX_BITS) | size_value(position)

    return Ranking(item, lambda item: item & (2**_INDEX_BITS - 1), Value.__lt__)


def _ordered_number(key: Value) -> Value:
    """An int64 in the range of int32, which orders as the key does."""
    if working_type(key.dtype) != FLOAT32:
        return key.astype(INT64) - (2**31 if key.dtype == UINT32 else 0)
    bits = (wide := key.astype(FLOAT32)).bitcast(INT32)
    size = where(wide.equal(wide), bits & (2**31 - 1), 2**31 - 1)
    return where(wide < 0, -size, size).astype(INT64)


def merge_sort(code: Procedure, runs: Memory, count: Value, precedes: Precedes) -> Value:
    """Sorts the first `count` items of `runs[0]`, bottom up. Gives the row that then holds them."""
    side, width = code.cell(0), code.cell(1)
    with code.as_long_as(width.value < count):
        with code.counting(0, count, width.value * 2) as start:
            middle, end = (code.keep((start + width.value * n).minimum(count)) for n in (1, 2))
            left, right = code.cell(start), code.cell(middle)
            with code.counting(start, end) as place:
                # An exhausted run reads a valid item again, which is then not chosen.
                first = code.keep(runs[side.value, left.value.minimum(middle - 1)])
                second = code.keep(runs[side.value, right.value.minimum(end - 1)])
                wins = (left.value >= middle) | precedes(second, first)
                from_right = code.keep((right.value < end) & wins)
                runs[1 - side.value, place] = where(from_right, second, first)
                right.value += from_right.astype(INT64)
                left.value += (~from_right).astype(INT64)
        side.value = 1 - side.value
        width.value *= 2
    return side.value


def select(code: Procedure, runs: Memory, length: Size, kept: Size, precedes: Precedes) -> None:
    """Moves the first `kept` in order of the items in `runs[0]` to its start, in any order.

    Candidates gather there. Whenever there are twice as many as needed, the better half stays, and
    the last of those becomes the bar that later items must clear.
    """
    most, total = size_value(kept), size_value(length)
    count = code.cell((most * 2).minimum(total))
    following, bar = code.cell(count.value), code.cell(0)
    with code.as_long_as((count.value > most) & (most > 0)):
        _partition_at(code, runs, count.value, most - 1, precedes)
        count.value, bar.value = most, runs[0, most - 1]
        with code.as_long_as((following.value < total) & (count.value < most * 2)):
            item = code.keep(runs[0, following.value])
            with code.when(precedes(item, bar.value)):
                runs[0, count.value] = item
                count.value += 1
            following.value += 1


def _partition_at(
    code: Procedure, runs: Memory, count: Value, rank: Value, precedes: Precedes
) -> None:
    """Quickselect: puts the item of that rank in its place, and those before it in front."""
    low, high = code.cell(0), code.cell(count - 1)
    with code.as_long_as(low.value < high.value):
        noise = ((low.value + high.value * 3) * _SCATTERING >> 16) & (2**24 - 1)
        chosen = code.keep(low.value + (noise * (high.value - low.value) >> 24))
        pivot, front = code.keep(runs[0, chosen]), code.cell(low.value)
        runs[0, chosen] = runs[0, high.value]
        with code.counting(low.value, high.value) as place:
            # Every item is swapped, so that there is no branch to mispredict.
            item = code.keep(runs[0, place])
            runs[0, place] = runs[0, front.value]
            runs[0, front.value] = item
            front.value += precedes(item, pivot).astype(INT64)
        runs[0, high.value] = runs[0, front.value]
        runs[0, front.value] = pivot
        low.value = where(front.value <= rank, front.value + 1, low.value)
        high.value = where(front.value >= rank, front.value - 1, high.value)


class Heap:
    """Gives out items in order, and sorts no more of them than are taken."""

    def __init__(self, code: Procedure, items: Memory, count: Cell, precedes: Precedes) -> None:
        self._code, self._items, self.count, self._precedes = code, items, count, precedes
        parent = code.cell(count.value >> 1)
        with code.as_long_as(parent.value > 0):
            parent.value -= 1
            self._sift(parent.value, code.keep(items[parent.value]))

    def pop(self) -> Value:
        first = self._code.keep(self._items[literal(0, INT64)])
        self.count.value -= 1
        self._sift(literal(0, INT64), self._code.keep(self._items[self.count.value]))
        return first

    def _sift(self, start: Value, item: Value) -> None:
        code, items, count = self._code, self._items, self.count.value
        hole, sinks = code.cell(start), code.cell(literal(True, BOOL))
        with code.as_long_as(sinks.value & (hole.value * 2 + 1 < count)):
            left = hole.value * 2 + 1
            right = (left + 1).minimum(count - 1)
            child = code.keep(where(self._precedes(items[right], items[left]), right, left))
            sinks.value = self._precedes(items[child], item)
            with code.when(sinks.value):
                items[hole.value] = items[child]
                hole.value = child
        items[hole.value] = item
