"""Winograd's convolution, which needs a quarter to a half of the multiplications.

Filtering is the transpose of multiplying polynomials, which can be done at a few points and
interpolated. So the input is cut into overlapping patches; patches and filters are transformed
along one axis after another; a matrix product for each point sums over the channels; and the sums
are transformed back. A long filter is cut into chunks, which count as further channels.

The transforms mix a whole patch, so a NaN, an infinity or a huge number would spoil results whose
windows do not hold it. Those results come out as not finite, and are computed again as plain sums.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import cache, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from ge._base.symbolic import Size, ceil_divide, estimate, unflatten_index
from ge._base.types import FLOAT32, Array
from ge._compiler.loops.stages import Constant
from ge._compiler.loops.tensor import Tensor, compute, constant, reduce_over
from ge._compiler.loops.values import Value, choose, literal, with_fallback
from ge.ops.arrays.padding import inside
from ge.ops.nn.windows import Slide, offsets

# The interpolation points by their count, which includes one at infinity. They give less rounding
# error than the usual 0, ±1 and ±2.
_POINTS = {
    4: (0, 1, -1),
    6: (0, 0.625, -0.625, 1.5, -1.5),
    7: (0.25, -0.25, 0.875, -0.875, 2, -2),
    8: (0, 0.5, -0.5, 1, -1, 2, -2),
}
_METHODS = ((2, 3), (4, 3), (5, 2), (4, 4), (4, 5))  # results and taps of a patch
_MOST_POINTS = 36  # over all the axes, since the rounding errors of the axes multiply

# The first transform scales up by this and the last one down, which is exact. A pixel above
# about 1e7, whose rounding error would swamp its neighbours, thus overflows to infinity, and its
# results are recomputed as plain sums.
_HEADROOM = 2.0**102

# Costs, in units of one multiplication of the matrix product.
_FETCHING_COST = 32  # of a weight, from main memory
_TRANSFORM_COST = 20  # of an element of a patch, along one axis
_PASS_COST = 24  # of a result, for storing it before the next layer's formula is applied
_WORTHWHILE_SHARE = 0.8
_SHORTFALL = 2  # a sequence of open length may well be this many times below its estimate


class _Transforms(NamedTuple):
    image: Array
    filter: Array
    result: Array


@cache
def _transforms(side: int, taps: int) -> _Transforms:
    def powers(count: int) -> Array:
        points = _POINTS.get(side + taps - 1, ())
        return np.vstack([np.vander(points, count, increasing=True), np.eye(count)[-1]])

    interpolation = np.linalg.inv(powers(side + taps - 1))
    return _Transforms(interpolation.T.round(14), powers(taps), powers(side).T)


class Patching(NamedTuple):
    """Along one axis, a patch gives `side` results for a chunk of `taps`. 1 and 1 change nothing.

    With a dilation, so many interleaved `phases` are convolved apart.
    """

    slide: Slide
    side: int = 1
    taps: int = 1

    @property
    def points(self) -> int:
        return self.side + self.taps - 1

    @property
    def chunks(self) -> int:
        return -(-estimate(self.slide.taps) // self.taps)

    @property
    def phases(self) -> int:
        return self.slide.dilation if self.side > 1 else 1

    @property
    def patches(self) -> Size:
        return ceil_divide(self.slide.windows, self.side * self.phases)

    def pixel(self, patch: Size, phase: Size, chunk: Size, place: Size) -> Size:
        window = patch * self.side * self.phases + phase
        return self.slide.offset(window, chunk * self.taps + place) - self.slide.before


def choose_patches(x: Tensor, filter: Tensor, slides: Sequence[Slide]) -> Sequence[Patching] | None:
    """The quickest patches, if Winograd's method applies and is worth its rounding error."""
    if x.dtype != FLOAT32 or not isinstance(filter.source, Constant):
        return None
    if isinstance(x.source, Constant) or not (weights := filter.source.array).size:
        return None
    features, channels = weights.shape[:2]

    def cost(axes: Sequence[Patching]) -> float:
        counts = [x.shape[0] if isinstance(x.shape[0], int) else 1, *(a.patches for a in axes)]
        rows: float = math.prod(map(estimate, counts)) * math.prod(each.phases for each in axes)
        if len(axes) == 1 and not isinstance(counts[1], int):
            rows /= _SHORTFALL
        points, depth = (
            math.prod(a.points for a in axes),
            channels * math.prod(a.chunks for a in axes),
        )
        transforms = _TRANSFORM_COST * sum(each.side > 1 for each in axes) * (depth + features)
        passes = _PASS_COST * features * math.prod(each.side for each in axes) * (points > 1)
        product = max(rows, _FETCHING_COST) * depth * features
        return float(points * (product + rows * transforms) + rows * passes)

    def methods(slide: Slide) -> list[Patching]:
        is_dense = slide.stride == 1 and slide.taps != 1
        return [Patching(slide), *(Patching(slide, *each) for each in _METHODS if is_dense)]

    plain, *others = itertools.product(*map(methods, slides))
    accurate = (axes for axes in others if math.prod(a.points for a in axes) <= _MOST_POINTS)
    best = min(accurate, key=cost, default=plain)
    is_worthwhile = cost(best) < _WORTHWHILE_SHARE * cost(plain)
    return best if is_worthwhile and np.isfinite(weights).all() else None


def convolve_patches(x: Tensor, filter: Tensor, axes: Sequence[Patching]) -> Tensor:
    """`x` and the result are [N, *spatial, C], and `filter` is a constant [out, C, *kernel]."""
    assert isinstance(filter.source, Constant)
    batch, (features, channels, *_), rank = x.shape[0], filter.source.array.shape, len(axes)
    transformed = [number for number, each in enumerate(axes) if each.side > 1]
    # After the batch, each spatial axis is three: the patch, the place within it, and the phase.
    grid = [batch, *(n for each in axes for n in (each.patches, each.points, each.phases))]
    depth = [*(each.chunks for each in axes), channels]

    def pixel(*at: Size) -> Value:
        (n, *spatial), (*chunks, c) = at[: len(grid)], at[len(grid) :]
        parts = axes, spatial[::3], spatial[2::3], chunks, spatial[1::3]
        position = (n, *map(Patching.pixel, *parts), c)
        return inside(position, x.shape, x[position], literal(0, FLOAT32))

    element: Callable[..., Value] = pixel
    for number in transformed:
        matrix = _transforms(*axes[number][1:]).image
        scales = (_HEADROOM if number == transformed[0] else 1, number == transformed[-1])
        points = _transformed([*grid, *depth], element, 3 * number + 2, matrix, *scales)
        element = _reader(points)
    weights = constant(_transformed_filter(filter.source.array, axes))

    def term(*at: Size) -> Value:
        place, feature, summed = at[: len(grid)], at[len(grid)], at[len(grid) + 1 :]
        return points[(*place, *summed)] * weights[(*place[2::3], *summed, feature)]

    y = reduce_over("add", [*grid, features], depth, term)
    for number in transformed:
        y = _transformed(y.shape, _reader(y), 3 * number + 2, _transforms(*axes[number][1:]).result)

    def result(n: Size, *at: Size) -> Value:
        *window, feature = at

        def plain_term(*summed: Size) -> Value:
            starts = offsets([each.slide for each in axes], window, summed[:rank])
            position = (
                n,
                *(i - a.slide.before for i, a in zip(starts, axes, strict=True)),
                summed[rank],
            )
            return (
                inside(position, x.shape, x[position], literal(0, FLOAT32))
                * by_taps[(*summed, feature)]
            )

        split = (
            unflatten_index(i, (a.patches, a.side, a.phases))
            for i, a in zip(window, axes, strict=True)
        )
        usual = y[(n, *itertools.chain(*split), feature)]
        return with_fallback(usual, by_taps.shape[:-1], plain_term)

    by_taps = filter.transpose([*range(2, filter.rank), 1, 0])
    return compute([batch, *(each.slide.windows for each in axes), features], result)


def _reader(tensor: Tensor) -> Callable[..., Value]:
    return lambda *at: tensor[at]


def _transformed(
    shape: Sequence[Size],
    element: Callable[..., Value],
    axis: int,
    matrix: Array,
    gain: float = 1,
    removes_headroom: bool = False,
) -> Tensor:
    """A matrix times each line of elements along one axis."""

    def case(*at: Size) -> Value:
        line = [element(*at[:axis], n, *at[axis + 1 :]) for n in range(matrix.shape[1])]
        results = _times(matrix * gain, line)
        scaled = [each * (1 / _HEADROOM) for each in results] if removes_headroom else results
        return choose(at[axis], range(len(matrix)), scaled)

    return compute([*shape[:axis], len(matrix), *shape[axis + 1 :]], case)


def _times(matrix: Array, line: Sequence[Value]) -> list[Value]:
    """The points come in pairs of opposite signs. So two rows may share their even and odd terms,
    or two columns their sum and difference. Equal formulas are computed once."""

    def total(terms: Sequence[tuple[float, Value]]) -> Value:
        return reduce(add, [value * float(factor) for factor, value in terms if factor])

    results = []
    for row in matrix.astype(FLOAT32):
        terms = list(zip(row, line, strict=True))
        if len(matrix) < len(line):
            for n in range(len(line) % 2 == 0, len(line) - 2, 2):
                pair = line[n] + line[n + 1] if row[n] == row[n + 1] else line[n] - line[n + 1]
                terms[n : n + 2] = (row[n], pair), (0, pair)
            results.append(total(terms))
        elif row[::2].any() and row[1::2].any():
            even, odd = terms[::2], terms[1::2]
            signs = [np.sign(next(x for x, _ in part if x)) for part in (even, odd)]
            parts = [
                total([(x * sign, y) for x, y in part])
                for sign, part in zip(signs, (even, odd), strict=True)
            ]
            results.append(total([*zip(signs, parts, strict=True)]))
        else:
            results.append(total(terms))
    return results


def _transformed_filter(filter: Array, axes: Sequence[Patching]) -> Array:
    """From [out, C, *kernel] to [*points, *chunks, C, out]."""
    features, channels, *kernel = filter.shape
    rank, lengths = len(axes), [each.chunks * each.taps for each in axes]
    padded = np.zeros([*lengths, channels, features], FLOAT32)
    padded[tuple(map(slice, kernel))] = np.moveaxis(filter, (0, 1), (-1, -2))
    split = padded.reshape([*(n for each in axes for n in (each.chunks, each.taps)), -1])
    by_taps = split.transpose([*range(1, 2 * rank, 2), *range(0, 2 * rank + 1, 2)])
    matrix = reduce(np.kron, [_transforms(*each[1:]).filter for each in axes]).astype(FLOAT32)
    shape = [*(a.points for a in axes), *(a.chunks for a in axes), channels, features]
    points: Array = matrix @ by_taps.reshape(matrix.shape[1], -1)
    return points.reshape(shape)
