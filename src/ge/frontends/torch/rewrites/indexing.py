"""Searching, gathering and scattering."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ge.frontends.torch.rewrites.rules import aten, laid_out, rewrites


@rewrites(aten.take.default)
def take(x: Tensor, indices: Tensor) -> Any:
    return aten.index(x.flatten(), [indices])


@rewrites(aten.put.default)
def put(x: Tensor, indices: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    return x.flatten().index_put((indices.flatten(),), source.flatten(), accumulate).view_as(x)


@rewrites(aten.index_reduce.default)
def index_reduce(
    x: Tensor, axis: int, indices: Tensor, source: Tensor, name: str, **options: Any
) -> Tensor:
    shape = [-1 if own == axis % source.dim() else 1 for own in range(source.dim())]
    places = indices.long().reshape(shape).expand_as(source)
    return x.scatter_reduce(axis, places, source, name, **options)


@rewrites(aten.diagonal_scatter.default)
def diagonal_scatter(
    x: Tensor, source: Tensor, offset: int = 0, first: int = 0, second: int = 1
) -> Tensor:
    if source.shape[-1] == 0:
        return x.clone()
    rows, columns = (torch.arange(x.shape[axis], device=x.device) for axis in (first, second))
    along = (rows + min(offset, 0)).clamp(0, source.shape[-1] - 1)
    planes = x.movedim((first, second), (-2, -1))
    planes = torch.where(columns - rows[:, None] == offset, source[..., along, None], planes)
    return laid_out(planes.movedim((-2, -1), (first, second)), x)


@rewrites(aten.searchsorted.Tensor)
def search(
    rows: Tensor,
    values: Tensor,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Any:
    """A bisection, with a step for each bit of the length."""
    if not isinstance(length := rows.shape[-1], int):
        return NotImplemented
    rows = rows if sorter is None else rows.gather(-1, sorter)
    passed = torch.zeros(values.shape, dtype=torch.int64, device=values.device)
    for bit in reversed(range(length.bit_length())):
        last = (passed + (2**bit - 1)).clamp(max=length - 1)
        bound = aten.index(rows, [last]) if rows.dim() == 1 else rows.gather(-1, last)
        stops = bound > values if right or side == "right" else bound >= values
        passed = torch.where(stops, passed, last + 1)
    return passed.int() if out_int32 else passed


@rewrites(aten.searchsorted.Scalar)
def search_number(rows: Tensor, value: float, **options: Any) -> Any:
    dtype = torch.result_type(rows, value)
    return search(rows, torch.full((), value, dtype=dtype, device=rows.device), **options)


@rewrites(aten.bucketize.Tensor)
def bucketize(values: Tensor, bounds: Tensor, **options: Any) -> Any:
    return search(bounds, values, **options)


@rewrites(aten.repeat_interleave.Tensor)
def repeated_indices(counts: Tensor, *, output_size: int | None = None) -> Any:
    if output_size is None:
        return NotImplemented
    places = torch.arange(output_size, device=counts.device)
    return search(counts.cumsum(0), places, out_int32=counts.dtype == torch.int32, right=True)


@rewrites(aten._embedding_bag_forward_only.default)
def embedding_bag(
    table: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scales_gradient: bool = False,
    mode: int = 0,
    is_sparse: bool = False,
    weights: Tensor | None = None,
    has_end: bool = False,
    padding: int = -1,
) -> Any:
    """The other results serve only the gradient, which this form of the operator lacks."""
    count, positions = (
        offsets.shape[0] - has_end,
        torch.arange(indices.shape[0], device=table.device),
    )
    bags = (offsets[:count, None] <= positions).sum(0) - 1
    counts = indices != padding
    bags = torch.where(counts, bags, count)  # a spare bag takes what is left out
    rows = aten.embedding(table, indices)
    rows = rows if weights is None else rows * weights[:, None]
    name, places = ("sum", "mean", "amax")[mode], bags[:, None].expand_as(rows)
    totals = table.new_zeros(count + 1, table.shape[1])
    totals = totals.scatter_reduce(0, places, rows, name, include_self=False)
    return totals[:count].clone(), *(offsets.new_zeros(0) for _ in range(3))
