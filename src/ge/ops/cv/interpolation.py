"""Interpolation helpers: a weighted sum of the elements around a fractional coordinate."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import mul
from typing import NamedTuple

from ge._base.symbolic import Size
from ge._base.types import INT64
from ge._compiler.loops.arithmetic import floor, round_to_even, where
from ge._compiler.loops.program import current_program
from ge._compiler.loops.tensor import Tensor, compute, full, reduce_over
from ge._compiler.loops.values import Value, literal, lookup, size_value

RADII = {"linear": 1, "cubic": 2}
"""How far from a coordinate each filter reaches."""


class Taps(NamedTuple):
    """The positions and weights that each point reads along one axis. Both are [*points, taps]."""

    positions: Tensor  # whole numbers held as floats; one outside the axis reads the nearest edge
    weights: Tensor


def number(size: Size, like: Tensor) -> Tensor:
    return full((), size_value(size, like.dtype))


def counting(count: Size, like: Tensor) -> Tensor:
    """0, 1, ... `count - 1`, in the type of `like`."""
    return compute([count], lambda i: size_value(i, like.dtype))


def whole_size(x: Tensor) -> Size:
    """Convert a scalar float to a size, which is computed at run time unless it is constant."""
    return x.astype(INT64).sizes()[0]


def filter_weights(mode: str, distance: Tensor, a: float = -0.75) -> Tensor:
    """A tent, or Keys's cubic with coefficient `a`. Both are exactly 0 at whole distances."""
    if mode == "linear":
        return (1 - distance).maximum(0)
    near = ((distance * (a + 2) - 1) * distance - 1) * (distance - 1)
    far = (distance - 1) * (distance - 2) ** 2 * a
    return where(distance >= 2, 0, where(distance > 1, far, near))


def taps_around(coordinates: Tensor, mode: str, a: float = -0.75) -> Taps:
    centres = coordinates.unsqueeze([-1])
    if mode == "nearest":
        return Taps(round_to_even(centres), full(centres.shape, literal(1, centres.dtype)))
    positions = floor(centres) + (counting(2 * RADII[mode], centres) + (1 - RADII[mode]))
    return Taps(positions, filter_weights(mode, abs(positions - centres), a))


def without_outside(taps: Taps, size: Size) -> Taps:
    is_outside = (taps.positions < 0) | (taps.positions >= number(size, taps.positions))
    return Taps(taps.positions, where(is_outside, 0, taps.weights))


def clamped_indices(positions: Tensor, size: Size) -> Tensor:
    indices = positions.astype(INT64)
    return indices.minimum(number(size - 1, indices)).maximum(0)


def checked_index(index: Value, size: Size) -> Size:
    culprit = current_program().origin.template("index {} is out of range for size {}")
    return lookup(index, size, False, culprit)


def interpolated(
    x: Tensor,
    taps: dict[int, Taps],
    shape: Sequence[Size],
    locate: Callable[..., tuple[Sequence[Size], Sequence[Sequence[Size]]]],
    combiner: str = "add",
) -> Tensor:
    """The tensor of `shape` that combines weighted elements of `x`, with `taps` on some axes.

    `locate(*index)` gives the indices on the other axes, and a point for each of `taps`.
    """
    indices = {axis: clamped_indices(each.positions, x.shape[axis]) for axis, each in taps.items()}

    def term(*at: Size) -> Value:
        others, points = locate(*at[: len(shape)])
        entries = [(*point, tap) for point, tap in zip(points, at[len(shape) :], strict=True)]
        chosen, remaining = dict(zip(taps, entries, strict=True)), iter(others)
        index = [
            checked_index(indices[axis][chosen[axis]], size) if axis in taps else next(remaining)
            for axis, size in enumerate(x.shape)
        ]
        weight = reduce(mul, (taps[axis].weights[entry] for axis, entry in chosen.items()))
        # An infinity or a NaN must not spread to points that give it no weight.
        value = where(weight.equal(0), 0, x[index]) * weight
        # An axis of size 1 drops its index, which must still be checked.
        for i, size in zip(index, x.shape, strict=True):
            value = Value.apply("after", value, size_value(i)) if size == 1 else value
        return value

    return reduce_over(combiner, shape, [each.weights.shape[-1] for each in taps.values()], term)
