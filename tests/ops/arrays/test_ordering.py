"""Sorts, scans, searches, scatters and their kin."""

import numpy as np
import pytest
from support import assert_same, check, check_onnx, graph_of, random

import ge
from ge.error import InputError, ShapeError
from ge.es import all as ops

SHAPES = [(3, 35), (1, 1), (0, 5), (17, 0), (2, 1000)]


def calls(dtype=np.float32):
    return [[random(*shape, dtype=dtype)] for shape in SHAPES]


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.float16])
def test_sort_is_stable_on_either_axis(dtype):
    def function(x):
        return [*ops.Sort(x), *ops.Sort(x, axis=0, descending=True, y2_dtype=np.int64)]

    def reference(x):
        up, down = np.argsort(x, kind="stable"), np.argsort(-x, 0, kind="stable")
        return [np.sort(x), up.astype(np.int32), -np.sort(-x, 0), down]

    check(function, reference, *calls(dtype))


def test_nan_sorts_as_the_largest_value():
    x = np.array([1, np.nan, -np.inf, np.inf, 0, np.nan], np.float32)
    model = ge.compile(graph_of(lambda x: [ops.Sort(x).y2, ops.TopK(x, 3).indices], x))
    assert [each.tolist() for each in model(x)] == [[2, 4, 0, 3, 1, 5], [1, 5, 3]]


def test_top_k_takes_k_from_the_call():
    def function(x, k):
        return [*ops.TopK(x, k), ops.TopKV2(x, k, largest=False, indices_dtype=9).indices]

    def reference(x, k):
        down, up = (np.argsort(key, kind="stable")[:, :k] for key in (-x, x))
        return [np.take_along_axis(x, down, 1), down.astype(np.int32), up]

    cases = [(3, 35, 5), (2, 35, 35), (1, 1, 1), (0, 9, 2), (2, 0, 0), (4, 1000, 33), (2, 9, 0)]
    inputs = [[random(m, n, dtype=np.int32), np.array(k)] for m, n, k in cases]
    check(function, reference, *inputs)
    with pytest.raises(ShapeError, match="k is 36 but the axis has size 35"):
        ge.compile(graph_of(function, *inputs[0]))(inputs[0][0], 36)


def test_unique_keeps_the_order_of_arrival():
    def reference(x):
        values = list(dict.fromkeys(x.tolist()))
        return [np.array(values, x.dtype), np.array([values.index(n) for n in x], np.int32)]

    check(ops.Unique, reference, *([random(n, dtype=np.int64)] for n in (35, 1, 0, 500)))


def test_unique_slices_is_numpy_s():
    def reference(x):
        y, first, inverse, counts = np.unique(x, True, True, True, axis=1)
        return [y, first, inverse.ravel(), counts]

    inputs = ([random(2, n, dtype=np.int32) // 5] for n in (35, 1, 0))
    check(lambda x: ops.UniqueSlices(x, axis=1), reference, *inputs)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_running_sums(dtype):
    def function(x):
        return [ops.Cumsum(x, 0), ops.Cumsum(x, -1, exclusive=True, reverse=True)]

    def reference(x):
        wide = x.astype(float)
        return [y.astype(dtype) for y in (wide.cumsum(0), wide[:, ::-1].cumsum(1)[:, ::-1] - x)]

    check(function, reference, *calls(dtype))


def test_a_long_running_sum_does_not_drift():
    x = np.full(2_000_000, 0.1, np.float32)
    check(lambda x: ops.Cumsum(x, 0), lambda x: x.cumsum(dtype=float).astype(x.dtype), [x])


def test_nonzero_gives_sizes_that_later_operators_use():
    def function(x):
        found = ops.Where(x > 0)
        return [found, ops.NonZero(x > 9, transpose=True, dtype=np.int32), ops.Shape(found)]

    def reference(x):
        found = np.argwhere(x > 0)
        return [found, np.zeros((2, 0), np.int32), np.array(found.shape, np.int32)]

    check(function, reference, *calls())


def test_scatters_by_slices():
    def function(x, at, rows):
        return [ops.TensorScatterUpdate(x, at, rows), ops.ScatterNd(at, rows, ops.Shape(x))]

    def reference(x, at, rows):
        replaced, added = x.copy(), np.zeros_like(x)
        replaced[at[:, 0]] = rows
        np.add.at(added, at[:, 0], rows)
        return [replaced, added]

    cases = [(10, 35, 17), (10, 1, 1), (10, 0, 4), (0, 3, 0), (12, 16, 0)]
    inputs = [[random(m, n), abs(random(k, 1, dtype=int)), random(k, n)] for m, n, k in cases]
    check(function, reference, *inputs)


@pytest.mark.parametrize("width", [1, 5])
@pytest.mark.parametrize("index", [-1, 3])
def test_a_scatter_checks_each_index(index, width):
    inputs = [random(3, width), np.array([[index]]), random(1, width)]
    with pytest.raises(InputError, match=f"index {index} is out of range for size 3"):
        ge.compile(graph_of(ops.TensorScatterUpdate, *inputs)).run(inputs)


def test_scatter_elements():
    def function(x, at, updates):
        kinds = ("add", "mul")
        return [ops.ScatterElements(x, at, updates, axis=1, reduction=kind) for kind in kinds]

    def reference(x, at, updates):
        results = [x.copy(), x.copy()]
        for combine, y in zip((np.add, np.multiply), results, strict=True):
            combine.at(y, (np.arange(len(at))[:, None], at), updates)
        return results

    cases = [(4, 17, 3, 35), (1, 10, 1, 1), (2, 10, 0, 4), (0, 0, 0, 0)]
    inputs = [[random(m, n), random(p, q, dtype=int), random(p, q)] for m, n, p, q in cases]
    check(function, reference, *inputs)


def test_segment_sums_leave_out_negative_ids():
    def reference(x, ids, count):
        sums = [x[ids == n].sum(0) for n in range(count)]
        return np.array(sums, np.float32).reshape(count, x.shape[1])

    cases = [(35, 17, 10), (1, 1, 12), (0, 3, 0), (5, 0, 10)]
    inputs = [[random(m, n), random(m, dtype=np.int32), np.array(k)] for m, n, k in cases]
    check(ops.UnsortedSegmentSum, reference, *inputs)
    with pytest.raises(InputError, match="out of range for size 2"):
        ge.compile(graph_of(ops.UnsortedSegmentSum, *inputs[0]))(*inputs[0][:2], 2)


def test_determinants():
    inputs = [[random(*shape)] for shape in [(3, 5, 5), (2, 1, 1), (0, 2, 2), (2, 0, 0)]]
    singular = np.array([[[0, 1], [0, 2]], [[0, 1], [1, 0]]], np.float32)
    check(ops.Det, np.linalg.det, *inputs, [singular], [random(1, 19, 19) / 2], tolerance=1e-4)


def test_suppression_agrees_with_onnxruntime():
    text = """g (float[B,N,4] boxes, float[B,C,N] scores) => (int64[K,3] kept)
        <int64[1] most = {7}, float[1] overlap = {0.2}, float[1] least = {-0.5}> {
        kept = NonMaxSuppression(boxes, scores, most, overlap, least)
    }"""
    sizes = [(2, 3, 35), (1, 1, 1), (1, 2, 300), (1, 2, 0)]
    feeds = [{"boxes": random(b, n, 4), "scores": random(b, c, n)} for b, c, n in sizes]
    model = check_onnx(text, *feeds)

    def function(boxes, scores):
        return ops.NonMaxSuppressionV3(boxes, scores, 7, 0.2, -0.5)

    def reference(boxes, scores):
        return model(boxes[None], scores[None, None])[:, 2].astype(np.int32)

    check(function, reference, *([random(n, 4), random(n)] for n in (35, 1, 0)))


def test_a_cache_update_checks_its_start():
    inputs = [random(2, 4, 3), random(2, 2, 3), np.array([2, 1])]
    model, want = ge.compile(graph_of(ops.UpdateCache, *inputs)), inputs[0].copy()
    want[0, 2:], want[1, 1:3] = inputs[1]
    assert_same(model.run(inputs), want)
    with pytest.raises(InputError, match="index 3 is out of range"):
        model(*inputs[:2], [3, 0])


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "u4", "i8", "u1", "f2"])
@pytest.mark.parametrize("largest", [True, False])
def test_top_k_selects_as_a_stable_sort_does(dtype, largest):
    graph = graph_of(
        lambda x, k: [*ops.TopKV2(x, k, largest=largest)], ([6, "n"], dtype), ([], "i4")
    )
    model, generator = ge.compile(graph), np.random.default_rng(0)
    for length, k in [(1, 1), (5, 0), (9, 9), (10, 5), (11, 5), (3000, 1), (3000, 70), (999, 600)]:
        x = generator.integers(0, 256, (6, length)).astype(dtype)
        x[1], x[2], x[3] = np.sort(x[1]), np.sort(x[2])[::-1], x[3, 0]
        if x.dtype.kind == "f":
            x[4] = generator.choice([np.nan, -np.nan, 0.0, -0.0, np.inf, -np.inf, -1], length)
        else:
            x[4] = generator.choice(
                np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype), length
            )
        ranks = np.array([np.unique(row, return_inverse=True)[1] for row in x])
        order = np.argsort(-ranks if largest else ranks, kind="stable")[:, :k]
        assert_same(model(x, k), [np.take_along_axis(x, order, 1), order.astype("i4")], 0)


@pytest.mark.parametrize("most", ["most", "three"])
def test_suppression_of_many_boxes_with_tied_scores(most):
    text = f"""g (float[b, n, 4] boxes, float[b, c, n] scores, int64[1] most, float[1] least)
        => (int64[k, 3] y) <int64[1] three = {{3}}, float[1] overlap = {{0.3}}> {{
        y = NonMaxSuppression(boxes, scores, {most}, overlap, least) }}"""
    generator, feeds = np.random.default_rng(0), []
    for count, limit, least in [
        (700, 10**12, 0.5),
        (700, 9, -1),
        (1, 5, -1),
        (40, 0, 0),
        (40, 5, 2),
    ]:
        scores = generator.integers(0, 20, (2, 3, count)).astype("f4") / 20
        limits = {"most": np.array([limit]), "least": np.array([least], "f4")}
        feeds.append({"boxes": generator.random((2, count, 4), "f4"), "scores": scores, **limits})
    check_onnx(text, *feeds)
