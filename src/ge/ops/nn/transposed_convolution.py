"""Transposed convolution and col2im, which spread each input element over a window."""

from collections.abc import Sequence

import numpy as np

from ge._base.symbolic import Size, estimate, flatten_index, maximum, product
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.stages import Constant
from ge._compiler.loops.tensor import Tensor, compute, reduce_over, vector_of
from ge._compiler.loops.values import Value, literal
from ge.error import ShapeError
from ge.ops.arrays.padding import inside
from ge.ops.core.definition import Extra, Ints, Number, operator
from ge.ops.maths.matmul import refuse_offsets
from ge.ops.nn.convolution import convolve, finished, named_operands, per_group
from ge.ops.nn.layouts import (
    VOLUME_LAYOUTS,
    channels_back,
    channels_last,
    expect_channels,
    expect_rank,
)
from ge.ops.nn.windows import (
    Slide,
    Sliding,
    expect_kernel,
    first_half,
    overlap_add,
    parsed_padding,
    per_axis,
    sliding_in,
    spatial_entries,
)


def _convolve_transposed(x: Tensor, filter: Tensor, slides: Sequence[Slide], groups: int) -> Tensor:
    """A transposed convolution as a matrix product and col2im, so no inserted zero is multiplied.

    `x` and the result are [N, *spatial, C], and `filter` is [C, out / groups, *kernel].
    """
    (*outer, channels), (_, width, *kernel) = x.shape, filter.shape
    require_equal(channels, filter.shape[0], "x has {} channels but the filter takes {}")
    if groups == 1 and _has_equal_phases(filter, slides):
        return _convolve_phases(x, filter, slides)
    depth, length = per_group(channels, groups, "channels"), product(kernel) * width
    matrices = channels_last(filter).reshape([groups, depth, length])

    def term(*at: Size) -> Value:
        *pixel, group, column, c = at
        return x[(*pixel, group * depth + c)] * matrices[group, c, column]

    columns = reduce_over("add", [*outer, groups, length], [depth], term)

    def element(n: Size, window: list[Size], tap: list[Size], channel: Sequence[Size]) -> Value:
        group, feature = channel
        return columns[(n, *window, group, flatten_index(tap, kernel) * width + feature)]

    y = overlap_add(slides, outer[0], [groups, width], element)
    return y.reshape([*y.shape[:-2], groups * width])


def _has_equal_phases(filter: Tensor, slides: Sequence[Slide]) -> bool:
    """Whether each result has the same number of terms, and padding with zeros changes none."""
    if not all(
        x.dilation == 1 and isinstance(x.taps, int) and x.taps % x.stride == 0 for x in slides
    ):
        return False
    is_finite = isinstance(filter.source, Constant) and np.isfinite(filter.source.array).all()
    return bool(is_finite) or all(slide.taps == slide.stride for slide in slides)


def _convolve_phases(x: Tensor, filter: Tensor, slides: Sequence[Slide]) -> Tensor:
    """The results that lie a stride apart are a plain convolution with every so-many-th tap. All
    of those are one convolution, whose output channels are then interleaved."""
    (channels, features, *_), rank = filter.shape, len(slides)
    strides, turns = [x.stride for x in slides], [x.taps // x.stride for x in slides]

    def weight(*at: Size) -> Value:
        phases, (feature, c, *own) = at[:rank], at[rank:]
        parts = zip(turns, own, strides, phases, strict=True)
        return filter[(c, feature, *((n - 1 - turn) * s + phase for n, turn, s, phase in parts))]

    by_phase = compute([*strides, features, channels, *turns], weight)
    weights = by_phase.reshape([product(strides) * features, channels, *turns])
    y = convolve(x, weights, Sliding(pads=[estimate(n) - 1 for n in turns] * 2), 1)

    def element(n: Size, *at: Size) -> Value:
        *own, feature = at
        places = [i + slide.before for i, slide in zip(own, slides, strict=True)]
        windows = [i // s for i, s in zip(places, strides, strict=True)]
        phases = [i % s for i, s in zip(places, strides, strict=True)]
        value = y[(n, *windows, flatten_index(phases, strides) * features + feature)]
        return inside(windows, y.shape[1:-1], value, literal(0, y.dtype))

    return compute([x.shape[0], *(slide.size for slide in slides), features], element)


def _covered(slide: Slide, windows: Size) -> Size:
    """The size that so many windows cover, less the padding."""
    return (windows - 1) * slide.stride + slide.span - slide.before - slide.after


@operator(ours=True)
def TransposedConvolution(
    x: Number,
    filter: Number,
    bias: Number | None,
    *,
    strides: Ints = (),
    pads: Ints = (),
    dilations: Ints = (),
    groups: int = 1,
    auto_pad: str = "NOTSET",
    kernel_shape: Ints = (),
    output_padding: Ints = (),
    output_shape: Ints = (),
) -> Number:
    """ONNX's ConvTranspose: `x` is [N, C, *spatial] and `filter` [C, out / groups, *kernel]."""
    expect_channels(x, spatial_axes=1)
    expect_rank(filter, x.rank, "filter")
    expect_kernel(kernel_shape, filter.shape[2:])
    x, sliding = channels_last(x), Sliding(strides, pads, dilations, auto_pad)
    slides = _spreading(x, filter, sliding, output_padding, output_shape)
    return finished(_convolve_transposed(x, filter, slides, groups), bias, "ND")


def _spreading(
    x: Tensor, filter: Tensor, sliding: Sliding, output_padding: Ints, output_shape: Ints
) -> list[Slide]:
    """The windows of the result, whose size follows from `x` as ONNX says."""
    sliding, rank = sliding._replace(pads=()) if output_shape else sliding, x.rank - 2
    extras = per_axis("output_padding", output_padding, rank, least=0)
    spatial_shape = output_shape[2:] if len(output_shape) == x.rank else output_shape
    wanted = per_axis("output_shape", spatial_shape, rank, least=0)
    slides = []
    for axis, slide in enumerate(sliding.unplaced(x.shape[1:-1], filter.shape[2:])):
        size = whole = _covered(slide, slide.size) + extras[axis]
        if output_shape or sliding.auto_pad.startswith("SAME"):
            size = wanted[axis] if output_shape else slide.size * slide.stride
            slide = slide._replace(before=first_half(maximum(whole - size, 0), sliding.auto_pad))
        require(size, "the pads leave a size of {}", size)
        slides.append(slide._replace(size=maximum(size, 0), windows=slide.size))
    return slides


def _fitting(
    x: Tensor, filter: Tensor, sliding: Sliding, output_padding: Ints, sizes: Sequence[Size]
) -> list[Slide]:
    """The windows of a result of the given sizes, which must convolve to those of `x`."""
    place = sliding.over if sliding.auto_pad.startswith("SAME") else sliding.unplaced
    pairs = zip(place(sizes, filter.shape[2:]), x.shape[1:-1], strict=True)
    slides = [slide._replace(windows=count) for slide, count in pairs]
    for slide, extra in zip(slides, output_padding, strict=True):
        spare = slide.size - _covered(slide, slide.windows)
        for margin in (spare, max(slide.stride - 1, extra) - spare):
            require(margin, "size {} does not convolve to size {}", slide.size, slide.windows)
    return slides


def _transposed(
    input_size: Tensor,
    x: Tensor,
    filter: Tensor,
    layout: str,
    sliding: Sliding,
    groups: int,
    output_padding: Ints = (),
    output_shape: Ints = (),
) -> Tensor:
    """GE's form, on what `named_operands` gives. `input_size` is the result's shape, or zeros."""
    if len(shape := input_size.extents()) != x.rank:
        raise ShapeError(f"input_size has {len(shape)} entries instead of {x.rank}")
    extras = spatial_entries("output_padding", output_padding, layout, least=0)
    if all(size == 0 for size in shape):
        slides = _spreading(x, filter, sliding, extras, output_shape)
    else:
        sizes = dict(zip(layout, shape, strict=True))
        require_equal(sizes.pop("N"), x.shape[0], "input_size has batch size {} but x has {}")
        problem = "input_size has {} channels, the filter {}"
        require_equal(sizes.pop("C"), filter.shape[1] * groups, problem)
        slides = _fitting(x, filter, sliding, extras, [*sizes.values()])
    return _convolve_transposed(x, filter, slides, groups)


@operator()
def Conv2DTranspose(
    input_size: Tensor,
    x: Number,
    filter: Number,
    bias: Number | None,
    offset_w: Tensor | None,
    *,
    strides: Ints,
    pads: Ints,
    dilations: Ints = (1, 1, 1, 1),
    groups: int = 1,
    data_format: str = "NHWC",
    output_padding: Ints = (0, 0, 0, 0),
    offset_x: int = 0,
    auto_pad: Extra[str] = "NOTSET",
    output_shape: Extra[Ints] = (),
) -> Number:
    """The transpose of the Conv2D that takes shape `input_size` to the shape of `x`.

    The filter and the attributes are that Conv2D's. If `input_size` is all zeros, it is computed.
    """
    refuse_offsets(offset_w, offset_x)
    x, filter, layout = named_operands(x, filter, data_format)
    sliding = sliding_in(layout, strides, () if output_shape else pads, dilations, auto_pad)
    y = _transposed(input_size, x, filter, layout, sliding, groups, output_padding, output_shape)
    return finished(y, bias, layout)


@operator()
def Conv2DTransposeD(
    x: Number,
    filter: Number,
    bias: Number | None,
    offset_w: Tensor | None,
    *,
    input_size: Ints,
    strides: Ints,
    pads: Ints,
    dilations: Ints = (1, 1, 1, 1),
    groups: int = 1,
    data_format: str = "NHWC",
    output_padding: Ints = (0, 0, 0, 0),
    offset_x: int = 0,
) -> Number:
    """Conv2DTranspose with `input_size` as an attribute."""
    refuse_offsets(offset_w, offset_x)
    x, filter, layout = named_operands(x, filter, data_format)
    sliding = sliding_in(layout, strides, pads, dilations)
    y = _transposed(vector_of(input_size), x, filter, layout, sliding, groups, output_padding)
    return finished(y, bias, layout)


@operator()
def Conv3DTranspose(
    input_size: Tensor,
    x: Number,
    filter: Number,
    bias: Number | None,
    offset_w: Tensor | None,
    *,
    strides: Ints,
    pads: Ints,
    dilations: Ints = (1, 1, 1, 1, 1),
    groups: int = 1,
    data_format: str = "NDHWC",
    output_padding: Ints = (0, 0, 0, 0, 0),
    offset_x: int = 0,
    auto_pad: Extra[str] = "NOTSET",
    output_shape: Extra[Ints] = (),
) -> Number:
    """The transpose of a Conv3D, as Conv2DTranspose."""
    refuse_offsets(offset_w, offset_x)
    x, filter, layout = named_operands(x, filter, data_format, VOLUME_LAYOUTS)
    sliding = sliding_in(layout, strides, () if output_shape else pads, dilations, auto_pad)
    y = _transposed(input_size, x, filter, layout, sliding, groups, output_padding, output_shape)
    return finished(y, bias, layout)


@operator()
def Conv2DBackpropInput(
    input_size: Tensor,
    filter: Number,
    out_backprop: Number,
    *,
    strides: Ints,
    pads: Ints,
    dilations: Ints = (1, 1, 1, 1),
    groups: int = 1,
    data_format: str = "NHWC",
    padding: Extra[str] = "",
) -> Number:
    """The gradient of Conv2D with respect to its input: Conv2DTranspose of `out_backprop`."""
    x, filter, layout = named_operands(out_backprop, filter, data_format)
    sliding = sliding_in(layout, strides, pads, dilations, parsed_padding("NOTSET", padding))
    return channels_back(_transposed(input_size, x, filter, layout, sliding, groups), layout)


@operator()
def Conv2DBackpropInputD(
    filter: Number,
    out_backprop: Number,
    *,
    input_size: Ints,
    strides: Ints,
    pads: Ints,
    dilations: Ints = (1, 1, 1, 1),
    groups: int = 1,
    data_format: str = "NHWC",
    padding: Extra[str] = "",
) -> Number:
    """Conv2DBackpropInput with `input_size` as an attribute."""
    x, filter, layout = named_operands(out_backprop, filter, data_format)
    sliding = sliding_in(layout, strides, pads, dilations, parsed_padding("NOTSET", padding))
    y = _transposed(vector_of(input_size), x, filter, layout, sliding, groups)
    return channels_back(y, layout)


@operator(ours=True)
def ColumnsToImage(
    x: Number,
    image_shape: Tensor,
    block_shape: Tensor,
    *,
    strides: Ints = (),
    pads: Ints = (),
    dilations: Ints = (),
) -> Number:
    """ONNX's Col2Im: adds up the windows in `x`, which is [N, C * taps, windows]."""
    expect_rank(x, 3)
    kernel = block_shape.extents()
    slides = Sliding(strides, pads, dilations).over(image_shape.extents(), kernel)
    counts, taps = [slide.windows for slide in slides], product(kernel)
    require(-(x.shape[1] % taps), "{} rows do not divide into blocks of {}", x.shape[1], taps)
    require_equal(x.shape[2], product(counts), "x has {} columns but the image has {} windows")

    def element(n: Size, window: list[Size], tap: list[Size], channel: Sequence[Size]) -> Value:
        return x[n, channel[0] * taps + flatten_index(tap, kernel), flatten_index(window, counts)]

    return channels_back(overlap_add(slides, x.shape[0], [x.shape[1] // taps], element))
