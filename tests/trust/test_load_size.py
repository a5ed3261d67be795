"""Tensors with more elements than 32 bits count, and graphs far deeper than Python's stack."""

import gc

import numpy as np
import pytest
from support import graph_of

import ge
from ge.es import all as es
from ge.graph import DataType, Graph

ROWS, COLUMNS = 2**16 + 3, 2**15 + 5
STEP = 2048  # rows that are compared at once


@pytest.fixture(scope="module")
def huge():
    """Its period divides no power of two, so an offset that wraps reads another value."""
    x = np.resize(np.tile(np.arange(101, dtype="i1"), 1000), (ROWS, COLUMNS))
    x[-1, -2] = 127
    assert x.size > 2**31
    return x


def flat(x):
    return es.Reshape(x, [-1])


def wide(x, dtype=DataType.DT_INT64):
    return es.Cast(x, dst_type=dtype)


PLACES = np.array([0, 2**31 - 1, 2**31, ROWS * COLUMNS - 2])
# Each has a graph, and a function that gives the parts of the result, along its first axis.
CASES = {
    "elementwise": (lambda x: x * x + 1, lambda x: (r * r + 1 for r in rows(x))),
    "broadcast": (lambda x: x - x[-1], lambda x: (r - x[-1] for r in rows(x))),
    "sum": (lambda x: es.ReduceSum(wide(flat(x)), [0], keep_dims=True), lambda x: [x.sum()[None]]),
    "sum of rows": (lambda x: es.ReduceSum(wide(x), [1]), lambda x: [x.sum(1)]),
    "maximum of columns": (lambda x: es.ReduceMax(x, [0]), lambda x: [x.max(0)]),
    "argmax": (
        lambda x: flat(es.ArgMaxV2(flat(x), 0, dtype=DataType.DT_INT64)),
        lambda x: [np.array([x.size - 2])],
    ),
    "transpose": (
        lambda x: es.Transpose(es.Reshape(x, [-1, 13]), [1, 0]),
        lambda x: rows(x.reshape(-1, 13).T, 1),
    ),
    "gather": (lambda x: es.Gather(flat(x), PLACES), lambda x: [x.ravel()[PLACES]]),
    "gather rows": (lambda x: es.Gather(x, np.array([ROWS - 1, 1], "i4")), lambda x: [x[[-1, 1]]]),
    "slice": (lambda x: flat(x)[2**31 - 9 :: 3], lambda x: [x.ravel()[2**31 - 9 :: 3]]),
    "concat": (
        lambda x: es.ConcatD([flat(x), x[1]], concat_dim=0),
        lambda x: [*(r.ravel() for r in rows(x)), x[1]],
    ),
    "matmul": (
        lambda x: wide(x, DataType.DT_FLOAT) @ np.ones((COLUMNS, 2), "f4"),
        lambda x: [x.sum(1, "i4").astype("f4")[:, None].repeat(2, 1)],
    ),
}


def rows(x, step=STEP):
    return (x[first : first + step] for first in range(0, len(x), step))


@pytest.mark.long
@pytest.mark.parametrize("case", CASES)
def test_a_tensor_of_over_2_to_the_31_elements(case, huge):
    function, parts = CASES[case]
    for shape in (huge.shape, ("rows", "columns")):
        got, first = ge.compile(graph_of(function, (shape, "i1")))(huge), 0
        for part in parts(huge):
            assert np.array_equal(got[first : first + len(part)], part), (shape, first)
            first += len(part)
        assert first == len(got)
        del got


@pytest.mark.parametrize("length", [1500, pytest.param(100_000, marks=pytest.mark.long)])
def test_a_chain(length, tmp_path):
    def chain(x, absolute=es.Abs):
        result = x
        for _ in range(length // 2):
            result = absolute(result + x)
        return result

    x = np.array([[-3, 0, 5]] * 2)
    graph, want = graph_of(chain, (["n", 3], "i8")), chain(x, abs)
    graph.save_to_air(tmp_path / "chain.air")
    (graph := Graph("chain")).load_from_air(tmp_path / "chain.air")
    assert len(graph.nodes) > length
    model = ge.compile(graph)
    model.save(tmp_path / "chain.om")
    assert (model(x) == want).all() and (ge.load(tmp_path / "chain.om")(x) == want).all()
    del graph, model
    gc.collect()
