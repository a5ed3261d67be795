"""Medians, running extremes and their like."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from ge.frontends.torch.rewrites.rules import aten, rewrites


@rewrites(aten.kthvalue.default)
def smallest(x: Tensor, number: int, axis: int = -1, keeps: bool = False) -> tuple[Tensor, ...]:
    place = torch.full([1] * x.dim(), number - 1, device=x.device)
    return _ranked(x, place, axis, keeps)


@rewrites(aten.median.dim)
def median(x: Tensor, axis: int, keeps: bool = False) -> tuple[Tensor, ...]:
    """NaNs are sorted last, and the first of them is the median if there is one."""
    numbers, size = (~x.isnan()).sum(axis, keepdim=True), x.shape[axis] if x.dim() else 1
    return _ranked(x, torch.where(numbers < size, numbers, (size - 1) // 2), axis, keeps)


@rewrites(aten.nanmedian.dim)
def median_of_numbers(x: Tensor, axis: int, keeps: bool = False) -> tuple[Tensor, ...]:
    numbers = (~x.isnan()).sum(axis, keepdim=True)
    return _ranked(x, (numbers - 1).clamp(min=0) // 2, axis, keeps)


@rewrites(aten.median.default)
def median_of_all(x: Tensor) -> Any:
    return median(x.flatten(), 0)[0] if x.numel() else _median_of_nothing(x)


@rewrites(aten.nanmedian.default)
def median_of_all_numbers(x: Tensor) -> Any:
    return median_of_numbers(x.flatten(), 0)[0] if x.numel() else _median_of_nothing(x)


def _median_of_nothing(x: Tensor) -> Any:
    return x.new_full((), torch.nan) if x.is_floating_point() else NotImplemented


@rewrites(aten.cummax.default)
def running_maximum(x: Tensor, axis: int) -> Any:
    return _running_extreme(x, axis, torch.ge)


@rewrites(aten.cummin.default)
def running_minimum(x: Tensor, axis: int) -> Any:
    return _running_extreme(x, axis, torch.le)


@rewrites(aten.logcumsumexp.default)
def running_log_of_sum(x: Tensor, axis: int) -> Any:
    if not x.dim() or not isinstance(size := x.shape[axis], int):
        return NotImplemented if x.dim() else x.clone()
    for earlier in _doubling(size, x.device):
        is_new = _along(earlier != torch.arange(size, device=x.device), x, axis)
        x = torch.where(is_new, torch.logaddexp(x, x.index_select(axis, earlier)), x)
    return x.clone()


def _running_extreme(x: Tensor, axis: int, beats: Callable[[Tensor, Tensor], Tensor]) -> Any:
    if not x.dim():
        return x.clone(), torch.zeros_like(x, dtype=torch.int64)
    if not isinstance(size := x.shape[axis], int):
        return NotImplemented
    indices = _along(torch.arange(size, device=x.device), x, axis).expand_as(x)
    for earlier in _doubling(size, x.device):
        stays = beats(x, other := x.index_select(axis, earlier)) | x.isnan()
        x = torch.where(stays, x, other)
        indices = torch.where(stays, indices, indices.index_select(axis, earlier))
    return tuple(each.clone(memory_format=torch.contiguous_format) for each in (x, indices))


def _doubling(size: int, device: torch.device) -> Iterator[Tensor]:
    """For each round of a parallel scan, the element that each one takes in, or else itself."""
    places = torch.arange(size, device=device)
    for bit in range(max(size - 1, 0).bit_length()):
        yield torch.where(places >= 2**bit, places - 2**bit, places)


def _along(values: Tensor, x: Tensor, axis: int) -> Tensor:
    return values.view(values.shape[0], *[1] * (x.dim() - 1 - axis % x.dim()))


def _ranked(x: Tensor, place: Tensor, axis: int, keeps: bool) -> tuple[Tensor, ...]:
    shape: Sequence[int] = [1 if own == axis % x.dim() else n for own, n in enumerate(x.shape)]
    found = (each.gather(axis, place.expand(shape)) for each in x.sort(stable=True, dim=axis))
    return tuple(each if keeps else each.squeeze(axis) for each in found)
