"""ONNX operators that make constants, read shapes or move elements."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from onnx import SparseTensorProto

from ge._base.types import Array
from ge.error import GraphError
from ge.es import all as ops
from ge.frontends.nodes import with_extras
from ge.frontends.onnx.converters import Holder, Ints, Site, converts, known_rank, known_value
from ge.frontends.onnx.protos import data_type, dense_array_of
from ge.frontends.onnx.values import AnyTensor, Value
from ge.graph import DataType


@converts("Constant")
def constant(
    *,
    value: Array | None = None,
    sparse_value: SparseTensorProto | None = None,
    value_float: float | None = None,
    value_floats: Sequence[float] | None = None,
    value_int: int | None = None,
    value_ints: Ints | None = None,
    value_string: str | None = None,
    value_strings: Sequence[str] | None = None,
    site: Site,
) -> AnyTensor:
    floats = [np.array(x, np.float32) for x in (value_float, value_floats) if x is not None]
    integers = [np.array(x, np.int64) for x in (value_int, value_ints) if x is not None]
    texts = [np.array(x, object) for x in (value_string, value_strings) if x is not None]
    dense = None if sparse_value is None else dense_array_of(sparse_value)
    if len(given := [x for x in (value, dense, *floats, *integers, *texts) if x is not None]) != 1:
        raise GraphError(f"it has {len(given)} values instead of one")
    return site.constant(given[0])


@converts("Identity")
def identity(x: Value) -> Value:
    return ops.Identity(x) if isinstance(x, Holder) else x


@converts("ConstantOfShape")
def constant_of_shape(shape: Holder, *, value: Array | None = None) -> Holder:
    return ops.Fill(shape, np.float32(0) if value is None else value)


@converts("Range")
def range_(start: Holder, limit: Holder, delta: Holder, *, stash_type: int = 1) -> Holder:
    return ops.Range(start, limit, delta)


@converts("Shape")
def shape(x: Holder, *, start: int = 0, end: int | None = None) -> Holder:
    sizes = ops.Shape(x, dtype=DataType.DT_INT64)
    return sizes if (start, end) == (0, None) else sizes[start:end]


@converts("Size")
def size(x: Holder) -> Holder:
    return ops.Size(x, dtype=DataType.DT_INT64)


@converts("Reshape", since=5)
def reshape(x: Holder, shape: Holder, *, allowzero: int = 0) -> Holder:
    return with_extras(ops.Reshape(x, shape), "onnx.Reshape", allowzero=allowzero)


@converts("Flatten")
def flatten(x: Holder, *, axis: int = 1) -> Holder:
    return ops.Flatten(x, axis=axis)


@converts("Squeeze")
def squeeze(x: Holder, listed: Holder | None = None, *, axes: Ints = ()) -> Holder:
    return ops.Squeeze(x, axis=axes) if listed is None else ops.SqueezeV3(x, listed)


@converts("Unsqueeze")
def unsqueeze(x: Holder, listed: Holder | None = None, *, axes: Ints = ()) -> Holder:
    return ops.Unsqueeze(x, axes=axes) if listed is None else ops.UnsqueezeV3(x, listed)


@converts("Transpose")
def transpose(x: Holder, *, perm: Ints | None = None) -> Holder:
    if perm is None:
        if (rank := known_rank(x)) is None:
            return ops.ReverseAxes(x)
        perm = range(rank)[::-1]
    return ops.Transpose(x, np.array(perm, np.int64))


@converts("Expand")
def expand(x: Holder, shape: Holder) -> Holder:
    return ops.Expand(x, shape)


@converts("Tile", since=6)
def tile(x: Holder, repeats: Holder) -> Holder:
    return ops.Tile(x, repeats)


@converts("Concat", since=4)
def concat(*pieces: Holder, axis: int) -> Holder:
    return ops.Identity(*pieces) if len(pieces) == 1 else ops.ConcatD(pieces, concat_dim=axis)


@converts("Split", since=2)
def split(
    x: Holder,
    sizes: Holder | None = None,
    *,
    axis: int = 0,
    split: Ints | None = None,
    num_outputs: int | None = None,
    site: Site,
) -> list[Holder]:
    if (lengths := split if sizes is None else sizes) is not None:
        return ops.SplitV(x, lengths, axis, num_split=site.output_count)
    if num_outputs is None:
        return ops.SplitD(x, split_dim=axis, num_split=site.output_count)
    pieces = ops.SplitD(x, split_dim=axis, num_split=num_outputs)
    if pieces:
        with_extras(pieces[0], "onnx.Split")
    return pieces


@converts("Slice")
def slice_by_attributes(x: Holder, *, starts: Ints, ends: Ints, axes: Ints | None = None) -> Holder:
    return ops.StridedSliceV2(x, starts, ends, axes)


@converts("Slice", since=10)
def slice_(
    x: Holder, starts: Holder, ends: Holder, axes: Holder | None = None, steps: Holder | None = None
) -> Holder:
    y = ops.StridedSliceV2(x, starts, ends, axes, steps)
    goes_forward = steps is None or (
        (value := known_value(steps)) is not None and (value > 0).all()
    )
    return y if goes_forward else with_extras(y, "onnx.Slice")


@converts("Gather")
def gather(x: Holder, indices: Holder, *, axis: int = 0) -> Holder:
    return ops.GatherV2(x, indices, axis, negative_index_support=True)


@converts("GatherElements")
def gather_elements(x: Holder, indices: Holder, *, axis: int = 0) -> Holder:
    return ops.GatherElements(x, indices, dim=axis)


@converts("Trilu", "com.microsoft.Trilu")
def triangle(x: Holder, diagonal: Holder | None = None, *, upper: int = 1) -> Holder:
    return ops.Trilu(x, diagonal, upper=upper)


@converts("EyeLike")
def eye_like(x: Holder, *, dtype: int | None = None, k: int = 0) -> Holder:
    eye = ops.EyeLike(x, diagonal=k)
    return eye if dtype is None else ops.Cast(eye, dst_type=data_type(dtype))


@converts("OneHot")
def one_hot(x: Holder, depth: Holder, values: Holder, *, axis: int = -1, site: Site) -> Holder:
    x, depth = (ops.Cast(each, dst_type=DataType.DT_INT64) for each in (x, depth))
    depth = ops.Reshape(depth, [])
    if site.opset >= 11:
        x = ops.SelectV2(x < 0, x + depth, x)
    off, on = ops.Unpack(values, num=2)
    return ops.OneHot(x, depth, on, off, axis=axis)


@converts("GatherND", "com.microsoft.GatherND")
def gather_nd(x: Holder, indices: Holder, *, batch_dims: int = 0) -> Holder:
    if batch_dims:
        return ops.BatchGatherNd(x, indices, batch_dims=batch_dims)
    return ops.GatherNd(x, indices, negative_index_support=True)


@converts("ReverseSequence")
def reverse_sequence(
    x: Holder, lengths: Holder, *, batch_axis: int = 1, time_axis: int = 0
) -> Holder:
    return ops.ReverseSequence(x, lengths, seq_dim=time_axis, batch_dim=batch_axis)
