"""Dropout, functions of one number, products and distances."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from ge.frontends.torch.rewrites.rules import aten, expect, rewrites
from ge.frontends.torch.tensors import inverse, memory_order


@rewrites(aten.native_dropout.default)
def dropout(x: Tensor, chance: float, trains: bool | None) -> tuple[Tensor, Tensor]:
    """It draws as PyTorch's CPU kernel does, so a seed gives the same mask."""
    if trains is False:
        return x.clone(), torch.ones_like(x, dtype=torch.bool)
    order = memory_order(x)
    blank = x.new_empty([x.shape[axis] for axis in order], dtype=torch.bool)
    kept = aten.bernoulli.p(blank, 1 - chance).permute(inverse(order))
    return x * kept * (1 / (1 - chance) if chance < 1 else 0), kept


@rewrites(aten.normal.Tensor_Tensor)
def normal(mean: Tensor, deviation: Tensor, **options: Any) -> Any:
    """It has the type of `mean`, where tracing would promote the two."""
    if mean.dtype == deviation.dtype:
        return NotImplemented
    expect(deviation >= 0, "normal expects all elements of std >= 0.0")
    blank = mean.new_empty((mean + deviation).shape)
    return (aten.normal_functional(blank, **options) * deviation).to(mean.dtype) + mean


@rewrites(aten.angle.default)
def angle(x: Tensor) -> Any:
    if not x.is_floating_point():
        return NotImplemented
    return torch.where(x.isnan(), x, (x < 0).to(x.dtype) * math.pi)


@rewrites(aten.erfinv.default)
def inverse_erf(given: Tensor) -> Any:
    """Winitzki's approximation, refined by Halley's method in float64 to float32's precision."""
    if given.dtype == torch.float64:
        return NotImplemented
    y, shape = given.double(), 0.147
    logarithm = (-y * y).log1p()
    middle = 2 / (math.pi * shape) + logarithm / 2
    x = (-logarithm / shape / ((middle * middle - logarithm / shape).sqrt() + middle)).sqrt()
    x = x.copysign(y)
    for _ in range(2):
        step = (x.erf() - y) * (x * x).exp() * (math.sqrt(math.pi) / 2)
        x = x - step / (1 + x * step)
    return torch.where(y.abs() == 1, y * math.inf, x).to(torch.result_type(given, 1.0))


@rewrites(aten.addbmm.default)
def sum_of_products(bias: Tensor, x: Tensor, y: Tensor, **factors: Any) -> Tensor:
    return torch.addmm(bias, x.transpose(0, 1).flatten(1), y.flatten(0, 1), **factors)


@rewrites(aten._trilinear.default)
def trilinear(x: Tensor, y: Tensor, z: Tensor, *axes: Any) -> Tensor:
    *missing, summed = axes[:4]
    factors = [x, y, z]
    for number, added in enumerate(missing):
        for axis in sorted(added):
            factors[number] = factors[number].unsqueeze(axis)
    terms = factors[0] * factors[1] * factors[2]
    return terms.sum(summed) if summed else terms


@rewrites(aten._cdist_forward.default)
def distances(x: Tensor, y: Tensor, order: float, mode: int | None) -> Any:
    gaps = x.unsqueeze(-2) - y.unsqueeze(-3)
    if order == math.inf:  # this kernel's maximum passes over NaN
        gaps = gaps.masked_fill(gaps.isnan(), 0)
    return _length(gaps, order)


def _length(gaps: Tensor, order: float) -> Any:
    """Unlike `vector_norm`, a distance of order 0 keeps a NaN, and one without terms is 0."""
    if order == 0 or gaps.shape[-1] == 0:
        return gaps.abs().ceil().clamp(max=1).sum(-1)
    return torch.linalg.vector_norm(gaps, order, dim=-1)


@rewrites(aten._pdist_forward.default)
def pairwise_distances(x: Tensor, order: float = 2) -> Any:
    if not isinstance(count := x.shape[0], int):
        return NotImplemented
    first, second = torch.triu_indices(count, count, 1, device=x.device)
    return _length(x[first] - x[second], order)
