"""Convolutions and their transposes, against sums over the taps in NumPy."""

import numpy as np
import pytest
from support import assert_same, check, graph_of, random

import ge
from ge.error import ShapeError, UnsupportedError
from ge.es import all as ops
from ge.graph import Format

ONES, NO_PADS = [1, 1, 1, 1], [0, 0, 0, 0]


def order(x, layout, wanted):
    return np.einsum(f"{layout}->{wanted}", x).copy()


def tap_slices(kernel, counts, strides, dilations):
    for tap in np.ndindex(*kernel):
        axes = zip(tap, counts, strides, dilations, strict=True)
        yield tap, [slice(k * d, k * d + n * s, s) for k, n, s, d in axes]


def convolve(x, w, strides, pads, dilations=(1, 1), groups=1):
    """`x` is [N, *spatial, C] and `w` is [*kernel, C / groups, out]."""
    x = np.pad(x, [(0, 0), *pads, (0, 0)])
    axes = zip(x.shape[1:-1], w.shape[:-2], strides, dilations, strict=True)
    counts = [(n - (k - 1) * d - 1) // s + 1 for n, k, s, d in axes]
    y = np.zeros([len(x), *counts, w.shape[-1]], x.dtype)
    for tap, at in tap_slices(w.shape[:-2], counts, strides, dilations):
        pairs = zip(np.split(x[:, *at], groups, -1), np.split(w[tap], groups, -1), strict=True)
        y += np.concatenate([pixels @ matrix for pixels, matrix in pairs], -1)
    return y


def spread(x, w, strides, pads, dilations, groups, extra=0):
    axes = zip(x.shape[1:-1], w.shape[:2], strides, dilations, strict=True)
    sizes = [(n - 1) * s + (k - 1) * d + 1 + extra for n, k, s, d in axes]
    y = np.zeros([len(x), *sizes, w.shape[2] * groups], x.dtype)
    for tap, at in tap_slices(w.shape[:2], x.shape[1:3], strides, dilations):
        pairs = zip(np.split(x, groups, -1), np.split(w[tap], groups, -1), strict=True)
        y[:, *at] += np.concatenate([pixels @ matrix.T for pixels, matrix in pairs], -1)
    return y[:, pads[0] : sizes[0] - pads[1], pads[2] : sizes[1] - pads[3]]


@pytest.mark.parametrize(("groups", "features"), [(1, 17), (2, 6), (4, 4)])
def test_conv2d(groups, features):
    w, bias = random(3, 2, 4 // groups, features), random(features)
    attributes = {"strides": [1, 2, 1, 1], "pads": [1, 2, 0, 2], "dilations": [1, 1, 2, 1]}
    check(
        lambda x: ops.Conv2D(x, w, bias, groups=groups, **attributes),
        lambda x: convolve(x, w, (2, 1), [(1, 2), (0, 2)], (1, 2), groups) + bias,
        *([random(*shape, 4)] for shape in [(2, 7, 17), (1, 1, 1), (0, 3, 35), (1, 2, 0)]),
    )


@pytest.mark.parametrize(
    ("layout", "filter_layout", "labelled"),
    [("NCHW", "NCHW", False), ("NCHW", "HWCN", True), ("NHWC", "NCHW", True)],
)
def test_formats_decide_the_order_of_axes(layout, filter_layout, labelled):
    x, w = random(2, 5, 6, 3), random(3, 3, 3, 3, dtype=np.float16)

    def graph(x, w):
        attributes = {"strides": [2 if axis == "W" else 1 for axis in layout], "pads": NO_PADS}
        if not labelled:
            return ops.Conv2D(x, w, data_format=layout, **attributes)
        x.set_format(Format[f"FORMAT_{layout}"])
        return ops.Conv2D(x, w.set_format(Format[f"FORMAT_{filter_layout}"]), **attributes)

    want = order(convolve(x, w, (1, 2), [(0, 0)] * 2), "NHWC", layout)
    check(graph, lambda *_: want, [order(x, "NHWC", layout), order(w, "HWCN", filter_layout)])


def test_a_format_reaches_later_operators_until_the_axes_move():
    x, w, slopes = random(1, 3, 3, 3), random(1, 1, 3, 3), random(3)

    def graph(x):
        y = ops.PRelu(ops.Conv2D(x, w, strides=ONES, pads=NO_PADS) + 1, slopes)
        moved = ops.TransposeD(y, perm=[0, 3, 1, 2])
        return ops.GlobalAveragePool(y), ops.GlobalAveragePool(moved)

    y = x @ w[0, 0] + 1
    means = np.where(y < 0, y * slopes, y).mean((1, 2))
    check(graph, lambda x: (means.reshape(1, 1, 1, 3), means.reshape(1, 3, 1, 1)), [x])


@pytest.mark.parametrize(
    ("mode", "pads"), [("SAME", (0, 1)), ("SAME_LOWER", (1, 0)), ("VALID", (0, 0))]
)
def test_conv2d_v2(mode, pads):
    w = random(2, 2, 3, 5)
    check(
        lambda x: ops.Conv2DV2(x, w, strides=ONES, pad_mode=mode, data_format="NHWC"),
        lambda x: convolve(x, w, (1, 1), [pads] * 2),
        *([random(*shape, 3)] for shape in [(1, 4, 17), (2, 1, 2)]),
    )


def test_conv3d():
    check(
        lambda x, w: ops.Conv3D(x, w, strides=[1, 1, 2, 1, 1], pads=[1, 0, 0, 2, 1, 1]),
        lambda x, w: convolve(x, w, (1, 2, 1), [(1, 0), (0, 2), (1, 1)], (1, 1, 1)),
        *([random(*s, 2), random(2, 3, 1, 2, 5)] for s in [(1, 3, 4, 17), (2, 1, 1, 1)]),
    )


@pytest.mark.parametrize("filter_shape", [(3, 3, 17, 2), (3, 3, 1, 34)])
def test_depthwise(filter_shape):
    check(
        lambda x, w: ops.DepthwiseConv2D(x, w, strides=ONES, pads=ONES),
        lambda x, w: convolve(x, w.reshape(3, 3, 1, 34), (1, 1), [(1, 1)] * 2, groups=17),
        *([random(*shape, 17), random(*filter_shape)] for shape in [(1, 4, 5), (2, 1, 0)]),
    )


def test_int8_accumulates_in_int32():
    x, w = random(1, 4, 4, 35, dtype=np.int8) * 14, random(3, 3, 35, 2, dtype=np.int8)
    check(
        lambda x, w: ops.Conv2D(x, w, strides=ONES, pads=ONES),
        lambda x, w: convolve(x.astype(np.int32), w, (1, 1), [(1, 1)] * 2),
        [x, w],
    )


@pytest.mark.parametrize(
    ("strides", "dilations", "groups", "extra"),
    [((2, 2), (1, 1), 1, 1), ((3, 4), (2, 2), 2, 0), ((1, 5), (3, 1), 4, 0)],
)
def test_transposed(strides, dilations, groups, extra):
    w, pads, bias = random(3, 2, 3, 4), [1, 0, 0, 1], random(3 * groups)
    attributes = {"strides": [1, *strides, 1], "dilations": [1, *dilations, 1], "pads": pads}

    def graph(x, shape):
        y = ops.Conv2DTranspose(shape, x, w, bias, groups=groups, **attributes)
        return y, ops.Conv2DBackpropInput(shape, w, x, groups=groups, **attributes)

    def reference(x, _=None):
        y = spread(x, w, strides, pads, dilations, groups, extra)
        return y + bias, y

    inputs = [random(*shape, 4) for shape in [(2, 3, 17), (1, 1, 1), (0, 2, 2)]]
    check(graph, reference, *([x, np.array(reference(x)[0].shape)] for x in inputs))


def test_transposed_keeps_an_infinity_in_its_own_window():
    x, w = np.array([[[1, np.inf, 2]]], np.float32), np.ones((1, 1, 3), np.float32)
    model = ge.compile(graph_of(lambda x: ops.TransposedConvolution(x, w, strides=[2]), x))
    assert_same(model(x), np.array([[[1, 1, np.inf, np.inf, np.inf, 2, 2]]], np.float32))


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"strides": [1, 1]}, ShapeError, "strides has 2 entries"),
        ({"strides": [1, 0, 1, 1]}, ShapeError, "at least 1"),
        ({"strides": [2, 1, 1, 1]}, ShapeError, "axes N and C"),
        ({"pads": [0, 0, -1, 0]}, ShapeError, "at least 0"),
        ({"dilations": [1, 9, 1, 1]}, ShapeError, "window of 19 does not fit"),
        ({"groups": 0}, ShapeError, "number of groups is 0"),
        ({"groups": 2}, ShapeError, "x has 2 channels"),
        ({"bias": random(3)}, ShapeError, "bias has 3 elements"),
        ({"filter": random(3, 2, 4)}, ShapeError, "filter has rank 3"),
        ({"data_format": "CHWN"}, UnsupportedError, "data_format 'CHWN'"),
        ({"offset_x": 1}, UnsupportedError, "offset_x"),
    ],
)
def test_bad_convolutions_are_refused(changes, error, message):
    arguments = {"filter": random(3, 3, 2, 4), "strides": ONES, "pads": NO_PADS} | changes
    with pytest.raises(error, match=message):
        ge.compile(graph_of(lambda x: ops.Conv2D(x, **arguments), random(1, 5, 5, 2)))


def test_input_size_must_convolve_to_the_operand():
    def graph(x):
        w = random(2, 2, 1, 1)
        return ops.Conv2DBackpropInput([1, 8, 6, 1], w, x, strides=[1, 2, 2, 1], pads=NO_PADS)

    with pytest.raises(ShapeError, match="size 8 does not convolve to size 3"):
        ge.compile(graph_of(graph, random(1, 3, 3, 1)))
