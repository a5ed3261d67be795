"""Resizing and sampling, against SciPy's interpolation."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from support import assert_same, check, graph_of, random

import ge
from ge.error import GeError
from ge.es import all as ops
from ge.graph import Format

IMAGES = [[random(*shape)] for shape in [(2, 5, 17, 3), (1, 1, 1, 1), (0, 35, 2, 2)]]
MAPPINGS = {
    "": lambda i, size, length: i * size / length,
    "align_corners": lambda i, size, length: i * (size - 1) / max(length - 1, 1),
    "half_pixel_centers": lambda i, size, length: (i + 0.5) * size / length - 0.5,
}


def resized(x, shape, mapping, rounding=None):
    axes = [mapping(np.arange(n), size, n) for size, n in zip(x.shape, shape, strict=True)]
    points = np.array(np.meshgrid(*axes, indexing="ij"))
    return map_coordinates(x, rounding(points) if rounding else points, order=1, mode="nearest")


@pytest.mark.parametrize("flag", MAPPINGS)
def test_tensorflow_resizes(flag):
    def graph(x):
        flags = {flag: True} if flag else {}
        resizes = ops.ResizeBilinearV2, ops.ResizeNearestNeighborV2
        return [resize(x, [10, 7], **flags) for resize in resizes]

    def reference(x):
        shape = (len(x), 10, 7, x.shape[3])
        roundings = None, lambda at: np.floor(at + (0.5 if flag else 0))
        return [resized(x, shape, MAPPINGS[flag], rounding) for rounding in roundings]

    check(graph, reference, *IMAGES)


def test_bilinear_gives_floats_and_follows_the_format():
    check(
        lambda x, size: ops.ResizeBilinearV2(x.set_format(Format.FORMAT_NCHW), size),
        lambda x, size: resized(x.astype(np.float32), (1, 2, *size), MAPPINGS[""]),
        *([random(1, 2, 3, 4, dtype=np.uint8), np.array(size)] for size in [(5, 17), (1, 0)]),
    )


def test_resize_by_scales():
    def reference(x):
        shape = np.multiply(x.shape, [1, 2, 3, 1])
        return resized(x, shape, MAPPINGS["half_pixel_centers"]), x.repeat(2, 1).repeat(3, 2)

    scales = [1.0, 2.0, 3.0, 1.0]
    check(
        lambda x: [ops.Resize(x, None, scales, mode=mode) for mode in ("linear", "nearest")],
        reference,
        *IMAGES,
    )


def test_nearest_by_a_whole_factor_is_a_view():
    def graph(x):
        return ops.Resize(x, None, [1.0, 1.0, 2.0, 3.0])

    model = ge.compile(graph_of(graph, ([1, 8, "height", "width"], np.float32)))
    assert len(model.kernels) == 1
    assert "int64" not in model.explain()  # no table of indices


def test_an_infinity_reaches_only_the_points_that_weigh_it():
    x = np.array([[1, 2], [np.inf, np.nan]], np.float32)
    check(
        lambda x, scales: ops.Resize(x, None, scales, mode="cubic"),
        lambda x, scales: x,
        [x, np.ones(2, np.float32)],
    )


def test_interpolated_integers_round_and_saturate():
    x = np.array([0, 255, 255, 0, 3], np.uint8)
    models = [
        ge.compile(graph_of(lambda x: ops.Resize(x, None, [3.0], mode="cubic"), ([5], dtype)))
        for dtype in (np.uint8, np.float32)
    ]
    assert_same(models[0](x), models[1](x.astype(np.float32)).round().clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize(
    ("mode", "padding", "aligned", "extension"),
    [
        ("bilinear", "zeros", False, "grid-constant"),
        ("bilinear", "reflection", True, "mirror"),
        ("bilinear", "reflection", False, "reflect"),
        ("nearest", "border", True, "nearest"),
    ],
)
def test_grid_sampler(mode, padding, aligned, extension):
    def reference(x, grid):
        sizes, unit = np.array(x.shape[2:]), (grid[..., ::-1] + 1) / 2
        points = np.moveaxis(unit * (sizes - 1) if aligned else unit * sizes - 0.5, -1, 1)
        y = np.zeros((*x.shape[:2], *grid.shape[1:3]), x.dtype)
        for n, c in np.ndindex(x.shape[:2]):
            order = int(mode == "bilinear")
            y[n, c] = map_coordinates(x[n, c], points[n], order=order, mode=extension)
        return y

    attributes = {"interpolation_mode": mode, "padding_mode": padding, "align_corners": aligned}
    check(
        lambda x, grid: ops.GridSampler2D(x, grid, **attributes),
        reference,
        *([x, random(len(x), 3, 17, 2)] for (x,) in IMAGES),
    )


def test_wild_coordinates_read_nothing():
    x, grid = np.ones((1, 1, 2, 2), np.float32), np.zeros((1, 1, 4, 2), np.float32)
    grid[..., 0] = [np.inf, -1e30, np.nan, 0]
    check(ops.GridSampler2D, lambda *_: np.array([[[[0, 0, np.nan, 1]]]], np.float32), [x, grid])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: ops.Resize(x), "needs scales or sizes"),
        (lambda x: ops.Resize(x, None, [1.0] * 4, [1] * 4), "both given"),
        (lambda x: ops.Resize(x, None, [2.0]), "scales has 1 entries instead of 4"),
        (lambda x: ops.Resize(x, None, [1.0, 1.0, 1.0, -2.0]), "must be positive"),
        (lambda x: ops.Resize(x, None, [1.0] * 4, mode="area"), "mode 'area'"),
        (lambda x: ops.Resize(x[:0], None, None, [1] * 4), "axis 0 is empty"),
        (lambda x: ops.ResizeBilinearV2(x, [2, 2], scales=[2.0, 2.0]), "scales other than 0"),
        (lambda x: ops.GridSampler2D(x, x), "grid has 3 coordinates"),
    ],
)
def test_errors(function, message):
    with pytest.raises(GeError, match=message):
        ge.compile(graph_of(function, *IMAGES[0]))


@pytest.mark.parametrize("scale", [0, -1, np.nan, np.inf, 1e30])
def test_a_bad_scale_is_an_error_at_run_time(scale):
    x, scales = random(3), np.array([scale], np.float32)
    model = ge.compile(graph_of(lambda x, scales: ops.Resize(x, None, scales), x, scales))
    with pytest.raises(GeError):
        model(x, scales)
