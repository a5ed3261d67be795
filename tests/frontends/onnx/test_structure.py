"""Subgraphs, functions, defaults, external data and the backend interface."""

import numpy as np
import onnx
import pytest
from support import assert_same, check_onnx, onnx_model, random

import ge
from ge.error import FileError, ShapeError, UnsupportedError
from ge.frontends.onnx import backend

LOCAL = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'


def test_a_loop_reads_two_scopes_out_and_stacks_its_results():
    text = """g (int64 trips, float[N] x) => (float[N] total, float[?,N] seen)
        <bool go = {1}, float limit = {40}> {
        doubled = Add(x, x)
        total, seen = Loop(trips, go, x) <body = step (int64 i, bool on, float[N] sum)
            => (bool again, float[N] next, float[N] item) {
            number = Cast<to = 1>(i)
            again = Less(number, limit)
            item = If(again) <then_branch = a () => (float[N] r) { r = Mul(doubled, number) },
                else_branch = b () => (float[N] r) { r = Neg(sum) }>
            next = Add(sum, item)
        }>
    }"""
    cases = [(3, 17), (1000, 35), (1, 1), (2, 0)]
    check_onnx(text, *({"trips": np.array(t), "x": random(n)} for t, n in cases), tolerance=1e-3)


def test_results_that_are_stacked_must_keep_their_shape():
    text = """g (int64 trips) => (int64[?,?] all) <int64 zero = {0}, int64 one = {1}> {
        all = Loop(trips, "") <body = step (int64 i, bool on) => (bool again, int64[?] item) {
            again = Identity(on)
            item = Range(zero, i, one)
        }>
    }"""
    model = ge.compile(onnx_model(text))
    assert model(1).shape == (1, 0)
    with pytest.raises(ShapeError, match="has size 1 after trips in which it had 0"):
        model(2)


def test_a_scan_along_other_axes_and_backwards():
    text = """g (float[N] first, float[N,T] x) => (float[N] last, float[N,T] sums) {
        last, sums = Scan(first, x) <num_scan_inputs = 1, scan_input_axes = [1],
            scan_output_axes = [-1], scan_input_directions = [1], scan_output_directions = [1],
            body = step (float[N] sum, float[N] row) => (float[N] next, float[N] item) {
                next = Add(sum, row)
                item = Identity(next)
            }>
    }"""
    check_onnx(text, *({"first": random(n), "x": random(n, t)} for n, t in [(17, 5), (1, 1)]))


def test_local_functions_nest_and_pass_attributes_on():
    text = f"""g (float[N] x) => (float[N] y, float[N] z) {{
        y = local.Outer<slope = 0.5>(x)
        z = local.Outer(y)
    }}
    {LOCAL} Outer <slope: float = 0.25> (x) => (y) {{
        t = local.Inner<a = @slope>(x)
        y = Add(t, x)
    }}
    {LOCAL} Inner <a> (x) => (y) {{ y = LeakyRelu<alpha: float = @a>(x) }}"""
    check_onnx(text, {"x": random(17)}, {"x": random(0)})


def test_a_standard_function_works_inside_a_branch():
    text = """g (bool c, float[N,5] x, int64[N] labels) => (float loss) {
        loss = If(c) <then_branch = a () => (float r) { r = SoftmaxCrossEntropyLoss(x, labels) },
            else_branch = b () => (float r) { r = ReduceSum<keepdims = 0>(x) }>
    }"""
    feeds = {"x": random(3, 5), "labels": np.array([0, 4, 2])}
    check_onnx(text, *(feeds | {"c": np.array(c)} for c in (True, False)))


def test_missing_operators_are_listed_from_every_depth():
    text = f"""g (bool c, float[1] x) => (float[1] y) {{
        y = If(c) <then_branch = a () => (float[1] r) {{ r = Wobble(x) }},
            else_branch = b () => (float[1] r) {{ r = local.F(x) }}>
    }}
    {LOCAL} F (x) => (y) {{ y = Wiggle(x) }}"""
    with pytest.raises(UnsupportedError, match="Wobble, Wiggle"):
        ge.compile(onnx_model(text))


def test_functions_that_expand_without_end_are_refused():
    head = "g (float[1] x) => (float[1] y) { y = local.F0(x) }"
    with pytest.raises(UnsupportedError, match="calls itself"):
        ge.compile(onnx_model(f"{head} {LOCAL} F0 (x) => (y) {{ y = local.F0(x) }}"))
    doubling = "".join(
        f"{LOCAL} F{n} (x) => (y) {{ t = local.F{n + 1}(x)\n y = local.F{n + 1}(t) }}"
        for n in range(28)
    )
    with pytest.raises(UnsupportedError, match="expand to more than"):
        ge.compile(onnx_model(f"{head} {doubling} {LOCAL} F28 (x) => (y) {{ y = Neg(x) }}"))


def test_an_initialiser_that_is_an_input_may_be_fed():
    text = "g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}> { y = Mul(x, w) }"
    plain = {"x": random(2)}
    model = check_onnx(text, plain, plain | {"w": random(2, seed=1)}, plain)
    assert [each.name for each in model.inputs] == ["x"]


def test_external_data_is_read_from_beside_the_model(tmp_path):
    source = onnx_model("g (float[1,40] x) => (float[1,40] y) { y = MatMul(x, w) }")
    source.graph.initializer.append(onnx.numpy_helper.from_array(random(40, 40), "w"))
    onnx.save(source, path := tmp_path / "m.onnx", save_as_external_data=True, location="m.data")
    assert_same(ge.compile(path)(random(1, 40)), random(1, 40) @ random(40, 40))
    (tmp_path / "m.data").write_bytes(b"short")
    with pytest.raises(FileError, match="external data"):
        ge.compile(path)


def test_the_backend_interface():
    source, x = onnx_model("g (float[3] x) => (float[3] y) { y = Neg(x) }"), random(3)
    assert backend.supports_device("CPU") and not backend.supports_device("CUDA")
    assert_same(backend.prepare(source).run(x)["y"], -x)
    assert_same(backend.run_model(source, [x]), [-x])
    assert_same(backend.run_node(onnx.helper.make_node("Add", ["a", "b"], ["c"]), [x, x]), [x + x])
