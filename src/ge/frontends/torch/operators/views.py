"""Operators that move elements. A GE tensor has no strides, so these are all alike to it."""

from __future__ import annotations

from ge._base.types import INT64
from ge.error import UnsupportedError
from ge.es import all as ops
from ge.frontends.torch.converters import Site, converts
from ge.frontends.torch.holders import (
    Holder,
    Ints,
    Scalar,
    Size,
    Sizes,
    broadcast,
    cast,
    iota,
    move,
    narrow,
    permute,
    product,
    quotient,
    rank,
    reshape,
    shape_of,
    sizes_of,
    static,
    unsqueeze,
    vector,
)
from ge.frontends.torch.nodes import base_of
from ge.frontends.torch.tensors import dimension, inverse, is_dense, memory_order

_END = 2**63 - 1
_PADDINGS = {
    f"{name}_pad{axes}d": mode
    for name, mode in (("reflection", "reflect"), ("replication", "edge"))
    for axes in (1, 2, 3)
}


@converts("view.default", "reshape", "_unsafe_view")
def view(site: Site, x: Holder, sizes: Sizes) -> Holder:
    return reshape(x, sizes)


@converts("permute")
def permute_(site: Site, x: Holder, order: Ints) -> Holder:
    return permute(x, order)


@converts("t", "transpose.int")
def transpose(site: Site, x: Holder, first: int = 0, second: int = -1) -> Holder:
    order = list(range(rank(x)))
    if order:
        order[first], order[second] = order[second], order[first]
    return permute(x, order)


@converts("expand")
def expand(site: Site, x: Holder, sizes: Sizes, implicit: bool) -> Holder:
    own = sizes_of(x)
    return broadcast(
        x, [own[n] if size == -1 else size for n, size in enumerate(sizes, -len(sizes))]
    )


@converts("prims.broadcast_in_dim")
def broadcast_in_axes(site: Site, x: Holder, sizes: Sizes, axes: Ints) -> Holder:
    return broadcast(unsqueeze(x, *(n for n in range(len(sizes)) if n not in axes)), sizes)


@converts("unsqueeze")
def unsqueeze_(site: Site, x: Holder, axis: int) -> Holder:
    return unsqueeze(x, axis)


@converts("squeeze")
def squeeze(site: Site, x: Holder, axes: int | Ints | None = None) -> Holder:
    shape = [*map(dimension, site.node.all_input_nodes[0].meta["val"].shape)]
    listed = range(len(shape)) if axes is None else [axes] if isinstance(axes, int) else axes
    removed = [axis for axis in listed if shape and shape[axis] == 1]
    return ops.Squeeze(x, axis=removed) if removed else x


@converts("slice.Tensor")
def slice_(
    site: Site, x: Holder, axis: int, start: Size | None, end: Size | None, step: Size
) -> Holder:
    bounds = vector([0 if start is None else start]), vector([_END if end is None else end])
    return ops.StridedSliceV2(x, *bounds, [axis], static([step]))


@converts("select.int")
def select(site: Site, x: Holder, axis: int, index: Size) -> Holder:
    return ops.StridedSliceV2(x, vector([index]), [0], [axis], shrink_axis_mask=1)


@converts("split_with_sizes")
def split(site: Site, x: Holder, lengths: Sizes, axis: int) -> list[Holder]:
    return ops.SplitV(x, vector(lengths), axis, num_split=len(lengths))


@converts("cat")
def concatenate(site: Site, pieces: list[Holder], axis: int) -> Holder:
    # An empty vector may stand beside tensors of any rank.
    kept = [piece for piece in pieces if shape_of(piece) != (0,)] or pieces[:1]
    joined = [cast(piece, site.dtype) for piece in kept]
    return joined[0] if len(joined) == 1 else ops.ConcatD(joined, concat_dim=axis)


@converts("flip", "prims.rev")
def flip(site: Site, x: Holder, axes: Ints) -> Holder:
    return ops.ReverseV2(x, vector(axes)) if rank(x) else x


@converts("repeat")
def repeat(site: Site, x: Holder, counts: Sizes) -> Holder:
    return ops.Tile(unsqueeze(x, *range(len(counts) - rank(x))), vector(counts))


@converts("tril", "triu")
def triangle(site: Site, x: Holder, diagonal: Size) -> Holder:
    rows, columns = sizes_of(x)[-2:]
    above = iota(site.builder, columns) - iota(site.builder, rows, 1)
    kept = above >= diagonal if site.name == "triu" else above <= diagonal
    return ops.SelectV2(kept, x, site.constant(0))


@converts("constant_pad_nd", *_PADDINGS)
def pad(site: Site, x: Holder, amounts: Sizes, value: Scalar = 0) -> Holder:
    """The amounts come in pairs, from the last axis backward."""
    axes = vector([-1 - n for n in range(len(amounts) // 2)])
    sides, mode = vector([*amounts[::2], *amounts[1::2]]), _PADDINGS.get(site.name, "constant")
    if mode != "constant" and any(isinstance(each, int) and each < 0 for each in amounts):
        # PyTorch continues the whole tensor before it crops, and GE after.
        longer, shorter = ([pick(n, 0) for n in static(amounts)] for pick in (max, min))
        x, sides = pad(site, x, longer), vector([*shorter[::2], *shorter[1::2]])
        mode = "constant"
    return ops.PadAxes(x, sides, site.constant(value), axes, mode=mode)


@converts("diagonal.default")
def diagonal(site: Site, x: Holder, offset: int, first: int, second: int) -> Holder:
    plane = [axis % rank(x) for axis in (first, second)]
    x = permute(x, [*(axis for axis in range(rank(x)) if axis not in plane), *plane])
    *outer, rows, columns = sizes_of(x)
    down, across = max(-offset, 0), max(offset, 0)
    length = ops.Maximum(ops.Minimum(site.constant(rows - down, INT64), columns - across), 0)
    flat = reshape(x, [*outer, rows * columns])
    return _strided(flat, [length], [columns + 1], down * columns + across)


@converts("unfold")
def unfold(site: Site, x: Holder, axis: int, size: int, step: int) -> Holder:
    if not rank(x):
        return broadcast(x, [size])
    count = quotient(sizes_of(x)[axis] - size, step) + 1
    return move(_strided(move(x, axis, -1), [count, size], [step, 1], 0), -2, axis % rank(x))


@converts("as_strided.default")
def as_strided(site: Site, x: Holder, sizes: Sizes, strides: Sizes, offset: Size | None) -> Holder:
    """It reads the memory that `x` is a view of, whose layout is the one that was traced."""
    viewed = site.node.all_input_nodes[0]
    base = base_of(viewed)
    whole, part = base.meta["val"], viewed.meta["val"]
    if offset is not None and base.op != "call_function":
        raise UnsupportedError("where an input starts in its memory is not known")
    starts = [dimension(each.storage_offset()) for each in (whole, part)]
    if not is_dense(whole) or whole.dtype != part.dtype or str in map(type, starts):
        raise UnsupportedError("the tensor behind it is not dense")
    first, own = map(int, starts)
    flat = ops.Flatten(permute(site.read(base), memory_order(whole)), axis=0)[0]
    return _strided(flat, sizes, strides, (own if offset is None else offset) - first)


@converts("as_strided_scatter")
def as_strided_scatter(
    site: Site, x: Holder, part: Holder, sizes: Sizes, strides: Sizes, offset: Size | None
) -> Holder:
    site.need_procedures()
    traced = site.node.all_input_nodes[0].meta["val"]
    if not is_dense(traced) or isinstance(start := dimension(traced.storage_offset()), str):
        raise UnsupportedError("the tensor behind it is not dense")
    stored = permute(x, order := memory_order(traced))
    count = product(sizes_of(x))
    places = _strided(
        iota(site.builder, count), sizes, strides, 0 if offset is None else offset - start
    )
    y = ops.ScatterSlices(reshape(stored, [count]), unsqueeze(places, -1), cast(part, site.dtype))
    return permute(reshape(y, sizes_of(stored)), inverse(order))


def _strided(x: Holder, sizes: Sizes, strides: Sizes, offset: Size) -> Holder:
    return ops.StridedView(x, vector(sizes), vector(strides), vector([offset]))


@converts("select_scatter")
def select_scatter(site: Site, x: Holder, part: Holder, axis: int, index: Size) -> Holder:
    size = sizes_of(x)[axis]
    ops.CheckIndices(site.constant(index, INT64), site.constant(size, INT64), wraps=True)
    places = iota(site.builder, size, rank(x) - 1 - axis % rank(x))
    is_chosen = ops.LogicalOr(ops.Equal(places, index), ops.Equal(places, index + size))
    return ops.SelectV2(is_chosen, unsqueeze(cast(part, site.dtype), axis), x)


@converts("slice_scatter")
def slice_scatter(
    site: Site, x: Holder, part: Holder, axis: int, start: Size | None, end: Size | None, step: Size
) -> Holder:
    axis, part = axis % rank(x), cast(part, site.dtype)
    size, count = sizes_of(x)[axis], sizes_of(part)[axis]
    room = site.constant(sizes_of(slice_(site, x, axis, start, end, step))[axis], INT64)
    ops.Check(ops.Equal(room, count), message="src must have the size of the slice")
    before = slice_(site, x, axis, 0, 0 if start is None else start, 1)
    first = sizes_of(before)[axis]
    if step == 1:
        after = narrow(x, axis, first + count, size - first - count)
        return ops.ConcatD([before, part, after], concat_dim=axis)
    if count == 0:
        return x
    distance = iota(site.builder, size) - first
    nearest = ops.ClipByValue(ops.FloorDiv(distance, step), 0, count - 1)
    is_chosen = unsqueeze(ops.Equal(nearest * step, distance), *range(1, rank(x) - axis))
    return ops.SelectV2(is_chosen, ops.GatherV2(part, nearest, axis), x)
