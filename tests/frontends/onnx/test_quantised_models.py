"""Models from onnxruntime's quantiser, in each of its formats, against onnxruntime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.numpy_helper import from_array
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from support import assert_same, onnx_model, random

import ge

PERCEPTRON = """
    g (float[n, 35] x) => (float[n, 10] y) {
        a = Gemm<transB = 1, alpha = 0.5>(x, w1, b1)
        b = Relu(a)
        c = MatMul(b, w2)
        d = Add(c, b2)
        e = Sigmoid(d)
        f = Mul(d, e)
        y = Softmax(f)
    }"""
# The pools average odd counts: an even one makes ties, which the last bit of a float decides.
CONVOLUTIONAL = """
    g (float[n, 3, 10, 10] x) => (float[n, 10] y) {
        a = Conv<pads = [1, 1, 1, 1]>(x, k1, c1)
        b = LeakyRelu<alpha = 0.1>(a)
        c = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(b)
        d = Conv<group = 8, pads = [1, 1, 1, 1]>(c, k2)
        e = Add(c, d)
        f = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1], count_include_pad = 1>(e)
        h = Concat<axis = 1>(f, d)
        i = GlobalAveragePool(h)
        j = Flatten(i)
        y = Gemm(j, w3, b2)
    }"""
WEIGHTS = {
    "w1": (17, 35), "b1": (17,), "w2": (17, 10), "b2": (10,),
    "k1": (8, 3, 3, 3), "c1": (8,), "k2": (8, 1, 3, 3), "w3": (16, 10),
}  # fmt: skip
each_network = pytest.mark.parametrize(
    ("text", "shape"), [(PERCEPTRON, (35,)), (CONVOLUTIONAL, (3, 10, 10))], ids=["mlp", "conv"]
)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, shape):
        self.batches = iter([{"x": random(64, *shape)}])

    def get_next(self):
        return next(self.batches, None)


def float_model(text):
    model = onnx_model(text, 17)
    used = {name for node in model.graph.node for name in node.input}
    model.graph.initializer.extend(
        from_array(random(*shape) / 3, name) for name, shape in WEIGHTS.items() if name in used
    )
    return model


def session_of(path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(path, options)


def check_model(path, shape):
    """A float's last bit can move a code by one step, so a few results may differ by a little."""
    model, session = ge.compile(path), session_of(path)
    batches = [random(batch, *shape) for batch in (35, 1)]
    got = np.concatenate([model(x) for x in batches])
    want = np.concatenate([session.run(None, {"x": x})[0] for x in batches])
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    assert np.abs(got - want).max() <= 0.02 * np.ptp(want)
    assert np.isclose(got, want, 1e-5, 1e-6).mean() >= 0.9


@each_network
@pytest.mark.parametrize(
    ("form", "activations", "weights", "per_channel"),
    [
        (QuantFormat.QDQ, QuantType.QInt8, QuantType.QInt8, True),
        (QuantFormat.QDQ, QuantType.QUInt16, QuantType.QInt4, False),
        (QuantFormat.QOperator, QuantType.QUInt8, QuantType.QUInt8, False),
        (QuantFormat.QOperator, QuantType.QUInt8, QuantType.QInt8, True),
    ],
    ids=str,
)
def test_static_quantisation(text, shape, form, activations, weights, per_channel, tmp_path):
    # On x86, onnxruntime's own sums of uint8 times int8 saturate unless the weights have 7 bits.
    quantization.quantize_static(
        float_model(text),
        tmp_path / "model.onnx",
        Calibration(shape),
        form,
        per_channel=per_channel,
        reduce_range=weights == QuantType.QInt8,
        activation_type=activations,
        weight_type=weights,
    )
    check_model(tmp_path / "model.onnx", shape)


@each_network
def test_dynamic_quantisation(text, shape, tmp_path):
    path = tmp_path / "model.onnx"
    quantization.quantize_dynamic(float_model(text), path, weight_type=QuantType.QUInt8)
    check_model(path, shape)


@pytest.mark.parametrize(
    "node",
    [
        "QLinearWhere(choice, a, s, z, a, t, z, t, z)",
        "QLinearSoftmax<opset = 11, axis = 0>(a, s, z, fine, zero)",
        "QGemm<transA = 1>(a, s, z, a, t, z)",
        "MatMulIntegerToFloat(a, a, s, t, z, z, bias)",
        "DynamicQuantizeMatMul(x, a, t, z, bias)",
    ],
)
def test_operators_and_operands_that_the_quantiser_rarely_writes(node, tmp_path):
    result = "uint8" if node.startswith("QLinear") else "float"
    model = onnx_model(f"""
        g (uint8[5, 5] a, bool[5, 5] choice, float[5, 5] x, float[5] bias) => ({result}[5, 5] y)
            <float s = {{0.07}}, float t = {{0.23}}, float fine = {{0.00390625}},
             uint8 z = {{3}}, uint8 zero = {{0}}>
            {{ y = com.microsoft.{node} }}""")
    onnx.save(model, path := tmp_path / "model.onnx")
    feeds = {"a": random(5, 5, dtype=np.uint8) * 9, "choice": random(5, 5, dtype=bool)}
    feeds |= {"x": random(5, 5), "bias": random(5)}
    assert_same(ge.compile(path).run(feeds), session_of(path).run(None, feeds))


def test_without_zero_points_the_result_has_the_type_of_the_operand():
    model = onnx_model("""g (int8[4] a) => (int8[4] y) <float s = {1}, float t = {2}>
        { y = com.microsoft.QLinearMul(a, s, , a, t, , t) }""")
    assert_same(ge.compile(model)(np.int8([-3, 0, 11, 12])), np.int8([9, 0, 121, 127]))
