"""Winograd's convolution: a 3x3 filter with a quarter to a half of the multiplications.

Filtering is the transpose of multiplying polynomials, which can be done at a few points and
interpolated. So the image is cut into overlapping patches; patches and filters are transformed;
a matrix product for each pair of points sums over the channels; and the sums are transformed back.

The transforms mix a whole patch, so a NaN, an infinity or a huge number would spoil results whose
windows do not hold it. Those results come out as not finite, and are computed again as plain sums.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ge._base.symbolic import Size, ceil_divide, estimate
from ge._base.types import FLOAT32, Array
from ge._compiler.loops.stages import Constant
from ge._compiler.loops.tensor import Tensor, compute, constant, reduce_over
from ge._compiler.loops.values import Value, literal, with_fallback
from ge.ops.arrays.padding import inside, padded
from ge.ops.nn.windows import Slide

_TAPS = 3
# The interpolation points for each side of an output patch, not counting the one at infinity. They
# give less rounding error than the usual 0, ±1 and ±2.
_POINTS = {2: (0, 1, -1), 4: (0, 0.625, -0.625, 1.5, -1.5)}

# The first transform scales up by this and the second scales down, which is exact. A pixel above
# about 1e7, whose rounding error would swamp its neighbours, thus overflows to infinity, and its
# results are recomputed as plain sums.
_HEADROOM = 2.0**102

# Costs, in units of one multiplication of the matrix product.
_FETCHING_COST = 32  # of a weight, from main memory
_TRANSFORM_COST = 40  # of an element of a patch


class _Transforms(NamedTuple):
    image: Array
    filter: Array
    result: Array


def _transforms(side: int) -> _Transforms:
    def powers(count: int) -> Array:
        return np.vstack([np.vander(_POINTS[side], count, increasing=True), np.eye(count)[-1]])

    interpolation = np.linalg.inv(powers(side + _TAPS - 1))
    return _Transforms(interpolation.T.round(14), powers(_TAPS), powers(side).T)


def patch_side(x: Tensor, filter: Tensor, slides: Sequence[Slide]) -> int | None:
    """The side of the patches, if Winograd's method applies and is worth its rounding error."""
    is_plain = [(each.taps, each.stride, each.dilation) for each in slides] == [(_TAPS, 1, 1)] * 2
    if not (is_plain and x.dtype == FLOAT32 and isinstance(filter.source, Constant)):
        return None
    weights = filter.source.array
    if isinstance(x.source, Constant) or not (weights.size and np.isfinite(weights).all()):
        return None

    def cost(side: int) -> float:
        patches = math.prod(estimate(ceil_divide(each.windows, side)) for each in slides)
        patches *= estimate(x.shape[0]) if isinstance(x.shape[0], int) else 1
        transforms = _TRANSFORM_COST * sum(1 / n for n in weights.shape[:2]) * (side > 1)
        return (side + _TAPS - 1) ** 2 * (max(patches, _FETCHING_COST) + patches * transforms)

    best = min(_POINTS, key=cost)
    return best if cost(best) < 0.8 * cost(1) else None


def convolve_patches(x: Tensor, filter: Tensor, slides: Sequence[Slide], side: int) -> Tensor:
    """`x` and the result are [N, H, W, C], and `filter` is a constant [out, C, 3, 3]."""
    assert isinstance(filter.source, Constant)
    transforms, size = _transforms(side), side + _TAPS - 1
    matrices = transforms.image * _HEADROOM, transforms.image / _HEADROOM, transforms.result
    downward, sideways, back = (constant(matrix.astype(FLOAT32)) for matrix in matrices)
    batch, (features, channels, _, _) = x.shape[0], filter.source.array.shape
    down, across = patches = [ceil_divide(slide.windows, side) for slide in slides]
    margins = [
        (slide.before, count * side + _TAPS - 1 - slide.before - slide.size)
        for slide, count in zip(slides, patches, strict=True)
    ]
    image = padded(x, dict(enumerate(margins, 1)), literal(0, FLOAT32))
    both_axes = np.kron(transforms.filter, transforms.filter).astype(FLOAT32)
    taps = filter.source.array.transpose(2, 3, 1, 0).reshape(_TAPS * _TAPS, -1)
    weights = constant((both_axes @ taps).reshape(size, size, channels, features))

    # `a` and `b` are points down and across, and `p` and `q` number the patches.
    rows = reduce_over(
        "add",
        [batch, down, size, image.shape[2], channels],
        [size],
        lambda n, p, a, w, c, i: downward[a, i] * image[n, p * side + i, w, c],
    )
    points = reduce_over(
        "add",
        [size, size, batch, down, across, channels],
        [size],
        lambda a, b, n, p, q, c, j: sideways[b, j] * rows[n, p, a, q * side + j, c],
    )
    sums = reduce_over(
        "add",
        [size, size, batch, down, across, features],
        [channels],
        lambda a, b, n, p, q, f, c: points[a, b, n, p, q, c] * weights[a, b, c, f],
    )
    height, width = (slide.windows for slide in slides)
    columns = reduce_over(
        "add",
        [batch, height, across, size, features],
        [size],
        lambda n, h, q, b, f, a: back[h % side, a] * sums[a, b, n, h // side, q, f],
    )
    results = reduce_over(
        "add",
        [batch, height, width, features],
        [size],
        lambda n, h, w, f, b: back[w % side, b] * columns[n, h, w // side, b, f],
    )
    return _with_plain_sums(results, x, filter, slides)


def _with_plain_sums(y: Tensor, x: Tensor, filter: Tensor, slides: Sequence[Slide]) -> Tensor:
    weights, (top, left) = filter.transpose([2, 3, 1, 0]), (slide.before for slide in slides)

    def element(n: Size, h: Size, w: Size, f: Size) -> Value:
        def term(i: Size, j: Size, c: Size) -> Value:
            pixel = (n, h + i - top, w + j - left, c)
            return inside(pixel, x.shape, x[pixel], literal(0, FLOAT32)) * weights[i, j, c, f]

        return with_fallback(y[n, h, w, f], weights.shape[:3], term)

    return compute(y.shape, element)
