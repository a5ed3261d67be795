"""Reading and writing at indices that a tensor holds."""

from __future__ import annotations

from collections.abc import Sequence

from ge._base.types import BOOL, FLOATS, INT64, UINT8
from ge.es import all as ops
from ge.frontends.torch.converters import Site, converts
from ge.frontends.torch.holders import (
    Holder,
    Scalar,
    Sizes,
    at_least_vector,
    broadcast,
    cast,
    corner,
    dtype_of,
    permute,
    product,
    rank,
    reshape,
    shape_of,
    sizes_of,
    unsqueeze,
    vector,
)
from ge.frontends.torch.tensors import inverse

Indices = Sequence[Holder | None]

_COMBINERS = {"sum": "add", "add": "add", "prod": "mul", "multiply": "mul"}
_COMBINERS |= {"amax": "max", "amin": "min", "mean": "add"}


def _check(site: Site, indices: Holder, x: Holder, axis: int, wraps: bool = False) -> None:
    """PyTorch rejects a bad index even if nothing uses the elements that it selects."""
    if not site.name.startswith("_unsafe"):
        size = site.constant(sizes_of(at_least_vector(x))[axis], INT64)
        ops.CheckIndices(indices, size, wraps=wraps)


@converts("embedding")
def embedding(site: Site, table: Holder, indices: Holder, *for_gradients: int) -> Holder:
    _check(site, indices, table, 0)
    return ops.GatherV2(table, indices, 0)


@converts("index_select")
def index_select(site: Site, x: Holder, axis: int, indices: Holder) -> Holder:
    _check(site, indices, x, axis)
    return ops.GatherV2(at_least_vector(x), at_least_vector(indices), axis)


@converts("gather")
def gather(site: Site, x: Holder, axis: int, indices: Holder, is_sparse: bool) -> Holder:
    if 0 in shape_of(indices):
        return site.full(sizes_of(indices), 0)
    _check(site, indices, x, axis)
    return ops.GatherElements(at_least_vector(x), at_least_vector(indices), dim=axis)


@converts("nonzero")
def nonzero(site: Site, x: Holder) -> Holder:
    site.need_procedures()
    return ops.NonZero(x)


def _is_mask(index: Holder) -> bool:
    return dtype_of(index) in (BOOL, UINT8)


def _has_elements(sizes: Sizes) -> bool:
    return all(isinstance(size, int) and size > 0 for size in sizes)


class _Selection:
    """NumPy's advanced indexing, as an index into the leading axes of a transposed tensor."""

    def __init__(self, site: Site, x: Holder, given: Indices) -> None:
        indices: list[Holder | None] = []
        unchecked: list[int] = []
        for index in given:
            if index is not None and _is_mask(index):
                indices += ops.Unpack(nonzero(site, index), num=rank(index), axis=1)
            else:
                indices.append(index if index is None else cast(index, INT64))
                unchecked += [len(indices) - 1] * (index is not None)
        axes = [axis for axis, index in enumerate(indices) if index is not None]
        self.order = [*axes, *(axis for axis in range(rank(x)) if axis not in axes)]
        chosen = [index for index in indices if index is not None]
        sizes = sizes_of(sum(chosen[1:], chosen[0]))
        spread = {axis: broadcast(index, sizes) for axis, index in zip(axes, chosen, strict=True)}
        self.places = ops.Pack(list(spread.values()), axis=-1)
        for axis in unchecked:
            # An index that is broadcast to nothing selects nothing, and may be anything.
            index = chosen[axes.index(axis)] if _has_elements(sizes) else spread[axis]
            _check(site, index, x, axis, wraps=True)
        self.sizes = [*sizes, *(sizes_of(x)[axis] for axis in self.order[len(axes) :])]
        # The indices' axes take the place of the indexed ones if those lie together.
        before = axes[0] if axes[-1] - axes[0] < len(axes) else 0
        rest = range(len(sizes), len(self.sizes))
        self.result_order = [*rest[:before], *range(len(sizes)), *rest[before:]]


@converts("index.Tensor", "_unsafe_index")
def index(site: Site, x: Holder, indices: Indices) -> Holder:
    chosen = _Selection(site, x, indices)
    found = ops.GatherNd(permute(x, chosen.order), chosen.places, negative_index_support=True)
    return permute(found, chosen.result_order)


@converts("index_put", "_unsafe_index_put")
def index_put(site: Site, x: Holder, indices: Indices, values: Holder, adds: bool) -> Holder:
    values = cast(values, site.dtype)
    *skipped, last = indices
    if last and _is_mask(last) and not any(skipped) and set(shape_of(values)) <= {1}:
        mask = unsqueeze(last, *range(rank(last), rank(x) - len(skipped)))
        value = reshape(values, [])
        total = ops.LogicalOr if site.dtype == BOOL else ops.Add
        return ops.SelectV2(mask, total(x, value) if adds else value, x)
    site.need_procedures()
    chosen = _Selection(site, x, indices)
    if (spare := rank(values) - len(chosen.sizes)) > 0:
        values = ops.Squeeze(values, axis=[*range(spare)])
    values = broadcast(values, [chosen.sizes[axis] for axis in chosen.result_order])
    updates = permute(values, inverse(chosen.result_order))
    reduction = _combiner(site, "add") if adds else "none"
    y = ops.ScatterSlices(permute(x, chosen.order), chosen.places, updates, reduction=reduction)
    return permute(y, inverse(chosen.order))


def _combiner(site: Site, name: str) -> str:
    combiner = _COMBINERS[name]
    return {"add": "max", "mul": "min"}.get(combiner, combiner) if site.dtype == BOOL else combiner


@converts("scatter")
def scatter(
    site: Site, x: Holder, axis: int, indices: Holder, source: Scalar, reduction: str | None = None
) -> Holder:
    site.need_procedures()
    if 0 in shape_of(indices):
        return x
    x, indices, source = (
        at_least_vector(x),
        at_least_vector(indices),
        site.constant(source, dtype_of(x)),
    )
    _check(site, indices, x, axis)
    updates = (corner if rank(source) else broadcast)(source, sizes_of(indices))
    combiner = _combiner(site, reduction) if reduction else "none"
    return ops.ScatterElements(x, indices, updates, axis=axis, reduction=combiner)


@converts("scatter_add")
def scatter_add(site: Site, x: Holder, axis: int, indices: Holder, source: Holder) -> Holder:
    return scatter(site, x, axis, indices, source, "add")


@converts("scatter_reduce")
def scatter_reduce(
    site: Site, x: Holder, axis: int, indices: Holder, source: Holder, name: str, with_own: bool
) -> Holder:
    if not with_own:
        # Any one of the terms is neutral for an extreme.
        neutral = {"sum": 0, "mean": 0, "prod": 1}.get(name, source)
        x = scatter(site, x, axis, indices, neutral)
    y = scatter(site, x, axis, indices, source, name)
    if name != "mean":
        return y
    counts = scatter(site, site.full(sizes_of(x), with_own, INT64), axis, indices, 1, "add")
    counts = cast(ops.Maximum(counts, 1), site.dtype)
    return y / counts if site.dtype in FLOATS else ops.FloorDiv(y, counts)


@converts("masked_select")
def masked_select(site: Site, x: Holder, mask: Holder) -> Holder:
    site.need_procedures()
    sizes = sizes_of(ops.SelectV2(mask, x, x))
    flat = (reshape(broadcast(each, sizes), [product(sizes)]) for each in (x, mask))
    return ops.SelectSlices(*flat)


@converts("masked_scatter")
def masked_scatter(site: Site, x: Holder, mask: Holder, source: Holder) -> Holder:
    site.need_procedures()
    sizes = sizes_of(ops.SelectV2(mask, x, x))
    mask, x = broadcast(mask, sizes), broadcast(x, sizes)
    taken = ops.ReduceSum(cast(reshape(mask, [product(sizes)]), INT64), [0])
    ops.Check(taken <= product(sizes_of(source)), message="the mask selects more than source has")
    if 0 in shape_of(source):
        return x
    earlier = ops.Cumsum(cast(reshape(mask, [product(sizes)]), INT64), 0, exclusive=True)
    places = ops.SelectV2(mask, ops.Reshape(earlier, vector(sizes)), 0)
    taken = ops.GatherV2(reshape(source, [product(sizes_of(source))]), places, 0)
    return ops.SelectV2(mask, taken, x)
