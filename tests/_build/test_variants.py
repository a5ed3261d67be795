"""Models that compile at their first call, and sizes that depend on data."""

import numpy as np
import pytest
from support import assert_same, check_onnx, graph_of, onnx_model, random

import ge
from ge.error import GeError, ShapeError
from ge.es import all as es


def test_an_undeclared_rank_compiles_once_for_each_rank(compilations):
    model = ge.compile(graph_of(lambda x: es.ReduceSum(x, [-1]), (None, "f4")))
    assert repr(model) == "<Model (input_0: float32[...]) -> (ReduceSum_1: ?[...])>"
    with pytest.raises(GeError, match="first run"):
        model.explain()
    for shape in [(3,), (2, 17), (40,), (0, 1), (5, 0)]:
        assert_same(model(x := random(*shape)), x.sum(-1))
    assert (len(compilations), len(model.kernels), len(model.outputs[0].shape)) == (2, 1, 1)
    with pytest.raises(ShapeError, match="axis -1"):
        model(1.0)


def test_fed_axes_compile_once_for_each_value(compilations):
    graph = graph_of(lambda x, axes: es.ReduceMax(x, axes - 1), (["m", "n"], "f4"), (["k"], "i8"))
    model, axes = ge.compile(graph), np.array([0])
    for axes[0], shape in [(1, (2, 3)), (2, (2, 3)), (1, (9, 4))]:
        assert_same(model(x := random(*shape), axes), x.max(axes[0] - 1))
    assert len(compilations) == 2
    assert_same(model(x, [1, 2]), x.max())
    with pytest.raises(ShapeError, match="axis 4"):
        model(x, [5])
    with pytest.raises(ShapeError, match=r"\[m, n\] is expected"):
        model(x[0], [1])


def test_an_axis_that_is_computed_from_a_size():
    model = ge.compile(graph_of(lambda x: es.ReduceSum(x, es.Shape(x)[:1] - 2), (["m", 4], "f4")))
    for rows in (2, 3, 2):
        assert_same(model(x := random(rows, 4)), x.sum(rows - 2))


def test_a_shape_of_unknown_length():
    model = ge.compile(graph_of(es.Reshape, (["n"], "f4"), (["rank"], "i8")))
    for shape in ([2, 6], [3, -1], [12], [2, 2, 3]):
        assert_same(model(x := random(12), shape), x.reshape(shape))


def test_a_fed_shape_needs_no_second_compilation(compilations):
    def function(x, sizes):
        rows = es.Reshape(x, sizes * 1)
        return [es.SoftmaxV2(rows * 0), es.ReduceSum(rows, [1]), es.Shape(rows), x + 1]

    model = ge.compile(graph_of(function, (["n"], "f4"), ([2], "i8")))
    for count, sizes in [(6, [2, 3]), (70_000, [-1, 35]), (0, [0, 4]), (6, [6, -1])]:
        rows = (x := random(count)).reshape(sizes)
        want = [rows * 0 + 1 / rows.shape[1], rows.sum(1), np.int32(rows.shape), x + 1]
        assert_same(model(x, sizes), want)
    for sizes in ([2, 2], [-1, -1], [-1, 0], [-2, -3], [-1, 4], [2**62, 2**62]):
        with pytest.raises(GeError, match=r"Reshape|too large"):
            model(x, sizes)
    assert len(compilations) == 1


def test_sizes_that_depend_on_earlier_such_sizes():
    def function(x):
        count = es.ReduceSum(es.Cast(x > 0, dst_type=np.int64), [0])
        steps = es.Range(0, count, 1)
        total = es.ReduceSum(steps, [0], keep_dims=True)
        return [steps, es.Fill(total, 1.5), es.Slice(x, [0], es.Unsqueeze(count, axes=[0]))]

    model = ge.compile(graph_of(function, (["n"], "f4")))
    kept = [(x, model(x)) for x in map(random, (9, 0, 900, 1))]
    for x, outputs in kept:
        steps = np.arange((x > 0).sum())
        assert_same(outputs, [steps, np.full(steps.sum(), 1.5, np.float32), x[: steps.size]])


def test_a_product_of_sizes_from_data():
    def function(left, right):
        return es.Fill(left, 1.0) @ es.Fill(right, 2.0)

    model = ge.compile(graph_of(function, *[([2], "i4")] * 2))
    for m, k, n in [(3, 4, 5), (130, 600, 70), (2, 0, 3)]:
        assert_same(model([m, k], [k, n]), np.full((m, n), 2 * k, np.float32))
    with pytest.raises(ShapeError, match="3 columns but x2 has 4 rows"):
        model([2, 3], [4, 5])
    with pytest.raises(ShapeError, match="size -2 is negative"):
        model([-2, 3], [3, 5])
    with pytest.raises(GeError, match="not enough memory"):
        model([2**23, 1], [1, 2**23])
    assert model([1, 1], [1, 1]).tolist() == [[2]]


def test_a_bare_squeeze_has_a_variant_for_each_rank(compilations, tmp_path):
    ge.compile(graph_of(lambda x: es.Squeeze(x) * 2, (["m", 1, "n"], "f4"))).save(tmp_path / "a.om")
    model = ge.load(tmp_path / "a.om")
    assert model.outputs[0].shape == ("m", "n")
    for shape in [(2, 1, 3), (1, 1, 3), (1, 1, 9), (4, 1, 1), (1, 1, 1), (0, 1, 1), (5, 1, 2)]:
        assert_same(model(x := random(*shape)), x.squeeze() * 2)
    ranks = [len(code.outputs[0].shape) for code in compilations if code.outputs[0].dtype == "f4"]
    assert ranks == [2, 1, 1, 0]


def test_a_bare_squeeze_of_a_size_that_depends_on_data():
    text = "g (float[n] x) => (int64[] y) { a = NonZero(x) y = Squeeze(a) }"
    check_onnx(text, *({"x": np.float32(x)} for x in ([1, 0, 1], [0, 1, 0], [0], [2, 2, 2])))


def test_a_graph_that_fits_only_if_a_squeezed_size_is_one():
    model = ge.compile(graph_of(lambda x: es.TransposeD(es.Squeeze(x), perm=[0]), (["n", 3], "f4")))
    assert_same(model(x := random(1, 3)), x[0])
    with pytest.raises(ShapeError, match="not a permutation"):
        model(random(2, 3))


def test_branches_of_two_ranks_compile_once_each(compilations):
    text = """g (float[n, k] x) => (float[] y) {
        zero = Constant <value_float = 0.0> () total = ReduceSum <keepdims = 0> (x)
        positive = Greater(total, zero)
        y = If(positive) <
            then_branch = t () => (float[] p) { a = NonZero(x) b = Squeeze(a) p = Cast<to=1>(b) },
            else_branch = e () => (float[] q) { q = ReduceSum <keepdims = 0> (x) }> }"""
    values = [[[1, 2]], [[-1, -2]], [[0, 3]], [[-5], [1]], [[1], [2], [3]], [[7]]]
    check_onnx(text, *({"x": np.float32(x)} for x in values))
    assert len(compilations) == 5  # a probe for the If and one for the Squeeze, and three variants


def test_one_onnx_name_on_sizes_that_differ(compilations):
    text = "g (float[n, k] a, float[n, k] b) => (float[] y) { y = Concat <axis = 0> (a, b) }"
    calls = [
        {"a": random(m, k), "b": random(n, k)} for m, n, k in [(2, 2, 3), (5, 1, 3), (0, 7, 1)]
    ]
    model = check_onnx(text, *calls)
    assert len(compilations) == 2
    with pytest.raises(ShapeError, match="Concat"):
        model(random(2, 3), random(2, 4))
    stated = ge.compile(onnx_model(text), {"a": ("rows", 3)})
    with pytest.raises(ShapeError, match='rows is 5 in input "a"'):
        stated.run(calls[1])
