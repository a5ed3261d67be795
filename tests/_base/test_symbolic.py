"""Whatever is simplified or proved of an expression must hold for plain integers."""

import itertools
import operator

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ge._base.symbolic import (
    Broadcast,
    Index,
    Symbol,
    ceil_divide,
    flatten_index,
    floor_divide,
    high_of,
    low_of,
    maximum,
    minimum,
    nonnegative,
    replace,
    stride_along,
    unflatten_index,
    within,
)
from ge._base.symbolic.expression import _prove_nonnegative

M, N = Symbol("m"), Symbol("n")
ROW, COLUMN, LANE = Index(0, M), Index(1, N), Index(2, 4)
VARIABLES = [M, N, ROW, COLUMN, LANE]
POINTS = [
    dict(zip(VARIABLES, (m, n, row, column, lane), strict=True))
    for m, n, lane in itertools.product([1, 2, 7], [1, 3, 16], [0, 3])
    for row, column in {(0, 0), (m - 1, n - 1), (m // 2, n // 3)}
]
EMPTY_POINTS = [{M: 0, N: 0}, {M: 0, N: 5}, {M: 4, N: 0}]

thorough = settings(max_examples=400, derandomize=True, deadline=None, database=None)

# A tree is a leaf or (symbolic function, plain function, left tree, right tree).
ARITHMETIC = [(each, each) for each in (operator.add, operator.sub, operator.mul)]
ARITHMETIC += [(minimum, min), (maximum, max)]
DIVISIONS = [(floor_divide, operator.floordiv), (operator.mod, operator.mod)]
DIVISIONS += [(ceil_divide, lambda a, b: -(-a // b))]


def trees(variables):
    leaves = st.sampled_from(variables) | st.integers(-9, 17)
    sizes = st.sampled_from([M, N]) | st.integers(1, 16)

    def branches(kinds, left, right):
        return st.builds(lambda kind, *sides: (*kind, *sides), st.sampled_from(kinds), left, right)

    divisors = sizes | branches([ARITHMETIC[0], *ARITHMETIC[2:]], sizes, sizes)
    return st.recursive(
        leaves,
        lambda x: branches(ARITHMETIC, x, x) | branches(DIVISIONS, x, divisors),
        max_leaves=8,
    )


def simplified(tree):
    return tree[0](*map(simplified, tree[2:])) if isinstance(tree, tuple) else tree


def plain(tree, point):
    if isinstance(tree, tuple):
        return tree[1](*(plain(side, point) for side in tree[2:]))
    return point.get(tree, tree)


def values(tree, points):
    """At the points where nothing is divided by zero."""
    for point in points:
        try:
            yield point, plain(tree, point)
        except ZeroDivisionError:
            continue


@thorough
@given(trees(VARIABLES))
def test_simplification_and_bounds(tree):
    size = simplified(tree)
    for point, value in values(tree, POINTS):
        assert replace(size, point) == value
        assert low_of(size) <= value <= high_of(size)


@thorough
@given(trees([M, N]))
def test_sizes_may_be_zero(tree):
    for point, value in values(tree, EMPTY_POINTS):
        assert replace(simplified(tree), point) == value


@thorough
@given(trees(VARIABLES), trees(VARIABLES))
def test_nothing_false_is_proved(left, right):
    tree = (operator.sub, operator.sub, left, right)
    size, numbers = simplified(tree), [value for _, value in values(tree, POINTS)]
    assert not nonnegative(size - min(numbers) - 1)
    assert not nonnegative(max(numbers) - 1 - size)


@thorough
@given(trees(VARIABLES))
def test_strides(tree):
    if (stride := stride_along(simplified(tree), LANE)) is not None:
        for point, value in values(tree, POINTS):
            assert value - plain(tree, point | {LANE: 0}) == replace(stride, point) * point[LANE]


def test_equal_polynomials_are_one_object():
    assert (M + N) * (M - N) is M * M - N * N
    assert minimum(N, M, N + 1) is minimum(M, N)
    assert (M + 1) * 2 - 2 * M == 2
    with pytest.raises(TypeError, match="run time"):
        bool(M - N)


def test_a_reshape_and_its_inverse_cancel():
    indices, shape = (ROW, COLUMN, LANE), (M, N, 4)
    position = flatten_index(indices, shape)
    assert unflatten_index(position, shape) == indices
    assert flatten_index(unflatten_index(position, (2 * N, 2, M)), (2 * N, 2, M)) is position


def test_what_must_be_provable():
    assert within(ROW * N + COLUMN, M * N) and within(COLUMN // 3, ceil_divide(N, 3))
    assert within(ROW % 8, 8) and nonnegative(M - minimum(M, 512))
    assert not within(ROW + 1, M) and not nonnegative(M - 1)


@pytest.mark.parametrize(
    ("m", "n", "want"), [(0, 1, 0), (1, 0, 0), (1, 1, 1), (5, 1, 5), (5, 5, 5)]
)
def test_broadcast_is_not_the_maximum(m, n, want):
    assert replace(Broadcast.build(M, N), {M: m, N: n}) == want


def test_the_text_of_a_deep_size_is_short():
    size = Symbol("n")
    for _ in range(20):
        size = size // 3 + size // 5
    assert len(str(size)) < 1100


@thorough
@given(trees(VARIABLES))
def test_an_example_never_refutes_what_has_a_proof(tree):
    if not isinstance(size := simplified(tree), int):
        examples = [x for x in size.examples if x is not None]
        assert all(size.low <= x <= size.high for x in examples)
        assert min(examples, default=0) >= 0 or not _prove_nonnegative(size, iter(range(100)))
