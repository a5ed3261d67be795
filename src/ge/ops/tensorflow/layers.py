"""TensorFlow's products, convolutions, pools and operators on images."""

import math
from typing import Any

from ge._base.symbolic import Size, maximum, minimum
from ge._compiler.loops.checks import check
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, compute, vector_of
from ge._compiler.loops.values import guard, literal
from ge.error import ShapeError, UnsupportedError
from ge.ops.core.definition import Ints
from ge.ops.cv import image_resizing, suppression
from ge.ops.maths import einsum, matmul
from ge.ops.maths.casts import CastLike
from ge.ops.nn import batch_normalisation, convolution, pooling, transposed_convolution
from ge.ops.nn.layouts import channels_back, expect_rank
from ge.ops.tensorflow.common import as_candidates, as_tensorflow, require_same


@as_tensorflow(matmul.BatchMatMul)
def batch_product(x1: Tensor, x2: Tensor, **attributes: Any) -> Tensor:
    require_same(x1.shape[:-2], x2.shape[:-2], "the two batches")
    return matmul.BatchMatMul(x1, x2, **attributes)


@as_tensorflow(einsum.Einsum)
def contraction(x: list[Tensor], *, equation: str, N: int) -> Tensor:
    """Only the axes under an ellipsis broadcast, and the result must have them."""
    terms, _, result = equation.replace(" ", "").partition("->")
    if any(result.count(label) > 1 for label in result if label != "."):
        raise UnsupportedError(f'the result of "{equation}" repeats a label')
    y, sizes = einsum.Einsum(x, equation=equation, N=N), dict[str, Size]()
    for term, operand in zip(terms.split(","), x, strict=True):
        first, _, last = term.partition("...")
        if "..." not in result and len(first + last) < operand.rank:
            raise ShapeError(f'the result of "{equation}" needs an ellipsis')
        named = [*operand.shape[: len(first)], *operand.shape[operand.rank - len(last) :]]
        for label, size in zip(first + last, named, strict=True):
            require_equal(sizes.setdefault(label, size), size, f'"{label}" has sizes {{}} and {{}}')
    return y


def _size_along(letter: str, x: Tensor, default: str) -> Size:
    layout = default if x.format == "ND" else x.format
    expect_rank(x, len(layout), "an operand")
    return x.shape[layout.index(letter)]


def _groups(channels: Size, filter: Tensor, default: str = "HWCN") -> Size:
    """A convolution has as many as its filter leaves room for."""
    depth = _size_along("C", filter, default)
    require(depth - 1, "the filter reads no channel")
    is_plain = channels == depth or not isinstance(channels, int)
    return 1 if is_plain else convolution.per_group(channels, depth, "channels")


@as_tensorflow(convolution.Conv2D)
def convolve_images(x: Tensor, filter: Tensor, *others: None, **attributes: Any) -> Tensor:
    attributes["groups"] = _groups(_size_along("C", x, attributes["data_format"]), filter)
    return CastLike(convolution.Conv2D(x, filter, *others, **attributes), x)


@as_tensorflow(convolution.Conv3D)
def convolve_volumes(x: Tensor, filter: Tensor, *others: None, **attributes: Any) -> Tensor:
    attributes["groups"] = _groups(_size_along("C", x, attributes["data_format"]), filter, "DHWCN")
    require(filter.size - 1, "the filter is empty")
    return CastLike(convolution.Conv3D(x, filter, *others, **attributes), x)


@as_tensorflow(convolution.DepthwiseConv2D, "DepthwiseConv2dNative")
def convolve_channels(x: Tensor, filter: Tensor, *others: None, **attributes: Any) -> Tensor:
    counts = _size_along("C", x, attributes["data_format"]), _size_along("C", filter, "HWCN")
    require_equal(*counts, "x has {} channels but the filter has {}")
    return CastLike(convolution.DepthwiseConv2D(x, filter, *others, **attributes), x)


@as_tensorflow(transposed_convolution.Conv2DBackpropInput)
def transposed(input_size: Tensor, filter: Tensor, x: Tensor, **attributes: Any) -> Tensor:
    """`input_size` may be just the height and the width."""
    layout, depth = attributes["data_format"], _size_along("C", filter, "HWCN")
    if len(sizes := input_size.extents()) == 2:
        named = dict(zip("NHWC", [_size_along("N", x, layout), *sizes, depth], strict=True))
        sizes = [named.get(letter, 0) for letter in layout]
    require_equal(len(sizes), 4, "input_size has {} entries instead of {}")
    channels = sizes[layout.index("C")]
    attributes["groups"] = vector_of([convolution.per_group(channels, depth, "channels")]).integer()
    y = transposed_convolution.Conv2DBackpropInput(vector_of(sizes), filter, x, **attributes)
    return CastLike(y, x)


@as_tensorflow(pooling.MaxPool)
def max_pool(x: Tensor, *, padding: str, **attributes: Any) -> Tensor:
    return padded_max_pool(x, padding_mode=padding, **attributes)


@as_tensorflow(pooling.MaxPoolV3, "MaxPool")
def padded_max_pool(
    x: Tensor,
    *,
    ksize: Ints,
    strides: Ints,
    padding_mode: str,
    data_format: str,
    pads: Ints = (),
    global_pooling: bool = False,
    ceil_mode: bool = False,
) -> Tensor:
    """A window may lie along the channels instead, if the windows tile them."""
    depth = ksize[-1] if ksize and data_format == "NHWC" and x.rank == 4 else 1
    if depth > 1 and [*ksize] == [*strides] == [1, 1, 1, depth]:
        return as_candidates(x).reshape([*x.shape[:3], x.shape[3] // depth, depth]).max([4])
    x, slides = pooling.named_windows(
        x, data_format, ksize, strides, padding_mode, pads, global_pooling, ceil_mode
    )
    for slide in slides if padding_mode == "CALCULATED" else ():
        pad = maximum(slide.before, slide.after)
        require(slide.taps - 1 - pad, "a pad of {} must be smaller than the window", pad)
    return channels_back(pooling.pool("maximum", x, slides, as_candidates), data_format)


@as_tensorflow(pooling.MaxPool3D)
def max_pool_of_volumes(x: Tensor, *, data_format: str, **window: Any) -> Tensor:
    x, slides = pooling.volume_windows(x, data_format, **window)
    return channels_back(pooling.pool("maximum", x, slides, as_candidates), data_format)


@as_tensorflow(
    batch_normalisation.BatchNorm, "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"
)
def batch_norm(x: Tensor, *vectors: Tensor, **attributes: Any) -> list[Tensor]:
    """The statistics of an empty batch are NaN, even if they were given."""
    y, mean, variance, *reserves = batch_normalisation.BatchNorm(x, *vectors, **attributes)

    def unless_empty(values: Tensor) -> Tensor:
        nan = literal(math.nan, values.dtype)
        return compute(values.shape, lambda *at: guard(x.size - 1, values[at], nan))

    return [y, unless_empty(mean), unless_empty(variance), *reserves]


@as_tensorflow(suppression.NonMaxSuppressionV3)
def suppress(
    boxes: Tensor, scores: Tensor, most: Tensor, overlap: Tensor, least: Tensor, *, offset: int
) -> Tensor:
    check(most >= 0, "max_output_size is negative")
    check((overlap >= 0) & (overlap <= 1), "iou_threshold must be between 0 and 1")
    return suppression.NonMaxSuppressionV3(boxes, scores, most, overlap, least, offset=offset)


def _resized(x: Tensor, y: Tensor) -> Tensor:
    require(minimum(*x.shape[1:], *y.shape[1:]) - 1, "an image cannot be empty, only a batch")
    return y


@as_tensorflow(image_resizing.ResizeBilinearV2, "ResizeBilinear")
def resize_bilinear(x: Tensor, size: Tensor, **attributes: Any) -> Tensor:
    return _resized(x, image_resizing.ResizeBilinearV2(x, size, **attributes))


@as_tensorflow(image_resizing.ResizeNearestNeighborV2, "ResizeNearestNeighbor")
def resize_nearest(x: Tensor, size: Tensor, **attributes: Any) -> Tensor:
    return _resized(x, image_resizing.ResizeNearestNeighborV2(x, size, **attributes))
