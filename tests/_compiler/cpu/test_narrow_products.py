"""Products of narrow numbers: exact on every target, and narrow in memory and in files."""

import ml_dtypes
import numpy as np
import pytest
from emulation import run_on
from support import assert_same, graph_in, graph_of, random

import ge
from ge._runtime.om.offline import read_offline
from ge._runtime.target import TARGETS
from ge.es import all as ops
from ge.graph import DataType


def extreme(shape, dtype, seed=0):
    """Half of the elements are the lowest or the highest, and so are all of the first two rows."""
    generator, limits = np.random.default_rng(seed), np.iinfo(dtype)
    anywhere = generator.integers(limits.min, limits.max + 1, shape)
    codes = np.where(
        generator.random(shape) < 0.5, anywhere, generator.choice([limits.min, limits.max], shape)
    )
    codes[:2] = np.array([limits.min, limits.max]).reshape(2, *[1] * (len(shape) - 1))
    return codes.astype(dtype)


def nibbles(codes):
    return codes[..., ::2] | codes[..., 1::2] << 4


def rounded_in_blocks(x):
    blocks = x.reshape(len(x), -1, 32)
    steps = np.abs(blocks).max(-1, keepdims=True) * np.float32(1 / 127)
    return (np.rint(blocks * (1 / steps)) * steps).reshape(x.shape)


@pytest.mark.parametrize("target", TARGETS)
def test_every_target_gives_the_same_integers(target, tmp_path):
    unsigned, signed = extreme((13, 96), np.uint8), extreme((13, 96), np.int8, 1)
    x = np.where(random(13, 96) > 1, 9, random(13, 96)).astype(np.float32)
    x[:2] = [[1], [-1]]
    weights, zeros = extreme((21, 96), np.int8, 2).T, extreme((21,), np.int8, 3)
    bytes_, scales = extreme((21, 96), np.uint8, 4), random(21, 3)

    def products(unsigned, signed, x):
        in_blocks = {"depth": 96, "columns": 21, "block_size": 32, "accuracy_level": 4}
        return [
            ops.MatMulInteger(unsigned, weights, np.uint8(7)),
            ops.MatMulInteger(unsigned, weights // 2),  # no pair of these can saturate
            ops.MatMulInteger(signed, weights, np.int8(-3), zeros),
            ops.MatMulInteger(signed, bytes_.T),
            ops.MatMulNBits(x, bytes_, scales, bits=8, **in_blocks),
            ops.MatMulNBits(x, nibbles(bytes_ >> 4), scales, **in_blocks),
        ]

    got = run_on(target, graph_of(products, unsigned, signed, x), [unsigned, signed, x], tmp_path)
    unsigned, signed, weights, bytes_ = (np.int32(a) for a in (unsigned, signed, weights, bytes_))
    want = [(unsigned - 7) @ weights, unsigned @ (weights // 2), (signed + 3) @ (weights - zeros)]
    assert_same(got[:4], [*want, signed @ bytes_.T])
    for result, codes in zip(got[4:], (bytes_ - 128, (bytes_ >> 4) - 8), strict=True):
        exact = rounded_in_blocks(x).astype(float) @ (codes * scales.repeat(32, 1).astype(float)).T
        assert np.abs(result - exact).max() < 2e-6 * np.abs(exact).max()


def weight_forms():
    """By name: the bits of a weight, what builds the operand, and its values."""
    shape, generator = (256, 80), np.random.default_rng(0)
    wide, scales = random(*shape), np.abs(random(8, 80)) + 0.1
    for dtype in (np.float16, ml_dtypes.bfloat16):
        narrow = wide.astype(dtype)
        yield (
            dtype.__name__,
            16,
            lambda x, w=narrow: x @ ops.Cast(const(x, w), dst_type=DataType.DT_FLOAT),
            narrow,
        )
    codes = generator.integers(-128, 128, shape).astype(np.int8)
    yield (
        "by_column",
        8,
        lambda x: x @ ops.DequantizeLinear(const(x, codes), scales[0], codes[0]),
        (codes - np.float32(codes[0])) * scales[0],
    )
    small = generator.integers(-8, 8, shape).astype(ml_dtypes.int4)
    yield (
        "by_block",
        4,
        lambda x: x @ ops.DequantizeLinear(const(x, small), scales, axis=0, block_size=32),
        np.float32(small) * scales.repeat(32, 0),
    )
    fields, zeros = (generator.integers(0, 16, size, np.uint8) for size in [(80, 256), (80, 8)])
    attributes = {"depth": 256, "columns": 80, "block_size": 32}
    yield (
        "packed",
        4,
        lambda x: ops.MatMulNBits(x, nibbles(fields), scales.T, nibbles(zeros), **attributes),
        (fields - np.float32(zeros).repeat(32, 1)).T * scales.repeat(32, 0),
    )


def const(x, array):
    return x.get_owner_builder().create_const(array)


@pytest.mark.parametrize(
    ("name", "bits", "build", "values"), [pytest.param(*x, id=x[0]) for x in weight_forms()]
)
def test_weights_stay_narrow(name, bits, build, values, tmp_path):
    graph = graph_of(build, (["rows", 256], np.float32))
    model = ge.compile(graph)
    for rows in (1, 5, 41):
        x = random(rows, 256)
        want = x.astype(float) @ values.astype(float)
        assert np.abs(model(x) - want).max() < 1e-5 * np.abs(want).max()
    assert model.weight_bytes < values.size * (bits + 2) / 8 * 1.25
    assert model.kernels[0].types.startswith("float32 * ")
    model.save(tmp_path / "m.om")
    stored = read_offline(tmp_path / "m.om")
    assert sum(getattr(each, "size", 0) for each in stored.tensors) < values.size / 8
    for node in graph_in(stored).nodes.values():
        if node.type == "Const":
            own, original = (x.attributes["value"].numpy() for x in (node, graph.nodes[node.name]))
            assert (own.dtype, own.tobytes()) == (original.dtype, original.tobytes())


@pytest.mark.parametrize(
    ("name", "size", "bits"), [("q4_0", 18, 4), ("q8_0", 34, 8), ("q4_1", 20, 4)]
)
def test_the_blocks_of_gguf_stay_narrow(name, size, bits):
    blocks = np.random.default_rng(0).integers(0, 256, (64 * 4, size), np.uint8)
    blocks[:, :4] = random(len(blocks), 2).astype(np.float16).view(np.uint8)

    def decoded(data):
        return ops.DequantizePacked(data, format=f"gguf:{name}", shape=[64, 128])

    x, data = random(3, 128), blocks.reshape(-1)
    model = ge.compile(
        graph_of(lambda x: ops.MatMul(x, decoded(const(x, data)), transpose_x2=True), x)
    )
    assert_same(model(x), x @ ge.compile(graph_of(decoded, data))(data).T, 1e-3)
    assert model.kernels[0].types == f"float32 * int{bits}"


def test_floats_that_fit_16_bits_are_held_in_them(tmp_path):
    exact = random(256, 512).astype(ml_dtypes.bfloat16).astype(np.float32)
    almost, x = exact.copy(), np.eye(256, dtype=np.float32)
    almost[-1, -1] += 2**-20
    for weights, types in ((exact, "float32 * bfloat16"), (almost, "float32")):
        model = ge.compile(graph_of(lambda x, w=weights: x @ w, (["rows", 256], np.float32)))
        assert model.kernels[0].types == types
        np.testing.assert_array_equal(model(x), weights)


@pytest.mark.parametrize(
    ("channels", "features", "groups", "taps", "stride"),
    [
        (3, 32, 1, 3, 2),
        (6, 20, 1, 3, 1),
        (32, 24, 1, 1, 2),
        (16, 16, 16, 3, 1),
        (16, 16, 2, 3, 1),
        (12, 8, 2, 2, 1),
        (1, 16, 1, 5, 1),
    ],
)
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_dequantised_convolutions_are_exact(channels, features, groups, taps, stride, dtype):
    x, weights = (
        extreme((2, channels, 9, 11), dtype),
        extreme((features, channels // groups, taps, taps), np.int8),
    )
    window = {"strides": [stride] * 2, "pads": [taps // 2] * 4, "groups": groups}
    scales = 2.0 ** -np.arange(features, dtype=np.float32)

    def quantised(x):
        filters = ops.DequantizeLinear(const(x, weights), scales, axis=0)
        return ops.Convolution(
            ops.DequantizeLinear(x, np.float32(0.5), dtype(100)), filters, **window
        )

    wide = [x - 100.0, weights.astype(float)]
    want = ge.compile(graph_of(lambda x, w: ops.Convolution(x, w, **window), *wide))(*wide)
    model = ge.compile(graph_of(quantised, (["batch", channels, "height", 11], dtype)))
    np.testing.assert_array_equal(model(x), want * 0.5 * scales[:, None, None])
    is_matrix = channels > 1 and (groups == 1 or channels // groups % 4 == 0)
    assert ("int8 * int8" in model.explain()) == is_matrix


def test_a_sum_too_long_for_float32_is_exact_without_constant_weights():
    a, b = extreme((2, 3000), np.uint8), extreme((2, 3000), np.uint8).T
    model = ge.compile(graph_of(ops.MatMulInteger, a, b))
    assert_same(model(a, b), np.int32(a) @ np.int32(b))
