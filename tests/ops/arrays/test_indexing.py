"""Searches, triangles, one-hot codes, reversal and gathering by coordinates."""

import numpy as np
import pytest
from support import check, graph_of, random

import ge
from ge.error import DataTypeError, InputError, ShapeError
from ge.es import all as ops
from ge.graph import DataType

SHAPES = [(2, 3, 35), (1, 17, 1), (3, 1, 17), (0, 2, 4)]


@pytest.mark.parametrize(("dtype", "axis"), [(np.int8, -1), (np.float32, 1), (np.bool_, 2)])
def test_the_first_extreme_is_found(dtype, axis):
    def search(x):
        narrow = ops.ArgMin(x, axis, dtype=DataType.DT_INT32)
        return [
            ops.ArgMaxV2(x, axis),
            narrow,
            *ops.ArgMaxWithValue(x, dimension=axis, keep_dims=True),
        ]

    def reference(x):
        kept = x.argmax(axis, keepdims=True).astype(np.int32)
        return [x.argmax(axis), x.argmin(axis).astype(np.int32), kept, x.max(axis, keepdims=True)]

    check(search, reference, *([random(*shape, dtype=dtype)] for shape in SHAPES))


def test_nan_wins_a_search():
    x = random(4, 35)
    x[0, [20, 33]], x[1], x[2, 34], x[2, 3] = np.nan, -np.inf, np.nan, np.inf
    check(
        lambda x: [ops.ArgMaxV2(x, 1), ops.ArgMin(x, 1)], lambda x: [x.argmax(1), x.argmin(1)], [x]
    )


def test_a_search_through_computed_values():
    x, scale = random(300, 257), np.float32(1.7)
    check(lambda x: ops.ArgMaxV2(x * scale + 0.3, 1), lambda x: x.argmax(1), [x], [x[:5, :9]])


def test_an_empty_axis_has_no_extreme():
    model = ge.compile(graph_of(lambda x: ops.ArgMaxV2(x, 0), (["n"], np.float32)))
    with pytest.raises(ShapeError, match="axis 0 is empty"):
        model(random(0))


def test_triangles():
    diagonals = (0, 2, -1, 2**40)
    x = [random(*shape) for shape in SHAPES]
    x[0][:, 0, 5] = np.nan
    check(
        lambda x: [op(x, diagonal=k) for op in (ops.Tril, ops.Triu) for k in diagonals],
        lambda x: [op(x, min(k, 99)) for op in (np.tril, np.triu) for k in diagonals],
        *([each] for each in x),
    )


@pytest.mark.parametrize("axis", [-1, 0, 2])
def test_one_hot(axis):
    def reference(x):
        return np.moveaxis(np.where(x[..., None] == np.arange(7), 2.5, -1), -1, axis).astype("f4")

    calls = ([random(*shape, dtype=np.int32)] for shape in SHAPES)
    check(lambda x: ops.OneHot(x, 7, 2.5, -1.0, axis=axis), reference, *calls)


def test_reverse_and_shapes():
    def function(x):
        return [ops.ReverseV2(x, [0, -1]), ops.ReverseV2(x, []), *ops.ShapeN([x, x[..., None]], 2)]

    def reference(x):
        return [x[::-1, :, ::-1], x, np.int32(x.shape), np.int32([*x.shape, 1])]

    check(function, reference, *([random(*shape)] for shape in SHAPES))


@pytest.mark.parametrize("count", [0, 1, 2, 3])
def test_gather_nd(count):
    def call(rows, *shape):
        limits = np.array(shape[:count], np.int64)
        return [random(*shape), random(rows, count, dtype=np.int64) % (2 * limits) - limits]

    def reference(x, indices):
        return np.array([x[tuple(row)] for row in indices], "f4").reshape(
            len(indices), *x.shape[count:]
        )

    check(
        lambda x, indices: ops.GatherNd(x, indices, negative_index_support=True),
        reference,
        *(call(17, 2, 3, 35), call(1, 1, 17, 1), call(0, 3, 1, 2)),
    )


@pytest.mark.parametrize("index", [[0, 3], [2, 0], [-1, 0]])
def test_gather_nd_checks_every_coordinate(index):
    x, indices = random(2, 3), np.array([index])
    with pytest.raises(InputError, match="out of range"):
        ge.compile(graph_of(ops.GatherNd, x, indices))(x, indices)


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda x: ops.Tril(x[0]), ShapeError),
        (lambda x: ops.OneHot(x, 3, 1, 0), DataTypeError),
        (lambda x: ops.OneHot(ops.Shape(x), -3, 1, 0), ShapeError),
        (lambda x: ops.ArgMaxV2(x, 2), ShapeError),
        (lambda x: ops.ArgMaxV2(x, 1, dtype=DataType.DT_INT8), ShapeError),
        (lambda x: ops.ArgMin(x, 0, dtype=DataType.DT_FLOAT), DataTypeError),
        (lambda x: ops.ReverseV2(x, [1, -1]), ShapeError),
        (lambda x: ops.GatherNd(x, [[0, 0, 0]]), ShapeError),
        (lambda x: ops.GatherNd(x, 0), ShapeError),
        (lambda x: ops.SwiGlu(x, dim=0), ShapeError),
    ],
)
def test_bad_operands_are_refused(function, error):
    with pytest.raises(error):
        ge.compile(graph_of(function, random(3, 200)))
