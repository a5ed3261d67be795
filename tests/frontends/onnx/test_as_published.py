"""Files as exporters and converters really write them, and corners of the standard's text."""

import numpy as np
import pytest
from support import assert_same, check_onnx, onnx_model, random

import ge
from ge.error import GraphError

ODD = np.float32([-np.inf, -1, 2, np.inf])


def test_nodes_in_any_order_also_within_and_around_a_branch():
    text = """g (float[3] x, bool c) => (float[] y) {
        y = If(c) <then_branch = t () => (float[] p) { p = Neg(u) u = Mul(late, late) },
                   else_branch = e () => (float[] q) { q = Identity(late) }>
        late = Neg(early) early = Exp(x) }"""
    model, x = ge.compile(onnx_model(text)), random(3)
    assert_same([model(x, True), model(x, False)], [-np.exp(2 * x), -np.exp(x)])


def test_a_cycle_is_named():
    with pytest.raises(GraphError, match=r'ONNX Add "y" .* cycle'):
        ge.compile(onnx_model("g (float[3] x) => (float[] y) { y = Add(x, z) z = Neg(y) }"))


@pytest.mark.parametrize("node", ["Conv(x, w)", "MaxPool(x)", "LpPool(x)"])
def test_an_empty_auto_pad_is_not_set(node):
    node = node.replace("(", '<auto_pad = "", pads = [1,0,1,1], kernel_shape = [3,3]>(')
    text = f"g (float[1,2,6,6] x, float[2,2,3,3] w) => (float[] y) {{ y = {node} }}"
    check_onnx(text, {"x": random(1, 2, 6, 6), "w": random(2, 2, 3, 3)})


def test_stft_of_a_signal_of_rank_two():
    text = """g (float[2,n] x, float[16] w) => (float[] y) {
        step = Constant <value_int = 8> () y = STFT(x, step, w) }"""
    check_onnx(text, {"x": random(2, 64), "w": random(16)}, tolerance=1e-4)


@pytest.mark.parametrize("step", [-1, -2])
def test_a_backward_slice_clamps_its_bounds(step):
    bounds = [(start, end) for start in (-9, -5, -1, 2, 9) for end in (-99, -5, 0, 2**31 - 1)]
    rest = f"a = Constant <value_ints = [0]> () k = Constant <value_ints = [{step}]> ()"
    fed = f"g (float[n] x, int64[1] s, int64[1] e) => (float[] y) {{ {rest} y = Slice(x,s,e,a,k) }}"
    arrays = [{"s": np.array([s]), "e": np.array([e])} for s, e in [*bounds, (3, 2**63 - 1)]]
    check_onnx(fed, *({"x": random(n), **each} for each in arrays for n in (5, 1, 0)))
    fixed = f"""g (float[n] x) => (float[] y) {{ {rest} s = Constant <value_ints = [-8]> ()
        e = Constant <value_ints = [-100]> () y = Slice(x, s, e, a, k) }}"""
    check_onnx(fixed, *({"x": random(n)} for n in (5, 8, 11, 0)))


@pytest.mark.parametrize("inputs", ["x", "x, b", 'x, "", b'])
@pytest.mark.parametrize("kind", ["float", "double"])
def test_an_absent_bound_of_clip_is_the_last_finite_number(inputs, kind):
    text = f"g ({kind}[4] x, {kind} b) => ({kind}[] y) {{ y = Clip({inputs}) }}"
    dtype = {"float": np.float32, "double": np.float64}[kind]
    check_onnx(text, {"x": ODD.astype(dtype), "b": np.zeros((), dtype)})


def test_an_absent_attribute_of_the_old_clip():
    check_onnx("g (float[4] x) => (float[] y) { y = Clip <min = 0.0> (x) }", {"x": ODD}, opset=10)


def test_bounds_of_one_element_keep_a_scalar_a_scalar():
    text = "g (float x, float[1] low, float[1] high) => (float[] y) { y = Clip(x, low, high) }"
    check_onnx(text, {"x": np.array(9, np.float32), "low": ODD[1:2], "high": ODD[2:3]})
