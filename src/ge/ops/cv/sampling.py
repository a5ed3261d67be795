"""Operators that read an image at coordinates which come from another tensor."""

from collections.abc import Sequence

from ge._base.symbolic import Size, maximum, product, unflatten_index
from ge._base.types import FLOAT64, FLOATS, INT64, INTEGERS, promote, working_type
from ge._compiler.loops.arithmetic import ceil, copysign, floor, where
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, compute, vector_of
from ge._compiler.loops.values import Value, size_value
from ge.error import DataTypeError
from ge.ops.arrays.slicing import Span, take_spans
from ge.ops.core.definition import Float, Ints, Same, expect_one_of, operator, refuse_inputs
from ge.ops.cv.interpolation import (
    RADII,
    Taps,
    checked_index,
    counting,
    interpolated,
    number,
    taps_around,
    whole_size,
    without_outside,
)
from ge.ops.nn.convolution import convolve, per_group, with_bias
from ge.ops.nn.layouts import (
    VOLUME_LAYOUTS,
    channels_back,
    channels_last,
    expect_channels,
    expect_rank,
    rearranged,
)
from ge.ops.nn.windows import Sliding, expect_kernel, per_axis

_Location = tuple[Sequence[Size], Sequence[Sequence[Size]]]


def _column(x: Tensor, position: int) -> Tensor:
    return compute(x.shape[:-1], lambda *at: x[(*at, position)])


def _grid_taps(grid: Tensor, size: Size, mode: str, padding: str, align_corners: bool) -> Taps:
    length = number(size, grid)
    at = (grid + 1) * 0.5 * (length - 1) if align_corners else ((grid + 1) * length - 1) * 0.5
    if padding != "reflection":
        # Clamping changes no result, and keeps an infinite coordinate from giving NaN.
        taps = taps_around(at.maximum(-3).minimum(length + 2), mode)
        return without_outside(taps, size) if padding == "zeros" else taps
    positions, weights = taps_around(at, mode)
    period = (2 * (length - 1 if align_corners else length)).maximum(1)
    turn = positions - floor(positions / period) * period
    return Taps(turn.minimum(period - turn - (0 if align_corners else 1)), weights)


@operator(ours=True)
def GridSampler(
    x: Same,
    grid: Tensor,
    *,
    mode: str = "linear",
    padding_mode: str = "zeros",
    align_corners: bool = False,
) -> Same:
    """ONNX's GridSample, of any rank: `x` is [N, C, *spatial] and `grid` [N, *points, axes].

    Coordinates run from -1 to 1, and are listed from the last axis to the first.
    """
    expect_one_of("mode", mode, ("nearest", *RADII))
    expect_one_of("padding_mode", padding_mode, ("zeros", "border", "reflection"))
    expect_channels(x, spatial_axes=1)
    expect_rank(grid, x.rank, "grid")
    if grid.dtype not in FLOATS:
        raise DataTypeError(f"grid must hold floats, not {grid.dtype}")
    batch, rank = require_equal(x.shape[0], grid.shape[0], "x has {} images, grid {}"), x.rank - 2
    require_equal(grid.shape[-1], rank, "grid has {} coordinates for {} spatial axes")
    pixels = channels_last(x if x.dtype in FLOATS else x.astype(FLOAT64))
    dtype, taps = working_type(pixels.dtype), {}
    grid = grid.astype(promote(grid.dtype, dtype))
    for axis, size in enumerate(x.shape[2:], 1):
        found = _grid_taps(_column(grid, rank - axis), size, mode, padding_mode, align_corners)
        taps[axis] = found._replace(weights=found.weights.astype(dtype))
    shape = [batch, *grid.shape[1:-1], x.shape[1]]
    y = interpolated(pixels, taps, shape, lambda *at: ((at[0], at[-1]), [at[:-1]] * rank))
    return channels_back(y if y.dtype == x.dtype else y.astype(x.dtype))


@operator()
def GridSampler2D(
    x: Float,
    grid: Tensor,
    *,
    interpolation_mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = False,
) -> Float:
    """PyTorch's `grid_sample`: `grid` is [N, H, W, 2], with (x, y) from -1 to 1.

    `x` is NCHW unless it has a format. The modes are bilinear, nearest and bicubic.
    """
    expect_one_of("interpolation_mode", interpolation_mode, ("bilinear", "nearest", "bicubic"))
    expect_rank(x, 4)
    y = GridSampler(
        channels_back(channels_last(x, x.format)),
        grid,
        mode=interpolation_mode.removeprefix("bi"),
        padding_mode=padding_mode,
        align_corners=align_corners,
    )
    return channels_back(channels_last(y), x.format)


@operator()
def GridSampler3D(
    x: Float,
    grid: Tensor,
    *,
    interpolation_mode: str = "bilinear",
    padding_mode: str = "zeros",
    data_format: str = "NCDHW",
    align_corners: bool = False,
) -> Float:
    """GridSampler2D for volumes: `grid` is [N, D, H, W, 3]. The modes are bilinear and nearest."""
    expect_one_of("interpolation_mode", interpolation_mode, ("bilinear", "nearest"))
    expect_one_of("data_format", data_format, VOLUME_LAYOUTS)
    y = GridSampler(
        rearranged(x, data_format, "NCDHW"),
        grid,
        mode=interpolation_mode.removeprefix("bi"),
        padding_mode=padding_mode,
        align_corners=align_corners,
    )
    return rearranged(y, "NCDHW", data_format)


@operator(ours=True)
def DeformableConvolution(
    x: Float,
    filter: Float,
    offset: Float,
    bias: Float | None,
    mask: Float | None,
    *,
    strides: Ints = (),
    pads: Ints = (),
    dilations: Ints = (),
    groups: int = 1,
    offset_groups: int = 1,
    kernel_shape: Ints = (),
) -> Float:
    """ONNX's DeformConv: Convolution with each tap moved by `offset` and scaled by `mask`."""
    expect_channels(x, spatial_axes=1)
    expect_rank(filter, x.rank, "filter")
    (batch, channels, *sizes), (features, depth, *kernel) = x.shape, filter.shape
    expect_kernel(kernel_shape, kernel)
    require_equal(channels, depth * groups, "x has {} channels but the filter's groups take {}")
    slides, count, rank = (
        Sliding(strides, pads, dilations).over(sizes, kernel),
        product(kernel),
        len(sizes),
    )
    windows, width = [s.windows for s in slides], per_group(channels, offset_groups, "channels")

    def by_tap(operand: Tensor, name: str, *inner: Size) -> Tensor:
        """The operand as [N, *windows, offset groups, taps, *inner]."""
        expect_rank(operand, x.rank, name)
        wanted = [batch, offset_groups * count * product(inner), *windows]
        for axis, pair in enumerate(zip(operand.shape, wanted, strict=True)):
            require_equal(*pair, f"{name} has size {{}} on axis {axis} instead of {{}}")
        return channels_last(operand).reshape([batch, *windows, offset_groups, count, *inner])

    moves = by_tap(offset, "offset", rank).astype(working_type(x.dtype))

    def axis_taps(axis: int) -> Taps:
        def coordinate(*at: Size) -> Value:
            tap, slide = unflatten_index(at[-1], kernel)[axis], slides[axis]
            regular = size_value(slide.offset(at[1 + axis], tap) - slide.before, moves.dtype)
            return regular + moves[(*at, axis)]

        taps = taps_around(compute(moves.shape[:-1], coordinate), "linear")
        return without_outside(taps, sizes[axis])

    def locate(*at: Size) -> _Location:
        *window, group, tap, c = at
        return (at[0], group * width + c), [(*window, group, tap)] * rank

    taps = {1 + axis: axis_taps(axis) for axis in range(rank)}
    columns = interpolated(channels_last(x), taps, [*moves.shape[:-1], width], locate)
    if mask is not None:
        columns = columns * by_tap(mask, "mask", 1)
    rows = columns.transpose([*range(rank + 2), -1, -2]).reshape(
        [batch, *windows, channels * count]
    )
    y = convolve(rows, filter.reshape([features, depth * count, *[1] * rank]), Sliding(), groups)
    return channels_back(with_bias(y, bias))


def _boxes(x: Tensor, rois: Tensor, columns: int, scale: float) -> list[tuple[Tensor, Tensor]]:
    """The start and the end of each region, as [regions, 1, 1], on the axes H and W."""
    expect_rank(x, 4)
    expect_rank(rois, 2, "rois")
    require_equal(rois.shape[1], columns, "rois has {} columns instead of {}")
    scaled = (rois.astype(working_type(x.dtype)) * scale).unsqueeze([1, 2])
    left, top, right, bottom = (_column(scaled, i) for i in range(columns - 4, columns))
    return [(top, bottom), (left, right)]


def _most(counts: Tensor) -> Size:
    return maximum(whole_size(counts.max(range(counts.rank)).maximum(1)), 1)


def _pooled_regions(x: Tensor, images: Tensor, taps: Sequence[Taps], combiner: str) -> Tensor:
    """`taps` are [regions, bins, taps] for H and W, and `images` has the image of each region."""

    def locate(region: Size, row: Size, column: Size, c: Size) -> _Location:
        return (checked_index(images[region], x.shape[0]), c), [(region, row), (region, column)]

    shape = [images.shape[0], *(each.weights.shape[1] for each in taps), x.shape[1]]
    y = interpolated(channels_last(x), dict(enumerate(taps, 1)), shape, locate, combiner)
    return channels_back(y)


@operator(ours=True)
def RegionAlign(
    x: Float,
    rois: Tensor,
    batch_indices: Tensor,
    *,
    output_size: Ints = (1, 1),
    mode: str = "avg",
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
    half_pixel: bool = True,
) -> Float:
    """ONNX's RoiAlign: pools bilinear samples in each bin of each region (x1, y1, x2, y2).

    A `sampling_ratio` of 0 takes about one sample a pixel.
    """
    expect_one_of("mode", mode, ("avg", "max"))
    boxes = _boxes(x, rois, 4, spatial_scale)
    if batch_indices.dtype not in INTEGERS:
        raise DataTypeError(f"batch_indices must be integers, not {batch_indices.dtype}")
    expect_rank(batch_indices, 1, "batch_indices")
    require_equal(batch_indices.size, rois.shape[0], "there are {} batch indices for {} regions")
    require(sampling_ratio, "sampling_ratio is {}", sampling_ratio)

    def axis_taps(box: tuple[Tensor, Tensor], size: Size, bins: int) -> Taps:
        start, end = (box[0] - 0.5, box[1] - 0.5) if half_pixel else box
        step = (end - start if half_pixel else (end - start).maximum(1)) / bins
        samples = number(sampling_ratio, step) if sampling_ratio else ceil(step)
        # Every region takes as many samples as the largest. Extra samples repeat its last one.
        sample = counting(_most(samples), step)
        inner = (sample.minimum(samples - 1) + 0.5) * step / samples
        at = start + counting(bins, step).unsqueeze([1]) * step + inner
        is_used = (at >= -1) & (at <= number(size, at)) & (samples > 0)
        share = where(sample < samples, 1 / samples, 0) if mode == "avg" else number(1, at)
        positions, weights = taps_around(at.maximum(0).minimum(number(size - 1, at)), "linear")
        weights = where(is_used.unsqueeze([-1]), weights * share.unsqueeze([-1]), 0)
        shape = [*at.shape[:2], 2 * at.shape[2]]
        return Taps(positions.reshape(shape), weights.reshape(shape))

    taps = list(map(axis_taps, boxes, x.shape[2:], per_axis("output_size", output_size, 2)))
    return _pooled_regions(x, batch_indices, taps, "add" if mode == "avg" else "maximum")


@operator()
def ROIAlign(
    features: Float,
    rois: Tensor,
    rois_n: Tensor | None,
    *,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sample_num: int = 2,
    roi_end_mode: int = 1,
) -> Float:
    """RegionAlign over regions (image, x1, y1, x2, y2). `rois_n` must be left out.

    `roi_end_mode` 0 takes them as they are, 1 adds one to x2 and y2, and 2 shifts them by half a
    pixel. `features` is NCHW unless it has a format.
    """
    refuse_inputs(rois_n=rois_n)
    expect_one_of("roi_end_mode", roi_end_mode, (0, 1, 2))
    expect_rank(rois, 2, "rois")
    require_equal(rois.shape[1], 5, "rois has {} columns instead of {}")
    corners = take_spans(rois, {1: Span(1, 4)}).astype(dtype := working_type(features.dtype))
    y = RegionAlign(
        channels_back(channels_last(features, features.format)),
        corners + vector_of([0, 0, 1, 1], dtype) if roi_end_mode == 1 else corners,
        _column(rois, 0).astype(INT64),
        output_size=(pooled_height, pooled_width),
        sampling_ratio=sample_num,
        spatial_scale=spatial_scale,
        half_pixel=roi_end_mode == 2,
    )
    return channels_back(channels_last(y), features.format)


@operator(ours=True)
def RegionMaxPool(
    x: Float, rois: Tensor, *, output_size: Ints, spatial_scale: float = 1.0
) -> Float:
    """ONNX's MaxRoiPool, over regions (image, x1, y1, x2, y2). An empty bin gives 0."""

    def axis_taps(box: tuple[Tensor, Tensor], size: Size, bins: int) -> Taps:
        start, end = (copysign(floor(abs(edge) + 0.5), edge) for edge in box)
        step, index = (end - start + 1).maximum(1) / bins, counting(bins, start).unsqueeze([1])
        first = (start + floor(index * step)).maximum(0)
        stop = (start + ceil((index + 1) * step)).minimum(number(size, start))
        positions = (first + counting(_most(stop - first), start)).minimum(stop - 1)
        return Taps(positions, (stop > first).astype(start.dtype).broadcast(positions.shape))

    boxes = _boxes(x, rois, 5, spatial_scale)
    taps = list(map(axis_taps, boxes, x.shape[2:], per_axis("output_size", output_size, 2)))
    return _pooled_regions(x, _column(rois, 0).astype(INT64), taps, "maximum")
