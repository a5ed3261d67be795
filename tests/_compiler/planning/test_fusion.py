"""How many kernels a graph becomes, and how much memory lies between them."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from support import assert_same, graph_of, random

import ge
from ge._base.arrays import ALIGNMENT
from ge._base.symbolic import Symbol, replace
from ge._compiler.memory import Lifetime, plan_offsets
from ge.es import all as es

WEIGHT, BIAS = random(256, 256) / 16, random(256)


def standardised(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def norm_by_hand(x):
    centred = x - es.ReduceMean(x, [-1], keep_dims=True)
    return centred / es.Sqrt(es.ReduceMean(centred**2, [-1], keep_dims=True) + 1e-5)


# Each has a graph, its NumPy twin and the shapes of its inputs. The first size may be symbolic.
ONE_KERNEL = {
    "elementwise chain": (
        lambda x, y: es.Tanh(abs(x) * y + 1) - x,
        lambda x, y: np.tanh(abs(x) * y + 1) - x,
        [(300, 257), (300, 1)],
    ),
    "softmax": (es.SoftmaxV2, lambda x: softmax(x, -1), [(300, 257)]),
    "softmax over a middle axis": (
        lambda x: es.SoftmaxV2(x, axes=[1]),
        lambda x: softmax(x, 1),
        [(64, 33, 65)],
    ),
    "residual and layer norm": (
        lambda x, y: es.LayerNorm(x + y, BIAS, BIAS, begin_norm_axis=-1, epsilon=1e-5).y,
        lambda x, y: standardised(x + y) * BIAS + BIAS,
        [(300, 256)] * 2,
    ),
    "a norm written by hand": (norm_by_hand, standardised, [(300, 257)]),
    "matmul epilogue": (
        lambda x, y: es.Relu(x @ WEIGHT + BIAS) + y,
        lambda x, y: np.maximum(x @ WEIGHT + BIAS, 0) + y,
        [(300, 256)] * 2,
    ),
    "attention": (
        lambda q, k, v: es.SoftmaxV2(es.BatchMatMul(q, k, adj_x2=True) * 0.125) @ v,
        lambda q, k, v: softmax(q @ k.mT * 0.125, -1) @ v,
        [(6, 128, 64)] * 3,
    ),
    "sibling maps": (lambda x: [x + 1, x * x], lambda x: [x + 1, x * x], [(300, 257)]),
    "sibling reductions": (
        lambda x: [es.ReduceSum(x, [1]), es.ReduceMax(x, [1])],
        lambda x: [x.sum(1), x.max(1)],
        [(300, 257)],
    ),
    "views and concat": (
        lambda x: es.ConcatV2([es.Transpose(x, [0, 2, 1])[:, 1:], -x], 1) * 2,
        lambda x: np.concatenate([x.mT[:, 1:], -x], 1) * 2,
        [(80, 33, 33)],
    ),
    "shape arithmetic": (
        lambda x: es.Reshape(x, es.Pack([es.Shape(x)[0] * 2, es.Shape(x)[1] / 2])) + 1,
        lambda x: x.reshape(-1, 128) + 1,
        [(300, 256)],
    ),
}


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("name", ONE_KERNEL)
def test_one_kernel_and_no_arena(name, symbolic):
    function, reference, shapes = ONE_KERNEL[name]
    inputs = [random(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    declared = [(["rows", *x.shape[1:]], x.dtype) if symbolic else x for x in inputs]
    model = ge.compile(graph_of(function, *declared))
    assert_same(model.run(inputs), reference(*inputs), 1e-4)
    assert (len(model.kernels), model.arena_bytes) == (1, 0), model.explain()


def test_dead_constant_and_repeated_work_is_left_out():
    def function(x):
        es.Erf(x)
        folded = es.Sqrt(x.get_owner_builder().create_const_float([4, 9]))
        return es.Exp(x) * folded + es.Exp(x)

    (kernel,) = ge.compile(graph_of(function, random(2))).kernels
    assert (kernel.nodes, kernel.engine) == (("Exp_3", "Mul_4", "Add_6"), "cpu")


def test_a_refusal_is_explained():
    model = ge.compile(graph_of(lambda x: x - es.ReduceMean(x, [0, 1]), random(1000, 1000)))
    assert len(model.kernels) > 1 and "not fused with its reader: " in model.explain()


def test_a_long_chain_needs_no_recursion():
    def chain(x):
        for _ in range(1500):
            x = abs(x - 1)
        return x

    x = np.arange(1490, 1510, dtype=np.float32)
    assert_same(ge.compile(graph_of(chain, x))(x), chain(x))


def test_chains_that_read_each_tensor_twice_stay_small():
    def function(x, successors):
        for _ in range(30):
            x, successors = x[1:] - x[:-1], successors[successors]
        return [x, successors]

    inputs = [random(50, dtype=np.int64), (np.arange(9) + 1) % 9]
    model = ge.compile(graph_of(function, (["n"], "i8"), inputs[1]))
    assert_same(model.run(inputs), function(*inputs))


def test_the_arena_is_reused_from_layer_to_layer():
    def layers(x):
        for _ in range(8):
            x = es.Transpose(x @ WEIGHT, [1, 0])
        return x

    model, want = ge.compile(graph_of(layers, x := random(256, 256))), x
    for _ in range(8):
        want = (want @ WEIGHT).T
    assert_same(model(x), want, 1e-4)
    assert len(model.kernels) > 3 and 0 < model.arena_bytes <= 2 * x.nbytes


M, N = Symbol("m"), Symbol("n")
SIZES = st.sampled_from([0, 1, 64, 100, 5000, 4 * M, 4 * N, 64 * M, 4 * M * N, M + N])
LIFETIMES = st.builds(
    lambda size, first, length: Lifetime(size, first, first + length),
    SIZES,
    st.integers(0, 6),
    st.integers(0, 3),
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(LIFETIMES, max_size=8))
def test_buffers_that_live_together_never_overlap(lifetimes):
    offsets, total = plan_offsets(dict(enumerate(lifetimes)))
    for m, n in [(0, 0), (1, 900), (900, 1), (17, 17)]:
        spans = [
            [replace(offsets[key] + end, {M: m, N: n}) for end in (0, life.size)]
            for key, life in enumerate(lifetimes)
        ]
        assert all(a % ALIGNMENT == 0 and b <= replace(total, {M: m, N: n}) for a, b in spans)
        for (one, ours), (other, theirs) in itertools.combinations(
            zip(lifetimes, spans, strict=True), 2
        ):
            if one.first <= other.last and other.first <= one.last:
                assert min(ours[1], theirs[1]) <= max(ours[0], theirs[0])
