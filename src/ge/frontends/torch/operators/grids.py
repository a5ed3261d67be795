"""`grid_sample`. PyTorch's decomposition reads the first pixel for each point that lies outside,
and so spreads its NaN."""

from __future__ import annotations

import math

from ge.es import all as ops
from ge.frontends.torch.converters import Site, converts
from ge.frontends.torch.holders import Holder, static
from ge.frontends.torch.operators.elementwise import widened

_MODES = ("linear", "nearest", "cubic")
_PADDINGS = ("zeros", "border", "reflection")
_FARTHEST_REFLECTED = 2.0**24  # beyond it, a float32 does not tell where in the image it falls


@converts("grid_sampler_2d")
def sample_grid(
    site: Site, x: Holder, grid: Holder, mode_number: int, padding_number: int, aligns: bool
) -> Holder:
    mode_number, padding_number = static([mode_number, padding_number])
    mode, padding = _MODES[mode_number], _PADDINGS[padding_number]
    grid = _as_eager_reads(widened(grid), mode, padding)
    return ops.GridSampler(x, grid, mode=mode, padding_mode=padding, align_corners=aligns)


def _as_eager_reads(grid: Holder, mode: str, padding: str) -> Holder:
    """A coordinate that is not finite gives NaN weights, lies outside, or means the first pixel."""
    is_finite = abs(grid) < math.inf
    if padding == "reflection":
        grid = ops.SelectV2(abs(grid) < _FARTHEST_REFLECTED, grid, -1.0)
    if mode == "cubic" or (mode, padding) == ("linear", "zeros"):
        return ops.SelectV2(is_finite, grid, math.nan)
    return ops.SelectV2(ops.IsNan(grid), -math.inf, grid)
