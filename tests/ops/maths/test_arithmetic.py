"""Division, rounding, shifts and trigonometry as operators. Accuracy is tested with the loops."""

import numpy as np
import pytest
from support import assert_same, check, graph_of, random

import ge
from ge.error import GraphError
from ge.es import all as ops

SHAPES = [(3, 35), (1, 17), (2, 1), (0, 4)]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_trigonometry(dtype):
    names = ["Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh"]

    def reference(x, y):
        return [*(getattr(np, name.lower())(x) for name in names), np.arctan2(x, y)]

    check(
        lambda x, y: [*(getattr(ops, name)(x) for name in names), ops.Atan2(x, y)],
        reference,
        *(
            [np.tanh(random(*shape, dtype=dtype)), random(shape[1], dtype=dtype)]
            for shape in SHAPES
        ),
        tolerance=8 * np.finfo(dtype).eps,
    )


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_division(dtype):
    def reference(x, y):
        with np.errstate(all="ignore"):
            return [x // y, x % y, np.fmod(x, y)]

    check(
        lambda x, y: [ops.FloorDiv(x, y), ops.FloorMod(x, y), ops.Mod(x, y)],
        reference,
        *([random(*shape, dtype=dtype), random(shape[0], 1, dtype=dtype)] for shape in SHAPES),
        tolerance=0,
    )


def test_a_long_quotient_in_one_lane_of_a_reduction():
    x = np.array([[1e30, *range(36)], [*range(36), -3e25]], np.float32)
    check(
        lambda x: ops.ReduceSum(ops.Mod(x, 7.0) + ops.Sin(x), [1]),
        lambda x: (np.fmod(x, 7) + np.sin(x)).sum(1),
        [x],
        [x[:, :1]],
    )


@pytest.mark.parametrize("name", ["Div", "FloorDiv", "Mod", "FloorMod"])
def test_division_of_sizes_stays_symbolic(name):
    def filled(x):
        rows, columns = ops.Unpack(ops.Shape(x), num=2)
        divide = getattr(ops, name)
        return ops.Fill(ops.Pack([divide(rows, 4), divide(rows, columns)]), 1.0)

    model = ge.compile(graph_of(filled, (["rows", "columns"], np.float32)))
    assert len(model.kernels) == 1
    assert all("rows" in size for size in model.outputs[0].shape)
    for shape, quotients, rests in [((11, 3), (2, 3), (3, 2)), ((5, 0), (1, 0), (1, 0))]:
        assert model(random(*shape)).shape == (rests if "Mod" in name else quotients)


def test_round_takes_halves_to_even():
    x = np.array([-2.5, -1.5, -0.5, -0.0, 0.5, 1.5, 2.4999998, 2**23 + 1, np.inf, np.nan], "f4")
    got = ge.compile(graph_of(ops.Round, x))(x)
    assert got[:-1].tobytes() == np.rint(x[:-1]).tobytes()
    assert np.isnan(got[-1])


def test_round_at_other_places():
    check(
        lambda x: [ops.Round(x, decimals=places) for places in (2, 0, -1)],
        lambda x: [np.round(x, places) for places in (2, 0, -1)],
        *([random(*shape) * 50] for shape in SHAPES),
        tolerance=0,
    )
    whole = np.arange(-40, 41, dtype=np.int32)
    check(lambda x: ops.Round(x, decimals=-1), lambda x: np.round(x, -1), [whole])
    huge = np.array([3e38], np.float32)
    assert_same(ge.compile(graph_of(lambda x: ops.Round(x, decimals=3), huge))(huge), huge)
    with pytest.raises(GraphError, match="decimals"):
        ge.compile(graph_of(lambda x: ops.Round(x, decimals=400), huge))


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int64])
def test_shifts_beyond_the_width(dtype):
    x, counts = random(9, 1, dtype=dtype), np.arange(-2, 70).astype(dtype)
    check(
        lambda x, n: [ops.BitShift(x, n, left=True), ops.BitShift(x, n, left=False)],
        lambda x, n: [x << n, x >> n],
        [x, counts],
    )


def test_swiglu():
    def reference(x):
        a, b = np.split(x, 2, axis=-1)
        return a / (1 + np.exp(-a)) * b

    check(ops.SwiGlu, reference, *([random(rows, 2 * columns)] for rows, columns in SHAPES))
