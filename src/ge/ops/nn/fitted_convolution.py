"""TensorFlow's convolutions, whose groups and SAME padding follow from shapes, symbolic or not."""

from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor, vector_of
from ge.error import ShapeError
from ge.ops.arrays.slicing import Span, take_spans
from ge.ops.core.definition import Ints, Number, expect_one_of, operator
from ge.ops.nn.convolution import convolve, per_group
from ge.ops.nn.layouts import (
    IMAGE_LAYOUTS,
    VOLUME_LAYOUTS,
    channels_back,
    channels_last,
    expect_rank,
)
from ge.ops.nn.transposed_convolution import TransposedConvolution
from ge.ops.nn.windows import Sliding, sliding_in


def _operands(x: Tensor, filter: Tensor, layout: str) -> tuple[Tensor, Tensor]:
    """The operands as `convolve` takes them: [N, *spatial, C] and [out, in, *kernel]."""
    expect_one_of("data_format", layout, (*IMAGE_LAYOUTS, *VOLUME_LAYOUTS))
    expect_rank(x, len(layout))
    expect_rank(filter, x.rank, "filter")
    order = [x.rank - 1, x.rank - 2, *range(x.rank - 2)]
    return channels_last(x, layout), filter.transpose(order)


def _sliding(layout: str, strides: Ints, pads: Ints, dilations: Ints, same: bool) -> Sliding:
    sliding = sliding_in(layout, strides, pads, dilations)
    return sliding._replace(auto_pad="SAME_UPPER") if same else sliding


@operator(ours=True)
def FittedConvolution(
    x: Number,
    filter: Number,
    *,
    strides: Ints = (),
    pads: Ints = (),
    dilations: Ints = (),
    same: bool = False,
    depthwise: bool = False,
    data_format: str = "NHWC",
) -> Number:
    """Conv2D or Conv3D in as many groups as the filter, [*kernel, in, out], leaves room for.

    `same` pads as TensorFlow's SAME, in place of `pads`. If `depthwise`, each channel is a group
    that gives `out` channels.
    """
    x, filter = _operands(x, filter, data_format)
    features, depth, *kernel = filter.shape
    if depthwise:
        groups = require_equal(x.shape[-1], depth, "x has {} channels but the filter has {}")
        filter = filter.move_axis(1, 0).reshape([depth * features, 1, *kernel])
    elif isinstance(x.shape[-1], int):
        groups = per_group(x.shape[-1], depth, "channels") if x.shape[-1] != depth else 1
    else:
        groups = 1
    sliding = _sliding(data_format, strides, pads, dilations, same)
    return channels_back(convolve(x, filter, sliding, groups), data_format)


@operator(ours=True)
def FittedTransposedConvolution(
    input_size: Tensor,
    filter: Number,
    x: Number,
    *,
    strides: Ints = (),
    pads: Ints = (),
    dilations: Ints = (),
    same: bool = False,
    data_format: str = "NHWC",
) -> Number:
    """The transpose of the FittedConvolution that takes shape `input_size` to the shape of `x`."""
    x, filter = _operands(x, filter, data_format)
    if len(shape := input_size.extents()) != x.rank:
        raise ShapeError(f"input_size has {len(shape)} entries instead of {x.rank}")
    named = dict(zip(data_format, shape, strict=True))
    require_equal(named.pop("N"), x.shape[0], "input_size has batch size {} but x has {}")
    groups = vector_of([per_group(named.pop("C"), filter.shape[1], "channels")]).integer()
    sliding = _sliding(data_format, strides, pads, dilations, same)
    slides = sliding.over([*named.values()], filter.shape[2:])
    for slide, size in zip(slides, x.shape[1:], strict=False):
        require_equal(slide.windows, size, "input_size convolves to size {}, but x has {}")
    # Up to `stride - 1` elements lie beyond the last window, and get zeros.
    whole = TransposedConvolution(
        x.move_axis(-1, 1),
        filter,
        None,
        strides=sliding.strides,
        dilations=sliding.dilations,
        groups=groups,
        output_padding=[stride - 1 for stride in sliding.strides],
    )
    spans = {axis: Span(each.before, each.size) for axis, each in enumerate(slides, 2)}
    return channels_back(channels_last(take_spans(whole, spans)), data_format)
