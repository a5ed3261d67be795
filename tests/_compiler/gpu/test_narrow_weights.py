"""Narrow weights give the right answers, and stay narrow on the device."""

import ml_dtypes
import numpy as np
import pytest
from onnx.numpy_helper import from_array
from support import assert_same, graph_of, onnx_model, random

import ge
from ge.es import all as ops

FLOAT = np.dtype(np.float32)


def const(x, array):
    return x.get_owner_builder().create_const(array)


def codes(shape, dtype, seed=0):
    limits = ml_dtypes.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max + 1, shape).astype(dtype)


def nibbles(fields):
    return fields[..., ::2] | fields[..., 1::2] << 4


def dots_of(model):
    launches = model._variants.latest.module.launches
    return sum(launch.emitted(False).text.count("tl.dot") for launch in launches)


def weight_forms():
    """By name: the bits of a weight, what multiplies by it, and its values."""
    shape, scales = (128, 45), np.abs(random(4, 45)) + 0.1
    for dtype in (np.float16, ml_dtypes.bfloat16):
        w = random(*shape).astype(dtype)
        yield dtype.__name__, 16, lambda x, w=w: x @ ops.Cast(const(x, w), dst_type=FLOAT), w
    whole = codes(shape, np.int8)
    yield (
        "by_column",
        8,
        lambda x: x @ ops.DequantizeLinear(const(x, whole), scales[0], whole[0]),
        (whole - np.float32(whole[0])) * scales[0],
    )
    for dtype, bits in (ml_dtypes.int4, 4), (ml_dtypes.uint4, 4), (ml_dtypes.int2, 2):
        w = codes(shape, dtype)
        yield (
            dtype.__name__,
            bits,
            lambda x, w=w: x @ ops.DequantizeLinear(const(x, w), scales, axis=0, block_size=32),
            np.float32(w) * scales.repeat(32, 0),
        )
    fields, zeros = (codes(size, np.uint8) >> 4 for size in [(45, 128), (45, 4)])
    attributes = {"depth": 128, "columns": 45, "block_size": 32}
    yield (
        "MatMulNBits",
        4,
        lambda x: ops.MatMulNBits(x, nibbles(fields), scales.T, nibbles(zeros), **attributes),
        (fields - np.float32(zeros).repeat(32, 1)).T * scales.repeat(32, 0),
    )


@pytest.mark.parametrize("rows", [1, "rows"])
@pytest.mark.parametrize(
    ("bits", "build", "values"), [pytest.param(*x[1:], id=x[0]) for x in weight_forms()]
)
def test_a_product_decodes_its_weights(bits, build, values, rows):
    model = ge.compile(graph_of(build, ([rows, 128], np.float32)), device="cuda")
    x = random(1 if rows == 1 else 5, 128)
    want = x.astype(float) @ values.astype(float)
    assert np.abs(model(x) - want).max() < 2e-6 * np.abs(want).max()
    assert model.weight_bytes <= values.size * (bits + 2) / 8
    assert dots_of(model) == (0 if rows == 1 else 2 if bits == 16 else 3)


def network(words):
    table, first, second = random(100, 64), random(96, 64) / 8, random(96, 64) / 8
    hidden = ops.MatMul(ops.GatherV2(const(words, table), words, 0), first, transpose_x2=True)
    return ops.Relu(hidden) @ second


@pytest.mark.parametrize(
    ("precision", "share"), [("float16", 0.5), ("bfloat16", 0.5), ("int8", 0.28), ("int4", 0.21)]
)
def test_each_precision_gives_the_answer_of_the_cpu(precision, share):
    graph, words = graph_of(network, ([9], np.int64)), np.arange(0, 100, 12)
    model = ge.compile(graph, device="cuda", precision=precision)
    assert_same(model(words), ge.compile(graph, precision=precision)(words), 1e-4)
    assert model.weight_bytes <= share * ge.compile(graph, device="cuda").weight_bytes


def test_a_lookup_in_packed_codes_of_an_odd_width():
    table, rows = codes((131, 33), ml_dtypes.int4), np.array([130, 0, 7, 128])

    def looked_up(rows):
        return ops.GatherV2(ops.DequantizeLinear(const(rows, table), np.float32(0.5)), rows, 0)

    model = ge.compile(graph_of(looked_up, rows), device="cuda")
    assert_same(model(rows), np.float32(table)[rows] * np.float32(0.5), 0)
    assert model.weight_bytes == (table.size + 1) // 2
    with pytest.raises(ge.error.InputError, match="index 131 is out of range"):
        model(rows + 1)


@pytest.mark.parametrize("depth", [128, 640])  # the second is too long for float32
def test_integer_products_are_exact(depth):
    x, weights = codes((9, depth), np.uint8), codes((depth, 40), np.int8)
    x[0], weights[:, 0] = 255, -128
    model = ge.compile(
        graph_of(lambda x: ops.MatMulInteger(x, weights, np.uint8(7)), x), device="cuda"
    )
    assert_same(model(x), (np.int32(x) - 7) @ np.int32(weights))
    assert (model.weight_bytes, dots_of(model)) == (weights.size, 1)


@pytest.mark.parametrize(
    ("node", "shapes"),
    [
        ("QLinearConv<pads = [1, 1, 1, 1]>", [(1, 16, 6, 5), (32, 16, 3, 3)]),
        ("QLinearMatMul", [(20, 96), (96, 48)]),
    ],
)
def test_the_quantised_operators_of_onnx(node, shapes):

    x, weights = codes(shapes[0], np.uint8), codes(shapes[1], np.int8)
    source = onnx_model(f"""
        net (uint8{list(x.shape)} x) => (uint8[] y)
            <float s = {{0.02}}, float t = {{1.1}}, uint8 z = {{120}}, int8 nought = {{0}}> {{
            y = {node}(x, s, z, w, s, nought, t, z)
        }}""")
    source.graph.initializer.append(from_array(weights, "w"))
    model, want = ge.compile(source, device="cuda"), ge.compile(source)(x)
    assert_same(model(x), want)
    assert len(np.unique(want)) > 50 and model.weight_bytes == weights.size
