"""Matrix products and convolutions at sizes that reach each part of their schedule."""

import numpy as np
import pytest
from fences import HOST_TARGETS, run_fenced
from scipy.special import softmax
from support import assert_same, graph_of, random

import ge
from ge._build.request import StoredGraph
from ge._runtime.om.offline import read_offline
from ge.es import all as es


def convolved(x, w, stride=1, pad=1, groups=1):
    """In float64, for NCHW."""
    x = np.pad(x.astype(float), [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    windows = np.lib.stride_tricks.sliding_window_view(x, w.shape[2:], (2, 3))
    windows = windows[:, :, ::stride, ::stride]
    parts = zip(np.split(windows, groups, 1), np.split(w, groups), strict=True)
    return np.concatenate(
        [np.einsum("nchwij,fcij->nfhw", a, b, optimize=True) for a, b in parts], 1
    )


def convolution(x, w, stride=1, pad=1, groups=1):
    return es.Convolution(x, w, strides=[stride] * 2, pads=[pad] * 4, groups=groups)


def error(got, want):
    assert got.shape == want.shape
    return np.abs(got - want).max() / np.abs(want).max()


@pytest.mark.parametrize("target", HOST_TARGETS)
@pytest.mark.parametrize(
    "sizes", [(49, 33, 50), (1, 1100, 97), (301, 2100, 130), (700, 9, 400), (530, 1280, 700)]
)
def test_edges_and_blocks(target, sizes):
    rows, depth, columns = sizes
    a, b, c = random(rows, depth), random(depth, columns), random(rows, columns, seed=1)

    def function(a, fed, c, transposed):
        return [a @ b + c, a @ fed, es.MatMul(transposed, b, transpose_x1=True)]

    inputs = [a, b, c, a.T.copy()]
    model = ge.compile(graph_of(function, *inputs), options={"target": target})
    exact = a.astype(float) @ b
    assert max(map(error, run_fenced(model, inputs), [exact + c, exact, exact])) < 2e-6


@pytest.mark.parametrize("target", HOST_TARGETS)
def test_a_network_of_every_kind_of_convolution(target):
    stem, wide, each = random(24, 3, 5, 5), random(96, 24, 1, 1), random(96, 1, 3, 3)
    full, grouped, deep = random(96, 96, 3, 3), random(96, 8, 3, 3), random(20, 96, 3, 3)

    def network(x, conv, relu):
        x = relu(conv(relu(conv(x, stem, 2, 2)), wide, pad=0))
        x = x + conv(relu(conv(x, each, groups=96)), full)
        return conv(conv(x, grouped, groups=12), deep, 2)

    graph = graph_of(lambda x: network(x, convolution, es.Relu), (["n", 3, "h", "w"], "f4"))
    model = ge.compile(graph, options={"target": target})
    for x in (random(2, 3, 45, 38), random(1, 3, 1, 1)):
        want = network(x, convolved, lambda y: np.maximum(y, 0))
        assert error(run_fenced(model, [x])[0], want) < 1e-5


@pytest.mark.parametrize("size", [13, 30])
def test_winograd_multiplies_less_and_stays_close(size):
    x, w = abs(random(1, 128, size, size + 1)), random(128, 128, 3, 3)
    graph = graph_of(lambda x: convolution(x, w), x)
    fast, plain = ge.compile(graph), ge.compile(graph, options={"winograd": False})
    assert error(fast(x), convolved(x, w)) < 1e-5
    assert error(plain(x), convolved(x, w)) < 1e-6
    assert plain.weight_bytes < 1.1 * w.nbytes < fast.weight_bytes


@pytest.mark.parametrize("target", HOST_TARGETS)
@pytest.mark.parametrize("shape", [(1, 67, 30, 29), ("n", 67, "h", "w")])
def test_winograd_keeps_an_odd_number_within_its_windows(target, shape):
    w = random(70, 67, 3, 3) / 24
    graph = graph_of(lambda x: es.Relu(convolution(x, w)), (shape, "f4"))
    model = ge.compile(graph, options={"target": target})
    assert model.weight_bytes > 2 * w.nbytes
    for odd in (np.nan, np.inf, -np.inf, -3.4e38, 1e20, -1e9):
        x = random(1, 67, 30, 29)
        x[0, 0, 9, 9] = x[0, 66, 0, 28] = x[0, 5, 29, 4] = x[0, 7, 10, 10] = odd
        with np.errstate(invalid="ignore"):
            want = np.maximum(convolved(x, w), 0)
        np.testing.assert_allclose(run_fenced(model, [x])[0], want, 1e-3, 1e-4)
    assert np.isnan(model(np.full_like(x, np.nan))).all()


def test_the_layout_is_carried_through_a_residual():
    w, x = random(64, 64, 1, 1) / 8, random(1, 64, 40, 40)

    def blocks(x, conv, relu):
        x = relu(conv(x, w, pad=0))
        for _ in range(2):
            x = relu(x + conv(x, w, pad=0))
        return conv(x, w, pad=0)

    model = ge.compile(graph_of(lambda x: blocks(x, convolution, es.Relu), x))
    assert error(model(x), blocks(x, convolved, lambda y: np.maximum(y, 0))) < 1e-5
    assert model.explain().count("[1, 64, 40, 40]") == 1, "only the output has channels first"


def test_sibling_products_share_a_kernel():
    x, weights = random(200, 96), [random(96, 192, seed=seed) for seed in range(3)]
    model = ge.compile(graph_of(lambda x: [es.Relu(x @ w) for w in weights], x))
    assert_same(model.run([x]), [np.maximum(x @ w, 0) for w in weights], 1e-4)
    assert len(model.kernels) == 1


def test_only_a_softmax_is_normalised_after_its_product():
    x, v = random(64, 64) + 80, random(64, 32) * 1e6

    def function(x):
        across = es.Exp(x - es.ReduceMax(x - 80, [0]))
        return [es.SoftmaxV2(x) @ v, (across * (1 / es.ReduceSum(across, [1], keep_dims=True))) @ v]

    wide = x.astype(float)
    want = softmax(wide, -1) @ v, softmax(wide - (wide - 80).max(0), -1) @ v
    assert max(map(error, ge.compile(graph_of(function, x))(x), want)) < 1e-4


def test_a_tied_embedding_is_held_once():
    table, tokens = random(3001, 96), np.array([0, 3000, 47, 48, 1500])

    def function(tokens):
        weights = tokens.get_owner_builder().create_const(table)
        return es.MatMul(weights[tokens], weights, transpose_x2=True)

    model = ge.compile(graph_of(function, tokens))
    assert_same(model(tokens), table[tokens] @ table.T, 1e-4)
    assert model.weight_bytes < 1.1 * table.nbytes


@pytest.mark.parametrize("target", HOST_TARGETS)
@pytest.mark.parametrize("width", [2, 3, 4])
def test_short_inner_axes(target, width):
    rows, planes = random(203, width), random(width, 203)

    def function(rows, planes):
        return [es.Transpose(rows, [1, 0]), es.Transpose(planes, [1, 0]), es.ReduceMax(rows, [1])]

    model = ge.compile(graph_of(function, rows, planes), options={"target": target})
    assert_same(run_fenced(model, [rows, planes]), [rows.T, planes.T, rows.max(1)])


@pytest.mark.parametrize(("taps", "dilation"), [(2, 1), (3, 1), (5, 2), (7, 3), (11, 1)])
def test_winograd_along_one_axis_is_close_and_keeps_a_nan_within_its_windows(taps, dilation):
    x, w = abs(random(1, 192, 700)), random(192, 192, taps)
    graph = graph_of(lambda x: es.Convolution(x, w, None, dilations=[dilation]), x)
    model = ge.compile(graph)
    assert model.weight_bytes > 2 * w.nbytes

    def reference():
        windows = np.lib.stride_tricks.sliding_window_view(x, (taps - 1) * dilation + 1, 2)
        return np.einsum("ncwt,fct->nfw", windows[..., ::dilation].astype(float), w, optimize=True)

    assert error(model(x), reference()) < 1e-5
    x[0, 3, 100], x[0, 9, 400] = np.nan, 1e15
    np.testing.assert_allclose(model(x), reference(), 1e-3, 1e-3)


@pytest.mark.parametrize("target", HOST_TARGETS)
@pytest.mark.parametrize("columns", [4, 8, 12, 16, 24, 32, 37])
def test_few_columns_take_several_terms_in_a_step_and_are_saved_whole(target, columns, tmp_path):
    x, w = random(53, 1208), random(1208, columns)
    model = ge.compile(graph_of(lambda x: x @ w, (["n", 1208], "f4")), options={"target": target})
    assert error(run_fenced(model, [x])[0], x.astype(float) @ w) < 1e-6
    model.save(tmp_path / "m.om")
    (stored,) = StoredGraph.of_model(read_offline(tmp_path / "m.om")).arrays
    assert stored.tobytes() == w.tobytes()
