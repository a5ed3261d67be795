"""Pooling operators: reductions over windows. The helpers take and give [N, *spatial, C]."""

from collections.abc import Callable, Sequence

from ge._base.symbolic import Size, ceil_divide, clamp, flatten_index, maximum, product
from ge._base.types import INT64, working_type
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.program import require
from ge._compiler.loops.stages import Reduction
from ge._compiler.loops.tensor import Tensor, compute, reduce_over
from ge._compiler.loops.values import Value, literal, size_value
from ge.error import ShapeError
from ge.ops.arrays.padding import inside
from ge.ops.core.definition import Extra, Float, Ints, Number, expect_one_of, operator
from ge.ops.maths.scans import index_type
from ge.ops.nn.layouts import (
    IMAGE_LAYOUTS,
    VOLUME_LAYOUTS,
    channels_back,
    channels_last,
    expect_channels,
    image,
    labelled,
    layout_of,
    rearranged,
)
from ge.ops.nn.windows import (
    Slide,
    Sliding,
    offsets,
    sliding_in,
    spatial_entries,
    with_margins,
)

_PADDINGS = {"SAME": "SAME_UPPER", "VALID": "VALID", "CALCULATED": "NOTSET"}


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


def average(x: Tensor, slides: Sequence[Slide], counts_padding: bool) -> Tensor:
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


def maximum_positions(
    x: Tensor,
    largest: Tensor,
    slides: Sequence[Slide],
    column_major: bool = False,
    last_nan: bool = False,
    in_plane: bool = False,
) -> Tensor:
    """The flat index of each window's first maximum; -1 if all is padding.

    It counts the elements of [N, C, *spatial] or, if `in_plane`, those of its own channel.
    """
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
        plane = size_value(0 if in_plane else at[0] * x.shape[-1] + at[-1])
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
    return channels_back(y), channels_back(maximum_positions(x, y, slides, column_major, last_nan))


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
    return channels_back(average(x, slides, count_include_pad))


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
    x = image(x, layout)
    expect_one_of("padding", padding, _PADDINGS)
    if is_global:
        return x, Sliding().over(x.shape[1:3], x.shape[1:3])
    if not ksize:
        raise ShapeError("ksize has 0 entries instead of 4")
    sliding = sliding_in(layout, strides, pads, (), _PADDINGS[padding])
    sliding = sliding._replace(ceil_mode=ceil_mode and padding == "CALCULATED")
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
    return channels_back(average(x, slides, not exclusive), data_format)


def _by_axis(name: str, values: Ints, layout: str) -> Ints:
    """The spatial entries of a list that has one for all axes, one for each, or N and C too."""
    rank = len(layout) - 2
    if len(values) in (1, rank):
        return list(values) * (rank // len(values))
    if not values:
        raise ShapeError(f"{name} is empty")
    return spatial_entries(name, values, layout)


def volume_windows(
    x: Tensor,
    layout: str,
    ksize: Ints,
    strides: Ints,
    padding: str,
    pads: Ints,
    ceil_mode: int = 0,
    dilation: Ints = (1,),
) -> tuple[Tensor, Sequence[Slide]]:
    expect_one_of("data_format", layout, VOLUME_LAYOUTS)
    expect_one_of("padding", padding, _PADDINGS)
    sliding = sliding_in(layout, (), pads, (), _PADDINGS[padding])._replace(
        strides=_by_axis("strides", strides, layout),
        dilations=_by_axis("dilation", dilation, layout),
        ceil_mode=bool(ceil_mode) and padding == "CALCULATED",
    )
    x = rearranged(x, layout, "NDHWC")
    return x, sliding.over(x.shape[1:-1], _by_axis("ksize", ksize, layout))


@operator()
def MaxPool3D(
    x: Number,
    *,
    ksize: Ints,
    strides: Ints,
    padding: str,
    pads: Ints = (0, 0, 0, 0, 0, 0),
    dilation: Ints = (1, 1, 1, 1, 1),
    ceil_mode: int = 0,
    data_format: str = "NDHWC",
) -> Number:
    """MaxPoolV3 with a depth axis, whose pair of pads comes first. Lists have 1, 3 or 5 entries."""
    x, slides = volume_windows(x, data_format, ksize, strides, padding, pads, ceil_mode, dilation)
    return channels_back(pool("maximum", x, slides), data_format)


@operator()
def AvgPool3D(
    x: Float,
    *,
    ksize: Ints,
    strides: Ints,
    pads: Ints,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int = 0,
    data_format: str = "NDHWC",
    padding: Extra[str] = "CALCULATED",
) -> Float:
    """AvgPoolV2 with the windows of MaxPool3D."""
    x, slides = volume_windows(x, data_format, ksize, strides, padding, pads, ceil_mode)
    if divisor_override:
        return channels_back(pool("add", x, slides) / divisor_override, data_format)
    return channels_back(average(x, slides, count_include_pad), data_format)


@operator(outputs="y argmax")
def MaxPoolWithArgmaxV3(
    x: Number,
    *,
    ksize: Ints,
    strides: Ints,
    pads: Ints,
    dtype: int = 3,
    dilation: Ints = (1, 1),
    ceil_mode: bool = False,
    data_format: str = "NCHW",
) -> tuple[Number, Tensor]:
    """PyTorch's `max_pool2d_with_indices`. The lists are [h, w], and `pads` is for both sides.

    `argmax` is `row * width + column`. `x` may lack the axis N.
    """
    missing, layout = range(int(x.rank == 3)), data_format
    x, kernel = image(x.unsqueeze(missing), layout), _by_axis("ksize", ksize, layout)
    sides = list(pads) * (4 if len(pads) == 1 else 2)
    steps = _by_axis("strides", strides or ksize, layout)
    sliding = Sliding(steps, sides, _by_axis("dilation", dilation, layout), ceil_mode=ceil_mode)
    y = pool("maximum", x, slides := sliding.over(x.shape[1:3], kernel))
    places = maximum_positions(x, y, slides, last_nan=True, in_plane=True).astype(index_type(dtype))
    y, places = (channels_back(each, layout) for each in (y, places))
    return labelled(y.squeeze(missing), layout), places.squeeze(missing)


@operator(outputs="y argmax")
def MaxPoolWithArgmaxV1(
    x: Number,
    *,
    ksize: Ints,
    strides: Ints,
    pads: Ints,
    dtype: int = 3,
    dilation: Ints = (1, 1, 1, 1),
    ceil_mode: bool = False,
) -> tuple[Number, Tensor]:
    """MaxPoolWithArgmaxV3 whose lists are [1, h, w, 1]. `x` is NCHW unless it has a format.

    `argmax` is that operator's too, where Ascend gives a mask in a layout of its hardware.
    """
    lists = {"ksize": ksize, "strides": strides, "pads": pads, "dilation": dilation}
    for name, values in lists.items():
        if len(values) != 4:
            raise ShapeError(f"{name} has {len(values)} entries instead of 4")
    return MaxPoolWithArgmaxV3(
        x,
        ksize=spatial_entries("ksize", ksize, "NHWC"),
        strides=spatial_entries("strides", strides, "NHWC"),
        pads=pads[1:3],
        dtype=dtype,
        dilation=spatial_entries("dilation", dilation, "NHWC"),
        ceil_mode=ceil_mode,
        data_format=layout_of(x, IMAGE_LAYOUTS, "NCHW") if x.rank == 4 else "NCHW",
    )


@operator()
def GlobalAveragePool(x: Float) -> Float:
    """The mean over the spatial axes, which stay with size 1. Without a format, C is axis 1."""
    y = channels_last(x, x.format).mean(range(1, x.rank - 1), keepdims=True)
    return channels_back(y, x.format)
