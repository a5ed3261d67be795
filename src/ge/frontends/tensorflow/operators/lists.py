"""TensorFlow 2's TensorLists and TensorFlow 1's TensorArrays, which are both `TensorList`s here."""

from __future__ import annotations

import numpy as np

from ge.es import all as ops
from ge.frontends.tensorflow.accesses import record
from ge.frontends.tensorflow.converters import Site, converts
from ge.frontends.tensorflow.values import ArrayHandle, Holder, Ledger, TensorList, Value, Write
from ge.graph import DataType

_TYPES = "element_dtype shape_type"


def _integers(site: Site, values: object) -> Holder:
    return site.builder.create_const(np.array(values, np.int32))


def _blank(length: Holder, shape: Holder, dtype: DataType, most: Holder | int = -1) -> TensorList:
    limits = ops.ListLimits(most, shape)
    return TensorList(length, ops.BlankRows(length, shape, dtype=dtype), limits)


def _count(rows: Holder) -> Holder:
    return ops.GatherV2(ops.Shape(rows), 0, 0)


def _with(items: TensorList, write: Write, grows: bool, is_push: bool = False) -> TensorList:
    length = items.length
    if grows:
        last = write.indices if write.is_single else ops.ReduceMax(write.indices, [0])
        length = ops.Maximum(length, last + 1)
    length = ops.AdmitItems(length, items.limits, write.indices, write.items, is_push=is_push)
    return TensorList(length, items.rows, items.limits, [*items.writes, write])


def _first(rows: Holder, count: Holder) -> Holder:
    """Unlike a slice, it fails if there are too few."""
    return ops.Gather(rows, ops.Range(0, count, 1))


def _rows(items: TensorList, element_shape: Holder, is_checked: bool = False) -> Holder:
    rows = items.written()
    return ops.ReadRows(rows, items.length, items.limits, element_shape, is_checked=is_checked)


def _all(items: TensorList, element_shape: Holder) -> Holder:
    is_complete = bool(items.writes)
    rows = _rows(items, element_shape, is_checked=True)
    return rows if is_complete else _first(rows, items.length)


def _joined(rows: Holder) -> list[Holder]:
    """The items end to end, and the length of each."""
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
    return _blank(_integers(site, 0), element_shape, element_dtype, most)


@converts("TensorListFromTensor", hints=_TYPES)
def from_tensor(tensor: Holder, element_shape: Holder) -> TensorList:
    length, limits = _count(tensor), ops.ListLimits(-1, element_shape)
    length = ops.AdmitItems(length, limits, ops.Range(0, length, 1), tensor)
    return TensorList(length, tensor, limits)


@converts("TensorListLength")
def length_of(items: TensorList) -> Holder:
    return items.length


@converts("TensorListGetItem", "TensorListGather", hints=_TYPES)
def get_items(items: TensorList, indices: Holder, element_shape: Holder) -> Holder:
    return ops.Gather(_rows(items, element_shape), indices)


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
    return _with(items, Write(items.length, item, is_single=True), grows=True, is_push=True)


@converts("TensorListPopBack", outputs="output_handle tensor", hints=_TYPES)
def pop(items: TensorList, element_shape: Holder) -> list[Value]:
    rows, last = _rows(items, element_shape), items.length - 1
    return [TensorList(last, _first(rows, last), items.limits), ops.Gather(rows, last)]


@converts("TensorListStack", hints=_TYPES)
def stack(items: TensorList, element_shape: Holder, *, num_elements: int = -1) -> Holder:
    rows = _all(items, element_shape)
    return ops.StackRows(rows, items.limits, element_shape, expected_length=num_elements)


@converts("TensorListConcatV2", outputs="tensor lengths", hints=_TYPES)
def concat(items: TensorList, element_shape: Holder, leading_dims: Holder) -> list[Holder]:
    return _joined(_all(items, element_shape))


# TensorArrays


@converts(
    "TensorArrayV3", outputs="handle flow", hints="identical_element_shapes tensor_array_name"
)
def array(
    size: Holder,
    *,
    dtype: DataType,
    element_shape: list[int] | None = None,
    dynamic_size: bool = False,
    clear_after_read: bool = True,
    site: Site,
) -> list[Value]:
    writes, reads = (
        Ledger(f"an item is {problem}", site.builder, site.builder.origin)
        for problem in ("written twice", "read twice, though clear_after_read is set")
    )
    title = "the handle of a TensorArray"
    handle = ArrayHandle(title, dynamic_size, writes, reads if clear_after_read else None)
    return [handle, _blank(size, _shape(site, element_shape), dtype)]


def _shape(site: Site, sizes: list[int] | None) -> Holder:
    return _integers(site, -1 if sizes is None else sizes)


@converts("TensorArraySizeV3")
def size_of(handle: ArrayHandle, flow: TensorList) -> Holder:
    return flow.length


@converts("TensorArrayReadV3", hints="dtype")
def read(handle: ArrayHandle, index: Holder, flow: TensorList, *, site: Site) -> Holder:
    record(site, handle.reads, index, is_single=True)
    return ops.Gather(flow.written(), index)


@converts("TensorArrayGatherV3", hints="dtype")
def gather(
    handle: ArrayHandle,
    indices: Holder,
    flow: TensorList,
    *,
    element_shape: list[int] | None = None,
    site: Site,
) -> Holder:
    record(site, handle.reads, indices, is_single=False)
    return ops.Gather(_rows(flow, _shape(site, element_shape), is_checked=True), indices)


@converts("TensorArrayWriteV3")
def write(
    handle: ArrayHandle, index: Holder, item: Holder, flow: TensorList, *, site: Site
) -> TensorList:
    record(site, handle.writes, index, is_single=True)
    return _with(flow, Write(index, item, is_single=True), handle.grows)


@converts("TensorArrayScatterV3")
def scatter(
    handle: ArrayHandle, indices: Holder, tensor: Holder, flow: TensorList, *, site: Site
) -> TensorList:
    record(site, handle.writes, indices, is_single=False)
    return _with(flow, Write(indices, tensor, is_single=False), handle.grows)


@converts("TensorArrayConcatV3", outputs="value lengths", hints="dtype element_shape_except0")
def concat_array(handle: ArrayHandle, flow: TensorList, *, site: Site) -> list[Holder]:
    record(site, handle.reads, ops.Range(0, flow.length, 1), is_single=False)
    return _joined(_all(flow, _shape(site, None)))


@converts("TensorArrayCloseV3")
def close(handle: ArrayHandle) -> list[Value]:
    return []
