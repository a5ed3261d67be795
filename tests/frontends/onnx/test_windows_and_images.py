"""What the standard's own cases miss: symbolic sizes, old opsets, rare attributes and errors."""

import numpy as np
import pytest
from support import assert_same, check_onnx, onnx_model, random

import ge
from ge.error import GeError, ShapeError

IMAGES = [random(2, 4, 7, 17), random(1, 4, 10, 5)]
BOXES = np.array([[0, 0, 4, 6], [-3, 1.5, 9, 2], [2, 2, 2, 2], [1, 3, 30, 20]], np.float32)
STATISTICS = {name: abs(random(4, seed=i)) for i, name in enumerate("sbmv")}


def floats(*values):
    return np.array(values, np.float32)


def text_of(node, operands):
    names = {"float32": "float", "int64": "int64"}
    inputs = "".join(f", {names[a.dtype.name]}{list(a.shape)} {k}" for k, a in operands.items())
    outputs = "float[?,?,?,?] y" + (", int64[?,?,?,?] i" if node.startswith("y, i") else "")
    return f"g (float[N,4,H,W] x{inputs}) => ({outputs}) {{ {node} }}"


CASES = [
    (7, 'y = Conv<strides=[2,3], group=2, auto_pad="SAME_LOWER">(x, w)', {"w": random(6, 2, 3, 4)}),
    (
        11,
        "y = ConvTranspose<strides=[2,3], dilations=[2,2], pads=[1,0,0,2], group=2>(x, w, b)",
        {"w": random(4, 3, 3, 2), "b": random(6)},
    ),
    (
        11,
        'y = ConvTranspose<strides=[2,2], auto_pad="SAME_UPPER">(x, w)',
        {"w": random(4, 1, 3, 4)},
    ),
    (12, "y, i = MaxPool<kernel_shape=[3,2], pads=[1,0,1,1], storage_order=1>(x)", {}),
    (12, "y, i = MaxPool<kernel_shape=[2,2], strides=[3,2], dilations=[2,1], ceil_mode=1>(x)", {}),
    (
        19,
        "y = AveragePool<kernel_shape=[3,2], strides=[2,2], ceil_mode=1, count_include_pad=1>(x)",
        {},
    ),
    (19, "y = AveragePool<kernel_shape=[2,3], dilations=[2,2], pads=[1,2,1,1]>(x)", {}),
    (18, "y = LpPool<kernel_shape=[2,2], p=3>(x)", {}),
    (7, "y = GlobalLpPool<p=1>(x)", {}),
    (7, "y = GlobalMaxPool(x)", {}),
    (7, "y = Upsample<scales=[1.0,1.0,1.5,2.0]>(x)", {}),
    (9, 'y = Upsample<mode="linear">(x, s)', {"s": floats(1, 1, 2, 3)}),
    (10, "y = Resize(x, s)", {"s": floats(1, 1, 0.7, 1.3)}),
    (
        11,
        'y = Resize<coordinate_transformation_mode="tf_half_pixel_for_nn">(x, e, e, n)',
        {"e": floats(), "n": np.array([1, 4, 3, 8])},
    ),
    (18, 'y = Resize<mode="cubic", antialias=1, axes=[3,2]>(x, "", s)', {"s": floats(0.4, 0.7)}),
    (
        18,
        'y = Resize<axes=[2,3], keep_aspect_ratio_policy="not_larger">(x, "", "", n)',
        {"n": np.array([21, 51])},
    ),
    (7, "y = Pad<pads=[0,1,-1,2,0,0,3,-2], value=1.5>(x)", {}),
    (19, 'y = Pad<mode="wrap">(x, p, "", a)', {"p": np.array([2, 3]), "a": np.array([-1])}),
    (7, "y = DepthToSpace<blocksize=2>(x)", {}),
    (9, "y = BatchNormalization(x, s, b, m, v)", STATISTICS),
    (7, "y = InstanceNormalization(x, s, b)", {"s": random(4), "b": random(4, seed=1)}),
    (18, "y = GroupNormalization<num_groups=2>(x, s, b)", {"s": random(2), "b": floats(1, 2)}),
    (23, "y = RMSNormalization<axis=1>(x, s)", {"s": random(4, 1, 1)}),
    (7, "y = LpNormalization<axis=1, p=1>(x)", {}),
    (7, "y = LRN<size=3, alpha=0.5>(x)", {}),
    (7, "y = PRelu(x, s)", {"s": random(4, 1, 1)}),
    (10, "y = RoiAlign<output_height=2>(x, r, n)", {"r": BOXES, "n": np.zeros(4, np.int64)}),
    (16, 'y = RoiAlign<mode="max">(x, r, n)', {"r": BOXES, "n": np.zeros(4, np.int64)}),
    (7, "y = MaxRoiPool<pooled_shape=[2,3]>(x, r)", {"r": np.pad(BOXES, [(0, 0), (1, 0)])}),
]


@pytest.mark.parametrize(("opset", "node", "operands"), CASES, ids=[case[1] for case in CASES])
def test_symbolic_sizes(opset, node, operands):
    calls = [{"x": x, **operands} for x in IMAGES]
    check_onnx(text_of(node, operands), *calls, opset=opset, tolerance=1e-4)


def test_batch_norm_with_statistics_for_each_position():
    text = """g (float[N,2,3] x, float[2,3] s, float[2,3] v) => (float[N,2,3] y) {
        y = BatchNormalization<spatial=0>(x, s, s, s, v)
    }"""
    check_onnx(text, {"x": random(5, 2, 3), "s": random(2, 3), "v": abs(random(2, 3))}, opset=7)


def test_deform_conv_with_whole_offsets_is_a_shifted_conv():
    text = """g (float[N,4,L] x, float[6,2,3] w, float[N,6,M] o)
        => (float[?,?,?] y, float[?,?,?] z) {
        y = DeformConv<group=2, offset_group=2>(x, w, o)
        z = Conv<group=2, pads=[0,1]>(x, w)
    }"""
    model = ge.compile(onnx_model(text))
    for batch, length in [(2, 17), (1, 3), (0, 5)]:
        offsets = np.ones((batch, 6, length - 2), np.float32)
        y, z = model(random(batch, 4, length), random(6, 2, 3), offsets)
        assert_same(y, z[..., 1:])


def test_regions_may_be_none_but_must_name_an_image():
    text = """g (float[1,2,4,4] x, float[R,4] r, int64[R] n) => (float[R,2,1,1] y) {
        y = RoiAlign(x, r, n)
    }"""
    model, x = ge.compile(onnx_model(text)), random(1, 2, 4, 4)
    assert model(x, BOXES[:0], np.zeros(0, np.int64)).shape == (0, 2, 1, 1)
    with pytest.raises(GeError, match="index 1 is out of range for size 1"):
        model(x, BOXES[:1], np.ones(1, np.int64))


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("y = Conv<kernel_shape=[3,2]>(x, w)", "kernel_shape has 2 where the filter has 3"),
        ('y = Conv<auto_pad="SAME">(x, w)', "auto_pad 'SAME'"),
        ("y = ConvTranspose<group=3>(x, w)", "4 channels do not divide into 3 groups"),
        ("y = MaxPool<kernel_shape=[2]>(x)", "x has rank 5 instead of 4"),
        ("y = MaxPool<kernel_shape=[0,2]>(x)", "ksize .* must be at least 1"),
        ("y = LpNormalization<p=3>(x)", "p 3 is not one of 1, 2"),
    ],
)
def test_errors(node, message):
    with pytest.raises(GeError, match=message):
        ge.compile(onnx_model(text_of(node, {"w": random(4, 4, 3, 3)})))


def test_batch_norm_of_a_vector_has_one_channel():
    text = """g (float[N] x, float[1] s, float[1] v) => (float[N] y) {
        y = BatchNormalization(x, s, s, s, v)
    }"""
    check_onnx(text, {"x": random(17), "s": floats(3), "v": floats(2)})


def test_a_dilated_average_that_counts_an_overhang_is_refused():
    text = """g (float[1,1,N] x) => (float[1,1,?] y) { y = AveragePool<kernel_shape=[2],
        strides=[2], dilations=[2], ceil_mode=1, count_include_pad=1>(x) }"""
    model = check_onnx(text, {"x": random(1, 1, 7)})
    with pytest.raises(ShapeError, match="count_include_pad is ambiguous"):
        model(random(1, 1, 8))
