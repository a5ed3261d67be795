"""onnxruntime's fused layers and its operators on plain arrays."""

import numpy as np
import pytest
from onnx_nodes import Weight, check_node, on_onnxruntime, run_node
from support import assert_same, random

from ge.error import GraphError, UnsupportedError

X, SKIP, ROWS = random(2, 3, 8), random(2, 3, 8, seed=1), random(3, 8)
GAMMA, BETA, BIAS = (Weight(random(8, seed=n)) for n in range(3))
IMAGE, FILTER = random(1, 2, 5, 5), Weight(random(8, 2, 3, 3))
CONVOLVED, MULTIPLIED = [IMAGE, FILTER, BIAS], [ROWS, Weight(random(8, 8)), BIAS]


def then(activation, *listed, **named):
    settings = {f"activation_{name}": value for name, value in named.items()}
    return {"activation": activation, **settings} | (
        {"activation_params": listed} if listed else {}
    )


@pytest.mark.parametrize(
    ("name", "operands", "settings"),
    [
        ("Gelu", [X], {}),
        ("BiasGelu", [X, BIAS], {}),
        ("FastGelu", [X], {}),
        ("FastGelu", [X, BIAS], {}),
        ("QuickGelu", [X], {"alpha": 1.3}),
        ("SkipLayerNormalization", [X, ROWS, GAMMA], {"epsilon": 0.1}),
        ("SkipLayerNormalization", [X, SKIP, GAMMA, BETA, BIAS], {"outputs": 4}),
        ("SkipSimplifiedLayerNormalization", [X, SKIP[:1], GAMMA], {"epsilon": 0.1}),
        ("SkipSimplifiedLayerNormalization", [X, SKIP, GAMMA, BIAS], {"outputs": 4}),
        ("FusedConv", [*CONVOLVED, random(1, 8, 3, 3)], then("Relu")),
        (
            "FusedConv",
            CONVOLVED,
            {"pads": [1, 0, 1, 0], "strides": [2, 1], **then("Clip", 0.0, 2.0)},
        ),
        ("FusedConv", [IMAGE, FILTER], then("HardSigmoid", 0.1, 0.4)),
        ("FusedGemm", MULTIPLIED, {"transB": 1, "beta": 0.5, **then("LeakyRelu", alpha=0.3)}),
        ("FusedGemm", MULTIPLIED, then("Selu", alpha=1.5, gamma=0.7)),
        ("FusedGemm", MULTIPLIED[:2], {"alpha": 0.1, **then("ScaledTanh", alpha=2.0, beta=0.5)}),
        ("FusedMatMul", [X, SKIP], {"transB": 1, "alpha": 0.5}),
        ("FusedMatMul", [random(8), SKIP], {"transA": 1, "transB": 1}),
        ("FusedMatMul", [random(4, 2, 3, 5), random(2, 3, 4, 6)], {"transBatchA": 1, "transA": 1}),
        ("FusedMatMul", [X, random(8, 2, 5)], {"transBatchB": 1}),
        ("TransposeMatMul", [X, SKIP], {"transA": 1}),
        ("Trilu", [X, np.array(1)], {"upper": 0}),
        ("GridSample", [IMAGE, random(1, 3, 3, 2)], {"mode": "bilinear", "align_corners": 1}),
        ("GatherND", [X, np.int32([[1, 2], [0, 1]])], {}),
        ("ExpandDims", [X, Weight(np.int32(-2))], {}),
        ("Range", [np.int32(2), np.int32(7)], {}),
        ("Range", [np.float32([2]), np.float32([-1]), np.float32([-0.5])], {}),
        ("Pad", [ROWS, Weight(np.int64([[1, 0, 0, 2]])), np.float32([3])], {}),
        ("Pad", [ROWS, Weight(np.int64([1, 0, 0, 2]))], {"mode": "reflect"}),
        ("Unique", [np.float32([3, 1, 1, 4, 3])], {"outputs": 3}),
        ("UnfoldTensor", [X], {"size": 3, "step": 2}),
        ("CDist", [ROWS, random(5, 8)], {"metric": "euclidean"}),
        ("CDist", [ROWS, random(5, 8)], {"metric": "sqeuclidean"}),
    ],
)
def test_against_onnxruntime(name, operands, settings):
    check_node(f"com.microsoft.{name}", operands, **settings)


def test_inverse():
    swap = np.float32([[[0, 2], [4, 0]]])
    check_node("com.microsoft.Inverse", [random(3, 5, 5)], [swap], tolerance=1e-3)


@pytest.mark.parametrize(
    ("name", "operands", "settings"),
    [
        ("SimplifiedLayerNormalization", [X, GAMMA], {"outputs": 2}),
        ("SimplifiedLayerNormalization", [X, Weight(ROWS)], {"axis": 1, "epsilon": 0.1}),
        ("LayerNormalization", [X, GAMMA, BETA], {"outputs": 3}),
    ],
)
def test_normalisations_that_onnxruntime_adds_to_the_default_domain(name, operands, settings):
    check_node(name, operands, opset=12, **settings)


def tokens(batch, length, seed=0):
    return random(batch, length, dtype=np.uint8, seed=seed).astype(np.int32)


def padding(batch, length):
    return (np.arange(length) < np.arange(batch)[:, None] + 2).astype(np.int32)


def test_embedding_layer():
    words, places, segments = (Weight(random(10, 8, seed=n)) for n in range(3))
    calls = [
        [tokens(*n), tokens(*n, 1), words, places, segments, GAMMA, BETA, padding(*n)]
        for n in ((2, 5), (3, 4))
    ]
    check_node(name := "com.microsoft.EmbedLayerNormalization", *calls, outputs=3)
    operands = [tokens(2, 5), None, words, places, None, GAMMA, BETA, None, tokens(1, 5)]
    check_node(name, operands, outputs=2, epsilon=0.1)


@pytest.mark.parametrize("has_segments", [False, True])
def test_quantised_embedding_layer(has_segments):
    shapes = [(10, 8)] * 3 + [(8,)] * 2
    codes = [Weight(random(*x, dtype=np.uint8, seed=n) * 20) for n, x in enumerate(shapes)]
    scales = [Weight(np.float32(0.01 * n)) for n in range(1, 6)]
    zeros = [Weight(np.uint8(80 + n)) for n in range(5)]
    operands = [tokens(2, 5), tokens(2, 5, 1), *codes, padding(2, 5), *scales, *zeros]
    for position in () if has_segments else (1, 4, 10, 15):
        operands[position] = None
    check_node("com.microsoft.QEmbedLayerNormalization", operands, outputs=2)


def test_an_unknown_activation_or_parameter_is_refused():
    with pytest.raises(UnsupportedError, match="activation 'Mish'"):
        run_node("com.microsoft.FusedConv", CONVOLVED, **then("Mish"))
    with pytest.raises(GraphError, match='"Relu" takes no parameter'):
        run_node("com.microsoft.FusedGemm", MULTIPLIED, **then("Relu", alpha=1.0))


# onnxruntime runs the rest only on a GPU, so they are compared with their parts.


def one(name, *operands, **settings):
    return on_onnxruntime(name, list(operands), **settings)[0]


def test_biases_and_gates():
    shifted = X + BIAS.array
    assert_same(run_node("com.microsoft.BiasAdd", [X, BIAS, SKIP]), shifted + SKIP)
    want = shifted[..., :4] * one("Gelu", shifted[..., 4:].copy())
    assert_same(run_node("com.microsoft.BiasSplitGelu", [X, BIAS]), want)
    want = one("Gelu", one("Gemm", *MULTIPLIED), approximate="tanh")
    assert_same(run_node("com.microsoft.GemmFastGelu", MULTIPLIED), want)


@pytest.mark.parametrize(("shape", "is_inner"), [((2, 1, 1, 5), 1), ((1, 3, 4, 5), 0)])
def test_softmax_with_a_bias(shape, is_inner):
    x, bias = random(2, 3, 4, 5), random(*shape)
    got = run_node("com.microsoft.BiasSoftmax", [x, bias], axis=3, is_inner_broadcast=is_inner)
    assert_same(got, one("Softmax", x + bias))


def last(x):
    return np.moveaxis(x, 1, -1).copy()


def test_convolution_with_channels_last():
    got = run_node(
        "com.microsoft.NhwcConv", [last(IMAGE), last(FILTER.array), BIAS], strides=[1, 2]
    )
    assert_same(got, last(one("Conv", *CONVOLVED, strides=[1, 2])))


def test_group_normalisation():
    x, skip = random(2, 8, 3, 4), random(2, 8)
    want = one("GroupNormalization", x, GAMMA, BETA, num_groups=2)
    settings = {"groups": 2, "activation": 0, "channels_last": 0}
    assert_same(run_node("com.microsoft.GroupNorm", [x, GAMMA, BETA], **settings), want)
    total = x + (skip + BIAS.array)[:, :, None, None]
    want = one("GroupNormalization", total, GAMMA, BETA, num_groups=2)
    operands = [last(x), GAMMA, BETA, skip, BIAS]
    got = run_node("com.microsoft.SkipGroupNorm", operands, outputs=2, groups=2, activation=1)
    assert_same(got, [last(want / (1 + np.exp(-want))), last(total)])
