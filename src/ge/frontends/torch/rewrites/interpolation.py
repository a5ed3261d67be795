"""`interpolate` and its gradients, as eager mode's kernels compute them, one axis at a time.

PyTorch's own decompositions choose other elements, and lose infinities and uint8's roundings.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

from ge.frontends.torch.rewrites import sampling_points as points
from ge.frontends.torch.rewrites.rules import SHAPES, aten, composes, require, rewrites
from ge.frontends.torch.rewrites.sampling_points import Axis, Taps

_LARGEST_PIXELWISE = 128  # up to this height plus width, the CPU never tabulates
_MOST_FRACTION_BITS = 22

_MODES = {
    **{f"upsample_nearest{n}d": "nearest" for n in (1, 2, 3)},
    **{f"_upsample_nearest_exact{n}d": "exact" for n in (1, 2, 3)},
    "upsample_linear1d": "linear",
    "upsample_bilinear2d": "linear",
    "upsample_trilinear3d": "linear",
    "upsample_bicubic2d": "cubic",
    "_upsample_bilinear2d_aa": "linear",
    "_upsample_bicubic2d_aa": "cubic",
    "_upsample_lanczos2d_aa": "lanczos",
}


def _axes(
    mode: str, x: Tensor, sizes: Sequence[Any], counts: Sequence[Any], rest: Sequence[Any]
) -> dict[int, Axis]:
    """From the last to the first. `rest` is the operator's further arguments."""
    aligns, *factors = rest if mode in points.RADII else (False, *rest)
    factors += [None] * len(counts)
    is_wide = x.dtype == torch.float64 or (x.dtype == torch.uint8 and mode in points.RADII)
    dtype = torch.float64 if is_wide else torch.float32
    return {
        n + 2: Axis(sizes[n + 2], counts[n], factors[n], aligns, dtype, x.device)
        for n in reversed(range(len(counts)))
    }


def _taken(x: Tensor, position: int, indices: Tensor) -> Tensor:
    found: Tensor = aten._unsafe_index(x, [*[None] * position, indices])
    return found


def _along(values: Tensor, x: Tensor, position: int) -> Tensor:
    return values[(..., *[None] * (x.dim() - 1 - position))]


def _is_unchanged(axes: dict[int, Axis]) -> Tensor:
    return torch.stack([axis.is_enlarged_by(1) for axis in axes.values()]).all()


def _nearest(x: Tensor, axes: dict[int, Axis], is_exact: bool) -> Tensor:
    """The CPU has two kernels, which disagree. It chooses by the layout and the result's size."""
    layout = {4: torch.channels_last, 5: torch.channels_last_3d}.get(x.dim())
    number = axes[2].number
    by_pixel = number(False, torch.bool)
    if layout and suggest_memory_format(x) == layout and x.is_contiguous(memory_format=layout):
        by_pixel = by_pixel | (number(x.shape[1]) > 3)
    if x.dim() == 4:
        by_pixel = by_pixel | (number(axes[2].count + axes[3].count) <= _LARGEST_PIXELWISE)
    if x.device.type != "cpu":
        by_pixel = _is_unchanged(axes)
    for position, axis in axes.items():
        choices = points.nearest(axis, is_exact), points.nearest_by_table(axis, is_exact)
        x = _taken(x, position, torch.where(by_pixel, *choices))
    return x


def _weighted(x: Tensor, position: int, taps: Taps, has_spares: bool) -> Tensor:
    indices, weights = taps.indices, _along(taps.weights.to(x.dtype), x, position)
    if has_spares:
        terms = _taken(x, position, indices) * weights
        return torch.where(_along(indices >= 0, x, position), terms, 0).sum(position, dtype=x.dtype)
    first, *others = (_taken(x, position, at) * by for at, by in zip(indices, weights, strict=True))
    total: Tensor = sum(others, first)
    return total


def _in_fixed_point(x: Tensor, position: int, taps: Taps, has_spares: bool) -> Tensor:
    """For uint8: the weights get as many bits as int16 holds, and each axis rounds."""
    weights, largest = taps.weights, taps.weights.amax()
    if not has_spares:
        # Taps that read the same element at an end are rounded as one.
        rows, repeats = list(weights), taps.indices[1:] == taps.indices[:-1]
        for n, is_repeat in enumerate(repeats):
            rows[n], rows[n + 1] = rows[n] * ~is_repeat, rows[n + 1] + rows[n] * is_repeat
            largest = largest.maximum(rows[n + 1].amax()) if n else torch.stack(rows[:2]).amax()
        weights = torch.stack(rows)
    powers = 2 << torch.arange(_MOST_FRACTION_BITS, device=x.device)
    bits = (largest * powers + 0.5 < 2**15).sum()
    whole = (weights * (1 << bits) + weights.sign() * 0.5).int()
    total = _weighted(x.int(), position, Taps(taps.indices, whole), has_spares)
    return ((total + (1 << (bits - 1))) >> bits).clamp(0, 255).to(x.dtype)


def _interpolate(name: str, x: Tensor, counts: Sequence[Any], *rest: Any, **named: Any) -> Tensor:
    mode, smooths, dtype = _MODES[name], name.endswith("_aa"), x.dtype
    axes = _axes(mode, x, x.shape, counts, _in_order(name, "", rest, named))
    _check_sizes(axes)
    layout = suggest_memory_format(x)
    if mode not in points.RADII:
        return _nearest(x, axes, mode == "exact").contiguous(memory_format=layout)
    is_bytes = dtype == torch.uint8
    x = x if is_bytes else x.to(axes[2].dtype)
    for position, axis in axes.items():
        taps = (points.antialiased if smooths else points.neighbours)(axis, mode)
        if (smooths or is_bytes) and x.device.type == "cpu":
            # These kernels skip an axis that keeps its size, whatever the factor.
            taps = _copying_if(axis.is_enlarged_by(1), axis, taps, smooths)
        x = (_in_fixed_point if is_bytes else _weighted)(x, position, taps, smooths)
    return x.to(dtype).contiguous(memory_format=layout)


def _check_sizes(axes: dict[int, Axis]) -> None:
    for axis in axes.values():
        for size in (axis.size, axis.count):
            require(size > 0, "interpolate needs sizes that are greater than 0")


def _copying_if(is_copy: Tensor, axis: Axis, taps: Taps, has_spares: bool) -> Taps:
    is_first = torch.arange(taps.indices.shape[0], device=axis.device)[:, None] == 0
    own = torch.where(is_first, axis.steps(), -1) if has_spares else axis.steps()
    return Taps(
        torch.where(is_copy, own, taps.indices), torch.where(is_copy, is_first, taps.weights)
    )


def _gradient(
    name: str, x: Tensor, counts: Sequence[Any], sizes: Sequence[Any], *rest: Any, **named: Any
) -> Tensor:
    mode, dtype, layout = _MODES[name], x.dtype, suggest_memory_format(x)
    axes = _axes(mode, x, sizes, counts, _in_order(name, "_backward", rest, named))
    x = x.to(axes[2].dtype)
    for position, axis in axes.items():
        if mode in points.RADII:
            indices, weights = (
                points.antialiased(axis, mode)
                if name.endswith("_aa")
                else _copying_if(_is_unchanged(axes), axis, points.neighbours(axis, mode), True)
            )
            terms = x.unsqueeze(position) * _along(weights, x, position)
            terms = torch.where(_along(indices >= 0, x, position), terms, 0)
        else:
            indices, terms = points.nearest(axis, mode == "exact"), x
        zeros = x.new_zeros([*x.shape[:position], axis.size, *x.shape[position + 1 :]])
        x = aten._unsafe_index_put(zeros, [*[None] * position, indices], terms, True)
    return x.to(dtype).contiguous(memory_format=layout)


def _in_order(name: str, suffix: str, rest: Sequence[Any], named: dict[str, Any]) -> list[Any]:
    """The arguments after the sizes."""
    arguments = getattr(aten, name + suffix).default._schema.arguments
    names = [each.name for each in arguments if not each.name.endswith("_size")][1:]
    return [*rest, *map(named.get, names[len(rest) :])]


def _by_size_or_factors(name: str, x: Tensor, counts: Sequence[Any] | None, *rest: Any) -> Any:
    *options, factors = rest
    if (counts is None) == (factors is None):
        raise ValueError("interpolate takes either a size or factors")
    if counts is None:
        # A whole factor keeps a symbolic size a polynomial.
        pairs = zip(x.shape[2:], factors, strict=True)
        counts = [n * int(by) if int(by) == by else math.trunc(n * by) for n, by in pairs]
    return getattr(aten, name).default(x, counts, *options, *(factors or ()))


def _blank(x: Tensor, counts: Sequence[Any], *_: Any, **__: Any) -> Tensor:
    """PyTorch's own meta kernels for the nearest modes fail on an empty batch."""
    require(x.dim() == len(counts) + 2, "interpolate needs a size for each spatial axis")
    return x.new_empty([*x.shape[:2], *counts]).contiguous(memory_format=suggest_memory_format(x))


for _name in filter(partial(hasattr, aten), _MODES):
    rewrites(getattr(aten, _name).default)(partial(_interpolate, _name))
    rewrites(getattr(aten, f"{_name}_backward").default)(partial(_gradient, _name))
    SHAPES[getattr(aten, _name).default] = _blank
    composes(getattr(aten, _name).vec)(partial(_by_size_or_factors, _name))
