"""Arithmetic on whole shapes, and conditions written as sizes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from ge._base.symbolic.expression import Size, floor_divide, maximum, minimum, product
from ge._base.symbolic.interning import remembered

Shape: TypeAlias = tuple[Size, ...]


def ceil_divide(size: Size, divisor: Size) -> Size:
    return floor_divide(size + divisor - 1, divisor)


def round_up(size: Size, multiple: int) -> Size:
    return ceil_divide(size, multiple) * multiple


def clamp(size: Size, low: Size, high: Size) -> Size:
    return minimum(maximum(size, low), high)


def is_negative(size: Size) -> Size:
    """1 where `size` is below zero, else 0."""
    return clamp(-size, 0, 1)


def equality(left: Size, right: Size) -> Size:
    """A *margin* for `left == right`: a size that is nonnegative exactly when that holds."""
    return minimum(left - right, right - left)


def dense_strides(shape: Sequence[Size]) -> Shape:
    return tuple(product(shape[axis + 1 :]) for axis in range(len(shape)))


def flatten_index(indices: Sequence[Size], shape: Sequence[Size]) -> Size:
    """The row-major position of an element."""
    return _flatten(tuple(indices), tuple(shape))


@remembered
def _flatten(indices: Shape, shape: Shape) -> Size:
    position: Size = 0
    for index, extent in zip(indices, shape, strict=True):
        position = position * extent + index
    return position


def unflatten_index(position: Size, shape: Sequence[Size]) -> Shape:
    """The inverse of `flatten_index`."""
    indices: list[Size] = []
    above: Size = 0
    for extent, stride in zip(shape, dense_strides(shape), strict=True):
        through = above if extent == 1 else floor_divide(position, stride)
        indices.append(through - above * extent)
        above = through
    return tuple(indices)
