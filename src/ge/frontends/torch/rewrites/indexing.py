"""Searching, gathering and scattering."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch._decomp import decomposition_table

from ge.frontends.torch.rewrites.rules import aten, expect, laid_out, require, rewrites


@rewrites(aten.take.default)
def take(x: Tensor, indices: Tensor) -> Any:
    return aten.index(x.flatten(), [indices])


@rewrites(aten.put.default)
def put(x: Tensor, indices: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    return x.flatten().index_put((indices.flatten(),), source.flatten(), accumulate).view_as(x)


@rewrites(aten.index_fill.int_Scalar, aten.index_fill.int_Tensor)
def index_fill(x: Tensor, axis: int, indices: Tensor, value: Any) -> Tensor:
    """Its indices may be negative, unlike those of the `index_copy` that PyTorch writes it with."""
    require(indices.dim() <= 1, "index_fill takes a vector or a scalar of indices")
    is_tensor = isinstance(value, Tensor)
    require(not is_tensor or value.dim() == 0, "index_fill takes a value without axes")
    element = value.to(x.device, x.dtype) if is_tensor else x.new_full((), value)
    rows = aten.atleast_1d(x)
    require(-rows.dim() <= axis < rows.dim(), f"axis {axis} is out of range")
    places = [*[None] * (axis % rows.dim()), indices.reshape(-1)]
    return laid_out(aten.index_put(rows, places, element).view(x.shape), x)


@rewrites(aten._unsafe_masked_index.default)
def masked_index(x: Tensor, mask: Tensor, indices: list[Tensor | None], fill: Any) -> Any:
    """Indices are clamped, and a negative one counts from the end."""
    if x.numel() == 0:
        return decomposition_table[aten._unsafe_masked_index.default](x, mask, indices, fill)
    pairs = zip(indices, x.shape, strict=False)
    inside = [i if i is None else i.clamp(-n, n - 1) for i, n in pairs]
    return aten._unsafe_index(x, inside).masked_fill(~mask, fill)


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
    """A step for each bit of the length. It probes as eager does, which matters beside a NaN."""
    if not isinstance(length := rows.shape[-1], int):
        return NotImplemented
    rows = rows if sorter is None else rows.gather(-1, sorter)
    start = torch.zeros(values.shape, dtype=torch.int64, device=values.device)
    end = start + length
    outer = [
        torch.arange(size, device=rows.device)[(..., *[None] * (rows.dim() - 1 - axis))]
        for axis, size in enumerate(rows.shape[:-1])
    ]
    for _ in range(length.bit_length()):
        middle = (start + end) >> 1
        bound = aten._unsafe_index(rows, [*outer, middle.clamp(max=length - 1)])
        stops = bound > values if right or side == "right" else bound >= values
        stops = stops | (start == end)
        start, end = torch.where(stops, start, middle + 1), torch.where(stops, middle, end)
    return start.int() if out_int32 else start


@rewrites(aten.searchsorted.Scalar)
def search_number(rows: Tensor, value: float, **options: Any) -> Any:
    dtype = torch.result_type(rows, value)
    return search(rows, torch.full((), value, dtype=dtype, device=rows.device), **options)


@rewrites(aten.bucketize.Tensor)
def bucketize(values: Tensor, bounds: Tensor, **options: Any) -> Any:
    require(bounds.dim() == 1, "bucketize takes a vector of boundaries")
    return search(bounds, values, **options)


@rewrites(aten.repeat_interleave.Tensor)
def repeated_indices(counts: Tensor, *, output_size: int | None = None) -> Any:
    if output_size is None:
        return NotImplemented
    expect(counts >= 0, "repeats cannot be negative")
    expect(counts.sum() == output_size, "output_size must be the sum of the repeats")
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
    expect(offsets[:1] == 0, "the first offset must be 0")
    expect(offsets[1:] >= offsets[:-1], "offsets must not decrease")
    expect(offsets <= indices.shape[0], "an offset lies past the end of the input")
    bags = (offsets[:count, None] <= positions).sum(0) - 1
    counts = indices != padding
    bags = torch.where(counts, bags, count)  # a spare bag takes what is left out
    rows = aten.embedding(table, indices)
    rows = rows if weights is None else rows * weights[:, None]
    name, places = ("sum", "mean", "amax")[mode], bags[:, None].expand_as(rows)
    totals = table.new_zeros(count + 1, table.shape[1])
    totals = totals.scatter_reduce(0, places, rows, name, include_self=False)
    return totals[:count].clone(), *(offsets.new_zeros(0) for _ in range(3))
