"""Pools, against a slice for each window in NumPy."""

import numpy as np
import pytest
from support import check, graph_of, random

import ge
from ge.error import GeError, ShapeError
from ge.es import all as ops
from ge.graph import Format

IMAGES = [[random(*shape)] for shape in [(2, 7, 8, 17), (1, 1, 1, 1), (0, 4, 35, 3), (1, 0, 2, 2)]]


def pooled(x, function, rows, columns):
    """`function` of each window of an NHWC tensor. Windows are (start, stop) pairs."""
    y = np.zeros((len(x), len(rows), len(columns), x.shape[3]), x.dtype)
    for i, (top, bottom) in enumerate(rows):
        for j, (left, right) in enumerate(columns):
            y[:, i, j] = function(x[:, max(top, 0) : bottom, max(left, 0) : right], (1, 2))
    return y


def same(size, taps, stride):
    starts = range(0, size, stride)
    before = max(starts[-1] + taps - size, 0) // 2 if size else 0
    return [(start - before, start - before + taps) for start in starts]


@pytest.mark.parametrize(("pool", "function"), [(ops.MaxPool, np.max), (ops.AvgPool, np.mean)])
def test_same_padding(pool, function):
    check(
        lambda x: pool(x, ksize=[1, 3, 2, 1], strides=[1, 2, 3, 1], padding="SAME"),
        lambda x: pooled(x, function, same(x.shape[1], 3, 2), same(x.shape[2], 2, 3)),
        *IMAGES,
    )


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.float16])
def test_max_pool_pads_with_the_lowest_value(dtype):
    check(
        lambda x: ops.MaxPool(x, ksize=[1, 2, 2, 1], strides=[1, 1, 1, 1], padding="SAME"),
        lambda x: pooled(x, np.max, same(3, 2, 1), same(4, 2, 1)),
        [-abs(random(1, 3, 4, 5, dtype=dtype))],
    )


def test_explicit_padding_with_a_window_over_the_end():
    def graph(x):
        window = {"ksize": [1, 1, 3, 3], "strides": [1, 1, 2, 2], "pads": [1, 1, 0, 0]}
        window["ceil_mode"] = True
        variants = [{}, {"exclusive": False}, {"divisor_override": 5}]
        return [ops.MaxPoolV3(x, **window), *(ops.AvgPoolV2(x, **window, **v) for v in variants)]

    def reference(x):
        x = x.transpose(0, 2, 3, 1)
        rows = [(i - 1, i + 2) for i in range(0, x.shape[1] + 1, 2)]
        columns = [(i, i + 3) for i in range(0, x.shape[2] - 1, 2)]
        shifted = [(top + 1, bottom + 1) for top, bottom in rows]
        results = [
            pooled(x, np.max, rows, columns),
            pooled(x, np.mean, rows, columns),
            pooled(np.pad(x, [(0, 0), (1, 1), (0, 0), (0, 0)]), np.mean, shifted, columns),
            pooled(x, np.sum, rows, columns) / 5,
        ]
        return [y.transpose(0, 3, 1, 2) for y in results]

    check(graph, reference, [random(2, 3, 6, 8)], [random(1, 17, 1, 3)], [random(0, 1, 5, 2)])


def test_global_pools():
    def graph(x):
        ignored = {"ksize": [1, 1, 9, 9], "strides": [1, 1, 1, 1], "global_pooling": True}
        last = ops.Identity(x).set_format(Format.FORMAT_NHWC)
        return ops.MaxPoolV3(x, **ignored), ops.GlobalAveragePool(x), ops.GlobalAveragePool(last)

    def reference(x):
        means = [x.mean(axes, keepdims=True) for axes in [(2, 3), (1, 2)]]
        return x.max((2, 3), keepdims=True), *means

    check(graph, reference, *IMAGES[:3])


def test_adaptive_average():
    def windows(size, count):
        return [(i * size // count, -(-(i + 1) * size // count)) for i in range(count)]

    def reference(x):
        rows, columns = windows(x.shape[2], 3), windows(x.shape[3], 5)
        y = pooled(x.transpose(0, 2, 3, 1), np.mean, rows, columns).transpose(0, 3, 1, 2)
        return y, x.mean((2, 3), keepdims=True).sum(0)

    def graph(x):
        unbatched = ops.ReduceSumD(x, axes=[0])
        return (
            ops.AdaptiveAvgPool2d(x, output_size=[3, 5]),
            ops.AdaptiveAvgPool2d(unbatched, output_size=[1]),
        )

    check(graph, reference, *IMAGES)


def test_indices_point_at_the_first_maximum_or_nan():
    x = np.array([[[1, 1, 0, np.nan, -np.inf, -np.inf]]], np.float32)
    check(
        lambda x: tuple(ops.MaxPooling(x, kernel_shape=[2], strides=[2])),
        lambda x: (x[..., [0, 3, 4]], np.array([[[0, 3, 4]]])),
        [x],
    )


def test_a_window_that_does_not_fit_is_an_error_at_run_time():
    def graph(x):
        return ops.MaxPool(x, ksize=[1, 4, 1, 1], strides=[1, 1, 1, 1], padding="VALID")

    model = ge.compile(graph_of(graph, ([1, "height", 1, 1], np.float32)))
    with pytest.raises(ShapeError, match="window of 4 does not fit a padded size of 2"):
        model(random(1, 2, 1, 1))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ksize": [2, 2]}, "ksize has 2 entries"),
        ({"ksize": []}, "ksize has 0 entries"),
        ({"ksize": [1, 2, 2, 2]}, "axes N and C"),
        ({"padding": "FULL"}, "padding 'FULL'"),
    ],
)
def test_bad_pools_are_refused(changes, message):
    attributes = {"ksize": [1, 2, 2, 1], "strides": [1, 1, 1, 1], "padding": "SAME"} | changes
    with pytest.raises(GeError, match=message):
        ge.compile(graph_of(lambda x: ops.AvgPool(x, **attributes), random(1, 4, 4, 2)))
