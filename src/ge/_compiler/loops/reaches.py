"""Which part of a stage a tile needs, if the stage is not read element for element.

A convolution reads a border around its own pixels, a pool several pixels for each of its own, and
an enlargement one for several. The producer can still be computed tile by tile.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ge._base.symbolic import (
    Index,
    Quotient,
    Size,
    Symbol,
    maximum,
    minimum,
    replace,
    stride_along,
    terms_of,
    variables_of,
)


class Reach(NamedTuple):
    """Period `k` of a shared axis needs the stage's elements from `step * k + low` to
    `step * k + high`, as far as they exist. Tiles are made of whole periods."""

    period: int = 1
    step: int = 1
    low: Size = 0
    high: Size = 0

    @property
    def overlap(self) -> Size:
        """How many elements two neighbouring tiles both need."""
        return self.high - self.low + 1 - self.step

    def length(self, periods: Size) -> Size:
        return self.step * periods + self.overlap

    def times(self, factor: int) -> Reach:
        high = self.high + self.step * (factor - 1)
        return Reach(self.period * factor, self.step * factor, self.low, high)

    def through(self, position: Size, index: Index) -> Reach | None:
        """The reach of what a stage with this reach along `index` reads at `position`."""
        dividend, divisor = _as_quotient(position, index)
        stride = stride_along(dividend, index)
        ends = _ends(replace(dividend, {index: 0}))
        if not (isinstance(stride, int) and stride > 0 and ends):
            return None
        own = self.times(divisor // math.gcd(divisor, stride * self.step))
        low, high = stride * own.low + ends[0], stride * own.high + ends[1]
        return Reach(own.period, stride * own.step // divisor, low // divisor, high // divisor)


SAME = Reach()


def union(reaches: Sequence[Reach]) -> Reach | None:
    period = math.lcm(*(reach.period for reach in reaches))
    alike = [reach.times(period // reach.period) for reach in reaches]
    if len({reach.step for reach in alike}) != 1:
        return None
    low, high = minimum(*{x.low for x in alike}), maximum(*{x.high for x in alike})
    whole = Reach(period, alike[0].step, low, high)
    return SAME if whole == SAME.times(period) else whole


def _as_quotient(position: Size, index: Index) -> tuple[Size, int]:
    """The position as a dividend and a divisor, if `index` is within a quotient by a number."""
    for atoms, scale in terms_of(position):
        if len(atoms) == scale == 1 and isinstance(atom := atoms[0], Quotient):
            dividend, divisor = atom.operands
            if index in atom.variables and isinstance(divisor, int):
                return dividend + (position - atom) * divisor, divisor
    return position, 1


def _ends(offset: Size) -> tuple[Size, Size] | None:
    """The least and the greatest value of an offset that is linear in indices of known range."""
    low = high = offset
    for index in (x for x in variables_of(offset) if not isinstance(x, Symbol)):
        stride = stride_along(offset, index)
        if not (
            isinstance(index, Index) and isinstance(stride, int) and isinstance(index.extent, int)
        ):
            return None
        first, last = (0, index.extent - 1) if stride > 0 else (index.extent - 1, 0)
        low, high = replace(low, {index: first}), replace(high, {index: last})
    return low, high
