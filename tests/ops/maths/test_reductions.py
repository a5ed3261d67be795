"""Reductions, softmax and the norms."""

import numpy as np
import pytest
from scipy import special
from support import random
from tables import assert_refused, check_table

from ge.error import ShapeError
from ge.es import all as es

SIZES = [(3, 17), (1, 35), (40, 1)]


@pytest.mark.parametrize("axes", [(-1,), (0,), (0, 2), (2, 1, 0)])
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_reductions(axes, dtype):
    def table(x):
        return [
            (es.ReduceSum(x, axes), lambda x: x.sum(axes, dtype)),
            (
                es.ReduceSumD(x, axes=axes, keep_dims=True),
                lambda x: x.sum(axes, dtype, keepdims=True),
            ),
            (es.ReduceMean(x, axes), lambda x: x.mean(axes).astype(dtype)),
            (es.ReduceMax(x, axes, keep_dims=True), lambda x: x.max(axes, keepdims=True)),
            (es.ReduceMin(x, axes), lambda x: x.min(axes)),
            (es.ReduceProd(x, axes), lambda x: x.prod(axes, dtype)),
            (es.ReduceAll(x > -2, axes), lambda x: (x > -2).all(axes)),
            (es.ReduceAny(x > 2, axes), lambda x: (x > 2).any(axes)),
            (
                es.ReduceLogSumExp(x * 99, axes),
                lambda x: special.logsumexp(np.float32(x * 99), axes),
            ),
        ]

    check_table(table, *([random(m, 2, n, dtype=dtype)] for m, n in SIZES))


def test_reductions_of_nothing():
    def table(x):
        values = {es.ReduceSum: 0, es.ReduceProd: 1, es.ReduceMean: np.nan, es.ReduceMax: -np.inf}
        values |= {es.ReduceMin: np.inf, es.ReduceLogSumExp: -np.inf}
        return [
            *(
                (kind(x, [1]), lambda x, n=n: np.full(len(x), n, "f4") if not x.size else x[:, 0])
                for kind, n in values.items()
            ),
            (es.ReduceAll(x > 0, [1]), lambda x: (x > 0).all(1)),
            (es.ReduceAny(x > 0, [1]), lambda x: (x > 0).any(1)),
            (es.ReduceSum(x, []), lambda x: x),
            (es.ReduceSum(x, [], noop_with_empty_axes=False), np.sum),
        ]

    check_table(table, [random(3, 0)], [random(2, 1)], [random(0, 2)[:, :1]])


def test_the_mean_of_small_integers_does_not_overflow():
    check_table(lambda x: [(es.ReduceMean(x, [0]), lambda x: x[0])], [np.full(300, 127, np.int8)])


def test_softmax():
    def table(x):
        return [
            (es.SoftmaxV2(x), lambda x: special.softmax(x, -1)),
            (es.SoftmaxV2(x * 1e4, axes=[0, 2]), lambda x: special.softmax(x * 1e4, (0, 2))),
            (es.LogSoftmaxV2(x, axes=[1]), lambda x: special.log_softmax(x, 1)),
            (es.SoftmaxFromAxis(x), lambda x: special.softmax(x, (1, 2))),
            (es.SoftmaxFromAxis(x, axis=0, logarithm=True), special.log_softmax),
        ]

    masked = np.where(np.tri(2, 5, dtype=bool), random(1, 2, 5), -np.inf)
    check_table(table, *([random(m, 2, n)] for m, n in SIZES), [masked])


def test_softmax_of_halves():
    def table(x):
        return [(es.SoftmaxV2(x, half_to_float=True), lambda x: special.softmax(np.float32(x)))]

    check_table(table, [random(35, dtype=np.float16)])


def test_norms():
    def rows(results, references):
        return list(zip(results, references, strict=True))

    def layer_norm(axes, epsilon, last):
        def mean(x, *_):
            return x.mean(axes, keepdims=True)

        def variance(x, *_):
            return x.var(axes, keepdims=True)

        def rstd(x, *_):
            return (variance(x) + epsilon) ** -0.5

        return (
            lambda x, g, b: (x - mean(x)) * rstd(x) * g + b,
            mean,
            rstd if last == "rstd" else variance,
        )

    def rms(x, gamma, beta):
        return (np.square(x).mean(-1, keepdims=True) + 1e-6) ** -0.5

    def table(*inputs):
        x, gamma, beta = inputs
        return [
            *rows(es.LayerNorm(*inputs, begin_norm_axis=1), layer_norm((1, 2), 1e-7, "variance")),
            *rows(
                es.LayerNormV3(*inputs, begin_norm_axis=-1, epsilon=0.1), layer_norm(2, 0.1, "rstd")
            ),
            *rows(es.LayerNormV4(x, es.Shape(gamma), gamma, beta), layer_norm(2, 1e-5, "rstd")),
            *rows(es.RmsNorm(x, gamma), [lambda x, g, b: x * rms(x, g, b) * g, rms]),
        ]

    calls = ([random(m, 2, n), random(n), random(n, seed=1)] for m, n in [*SIZES, (0, 3)])
    check_table(table, *calls, tolerance=1e-4)


def test_layer_norm_far_from_zero():
    def table(x):
        return [
            (
                es.LayerNormV4(x, [768]).y,
                lambda x: np.float32((x - x.mean(dtype=float)) / x.std(dtype=float)),
            )
        ]

    check_table(table, [random(768) + 1000], tolerance=1e-3)


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("axis 2 is out of range", lambda x: es.ReduceSum(x, [2])),
        ("one axis twice", lambda x: es.ReduceMax(x, [1, -1])),
        ("axis -3", lambda x: es.SoftmaxV2(x, axes=[-3])),
        ("do not broadcast", lambda x: es.LayerNorm(x, random(2), random(2), begin_norm_axis=1).y),
        ("normalized_shape has 2", lambda x: es.LayerNormV4(x, [2]).y),
    ],
)
def test_errors(text, function):
    assert_refused(ShapeError, text, function, random(2, 3))
