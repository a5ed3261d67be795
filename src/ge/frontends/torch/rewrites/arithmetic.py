"""Dropout, products and distances."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from ge.frontends.torch.rewrites.rules import aten, rewrites


@rewrites(aten.native_dropout.default)
def dropout(x: Tensor, chance: float, trains: bool | None) -> tuple[Tensor, Tensor]:
    """It draws as PyTorch's CPU kernel does, so a seed gives the same mask."""
    if trains is False:
        return x.clone(), torch.ones_like(x, dtype=torch.bool)
    kept = aten.bernoulli.p(torch.empty_like(x, dtype=torch.bool), 1 - chance)
    return x * kept * (1 / (1 - chance) if chance < 1 else 0), kept


@rewrites(aten.angle.default)
def angle(x: Tensor) -> Any:
    if not x.is_floating_point():
        return NotImplemented
    return torch.where(x.isnan(), x, (x < 0).to(x.dtype) * math.pi)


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
    return torch.linalg.vector_norm(x.unsqueeze(-2) - y.unsqueeze(-3), order, dim=-1)


@rewrites(aten._pdist_forward.default)
def pairwise_distances(x: Tensor, order: float = 2) -> Any:
    if not isinstance(count := x.shape[0], int):
        return NotImplemented
    first, second = torch.triu_indices(count, count, 1, device=x.device)
    return torch.linalg.vector_norm(x[first] - x[second], order, dim=-1)
