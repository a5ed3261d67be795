"""The generated math functions and conversions, against wider arithmetic."""

import ml_dtypes
import numpy as np
import pytest
from fences import HOST_TARGETS
from scipy import special
from support import assert_same, graph_of, random

import ge
from ge.es import all as es

FUNCTIONS = {
    "Exp": np.exp,
    "Expm1": np.expm1,
    "Log": np.log,
    "Log1p": np.log1p,
    "Tanh": np.tanh,
    "Erf": lambda x: special.erf(x.astype(float)),
    "Sqrt": np.sqrt,
}
MOST_ULPS = 6

pytestmark = [
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
    pytest.mark.parametrize("target", HOST_TARGETS),
]


def run(function, target, *inputs):
    return ge.compile(graph_of(function, *inputs), options={"target": target}).run(inputs)


def special_values(dtype):
    limits = np.finfo(dtype)
    tiny = [0, limits.smallest_subnormal, limits.smallest_normal, limits.eps]
    sizes = np.array([*tiny, 0.5, 1, 2, 2.5, 3, 2**23 + 1, limits.max, np.inf, np.nan], dtype)
    return np.concatenate([sizes, -sizes])


def samples(dtype):
    """Every magnitude, and densely those where the functions change most, or overflow."""
    generator = np.random.default_rng(0)
    anything = np.frombuffer(generator.bytes(2**17), dtype)
    ranges = [generator.uniform(-limit, limit, 20_000) for limit in (1, 7, 110, 750)]
    return np.concatenate([special_values(dtype), anything, *ranges], dtype=dtype)


def assert_accurate(got, exact, ulps, name):
    want = exact.astype(got.dtype)
    ordinary = np.isfinite(want) & (exact != 0)
    np.testing.assert_array_equal(got[~ordinary], want[~ordinary], name)
    numbers = ~np.isnan(want)
    np.testing.assert_array_equal(np.signbit(got[numbers]), np.signbit(want[numbers]), name)
    steps = np.spacing(np.nextafter(np.abs(want), 0))
    assert (np.abs(got - exact) / steps)[ordinary].max() <= ulps, name


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_functions(target, dtype):
    x = samples(dtype)
    results = run(lambda x: [getattr(es, name)(x) for name in FUNCTIONS], target, x)
    for got, (name, reference) in zip(results, FUNCTIONS.items(), strict=True):
        assert_accurate(got, reference(x.astype(np.longdouble)), MOST_ULPS, name)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_power(target, dtype):
    generator, values = np.random.default_rng(0), special_values(dtype)
    pairs = [[each.ravel() for each in np.meshgrid(values, values)]]
    pairs += [[generator.uniform(0, 40, 9999), generator.uniform(-20, 20, 9999)]]
    pairs += [[generator.uniform(-9, 9, 999), generator.integers(-9, 9, 999)]]
    base, exponent = np.concatenate(pairs, axis=1).astype(dtype)
    shortcuts = [2, 3, 4, 0.5, -1, 1, 0]
    general, *others = run(lambda x, y: [x**y, *(x**n for n in shortcuts)], target, base, exponent)
    wide = base.astype(np.longdouble)
    # In float64 the error grows with the logarithm of the result.
    assert_accurate(general, np.power(wide, exponent), 1 if dtype == np.float32 else 1024, "Pow")
    for got, n in zip(others, shortcuts, strict=True):
        assert_accurate(got, np.power(wide, np.full_like(wide, n)), MOST_ULPS, f"power {n}")


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_every_16_bit_float_converts_both_ways(target, dtype):
    narrow = np.arange(2**16, dtype=np.uint16).view(dtype)
    halfway = (narrow[:-1].astype(np.float64) + narrow[1:].astype(np.float64)) / 2
    ties = halfway.astype(np.float32)
    wide = np.concatenate(
        [ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties), samples("f4")]
    )

    def function(narrow, wide):
        return [es.Cast(narrow, dst_type=np.float32), es.Cast(wide, dst_type=dtype)]

    widened, narrowed = run(function, target, narrow, wide)
    np.testing.assert_array_equal(widened, narrow.astype(np.float32))
    np.testing.assert_array_equal(
        narrowed.astype(np.float32), wide.astype(dtype).astype(np.float32)
    )


def test_long_sums_do_not_drift(target):
    x = np.full((2**20, 4), 0.1, np.float32)
    total, columns = run(lambda x: [es.ReduceSum(x, [0, 1]), es.ReduceMean(x, [0])], target, x)
    np.testing.assert_allclose([total / 2**22, *columns], x[0, 0], 1e-5)


def test_nan_passes_through_extremes_wherever_it_lies(target):
    x = np.where(np.eye(67), np.nan, 1).astype(np.float32)

    def function(x):
        reductions = [kind(x, [axis]) for kind in (es.ReduceMax, es.ReduceMin) for axis in (0, 1)]
        return [*reductions, es.Relu(x), es.Maximum(2, x), es.Minimum(x, 0)]

    assert [np.isnan(each).sum() for each in run(function, target, x)] == [67] * 7


def test_a_decision_sees_a_16_bit_float_as_it_would_be_stored(target):
    def decisions(x, small):
        square, nudged = x * x, x + small
        tests = [es.IsInf(square), es.IsFinite(square), es.Equal(nudged, x), nudged > x]
        return [*tests, es.Ceil(nudged), es.Sign(small * small), es.ArgMaxV2(square, 0)]

    x, small = np.float16([400, 2, -500]), np.float16([1e-4] * 3)
    with np.errstate(over="ignore"):
        square, nudged = x * x, x + small
    tests = [np.isinf(square), np.isfinite(square), nudged == x, nudged > x]
    want = [*tests, np.ceil(nudged), np.sign(small * small), square.argmax()]
    model = ge.compile(graph_of(decisions, x, small), options={"target": target})
    assert_same(model(x, small), want, 0)


@pytest.mark.parametrize("divisor", [3, 49, 255, 65535])
def test_division_by_a_whole_number_rounds_as_division_does(divisor, target):
    every_fraction = (np.arange(2**23, dtype=np.uint32) | 0x3F800000).view(np.float32)
    edges = np.array([0, -0.0, np.inf, -np.inf, 3.4028235e38, -1e-25], np.float32)
    model = ge.compile(
        graph_of(lambda x: x / divisor, (["n"], np.float32)), options={"target": target}
    )
    for x in (every_fraction, edges):
        assert model(x).tobytes() == (x / np.float32(divisor)).tobytes()
    assert np.isnan(model(np.array([np.nan], np.float32)))


def test_subnormal_weights_count_in_full_and_overflow_nothing(target):
    w = random(40, 24)
    w[:, 3], w[5, 7] = np.float32(3e-42), np.float32(-1e-39)
    model = ge.compile(
        graph_of(lambda x: x @ w, (["n", 40], np.float32)), options={"target": target}
    )
    assert model.weight_bytes >= 2 * w.nbytes
    for scale in (1, 1e20, 1e36):
        x = abs(random(9, 40)) * np.float32(scale)
        want = x.astype(float) @ w
        assert (abs(model(x) - want) <= 1e-5 * (x.astype(float) @ abs(w)) + 1e-43).all()
