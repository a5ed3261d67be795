"""Convolutions. Each is a plain sum of products, which the compiler recognises by its form."""

from collections.abc import Sequence

import numpy as np

from ge._base.symbolic import Size
from ge._base.types import INT32
from ge._compiler.loops.decodings import decoding_of
from ge._compiler.loops.program import current_program, require, require_equal
from ge._compiler.loops.stages import indices_over
from ge._compiler.loops.tensor import Tensor, reduce_over
from ge._compiler.loops.values import Value, literal
from ge.ops.core.definition import Extra, Ints, Number, expect_one_of, operator
from ge.ops.maths.matmul import refuse_offsets
from ge.ops.nn.layouts import (
    IMAGE_LAYOUTS,
    VOLUME_LAYOUTS,
    channels_back,
    channels_last,
    expect_channels,
    expect_rank,
    labelled,
    layout_of,
    rearranged,
)
from ge.ops.nn.windows import (
    Slide,
    Sliding,
    expect_kernel,
    offsets,
    parsed_padding,
    sliding_in,
    with_margins,
)
from ge.ops.nn.winograd import choose_patches, convolve_patches


def per_group(channels: Size, groups: Size, what: str) -> Size:
    require(groups - 1, "the number of groups is {}", groups)
    require(-(channels % groups), f"{{}} {what} do not divide into {{}} groups", channels, groups)
    return channels // groups


def with_bias(y: Tensor, bias: Tensor | None) -> Tensor:
    if bias is None:
        return y
    require_equal(bias.size, y.shape[-1], "bias has {} elements for {} output channels")
    return y + bias.reshape(y.shape[-1:])


def _is_one_row(slide: Slide) -> bool:
    return slide.size == slide.taps == slide.windows == 1 and slide.before == 0


def convolve(x: Tensor, filter: Tensor, sliding: Sliding, groups: Size) -> Tensor:
    """Convolve `x`, [N, *spatial, C], with `filter`, [out, C / groups, *kernel].

    The result has its channels last too.
    """
    expect_rank(filter, x.rank, "filter")
    (batch, *sizes, channels), (features, depth, *kernel) = x.shape, filter.shape
    width = per_group(features, groups, "output channels")
    require_equal(channels, depth * groups, "x has {} channels but the filter's groups take {}")
    slides = sliding.over(sizes, kernel)
    if len(slides) == 2 and _is_one_row(slides[0]) and slides[1].taps != 1:
        # GE holds a sequence as an image of one row, which would mislead the choice of method.
        lists = sliding.strides[1:], sliding.pads[1::2], sliding.dilations[1:]
        along = Sliding(*lists, sliding.auto_pad)
        return convolve(x.squeeze([1]), filter.squeeze([2]), along, groups).unsqueeze([1])
    # A sum of quantised numbers is faster in integers than by Winograd's method, and exact.
    is_quantised = all(decoding_of(each[indices_over(each.shape)]) for each in (filter, x))
    may_round = groups == 1 and not is_quantised and current_program().winograd
    if may_round and (patches := choose_patches(x, filter, slides)):
        return convolve_patches(x, filter, patches)
    padded, rank = with_margins(x, slides, literal(0, x.dtype)), len(slides)
    outer = [batch, *(slide.windows for slide in slides)]

    # Neighbouring groups are computed together, so their weights are made contiguous.
    order = [*range(filter.rank)] if groups == 1 else [*range(2, filter.rank), 1, 0]
    weights = filter.transpose(order)

    def term(n: Size, *at: Size) -> Value:
        window, (*grouped, feature), (*tap, c) = at[:rank], at[rank : -rank - 1], at[-rank - 1 :]
        group = grouped[0] if grouped else 0
        place = (group * width + feature, c, *tap)
        pixel = padded[(n, *offsets(slides, window, tap), group * depth + c)]
        return pixel * weights[[place[axis] for axis in order]]

    if groups == 1:
        return reduce_over("add", [*outer, features], [*kernel, depth], term)
    y = reduce_over("add", [*outer, groups, width], [*kernel, depth], term)
    return y.reshape([*outer, groups * width])


@operator(ours=True)
def Convolution(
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
) -> Number:
    """ONNX's Conv, of any rank: `x` is [N, C, *spatial] and `filter` [out, C / groups, *kernel].

    `pads` has every start, then every end. `auto_pad` may be VALID, SAME_UPPER or SAME_LOWER.
    """
    expect_channels(x, spatial_axes=1)
    y = convolve(channels_last(x), filter, Sliding(strides, pads, dilations, auto_pad), groups)
    expect_kernel(kernel_shape, filter.shape[2:])
    return channels_back(with_bias(y, bias))


def named_operands(
    x: Tensor, filter: Tensor, data_format: str, layouts: Sequence[str] = IMAGE_LAYOUTS
) -> tuple[Tensor, Tensor, str]:
    """GE's operands in the order that `convolve` takes, and the layout that `x` came in."""
    expect_one_of("data_format", data_format, layouts)
    layout, (first, last) = layout_of(x, layouts, data_format), layouts
    by_taps = first[2:] + "CN"
    order = layout_of(filter, [*layouts, by_taps], first if layout == first else by_taps, "filter")
    x, filter = rearranged(x, layout, last), rearranged(filter, order, first, "filter")
    if x.dtype == np.int8:
        x, filter = x.astype(INT32), filter.astype(INT32)
    return x, filter, layout


def finished(y: Tensor, bias: Tensor | None, layout: str) -> Tensor:
    widened = bias if bias is None or bias.dtype == y.dtype else bias.astype(y.dtype)
    return channels_back(with_bias(y, widened), layout)


@operator()
def Conv2D(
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
    offset_x: int = 0,
    auto_pad: Extra[str] = "NOTSET",
    padding: Extra[str] = "",
) -> Number:
    """A convolution over images. `pads` is top, bottom, left, right. int8 operands give int32.

    A format set on `x` overrides `data_format`. The filter's format is HWCN, NCHW or NHWC, where N
    counts output channels; if none is set, it is HWCN for an NHWC `x` and NCHW otherwise.
    """
    refuse_offsets(offset_w, offset_x)
    x, filter, layout = named_operands(x, filter, data_format)
    sliding = sliding_in(layout, strides, pads, dilations, parsed_padding(auto_pad, padding))
    return finished(convolve(x, filter, sliding, groups), bias, layout)


@operator()
def Conv2DV2(
    x: Number,
    filter: Number,
    bias: Number | None,
    offset_w: Tensor | None,
    *,
    strides: Ints,
    pads: Ints = (0, 0, 0, 0),
    dilations: Ints = (1, 1, 1, 1),
    groups: int = 1,
    data_format: str = "NCHW",
    offset_x: int = 0,
    pad_mode: str = "SPECIFIC",
    enable_hf32: bool = False,
) -> Number:
    """Conv2D with a `pad_mode`: SPECIFIC (use `pads`), VALID, SAME, SAME_UPPER or SAME_LOWER."""
    refuse_offsets(offset_w, offset_x)
    expect_one_of("pad_mode", pad_mode, ("SPECIFIC", "VALID", "SAME", "SAME_UPPER", "SAME_LOWER"))
    auto_pad = {"SPECIFIC": "NOTSET", "SAME": "SAME_UPPER"}.get(pad_mode, pad_mode)
    x, filter, layout = named_operands(x, filter, data_format)
    sliding = sliding_in(layout, strides, pads, dilations, auto_pad)
    return finished(convolve(x, filter, sliding, groups), bias, layout)


@operator()
def Conv3D(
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
    offset_x: int = 0,
    auto_pad: Extra[str] = "NOTSET",
    padding: Extra[str] = "",
) -> Number:
    """Conv2D with a depth axis, whose pair of pads comes first. The filter is DHWCN or NCDHW."""
    refuse_offsets(offset_w, offset_x)
    x, filter, layout = named_operands(x, filter, data_format, VOLUME_LAYOUTS)
    sliding = sliding_in(layout, strides, pads, dilations, parsed_padding(auto_pad, padding))
    return finished(convolve(x, filter, sliding, groups), bias, layout)


@operator()
def DepthwiseConv2D(
    x: Number,
    filter: Number,
    bias: Number | None,
    offset_w: Tensor | None,
    *,
    strides: Ints,
    dilations: Ints = (1, 1, 1, 1),
    pads: Ints,
    data_format: str = "NHWC",
    offset_x: int = 0,
    auto_pad: Extra[str] = "NOTSET",
    padding: Extra[str] = "",
) -> Number:
    """Conv2D of each channel alone. The filter is [H, W, C, multiplier] unless it has a format.

    Its axis C may also have size 1, with C * multiplier filters on its axis N.
    """
    refuse_offsets(offset_w, offset_x)
    filter = labelled(filter, "HWCN") if filter.format == "ND" else filter
    x, filter, layout = named_operands(x, filter, data_format)
    multiplier, channels, *kernel = filter.shape
    groups = x.shape[-1]
    if channels != 1:
        groups = require_equal(groups, channels, "x has {} channels but the filter has {}")
    filter = filter.transpose([1, 0, 2, 3]).reshape([channels * multiplier, 1, *kernel])
    sliding = sliding_in(layout, strides, pads, dilations, parsed_padding(auto_pad, padding))
    return finished(convolve(x, filter, sliding, groups), bias, layout)
