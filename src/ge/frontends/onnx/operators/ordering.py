"""ONNX operators that sort, search, accumulate or scatter."""

from __future__ import annotations

from collections.abc import Sequence

from ge.error import UnsupportedError
from ge.es import all as ops
from ge.frontends.nodes import with_extras
from ge.frontends.onnx.converters import Holder, Ints, Site, converts
from ge.graph import DataType


@converts("TopK")
def top_k(
    x: Holder,
    count: Holder | None = None,
    *,
    k: int = 0,
    axis: int = -1,
    largest: int = 1,
    sorted: int = 1,
) -> Sequence[Holder]:
    """`k` was an attribute before it became an input."""
    wanted = k if count is None else count
    values, indices = ops.TopK(x, wanted, sorted=bool(sorted), largest=bool(largest), dim=axis)
    # The declared type outlasts a pass that replaces the node.
    return with_extras(values, "onnx.TopK"), indices.set_data_type(DataType.DT_INT64)


@converts("Unique")
def unique(x: Holder, *, axis: int | None = None, sorted: int = 1) -> Sequence[Holder]:
    rows = ops.Reshape(x, [-1]) if axis is None else x
    return ops.UniqueSlices(rows, axis=axis or 0, sorted=bool(sorted))


@converts("NonZero")
def nonzero(x: Holder) -> Holder:
    return ops.NonZero(x, transpose=True)


@converts("Compress")
def compress(x: Holder, condition: Holder, *, axis: int | None = None) -> Holder:
    return ops.SelectSlices(ops.Reshape(x, [-1]) if axis is None else x, condition, axis=axis or 0)


@converts("NonMaxSuppression")
def suppression(
    boxes: Holder,
    scores: Holder,
    most: Holder | None = None,
    overlap: Holder | None = None,
    least: Holder | None = None,
    *,
    center_point_box: int = 0,
) -> Holder:
    limits = most, overlap, least
    kept = ops.NonMaxSuppressionV6(boxes, scores, *limits, center_point_box=center_point_box)
    return ops.Cast(kept, dst_type=DataType.DT_INT64)


@converts("CumSum", "CumProd")
def cumulative(
    x: Holder, axis: Holder, *, exclusive: int = 0, reverse: int = 0, site: Site
) -> Holder:
    running = ops.Cumsum if site.op_type == "CumSum" else ops.Cumprod
    return running(x, axis, exclusive=bool(exclusive), reverse=bool(reverse))


@converts("Det")
def determinant(x: Holder) -> Holder:
    return ops.Det(x)


@converts("Scatter", "ScatterElements")
def scatter_elements(
    x: Holder, indices: Holder, updates: Holder, *, axis: int = 0, reduction: str = "none"
) -> Holder:
    return ops.ScatterElements(x, indices, updates, axis=axis, reduction=reduction)


@converts("ScatterND")
def scatter_slices(
    x: Holder, indices: Holder, updates: Holder, *, reduction: str = "none"
) -> Holder:
    return ops.ScatterSlices(x, indices, updates, reduction=reduction)


@converts("TensorScatter")
def update_cache(
    cache: Holder,
    update: Holder,
    starts: Holder | None = None,
    *,
    axis: int = -2,
    mode: str = "linear",
) -> Holder:
    if mode not in ("linear", "circular"):
        raise UnsupportedError(f'mode "{mode}" is not supported')
    return ops.UpdateCache(cache, update, starts, axis=axis, circular=mode == "circular")


@converts("MaxUnpool")
def unpool(
    x: Holder,
    indices: Holder,
    shape: Holder | None = None,
    *,
    kernel_shape: Ints,
    pads: Ints = (),
    strides: Ints = (),
) -> Holder:
    if shape is None:
        rank = len(kernel_shape)
        steps, sides = strides or [1] * rank, pads or [0] * 2 * rank
        axes = zip(kernel_shape, steps, sides[:rank], sides[rank:], strict=True)
        extra = [size - step - before - after for size, step, before, after in axes]
        shape = ops.Shape(x, dtype=DataType.DT_INT64) * [1, 1, *steps] + [0, 0, *extra]
    return ops.MaxUnpool(x, indices, shape)
