import numpy as np
import pytest
from scipy import stats
from support import graph_of, onnx_model

import ge
from ge.es import GraphBuilder
from ge.es import all as ops


def uniform(dtype=np.float32, threads=None, **seeds):
    def function(shape):
        return [ops.RandomUniform(shape, dtype=dtype, **seeds) for _ in range(2)]

    return ge.compile(graph_of(function, np.array([0, 0])), threads=threads)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_numbers_are_uniform_and_independent(dtype):
    model = uniform(dtype, seed=1)
    draws = np.array([*model([35, 1001]), *model([35, 1001])]).reshape(4, -1)
    assert draws.dtype == dtype and draws.min() >= 0 and draws.max() < 1
    assert stats.kstest(draws.ravel().astype(float), "uniform").pvalue > 0.001
    neighbours = np.corrcoef([*draws[:, 1:], draws[0, :-1]])
    assert abs(neighbours - np.eye(5)).max() < 0.03
    assert model([0, 3])[0].shape == (0, 3)


def test_only_a_seed_repeats_the_numbers():
    def first(**options):
        return uniform(**options)([300, 300])[0].tobytes()

    assert first(seed=7, threads=1) == first(seed=7, threads=3) != first(seed=7, seed2=1)
    assert first() != first()


def test_each_trip_of_a_loop_draws_anew():
    step = GraphBuilder("step")
    seen = step.create_input(0)
    drawn = ops.RandomUniform(step.create_vector_int64([1]), dtype=np.float32, seed=3)
    body = step.build_and_reset([ops.ConcatD([seen, drawn], concat_dim=0)])
    model = ge.compile(graph_of(lambda x: ops.For(0, 50, 1, [x], 1, body), np.zeros(0, "f4")))
    assert len({*model([]), *model([])}) == 100


def test_onnx_distributions():
    text = """g (float[N] x, float[1,3] logits) => (float[N] normal, float[N] flat, float[N] coins,
        int32[1,20000] classes, float[N] dropped, bool[N] mask) <float r = {0.25}, bool t = {1}> {
        normal = RandomNormalLike<mean = 3.0, scale = 2.0, seed = 0.0>(x)
        flat = RandomUniform<shape = [20000], low = -1.0, high = 3.0, seed = 1.0>()
        coins = Bernoulli<seed = 2.0>(x)
        classes = Multinomial<sample_size = 20000, seed = 3.0>(logits)
        dropped, mask = Dropout<seed = 4>(x, r, t)
    }"""
    x, chances = np.full(20000, 0.3, np.float32), np.array([[0.2, 0.5, 0.3]], np.float32)
    normal, flat, coins, classes, dropped, mask = ge.compile(onnx_model(text))(x, np.log(chances))
    assert stats.kstest(normal, stats.norm(3, 2).cdf).pvalue > 0.001
    assert stats.kstest(flat, stats.uniform(-1, 4).cdf).pvalue > 0.001
    shares = [coins.mean(), mask.mean(), *np.bincount(classes[0]) / 20000]
    np.testing.assert_allclose(shares, [0.3, 0.75, *chances[0]], atol=0.015)
    np.testing.assert_allclose(dropped, mask * 0.4, 1e-6)
