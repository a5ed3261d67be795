"""No index in a user's formula reaches outside its tensor."""

import numpy as np
import pytest
from support import assert_same, check, graph_of, random

import ge
from ge.error import GraphError, InputError, ShapeError, UnsupportedError
from ge.ops import Float, checked_index, compute, operator, reduce_over

pytestmark = pytest.mark.usefixtures("forget_extensions")

X = random(4, 4)


def defined(body):
    @operator()
    def Formula(x: Float) -> Float:
        return body(x)

    return Formula


def each(element):
    return lambda x: compute(x.shape, lambda i, j: element(x, i, j))


@pytest.mark.parametrize("shape", [[4, 4], ["m", "n"]])
@pytest.mark.parametrize(
    ("body", "error", "problem"),
    [
        (each(lambda x, i, j: x[i, j + 1]), ShapeError, "axis 1 reaches element . of"),
        (each(lambda x, i, j: x[-1, j]), ShapeError, "axis 0 reaches element -1"),
        (each(lambda x, i, j: x[i * 10**9, j]), ShapeError, "reaches element .*000"),
        (each(lambda x, i, j: x[i * 2**64, j]), ShapeError, "too large"),
        (each(lambda x, i, j: x[i * j, j]), InputError, "index . is out of range for size 4"),
        (
            each(lambda x, i, j: x[checked_index((abs(x[i, j]) + 4).astype(np.dtype(int)), 99), j]),
            InputError,
            "out of range for size 4",
        ),
        (each(lambda x, i, j: x[x[i, j], j]), GraphError, "needs checked_index"),
        (each(lambda x, i, j: x.row(i)[j]), GraphError, "formula around it"),
        (each(lambda x, i, j: compute([4], lambda k: x[i, k])[j]), GraphError, "formula around"),
        (each(lambda x, i, j: 1.0), GraphError, "must give one element"),
        (lambda x: x.row(4), ShapeError, "no row 4"),
        (lambda x: compute([x.shape[0] - 5], lambda i: x[0, 0]), ShapeError, "-1 is negative"),
        (lambda x: reduce_over("add", [], [5], lambda k: x[k, 0]), ShapeError, "element . of"),
        (lambda x: reduce_over("sum", [], [4], lambda k: x[k, 0]), UnsupportedError, "'sum'"),
    ],
)
def test_a_mistake_is_an_error_that_names_the_node(body, error, problem, shape):
    with pytest.raises(error, match=f'Formula "Formula_0": .*{problem}'):
        ge.compile(graph_of(defined(body), (shape, np.float32)))(X)


def test_indices_that_are_in_range_but_not_provably():
    def body(x):
        rows, columns = x.shape
        return compute([rows], lambda i: x[i, i] + x[i, i * i % columns] + x.sum([1])[i])

    def reference(x):
        i = np.arange(len(x))
        return x[i, i] + x[i, i * i % max(x.shape[1], 1)] + x.sum(1)

    check(defined(body), reference, [X], [random(3, 20)], [random(0, 0)])


def test_a_product_is_still_scheduled_as_one():
    def body(x):
        return reduce_over("add", x.shape, x.shape[:1], lambda i, j, k: x[i, k] * x[k, j])

    model = ge.compile(graph_of(defined(body), (["m", "n"], np.float32)))
    assert "matmul" in model.explain()
    assert_same(model(X), X @ X)
