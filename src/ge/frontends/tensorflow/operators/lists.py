"""TensorFlow 2's TensorLists and TensorFlow 1's TensorArrays, which are both `TensorList`s here."""

from __future__ import annotations

import numpy as np

from ge.es import all as ops
from ge.frontends.tensorflow.converters import Site, converts
from ge.frontends.tensorflow.values import ArrayHandle, Holder, TensorList, Value, Write
from ge.graph import DataType

_TYPES = "element_dtype shape_type"


def _integers(site: Site, values: object) -> Holder:
    return site.builder.create_const(np.array(values, np.int32))


def _blank(length: Holder, shape: Holder, dtype: DataType) -> TensorList:
    return TensorList(length, ops.BlankRows(length, shape, dtype=dtype))


def _count(rows: Holder) -> Holder:
    return ops.GatherV2(ops.Shape(rows), 0, 0)


def _with(items: TensorList, write: Write, grows: bool) -> TensorList:
    length = items.length
    if grows:
        last = write.indices if write.is_single else ops.ReduceMax(write.indices, [0])
        length = ops.Maximum(length, last + 1)
    return TensorList(length, items.rows, [*items.writes, write])


def _first(rows: Holder, count: Holder) -> Holder:
    """Unlike a slice, it fails if there are too few."""
    return ops.Gather(rows, ops.Range(0, count, 1))


def _all(items: TensorList) -> Holder:
    return items.written() if items.writes else _first(items.rows, items.length)


def _joined(items: TensorList) -> list[Holder]:
    """The items end to end, and the length of each."""
    rows = _all(items)
    sizes = ops.Shape(rows, dtype=DataType.DT_INT64)
    count, length = (ops.Slice(sizes, [axis], [1]) for axis in (0, 1))
    shape = ops.ConcatD([count * length, ops.Slice(sizes, [2], [-1])], concat_dim=0)
    return [ops.Reshape(rows, shape), ops.BroadcastTo(length, count)]


# TensorLists


@converts("TensorListReserve", hints="shape_type")
def reserve(element_shape: Holder, length: Holder, *, element_dtype: DataType) -> TensorList:
    return _blank(length, element_shape, element_dtype)


@converts("EmptyTensorList", hints="shape_type")
def empty(element_shape: Holder, most: Holder, *, element_dtype: DataType, site: Site) -> Value:
    return _blank(_integers(site, 0), element_shape, element_dtype)


@converts("TensorListFromTensor", hints=_TYPES)
def from_tensor(tensor: Holder, element_shape: Holder) -> TensorList:
    return TensorList(_count(tensor), tensor)


@converts("TensorListLength")
def length_of(items: TensorList) -> Holder:
    return items.length


@converts("TensorListGetItem", "TensorListGather", hints=_TYPES)
def get_items(items: TensorList, indices: Holder, element_shape: Holder) -> Holder:
    return ops.Gather(items.written(), indices)


@converts("TensorListSetItem", hints=_TYPES)
def set_item(
    items: TensorList, index: Holder, item: Holder, *, resize_if_index_out_of_bounds: bool = False
) -> TensorList:
    return _with(items, Write(index, item, is_single=True), resize_if_index_out_of_bounds)


@converts("TensorListScatterIntoExistingList", hints=_TYPES)
def set_items(items: TensorList, tensor: Holder, indices: Holder) -> TensorList:
    return _with(items, Write(indices, tensor, is_single=False), grows=True)


@converts("TensorListPushBack", hints=_TYPES)
def push(items: TensorList, item: Holder) -> TensorList:
    return _with(items, Write(items.length, item, is_single=True), grows=True)


@converts("TensorListPopBack", outputs="output_handle tensor", hints=_TYPES)
def pop(items: TensorList, element_shape: Holder) -> list[Value]:
    rows, last = items.written(), items.length - 1
    return [TensorList(last, _first(rows, last)), ops.Gather(rows, last)]


@converts("TensorListStack", hints=_TYPES)
def stack(items: TensorList, element_shape: Holder, *, num_elements: int = -1) -> Holder:
    """`num_elements` is the length, where TensorFlow could infer it."""
    return _all(items)


@converts("TensorListConcatV2", outputs="tensor lengths", hints=_TYPES)
def concat(items: TensorList, element_shape: Holder, leading_dims: Holder) -> list[Holder]:
    return _joined(items)


# TensorArrays


@converts(
    "TensorArrayV3",
    outputs="handle flow",
    hints="clear_after_read identical_element_shapes tensor_array_name",
)
def array(
    size: Holder,
    *,
    dtype: DataType,
    element_shape: list[int] | None = None,
    dynamic_size: bool = False,
    site: Site,
) -> list[Value]:
    shape = _integers(site, -1 if element_shape is None else element_shape)
    return [ArrayHandle("the handle of a TensorArray", dynamic_size), _blank(size, shape, dtype)]


@converts("TensorArraySizeV3")
def size_of(handle: ArrayHandle, flow: TensorList) -> Holder:
    return flow.length


@converts("TensorArrayReadV3", "TensorArrayGatherV3", hints="dtype element_shape")
def read(handle: ArrayHandle, indices: Holder, flow: TensorList) -> Holder:
    return ops.Gather(flow.written(), indices)


@converts("TensorArrayWriteV3")
def write(handle: ArrayHandle, index: Holder, item: Holder, flow: TensorList) -> TensorList:
    return _with(flow, Write(index, item, is_single=True), handle.grows)


@converts("TensorArrayScatterV3")
def scatter(handle: ArrayHandle, indices: Holder, tensor: Holder, flow: TensorList) -> TensorList:
    return _with(flow, Write(indices, tensor, is_single=False), handle.grows)


@converts("TensorArrayConcatV3", outputs="value lengths", hints="dtype element_shape_except0")
def concat_array(handle: ArrayHandle, flow: TensorList) -> list[Holder]:
    return _joined(flow)


@converts("TensorArrayCloseV3")
def close(handle: ArrayHandle) -> list[Value]:
    return []
