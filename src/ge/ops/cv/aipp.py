"""AIPP, Ascend's image preprocessing: from a picture's bytes to what a network takes.

The steps are to unpack, swap channels, crop, convert colours, normalise and pad.
"""

from collections.abc import Sequence

import numpy as np

from ge._base.symbolic import Size, minimum
from ge._base.types import FLOAT32, INT32, DType
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, compute, constant
from ge._compiler.loops.values import Value, guard, literal
from ge._runtime.aipp import InputFormat
from ge.error import DataTypeError, ShapeError
from ge.graph.types import numpy_type
from ge.ops.arrays.padding import padded
from ge.ops.core.definition import Ints, expect_one_of, operator
from ge.ops.nn.layouts import IMAGE_LAYOUTS, expect_rank, rearranged


def expect_bytes(x: Tensor, name: str, rank: int) -> None:
    if x.dtype != np.uint8:
        raise DataTypeError(f"{name} must be uint8, not {x.dtype}")
    expect_rank(x, rank, name)


def converted(pixel: Sequence[Value], row: Sequence[Value], output_bias: Value) -> Value:
    """One channel of a colour conversion, whose matrix has eight bits of fraction."""
    first, second, third = (value * factor for value, factor in zip(pixel, row, strict=True))
    return (((first + second + third) >> 8) + output_bias).maximum(0).minimum(255)


def delivered(pictures: Tensor, dtype: DType, data_format: str) -> Tensor:
    """`pictures` are NCHW in any case, since a row of one channel fills vectors and a pixel not."""
    expect_one_of("data_format", data_format, IMAGE_LAYOUTS)
    if dtype.kind in "iu" and dtype.itemsize <= 2:
        pictures = pictures.maximum(np.iinfo(dtype).min).minimum(np.iinfo(dtype).max)
    return Tensor(rearranged(pictures.astype(dtype), "NCHW", data_format).source)


@operator(ours=True)
def StaticAipp(
    images: Tensor,
    *,
    input_format: str,
    rbuv_swap: bool = False,
    ax_swap: bool = False,
    crop: Ints = (),
    matrix: Ints = (),
    input_bias: Ints = (0, 0, 0),
    output_bias: Ints = (0, 0, 0),
    mean: Sequence[float] = (0.0, 0.0, 0.0),
    scale: Sequence[float] = (1.0, 1.0, 1.0),
    pads: Ints = (0, 0, 0, 0),
    padding_value: float = 0.0,
    data_format: str = "NCHW",
    dst_type: int = 0,
) -> Tensor:
    """Crops, converts, normalises and pads uint8 pictures. `insert_op_conf` adds this node.

    `images` is [N, H, W, C], or [N, 1.5 H, W, 1] for YUV420SP_U8. `crop` is left, top, width and
    height, and `pads` top, bottom, left and right. The result has a channel for each of `mean`.
    """
    expect_one_of("input_format", input_format, InputFormat.__members__)
    expect_bytes(images, "images", 4)
    form, channels = InputFormat[input_format], len(mean)
    counts = len(crop) or 4, len(matrix) or 9, len(input_bias), len(output_bias), len(pads)
    if counts != (4, 9, 3, 3, 4) or channels != len(scale):
        raise ShapeError("crop and pads take 4 numbers, matrix 9, biases 3, and scale one a mean")
    if max(channels, 3 * bool(matrix)) > min(form.channels, 3):
        raise ShapeError(f"{input_format} has too few channels")
    batch, height, width, depth = images.shape
    is_planar = form is InputFormat.YUV420SP_U8
    require_equal(depth, 1 if is_planar else form.channels, "a pixel has {} bytes instead of {}")
    if is_planar:
        problem = "{} rows of {} bytes are no YUV420SP picture, whose sides are even"
        require(-(height % 3) - width % 2, problem, height, width)
        height = height // 3 * 2
    left, top, columns, rows = crop or (0, 0, width, height)
    margins = minimum(min(left, top), minimum(width - left - columns, height - top - rows))
    require(margins, "the crop does not lie inside a picture of {} by {}", width, height)

    def sample(n: Size, y: Size, x: Size, c: Size) -> Value:
        y, x = y + top, x + left
        if is_planar:
            chroma = images[n, height + y // 2, x // 2 * 2 + (2 - c if rbuv_swap else c - 1), 0]
            return guard(c - 1, chroma, images[n, y, x, 0])
        first = int(ax_swap and form is InputFormat.XRGB8888_U8)
        return images[n, y, x, first + (2 - c if rbuv_swap else c)]

    factors, biases = constant(np.array(matrix, INT32)), constant(np.array(output_bias, INT32))
    means, scales = (constant(np.array(each, FLOAT32)) for each in (mean, scale))

    def element(n: Size, c: Size, y: Size, x: Size) -> Value:
        if matrix:
            pixel = [sample(n, y, x, k).astype(INT32) - input_bias[k] for k in range(3)]
            level = converted(pixel, [factors[3 * c + k] for k in range(3)], biases[c])
        else:
            level = sample(n, y, x, c)
        return (level.astype(FLOAT32) - means[c]) * scales[c]

    pictures = compute([batch, channels, rows, columns], element)
    sides = {2: (pads[0], pads[1]), 3: (pads[2], pads[3])}
    pictures = padded(pictures, sides, literal(padding_value, FLOAT32))
    return delivered(pictures, numpy_type(dst_type), data_format)
