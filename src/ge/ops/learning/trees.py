"""Ensembles of decision trees.

A walk has no branch: a test picks the next node from a table, and a leaf leads to itself. So
several walks go in step, and the processor overlaps their loads instead of guessing their turns.
"""

from enum import IntEnum
from functools import partial

from ge._base.symbolic import Size, ceil_divide, minimum
from ge._base.types import FLOAT32, FLOAT64, INT64
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.procedures import Cell, Procedure
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.stages import Reduction
from ge._compiler.loops.tensor import (
    Tensor,
    checked_index,
    compute,
    gathered,
    reduce_over,
    vector_of,
)
from ge._compiler.loops.values import Value, choose, guard, literal, size_value
from ge.error import ShapeError
from ge.ops.core.definition import expect_one_of, operator
from ge.ops.learning.categories import ordinal

_WALKS = 8  # at once; each takes a register
_ROWS = 64  # that pass through a few trees while those are in the cache
_TYPICAL_STEPS = 40  # statements for one row and tree


class Test(IntEnum):
    """What a node asks of its feature. NaN passes only the tests that say so."""

    LEAF = 0
    AT_MOST = 1
    AT_MOST_OR_NAN = 2
    BELOW = 3
    BELOW_OR_NAN = 4
    EQUAL = 5  # a threshold of NaN is equal to any NaN


class _Field(IntEnum):
    IF_FAILED = 0
    IF_PASSED = 1
    FEATURE = 2
    LOWEST = 3  # of a leaf, its row of values
    SPAN = 4


def _records(nodes: Tensor, thresholds: Tensor) -> Tensor:
    """Every test as one: whether the feature's ordinal lies in a range."""
    bound = ordinal(thresholds)
    test, feature, passed, failed = (
        nodes.move_axis(1, 0).row(n).astype(bound.dtype) for n in range(4)
    )
    is_leaf, is_equality = test.equal(Test.LEAF), test.equal(Test.EQUAL)
    refuses_nan = (test.equal(Test.AT_MOST) | test.equal(Test.BELOW)).astype(bound.dtype)
    is_strict = (test.equal(Test.BELOW) | test.equal(Test.BELOW_OR_NAN)).astype(bound.dtype)
    lowest = where(is_leaf, feature, where(is_equality, bound, refuses_nan))
    fields = failed, passed, where(is_leaf, 0, feature), lowest, bound - is_strict - lowest
    return compute(
        [nodes.shape[0], len(fields)],
        lambda n, k: choose(k, range(len(fields)), [x[n] for x in fields]),
    )


def _at(x: Tensor, *at: Size) -> Value:
    return x[at]


@operator(ours=True)
def WalkTrees(
    x: Tensor,
    nodes: Tensor,
    thresholds: Tensor,
    trees: Tensor,
    values: Tensor,
    *,
    targets: int,
    combiner: str = "add",
) -> Tensor:
    """For each row of `x`, the values of the leaves that it reaches, combined in the trees' order.

    A row of `nodes` has a `Test`, a feature, and the next node if the test is passed and if it is
    failed. A leaf has its row of `values` for a feature, and is its own next node. A row of `trees`
    has a root, the depth, and the first of the `targets` that its leaves' values are for.
    """
    expect_one_of("combiner", combiner, ("add", "minimum", "maximum"))
    if [x.rank, values.rank, nodes.shape[1:], trees.shape[1:]] != [2, 2, (4,), (3,)]:
        raise ShapeError("x, nodes, trees and values must be matrices, of 4 and 3 columns for two")
    require_equal(thresholds.size, nodes.shape[0], "there are {} thresholds for {} nodes")
    dtype = FLOAT64 if x.dtype == FLOAT64 else FLOAT32
    features, values = ordinal(x.astype(dtype)), values.astype(dtype)
    records = _records(nodes, thresholds.reshape(nodes.shape[:1]).astype(dtype))
    (rows, columns), width, trees = x.shape, values.shape[1], trees.astype(INT64)
    count = vector_of(trees.shape[:1]).integer()
    require(targets - width, "a leaf has {} values for {} targets", width, targets)

    def of_walk(group: Size, walk: Size, column: int) -> Value:
        """A walk past the last tree repeats that one."""
        return trees[minimum(group * _WALKS + walk, count - 1), column]

    groups, walks = -(-count // _WALKS), range(min(count, _WALKS))
    depths = reduce_over("maximum", [groups], [len(walks)], lambda *at: of_walk(at[0], at[1], 1))
    code = Procedure("walk_trees", [ceil_divide(rows, _ROWS)])
    totals = code.output([rows, targets], dtype)
    first = code.task[0] * _ROWS

    def field(node: Cell, which: Size) -> Value:
        return records[checked_index(node.value, records.shape[0]), which]

    with code.loop(height := minimum(rows - first, _ROWS)) as n, code.loop(targets) as target:
        totals[first + n, target] = Reduction(combiner, ()).identity(dtype)
    with code.loop(groups) as group, code.loop(height) as n:
        places = [code.cell(of_walk(group, walk, 0).astype(records.dtype)) for walk in walks]
        remaining = code.cell(depths[group])
        with code.as_long_as(remaining.value > 0):
            moves = code.cell(literal(0, records.dtype))
            for place in places:
                column = field(place, _Field.FEATURE)
                feature = gathered(column, columns, False, partial(_at, features, first + n))
                passes = feature - field(place, _Field.LOWEST) <= field(place, _Field.SPAN)
                following = code.keep(field(place, checked_index(passes.astype(INT64), 2)))
                moves.value |= following ^ place.value
                place.value = following
            remaining.value = where(moves.value.equal(0), 0, remaining.value - 1)
        for walk, place in zip(walks, places, strict=True):
            is_real = guard(count - 1 - group * _WALKS - walk, size_value(1), size_value(0)) > 0
            with code.when(is_real):
                leaf = checked_index(code.keep(field(place, _Field.LOWEST)), values.shape[0])
                start = checked_index(of_walk(group, walk, 2), targets - width + 1)
                with code.loop(width, independent=True) as k:
                    at = first + n, start + k
                    totals[at] = Value.apply(combiner, totals[at], values[leaf, k])
    return code.finish(minimum(rows, _ROWS) * count * _TYPICAL_STEPS)[0]
