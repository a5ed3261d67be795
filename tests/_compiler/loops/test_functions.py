"""The math functions as generated code, against results of higher precision."""

import itertools

import mpmath
import numpy as np
import pytest
from support import graph_of

import ge
from ge._runtime.target import TARGETS
from ge.es import all as ops

FLOATS = [np.float32, np.float64]
MOST_ULP = 4
UNARY = {
    "Sin": "sin", "Cos": "cos", "Tan": "tan", "Asin": "arcsin", "Acos": "arccos", "Atan": "arctan",
    "Sinh": "sinh", "Cosh": "cosh", "Asinh": "arcsinh", "Acosh": "arccosh", "Atanh": "arctanh",
    "Log1p": "log1p",
}  # fmt: skip
DIVISIONS = {"Mod": np.fmod, "FloorMod": np.remainder, "FloorDiv": np.floor_divide}
# The widest vectors, and the target without fused multiply-adds.
RUNNABLE = [name for name, target in TARGETS.items() if target.runs_here()]
CHECKED_TARGETS = sorted({RUNNABLE[0], RUNNABLE[-1]})


def special(dtype):
    limits = np.finfo(dtype)
    sizes = [0, limits.smallest_subnormal, limits.tiny / 3, limits.tiny, 0.1, 0.5, 1, 3, 89.4]
    sizes += [1 - limits.epsneg, 1 + limits.eps, 710.4, limits.max / 1.5, limits.max, np.inf]
    return np.array([*sizes, *np.negative(sizes), np.nan], dtype)


def samples(dtype, count=20_000, seed=0):
    """Numbers of every exponent, moderate ones, and those where cancellation is worst."""
    generator, width = np.random.default_rng(seed), np.dtype(dtype).itemsize
    signs = generator.choice([-1, 1], count)
    parts = [
        generator.uniform(-1, 1, count),
        generator.uniform(-12, 12, count),
        signs * 2.0 ** generator.uniform(-30, 32, count),
        signs * (1 + signs[::-1] * 2.0 ** generator.uniform(-50, 0, count)),
        np.rint(2.0 ** generator.uniform(0, 26, count)) * (np.pi / 2),
        [16367173 * 2.0**72],  # the float32 nearest to a multiple of pi/2
    ]
    anything = np.frombuffer(generator.bytes(width * count), dtype)
    anything = anything[np.isfinite(anything)]
    return np.concatenate([special(dtype), *(np.asarray(x, dtype) for x in parts), anything])


def run(names, *inputs, target=None):
    graph = graph_of(lambda *x: [getattr(ops, name)(*x) for name in names], *inputs)
    return ge.compile(graph, options={"target": target} if target else None).run(list(inputs))


def assert_identical(got, want):
    np.testing.assert_array_equal(got, want)
    if want.dtype.kind == "f":
        np.testing.assert_array_equal(*(np.signbit(x[~np.isnan(want)]) for x in (got, want)))


def ulp_error(got, function, *inputs):
    """The largest error, after checking that NaN, infinities and zeros are exact."""
    with np.errstate(all="ignore"):
        exact = function(*(x.astype(np.longdouble) for x in inputs))
        rounded = exact.astype(got.dtype)
        ordinary = np.isfinite(rounded) & (exact != 0)
        assert_identical(got[~ordinary], rounded[~ordinary])
        unit = np.spacing(np.minimum(abs(rounded), np.finfo(got.dtype).max / 1.5))
        return (abs(got - exact) / unit)[ordinary].max()


@pytest.mark.parametrize("target", CHECKED_TARGETS)
@pytest.mark.parametrize("dtype", FLOATS)
def test_functions_of_one_argument(dtype, target):
    x = samples(dtype)
    for got, name in zip(run(UNARY, x, target=target), UNARY, strict=True):
        assert ulp_error(got, getattr(np, UNARY[name]), x) <= MOST_ULP, name


def test_the_float64_nearest_to_a_multiple_of_half_pi():
    x = np.array([6381956970095103 * 2.0**797])
    with mpmath.workprec(1200):
        want = [[float(f(mpmath.mpf(x[0])))] for f in (mpmath.sin, mpmath.cos, mpmath.tan)]
    np.testing.assert_allclose(run(["Sin", "Cos", "Tan"], x), want, rtol=5e-16)


def pairs(dtype):
    first = samples(dtype)
    second = np.random.default_rng(1).permutation(first)
    edges = np.array(list(itertools.product(special(dtype), repeat=2)))
    with np.errstate(all="ignore"):
        multiples = second * np.rint(np.linspace(1, 2**26, len(second))).astype(dtype)
    return (
        np.concatenate([edges[:, 0], first, multiples]),
        np.concatenate([edges[:, 1], second, second]),
    )


@pytest.mark.parametrize("target", CHECKED_TARGETS)
@pytest.mark.parametrize("dtype", FLOATS)
def test_functions_of_two_arguments(dtype, target):
    x, y = pairs(dtype)
    angle, *divided = run(["Atan2", *DIVISIONS], x, y, target=target)
    assert ulp_error(angle, np.arctan2, x, y) <= MOST_ULP
    with np.errstate(all="ignore"):
        for got, function in zip(divided, DIVISIONS.values(), strict=True):
            assert_identical(got, function(x, y))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64, np.uint64])
def test_integer_division_never_traps(dtype):
    limits = np.iinfo(dtype)
    numbers = [n for n in (limits.min, -7, -2, -1, 0, 1, 2, 7, limits.max) if n >= limits.min]
    x, y = np.array(numbers, dtype)[:, None], np.array(numbers, dtype)
    with np.errstate(all="ignore"):
        for got, function in zip(run(DIVISIONS, x, y), DIVISIONS.values(), strict=True):
            assert_identical(got, function(x, y))
