"""Pooling operators: reductions over windows. The helpers take and give [N, *spatial, C]."""

from collections.abc import Callable, Sequence

from ge._base.symbolic import Size, ceil_divide, clamp, flatten_index, maximum, product
from ge._base.types import INT64, working_type
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.program import require
from ge._compiler.loops.stages import Reduction
from ge._compiler.loops.tensor import Tensor, compute, reduce_over
from ge._compiler.loops.values import Value, guard, literal, size_value
from ge.error import ShapeError
from ge.ops.arrays.padding import inside
from ge.ops.core.definition import Float, Ints, Number, expect_one_of, operator
from ge.ops.nn.layouts import channels_back, channels_last, expect_channels, expect_rank, image
from ge.ops.nn.windows import (
    Slide,
    Sliding,
    offsets,
    per_axis,
    sliding_in,
    spatial_entries,
    with_margins,
)


def pool(
    combiner: str, x: Tensor, slides: Sequence[Slide], term: Callable[[Value], Value] = lambda x: x
) -> Tensor:
    padded, rank = with_margins(x, slides, Reduction(combiner, ()).identity(x.dtype)), len(slides)
    return reduce_over(
        combiner,
        [x.shape[0], *(slide.windows for slide in slides), x.shape[-1]],
        [slide.taps for slide in slides],
        lambda n, *at: term(padded[(n, *offsets(slides, at[:rank], at[-rank:]), at[rank])]),
    )


def _divided(totals: Tensor, count: Size, at: Sequence[Size]) -> Value:
    return totals[at] / size_value(count, working_type(totals.dtype))


def _average(x: Tensor, slides: Sequence[Slide], counts_padding: bool) -> Tensor:
    def counted(slide: Slide, window: Size) -> Size:
        before, after = (0, 0) if counts_padding else (slide.before, slide.after)
        if (before, after, slide.overhang) == (0, 0, 0):
            return slide.taps
        first, stop = (
            clamp(ceil_divide(edge - window * slide.stride, slide.dilation), 0, slide.taps)
            for edge in (before, slide.before + slide.size + slide.after - after)
        )
        return maximum(stop - first, 1)

    totals = pool("add", x, slides)
    counts = compute(
        totals.shape[1:-1],
        lambda *at: size_value(product(map(counted, slides, at)), working_type(totals.dtype)),
    )
    return compute(totals.shape, lambda *at: totals[at] / counts[at[1:-1]])


def _positions(
    x: Tensor, largest: Tensor, slides: Sequence[Slide], column_major: bool, last_nan: bool = False
) -> Tensor:
    """The flat index in [N, C, *spatial] of each window's first maximum; -1 if all is padding."""
    sizes, rank = x.shape[1:-1], len(slides)
    area = size_value(product(sizes))

    def candidate(n: Size, *at: Size) -> Value:
        padded_at = offsets(slides, at[:rank], at[-rank:])
        pixel = [i - slide.before for i, slide in zip(padded_at, slides, strict=True)]
        value = x[(n, *pixel, at[rank])]
        wins = value.equal(largest[(n, *at[: rank + 1])]) | value.not_equal(value)
        position = size_value(flatten_index(pixel, sizes))
        if last_nan:  # negate the positions of NaNs, so that the minimum finds the last
            position = where(value.not_equal(value), -1 - position, position)
        return inside(pixel, sizes, where(wins, position, area), area)

    first = reduce_over("minimum", largest.shape, [slide.taps for slide in slides], candidate)

    def element(*at: Size) -> Value:
        position = rest = first[at].maximum(-1 - first[at]) if last_nan else first[at]
        if column_major:
            position = literal(0, INT64)
            for size in map(size_value, reversed(sizes)):
                position, rest = position * size + (rest - rest / size * size), rest / size
        plane = size_value(at[0] * x.shape[-1] + at[-1])
        return where(first[at] < area, plane * area + position, -1)

    return compute(largest.shape, element)


def listed_windows(
    x: Tensor, kernel_shape: Ints, sliding: Sliding
) -> tuple[Tensor, Sequence[Slide]]:
    expect_channels(x, spatial_axes=1)
    return channels_last(x), sliding.over(x.shape[2:], kernel_shape or x.shape[2:])


@operator(outputs="y indices", ours=True)
def MaxPooling(
    x: Number,
    *,
    kernel_shape: Ints = (),
    strides: Ints = (),
    pads: Ints = (),
    dilations: Ints = (),
    auto_pad: str = "NOTSET",
    ceil_mode: bool = False,
    column_major: bool = False,
    last_nan: bool = False,
) -> tuple[Number, Tensor]:
    """ONNX's MaxPool over [N, C, *spatial]. With no `kernel_shape`, the window is everything.

    An index is that of the first maximum or NaN. `last_nan` takes the last NaN, as PyTorch does.
    """
    sliding = Sliding(strides, pads, dilations, auto_pad, ceil_mode)
    x, slides = listed_windows(x, kernel_shape, sliding)
    y = pool("maximum", x, slides)
    return channels_back(y), channels_back(_positions(x, y, slides, column_major, last_nan))


@operator(ours=True)
def AveragePooling(
    x: Float,
    *,
    kernel_shape: Ints = (),
    strides: Ints = (),
    pads: Ints = (),
    dilations: Ints = (),
    auto_pad: str = "NOTSET",
    ceil_mode: bool = False,
    count_include_pad: bool = False,
) -> Float:
    """ONNX's AveragePool, with the windows of MaxPooling.

    What `ceil_mode` adds past the padding is not counted, as in PyTorch and onnxruntime. ONNX's
    own reference counts it. For dilated windows, which PyTorch lacks, nothing settles that, so
    they may not hang over the end with `count_include_pad`.
    """
    sliding = Sliding(strides, pads, dilations, auto_pad, ceil_mode)
    x, slides = listed_windows(x, kernel_shape, sliding)
    for slide in (each for each in slides if count_include_pad and each.dilation > 1):
        problem = "a dilated window runs {} past the padding, so count_include_pad is ambiguous"
        require(-slide.overhang, problem, slide.overhang, hint="state that padding in pads")
    return channels_back(_average(x, slides, count_include_pad))


@operator(ours=True)
def LpPooling(
    x: Float,
    *,
    kernel_shape: Ints = (),
    strides: Ints = (),
    pads: Ints = (),
    dilations: Ints = (),
    auto_pad: str = "NOTSET",
    ceil_mode: bool = False,
    p: float = 2.0,
) -> Float:
    """ONNX's LpPool: the `p`-norm of each window of MaxPooling."""
    if not p > 0:
        raise ShapeError(f"p is {p} but must be positive")
    sliding = Sliding(strides, pads, dilations, auto_pad, ceil_mode)
    x, slides = listed_windows(x, kernel_shape, sliding)
    return channels_back(pool("add", abs(x) ** p, slides) ** (1 / p))


def named_windows(
    x: Tensor,
    layout: str,
    ksize: Ints,
    strides: Ints,
    padding: str,
    pads: Ints = (),
    is_global: bool = False,
    ceil_mode: bool = False,
) -> tuple[Tensor, Sequence[Slide]]:
    x, auto_pads = image(x, layout), {"SAME": "SAME_UPPER", "VALID": "VALID"}
    expect_one_of("padding", padding, (*auto_pads, "CALCULATED"))
    if is_global:
        return x, Sliding().over(x.shape[1:3], x.shape[1:3])
    if not ksize:
        raise ShapeError("ksize has 0 entries instead of 4")
    if padding == "CALCULATED":
        sliding = sliding_in(layout, strides, pads)._replace(ceil_mode=ceil_mode)
    else:
        sliding = sliding_in(layout, strides, ())._replace(auto_pad=auto_pads[padding])
    return x, sliding.over(x.shape[1:3], spatial_entries("ksize", ksize, layout))


@operator()
def MaxPool(
    x: Number, *, ksize: Ints, strides: Ints, padding: str, data_format: str = "NHWC"
) -> Number:
    """The maximum of each window. `padding` is SAME or VALID, as in TensorFlow."""
    expect_one_of("padding", padding, ("SAME", "VALID"))
    return MaxPoolV3(x, ksize=ksize, strides=strides, padding_mode=padding, data_format=data_format)


@operator()
def MaxPoolV3(
    x: Number,
    *,
    ksize: Ints,
    strides: Ints,
    padding_mode: str = "CALCULATED",
    pads: Ints = (0, 0, 0, 0),
    data_format: str = "NCHW",
    global_pooling: bool = False,
    ceil_mode: bool = False,
) -> Number:
    """MaxPool whose mode CALCULATED takes `ceil_mode` and `pads`: top, bottom, left, right."""
    x, slides = named_windows(
        x, data_format, ksize, strides, padding_mode, pads, global_pooling, ceil_mode
    )
    return channels_back(pool("maximum", x, slides), data_format)


@operator()
def AvgPool(
    x: Float, *, ksize: Ints, strides: Ints, padding: str, data_format: str = "NHWC"
) -> Float:
    """The mean of each window, in which padding does not count. `padding` is SAME or VALID."""
    expect_one_of("padding", padding, ("SAME", "VALID"))
    return AvgPoolV2(x, ksize=ksize, strides=strides, padding_mode=padding, data_format=data_format)


@operator()
def AvgPoolV2(
    x: Float,
    *,
    ksize: Ints,
    strides: Ints,
    padding_mode: str = "CALCULATED",
    pads: Ints = (0, 0, 0, 0),
    data_format: str = "NCHW",
    global_pooling: bool = False,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: int = 0,
) -> Float:
    """The mean of each window of MaxPoolV3. Padding counts unless `exclusive`.

    A `divisor_override` other than 0 replaces the count.
    """
    x, slides = named_windows(
        x, data_format, ksize, strides, padding_mode, pads, global_pooling, ceil_mode
    )
    if divisor_override:
        return channels_back(pool("add", x, slides) / divisor_override, data_format)
    return channels_back(_average(x, slides, not exclusive), data_format)


@operator()
def GlobalAveragePool(x: Float) -> Float:
    """The mean over the spatial axes, which stay with size 1. Without a format, C is axis 1."""
    y = channels_last(x, x.format).mean(range(1, x.rank - 1), keepdims=True)
    return channels_back(y, x.format)


@operator()
def AdaptiveAvgPool2d(x: Float, *, output_size: Ints) -> Float:
    """The means of `output_size` windows that cover the image, as in PyTorch.

    `x` is NCHW unless it has a format. It may lack the axis N.
    """
    if x.rank == 3:
        batched = Tensor(x.unsqueeze([0]).source, format=x.format)
        return AdaptiveAvgPool2d(batched, output_size=output_size).squeeze([0])
    expect_rank(x, 4)
    if len(output_size) not in (1, 2):
        raise ShapeError(f"output_size has {len(output_size)} entries instead of 1 or 2")
    counts = per_axis("output_size", [output_size[0], output_size[-1]], 2)
    pixels = channels_last(x, x.format)
    batch, *sizes, channels = pixels.shape

    def bounds(window: Sequence[Size]) -> tuple[list[Size], list[Size]]:
        """Where a window starts, and how long it is."""
        axes = list(zip(window, sizes, counts, strict=True))
        starts = [i * size // count for i, size, count in axes]
        stops = [ceil_divide((i + 1) * size, count) for i, size, count in axes]
        return starts, [stop - start for start, stop in zip(starts, stops, strict=True)]

    def term(n: Size, row: Size, column: Size, c: Size, down: Size, across: Size) -> Value:
        (top, left), (height, width) = bounds([row, column])
        value, zero = pixels[n, top + down, left + across, c], literal(0, x.dtype)
        return guard(height - 1 - down, guard(width - 1 - across, value, zero), zero)

    longest = [
        size // count + 2 * clamp(size % count, 0, 1)
        for size, count in zip(sizes, counts, strict=True)
    ]
    totals = reduce_over("add", [batch, *counts, channels], longest, term)
    y = compute(totals.shape, lambda *at: _divided(totals, product(bounds(at[1:3])[1]), at))
    return channels_back(y, x.format)
