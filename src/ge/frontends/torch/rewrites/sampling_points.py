"""Which elements `interpolate` reads along one axis, and their weights.

Eager mode works out positions in float32, and one rounding decides which element is the nearest.
So every step here rounds where its kernels do. Sizes become tensors, so that none gets a guard.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

RADII = {"linear": 1, "cubic": 2, "lanczos": 3}


class Axis(NamedTuple):
    size: Any
    count: Any  # the size of the result
    factor: float | None
    aligns_corners: bool
    dtype: torch.dtype  # that of the positions
    device: torch.device

    def number(self, value: Any, dtype: torch.dtype = torch.int64) -> Tensor:
        return torch.scalar_tensor(value, dtype=dtype, device=self.device)

    def steps(self) -> Tensor:
        return torch.arange(self.count, device=self.device)

    def is_enlarged_by(self, factor: int) -> Tensor:
        return self.number(self.count) == self.number(self.size * factor)

    def scale(self) -> Tensor:
        """The distance between two results, in elements of the input."""
        size, count = (self.number(each).to(self.dtype) for each in (self.size, self.count))
        if self.aligns_corners:
            return torch.where(count > 1, (size - 1) / (count - 1), 0)
        if self.factor is not None and self.factor > 0:
            return self.number(1 / self.factor, torch.float64).to(self.dtype)
        return size / count

    def centres(self) -> Tensor:
        """Where the middle of each result lies, from the input's edge, before any rounding."""
        return (self.steps().to(self.dtype) + 0.5).double() * self.scale().double()

    def positions(self) -> Tensor:
        if self.aligns_corners:
            return self.steps().to(self.dtype) * self.scale()
        # The kernels fuse the product with the subtraction.
        return (self.centres() - 0.5).to(self.dtype)

    def floor(self, positions: Tensor) -> Tensor:
        return positions.float().floor().long().clamp(max=self.size - 1)


class Taps(NamedTuple):
    """Both are [taps, results]."""

    indices: Tensor
    weights: Tensor


def nearest(axis: Axis, is_exact: bool) -> Tensor:
    """As the kernels that work on one pixel at a time, which include all gradients."""
    axis = axis._replace(dtype=torch.float32)
    if is_exact:
        return axis.floor(axis.centres())
    steps = axis.steps()
    found = torch.where(axis.is_enlarged_by(2), steps >> 1, axis.floor(steps * axis.scale()))
    return torch.where(axis.is_enlarged_by(1), steps, found)


def nearest_by_table(axis: Axis, is_exact: bool) -> Tensor:
    """As the CPU's kernel that tabulates each axis, and treats no ratio of sizes specially."""
    if is_exact:
        return axis.floor(axis.positions().clamp(min=0).double() + 0.5)
    return axis.floor(axis.steps().to(axis.dtype) * axis.scale())


def _cubic(distance: Tensor, slope: float) -> Tensor:
    """Keys' kernel, within its radius of 2."""
    near = ((slope + 2) * distance - (slope + 3)) * distance * distance + 1
    far = ((slope * distance - 5 * slope) * distance + 8 * slope) * distance - 4 * slope
    return torch.where(distance < 1, near, far)


def neighbours(axis: Axis, mode: str) -> Taps:
    """The two or four elements around each position. The input's ends repeat."""
    positions = axis.positions()
    if mode == "linear":
        positions = positions.clamp(min=0)
    first = axis.floor(positions)
    fraction = (positions - first).clamp(0, 1)
    if mode == "linear":
        is_copy = axis.is_enlarged_by(1)
        first, fraction = torch.where(is_copy, axis.steps(), first), fraction * ~is_copy
        indices, weights = [first, first + ~is_copy], [1 - fraction, fraction]
    else:
        indices = [first + offset for offset in (-1, 0, 1, 2)]
        weights = [_cubic(x, -0.75) for x in (fraction + 1, fraction, 1 - fraction, 2 - fraction)]
    return Taps(torch.stack(indices).clamp(0, axis.size - 1), torch.stack(weights))


def _filter(mode: str, distance: Tensor) -> Tensor:
    if mode == "linear":
        return 1 - distance
    if mode == "cubic":
        return _cubic(distance, -0.5)
    return distance.sinc() * (distance / RADII[mode]).sinc()


def antialiased(axis: Axis, mode: str) -> Taps:
    """Pillow's: a filter that widens as the image shrinks. A spare tap has the index -1."""
    if axis.aligns_corners or axis.factor is None or axis.factor <= 0:
        gaps = torch.sym_max(axis.count - int(axis.aligns_corners), 1)  # type: ignore[no-untyped-call]
        widest = axis.size // gaps + 1
    else:
        widest = math.ceil(1 / axis.factor)
    radius, stretch = RADII[mode], axis.scale().clamp(min=1)
    centres, reach = axis.centres().to(axis.dtype), stretch * radius
    first = ((centres - reach).double() + 0.5).long().clamp(min=0)
    end = ((centres + reach).double() + 0.5).long().clamp(max=axis.size)
    indices = first + torch.arange(2 * radius * widest + 1, device=axis.device)[:, None]
    distances = ((indices - centres + 0.5) * stretch.reciprocal()).abs()
    weights = torch.where((indices < end) & (distances < radius), _filter(mode, distances), 0)
    total = weights.sum(0)
    return Taps(
        torch.where(indices < end, indices, -1), weights / torch.where(total == 0, 1, total)
    )
