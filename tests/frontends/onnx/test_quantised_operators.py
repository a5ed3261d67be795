"""ONNX's quantisation operators, where the standard's own cases do not reach."""

import ml_dtypes
import numpy as np
import pytest
from onnx.numpy_helper import from_array
from onnx.reference import ReferenceEvaluator
from support import assert_same, check_onnx, onnx_model, random

import ge
from ge.error import DataTypeError, GeError, GraphError, ShapeError, UnsupportedError
from ge.ops.quantised.gguf import FORMATS


def codes(*shape, dtype=np.uint8, below=None):
    info = ml_dtypes.iinfo(dtype)
    generator = np.random.default_rng([info.max, *shape])
    return generator.integers(info.min, below or info.max + 1, shape).astype(dtype)


def scales(*shape):
    return np.asarray(np.abs(random(*shape)) / 20 + np.float32(0.01))


def check_reference(text, *calls, opset=29):
    source = onnx_model(text, opset)
    model, reference = ge.compile(source), ReferenceEvaluator(source)
    for feeds in calls:
        assert_same(model.run(feeds), reference.run(None, feeds), tolerance=0)


@pytest.mark.parametrize("name", ["uint8", "int8", "int16", "uint16"])
def test_per_axis_with_symbolic_sizes(name):
    check_onnx(
        f"""g (float[n, c, 3] x, float[c] s, {name}[c] z) => ({name}[] q, float[] y) {{
            q = QuantizeLinear(x, s, z)
            y = DequantizeLinear<axis = -2>(q, s, z)
        }}""",
        *(
            {"x": random(n, c, 3) * 4, "s": scales(c), "z": codes(c, dtype=np.dtype(name))}
            for n, c in [(2, 35), (17, 1), (0, 2)]
        ),
        tolerance=0,
    )


def test_opset_10_rounds_ties_before_adding_the_zero_point():
    check_onnx(
        """g (float[n] x) => (uint8[n] q, uint8[n] plain, float[n] y)
            <float s = {2}, uint8 z = {7}> {
            q = QuantizeLinear(x, s, z)
            plain = QuantizeLinear(x, s)
            y = DequantizeLinear(q, s, z)
        }""",
        {"x": np.float32([*range(-19, 20), 1e4, np.inf, -np.inf])},
        opset=10,
    )


@pytest.mark.parametrize("axis", [0, 1])
def test_blocks_with_a_remainder(axis):
    def feeds(shape):
        blocks = [-(-size // 4) if a == axis else size for a, size in enumerate(shape)]
        zero_points = codes(*blocks, dtype=ml_dtypes.int4)
        return {"x": random(*shape) / 4, "s": scales(*blocks), "z": zero_points}

    check_reference(
        f"""g (float[m, n] x, float[i, j] s, int4[i, j] z) => (int4[m, n] q, float[m, n] y) {{
            q = QuantizeLinear<axis = {axis}, block_size = 4>(x, s, z)
            y = DequantizeLinear<axis = {axis}, block_size = 4>(q, s, z)
        }}""",
        *map(feeds, [(17, 35), (8, 4), (1, 1), (0, 5)]),
    )


def test_precision_saturation_and_power_of_two_scales():
    check_reference(
        """g (float[n] x, float s, float8e8m0 e)
            => (int16[n] a, int16[n] b, float8e5m2[n] c, float6e2m3[n] d, float16[n] y) {
            a = QuantizeLinear<output_dtype = 5>(x, s)
            b = QuantizeLinear<output_dtype = 5, precision = 16>(x, s)
            c = QuantizeLinear<output_dtype = 19, saturate = 0>(x, s)
            d = QuantizeLinear<output_dtype = 27>(x, e)
            y = DequantizeLinear<output_dtype = 10>(d, e)
        }""",
        {
            "x": np.append(random(99) * 30, np.float32(1e4)),
            "s": np.array(0.013, np.float32),
            "e": np.array(8, ml_dtypes.float8_e8m0fnu),
        },
    )


def test_dynamic_quantisation():
    check_onnx(
        """g (float[m, n] x) => (uint8[m, n] y, float s, uint8 z)
            { y, s, z = DynamicQuantizeLinear(x) }""",
        *({"x": x} for x in (random(35, 17), abs(random(1, 1)), -abs(random(3, 99)))),
        tolerance=0,
    )


def test_integer_products_with_zero_points_for_rows_and_columns():
    text = """g (uint8[2, m, k] a, int8[k, n] b, uint8[m] u, int8[n] v) => (int32[2, m, n] y)
        { y = MatMulInteger(a, b, u, v) }"""
    model = ge.compile(onnx_model(text))
    for m, k, n in [(17, 35, 17), (1, 3000, 1), (3, 0, 5), (0, 1, 2)]:
        a, b, u, v = codes(2, m, k), codes(k, n, dtype=np.int8), codes(m), codes(n, dtype=np.int8)
        assert_same(model(a, b, u, v), (a.astype("i4") - u[:, None]) @ (b.astype("i4") - v))


@pytest.mark.parametrize("depth", [258, 259, 40000])
@pytest.mark.parametrize("constant", [False, True])
def test_integer_products_are_exact_beyond_float32(depth, constant):
    """258 products of 255 and 255 are the most that float32 adds exactly; 40000 wrap int32."""
    a, b = np.full((7, depth), 255, np.uint8), np.full((depth, 17), 255, np.uint8)
    a[1:, ::7], b[::5, 1:] = 254, 253
    source = onnx_model(
        f"""g (uint8[m, {depth}] a, uint8[{depth}, 17] b) => (int32[m, 17] y)
            {{ y = MatMulInteger(a, b) }}"""
    )
    if constant:
        source.graph.initializer.append(from_array(b, "b"))
    got = ge.compile(source).run([a] if constant else [a, b])
    assert_same(got, a.astype("i4") @ b.astype("i4"))


@pytest.mark.parametrize("shapes", [((5, 35), (35, 17)), ((35,), (35, 17)), ((2, 5, 35), (35,))])
def test_quantised_products_with_scales_for_rows_and_columns(shapes):
    a, b = codes(*shapes[0]), codes(*shapes[1], dtype=np.int8)
    rows, columns = scales(*a.shape[-2:-1]), scales(*b.shape[1:])
    s, t, first, second = (list(x.shape) or "" for x in (rows, columns, a, b))
    text = f"""g (uint8{first} a, int8{second} b, float{s} s, float{t} t) => (int8[] y)
        <uint8 u = {{120}}, int8 v = {{0}}, float r = {{2}}, int8 z = {{-3}}>
        {{ y = QLinearMatMul(a, s, u, b, t, v, r, z) }}"""
    scale = (rows[:, None] if a.ndim > 1 and b.ndim > 1 else rows) * columns / 2
    steps = ((a.astype("i4") - 120) @ b).astype("f4") * scale
    want = (np.rint(steps) - 3).clip(-128, 127).astype(np.int8)
    assert_same(ge.compile(onnx_model(text))(a, b, rows, columns), want)


def test_quantised_product_of_small_floats():
    text = """g (float8e4m3fn[3, 5] a, float8e4m3fn[5, 4] b, float8e4m3fn z) => (float8e4m3fn[] y)
        <float s = {2}, float r = {0.25}> { y = QLinearMatMul(a, s, z, b, s, z, r, z) }"""
    a, b, dtype = random(3, 5, dtype=np.int8), random(5, 4, dtype=np.int8), ml_dtypes.float8_e4m3fn
    want = (a.astype("f4") @ b * 16).clip(-448, 448).astype(dtype)
    got = ge.compile(onnx_model(text))(a.astype(dtype), b.astype(dtype), np.zeros((), dtype))
    assert_same(got, want, tolerance=0)


@pytest.mark.parametrize(
    ("attributes", "filter_shape"),
    [
        ("pads = [1, 1, 1, 1]", (64, 64, 3, 3)),
        ("group = 2, strides = [2, 1], dilations = [1, 2], pads = [0, 2, 1, 0]", (6, 32, 2, 3)),
        ('group = 64, auto_pad = "SAME_LOWER"', (64, 1, 2, 2)),
    ],
)
@pytest.mark.parametrize("constant", [False, True])
def test_integer_convolutions_are_exact(attributes, filter_shape, constant):
    count = filter_shape[0]
    source = onnx_model(f"""
        g (uint8[n, 64, h, 9] x, int8{list(filter_shape)} w, float[{count}] t, int32[{count}] bias)
            => (int32[] total, uint8[] y)
            <uint8 u = {{101}}, int8 v = {{0}}, float s = {{0.02}}, float r = {{0.5}}> {{
            total = ConvInteger<{attributes}>(x, w, u, v)
            y = QLinearConv<{attributes}>(x, s, u, w, t, v, r, u, bias)
        }}""")
    weights = {"w": codes(*filter_shape, dtype=np.int8), "t": scales(count)}
    weights["bias"] = codes(count, dtype=np.int16).astype(np.int32)
    if constant:
        source.graph.initializer.extend(map(from_array, weights.values(), weights))
    model = ge.compile(source)
    plain = f"g (double[] x, double[] w) => (double[] y) {{ y = Conv<{attributes}>(x, w) }}"
    reference = ReferenceEvaluator(onnx_model(plain))
    for n, h in [(2, 7), (1, 2)]:
        x = codes(n, 64, h, 9)
        total, y = model.run({"x": x} | ({} if constant else weights))
        (want,) = reference.run(None, {"x": x - 101.0, "w": weights["w"].astype(float)})
        assert_same(total, want.astype(np.int32))
        steps = (total + weights["bias"][:, None, None]).astype("f4")
        steps *= (np.float32(0.02) * weights["t"] * 2)[:, None, None]
        assert_same(y, (np.rint(steps) + 101).clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize(("word", "number"), [("uint8", 2), ("uint32", 12)])
@pytest.mark.parametrize(
    ("digits", "radix"),
    [
        ("bits = 1", 2),
        ("bits = 7, axis = 0", 128),
        ("radix = 3, group_size = 5", 3),
        ("radix = 5, group_size = 27", 5),
    ],
)
def test_packing_with_symbolic_sizes(digits, radix, word, number):
    axis = 0 if "axis" in digits else 1
    check_reference(
        f"""g (uint8[m, n] x, int64 count) => ({word}[] packed, uint8[m, n] y) {{
            packed = Pack<{digits}, output_type = {number}>(x)
            y = Unpack<{digits}>(packed, count)
        }}""",
        *(
            {"x": codes(*shape, below=radix), "count": np.array(shape[axis])}
            for shape in [(17, 135), (1, 1), (0, 3), (3, 0)]
        ),
    )


def test_a_wrong_count_is_an_error_at_run_time():
    text = "g (uint8[n] x, int64 count) => (uint8[m] y) { y = Unpack<bits = 3>(x, count) }"
    model = ge.compile(onnx_model(text, 29))
    for count in (9, -1):
        with pytest.raises(GeError, match=r"count calls for 4|negative"):
            model(codes(3), np.array(count))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", FORMATS)
def test_block_formats(name):
    elements, size, _ = FORMATS[name]
    check_reference(
        f"""g (uint8[n] x) => (float[] y)
            {{ y = DequantizePacked<format = "{name}", shape = [135, {2 * elements}]>(x) }}""",
        {"x": codes(270 * size)},
    )


@pytest.mark.parametrize(
    ("node", "error", "message"),
    [
        ("QuantizeLinear<output_dtype = 3>(x, s, z)", DataTypeError, "zero point is uint8"),
        ("QuantizeLinear<output_dtype = 1>(x, s)", DataTypeError, "float32"),
        ("QuantizeLinear(x, x)", ShapeError, "rank 2"),
        ("QuantizeLinear<block_size = 2>(x, x)", ShapeError, "instead of 3"),
        ("QuantizeLinear<block_size = -1>(x, x)", GraphError, "block_size"),
        ("DequantizeLinear(x, s)", DataTypeError, "float32"),
        ("MatMulInteger(q, q)", ShapeError, "6 columns"),
        ("MatMulInteger(z, z)", ShapeError, "is a scalar"),
        ("MatMulInteger(x, x)", DataTypeError, "float32"),
        ("MatMulInteger(q, q, q)", ShapeError, "summed axis"),
        ("QLinearMatMul(q, s, z)", GraphError, "missing"),
        ("ConvInteger(q, q)", ShapeError, "rank 2"),
        ("Pack<bits = 9>(q)", GraphError, "bits"),
        ("Pack<bits = 2, radix = 4, group_size = 1>(q)", GraphError, "bits"),
        ("Pack<radix = 256, group_size = 8>(q)", GraphError, "int64"),
        ("Pack<bits = 2>(z)", ShapeError, "rank 0"),
        ("Pack<bits = 2, output_type = 6>(q)", DataTypeError, "int32"),
        ('DequantizePacked<format = "gguf:iq2_xs", shape = [256]>(b)', UnsupportedError, "iq2_xs"),
        ('DequantizePacked<format = "gguf:q4_0", shape = [32, 1]>(b)', ShapeError, "whole blocks"),
        ('DequantizePacked<format = "gguf:q4_0", shape = [64]>(b)', ShapeError, "calls for 36"),
    ],
)
def test_refusals(node, error, message):
    inputs = "float[2, 6] x, uint8[2, 6] q, uint8[18] b, float s, uint8 z"
    with pytest.raises(error, match=message):
        ge.compile(onnx_model(f"g ({inputs}) => (float[] y) {{ y = {node} }}", 29))
