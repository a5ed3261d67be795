"""onnxruntime's operators on weights in blocks, and on quantised images with channels last."""

import ml_dtypes
import numpy as np
import pytest
from onnx_nodes import Weight, check_node, node_model, on_onnxruntime, run_node
from support import assert_same, random

from ge.error import ShapeError, UnsupportedError
from ge.frontends.onnx.importer import import_model

N_BITS, GATHER = "com.microsoft.MatMulNBits", "com.microsoft.GatherBlockQuantized"


def any_bytes(*shape, dtype=np.uint8):
    return np.random.default_rng(shape).integers(0, 256, shape).astype(dtype)


@pytest.mark.parametrize(
    ("bits", "zeros", "extra"),
    [
        (2, None, None),
        (2, "packed", "bias"),
        (4, None, "bias"),
        (4, "packed", None),
        (4, "float", None),
        (4, "float", "g_idx"),
        (8, None, None),
        (8, "packed", "bias"),
    ],
)
def test_products_with_codes_of_few_bits(bits, zeros, extra):
    """The last of the three blocks is not full, unless the rows name their blocks."""
    depth = 96 if extra == "g_idx" else 80
    zero_points = {"packed": any_bytes(6, -(-3 * bits // 8)), "float": random(6, 3) + 8}
    operands = [
        any_bytes(6, 3, 4 * bits),
        random(18) / 2**bits,
        zero_points.get(zeros),
        np.arange(depth, dtype=np.int32) % 3 if extra == "g_idx" else None,
        random(6) if extra == "bias" else None,
    ]
    weights = [None if x is None else Weight(x) for x in operands]
    calls = [[random(1, rows, depth), *weights] for rows in (1, 5)]
    check_node(N_BITS, *calls, K=depth, N=6, bits=bits, block_size=32, tolerance=1e-4)


def test_packed_zero_points_count_beside_block_indices():
    """onnxruntime 1.32 overlooks them there, but not the same numbers as floats."""
    weights = [random(3, 64), Weight(any_bytes(2, 2, 16)), Weight(random(2, 2) / 16)]
    blocks, sizes = Weight(np.arange(64, dtype=np.int32) % 2), {"K": 64, "N": 2, "block_size": 32}
    want = on_onnxruntime(N_BITS, [*weights, np.float32([[1, 2], [15, 3]]), blocks], **sizes)
    got = run_node(N_BITS, [*weights, Weight(np.uint8([0x21, 0x3F])), blocks], **sizes)
    assert_same(got, want)


def test_codes_may_be_an_input_and_the_rest_float16():
    x, scales = random(3, 32, dtype=np.float16), random(4, 2, dtype=np.float16) / 8
    check_node(N_BITS, [x, any_bytes(4, 2, 8), scales], K=32, N=4, block_size=16, tolerance=1e-2)


def test_the_accuracy_level_rounds_the_input_as_onnx_runtime_does():
    operands = [random(3, 32), Weight(any_bytes(4, 1, 16)), Weight(random(4, 1))]
    sizes = {"K": 32, "N": 4, "block_size": 32}
    graph = import_model(node_model(N_BITS, operands, accuracy_level=4, **sizes))
    (node,) = (node for node in graph.get_all_nodes() if node.type == "MatMulNBits")
    assert node.attributes["accuracy_level"] == 4
    want = on_onnxruntime(N_BITS, operands, accuracy_level=4, **sizes)
    assert_same(run_node(N_BITS, operands, accuracy_level=4, **sizes), want, 1e-4)


@pytest.mark.parametrize(
    ("settings", "error", "culprit"),
    [
        ({"bits": 3}, UnsupportedError, "bits 3"),
        ({"weight_prepacked": 1}, UnsupportedError, "weight_prepacked"),
        ({"bits": 8}, ShapeError, "codes has 64 elements where 128"),
    ],
)
def test_codes_in_another_form_are_refused(settings, error, culprit):
    operands = [random(3, 32), Weight(any_bytes(4, 1, 16)), Weight(random(4, 1))]
    with pytest.raises(error, match=culprit):
        run_node(N_BITS, operands, K=32, N=4, block_size=32, **settings)


@pytest.mark.parametrize("kind", [0, 1])
def test_products_with_a_codebook(kind):
    name, weights = "com.microsoft.MatMulBnb4", [Weight(any_bytes(95)), Weight(random(12))]
    settings = {"K": 21, "N": 9, "block_size": 16, "quant_type": kind}
    check_node(name, [random(2, 3, 21), *weights], **settings)
    # onnxruntime's CPU kernel transposes whatever `transB` says, so the schema decides.
    (matrix,) = on_onnxruntime(name, [np.eye(21, dtype=np.float32), *weights], **settings)
    got = run_node(name, [random(3, 9), *weights], transB=0, **settings)
    assert_same(got, random(3, 9) @ matrix.T)


@pytest.mark.parametrize(("bits", "has_zeros"), [(2, True), (4, False), (4, True), (8, False)])
def test_gathering_packed_rows(bits, has_zeros):
    zeros = Weight(any_bytes(7, -(-3 * bits // 8))) if has_zeros else None
    table, scales = Weight(any_bytes(7, 6 * bits)), Weight(random(7, 3))
    calls = [[table, np.int64(rows), scales, zeros] for rows in ([[0, -1, 3]], [[6], [7], [-8]])]
    check_node(GATHER, *calls, bits=bits, block_size=16)


@pytest.mark.parametrize(
    ("dtype", "axis", "block_axis"),
    [(ml_dtypes.int4, 0, 1), (ml_dtypes.uint4, 1, 0), (ml_dtypes.int4, 1, 1)],
)
def test_gathering_along_any_axis(dtype, axis, block_axis):
    shape = [2, 20] if block_axis == 0 else [18, 2]
    table, zeros = (Weight((any_bytes(*x) % 8).astype(dtype)) for x in ([18, 20], shape))
    operands = [table, np.int32([[17, 0], [-1, 5]]), Weight(random(*shape)), zeros]
    check_node(GATHER, operands, gather_axis=axis, quantize_axis=block_axis, block_size=16)


def test_gathering_small_floats_with_one_scale():
    table = Weight(random(5, 12).astype(ml_dtypes.float8_e4m3fn))
    check_node(GATHER, [table, np.int64([4, 1]), Weight(random(1, 1))], block_size=0)


@pytest.mark.parametrize(("direction", "per_column"), [("forward", 0), ("bidirectional", 1)])
def test_quantised_lstm(direction, per_column):
    count = 1 + (direction == "bidirectional")
    codes = [random(count, rows, 16, dtype=np.int8) * 6 for rows in (8, 4)]
    scale = abs(random(count, *[16] * per_column)) / 100
    zero = np.zeros(scale.shape, np.int8)
    x, states = random(5, 2, 8), [random(count, 2, 4, seed=n) / 2 for n in (0, 1)]
    rest = [Weight(random(count, 32)), np.int32([5, 3]), *states, Weight(random(count, 12))]
    operands = [x, *map(Weight, codes), *rest, *map(Weight, (scale, zero, scale, zero))]
    settings = {"outputs": 3, "hidden_size": 4, "direction": direction}
    got = run_node(name := "com.microsoft.DynamicQuantizeLSTM", operands, **settings)
    # onnxruntime rounds the input and the state too.
    assert_same(got, on_onnxruntime(name, operands, **settings), 3e-2)
    floats = [Weight((w * scale.reshape(count, 1, -1)).transpose(0, 2, 1)) for w in codes]
    assert_same(got, on_onnxruntime("LSTM", [x, *floats, *rest], **settings))


IMAGE = any_bytes(2, 6, 5, 4)
IN, OUT = [Weight(np.float32(0.07)), Weight(np.uint8(99))], [np.float32(0.1137), np.uint8(120)]
FILTER = [any_bytes(6, 2, 3, 3, dtype=np.int8) // 2, abs(random(6)) / 500, np.zeros(6, np.int8)]
CONVOLVED = [*IN, *map(Weight, FILTER), *OUT, Weight(random(6, dtype=np.int32) * 99)]
LAST = {"channels_last": 1}


@pytest.mark.parametrize(
    ("name", "operands", "settings"),
    [
        ("QLinearConv", [IMAGE, *CONVOLVED], {"group": 2, "pads": [1, 0, 1, 1], **LAST}),
        ("QLinearConv", [any_bytes(1, 2, 6, 5), *CONVOLVED], {"strides": [2, 1]}),
        ("QLinearAveragePool", [IMAGE, *IN, *OUT], {"kernel_shape": [3, 2], **LAST}),
        ("QLinearGlobalAveragePool", [IMAGE, *IN, *OUT], LAST),
        ("NhwcMaxPool", [IMAGE], {"kernel_shape": [3, 2], "strides": [2, 2], "ceil_mode": 1}),
        ("NhwcMaxPool", [IMAGE.view(np.int8)[0]], {"kernel_shape": [2], "pads": [1, 1]}),
        (
            "QuantizeLinear",
            [random(3, 4), abs(random(4)) / 99, np.int16([1, 2, 3, 4])],
            {"axis": 1},
        ),
        ("DequantizeLinear", [any_bytes(3, 4, dtype=np.uint16), np.float32(0.5), np.uint16(7)], {}),
        ("MatMulInteger16", [random(*n, dtype=np.int16) * 999 for n in ((3, 4), (4, 5))], {}),
    ],
)
def test_quantised_tensors(name, operands, settings):
    check_node(f"com.microsoft.{name}", operands, **settings)
