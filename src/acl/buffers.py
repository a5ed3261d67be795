"""Data buffers and tensor descriptions, which the top level of `acl` exports, and datasets."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeVar

from acl.codes import gives_code, gives_value, gives_value_and_code
from ge._compat.device import memory
from ge._compat.device.handles import Handles, whole_number
from ge.error import InputError

if TYPE_CHECKING:
    from threading import Event

    from ge._base.types import DType
    from ge._compat.device.streams import Stream

Item = TypeVar("Item")
Shape: TypeAlias = tuple[int, ...]


@dataclass
class DataBuffer:
    span: memory.Span  # holding it keeps a temporary's bytes alive

    def checked_span(self, name: str, writing: bool = False) -> memory.Span:
        """Looked up again, since the block may have been freed after the buffer was made."""
        is_foreign = self.span.owner is memory.FOREIGN
        return memory.find(self.span.address, self.span.size, name, writing, is_foreign)


class TensorDescription(NamedTuple):
    dtype: DType | None  # None leaves it to the model
    shape: Shape


@dataclass
class Dataset:
    """The inputs or the outputs of a run. It holds handles, so a destroyed buffer is noticed."""

    buffers: list[int] = field(default_factory=list)
    tensors: dict[int, TensorDescription] = field(default_factory=dict)  # by position
    given_out: dict[int, int] = field(default_factory=dict)  # handles of those, which it owns
    queued: dict[Stream, Event] = field(default_factory=dict)  # the end of its latest run on each

    def write(self, index: int, data: bytes, name: str) -> None:
        """Copy the bytes to the start of one of its buffers. Queued runs still see the old ones."""
        span = BUFFERS[item_at(self.buffers, index, "buffers")].checked_span(name, writing=True)
        if span.size < len(data):
            raise InputError(f"{name} needs {len(data)} bytes, not {span.size}")
        if ctypes.string_at(span.address, len(data)) == data:
            return
        for stream, done in self.queued.copy().items():
            with stream.awaited():
                done.wait()
        ctypes.memmove(span.address, data, len(data))


BUFFERS = Handles[DataBuffer]("data buffer")
TENSORS = Handles[TensorDescription]("tensor description")
DATASETS = Handles[Dataset]("dataset")

_UNDEFINED_TYPE = -1


def item_at(items: Sequence[Item], index: int, what: str) -> Item:
    if whole_number(index, "the index") >= len(items):
        raise InputError(f"there is no index {index} among {len(items)} {what}")
    return items[index]


def shape_of(dims: Iterable[int]) -> Shape:
    return tuple(whole_number(size, "each size") for size in dims)


@gives_value(0)
def create_data_buffer(data: int | None, size: int) -> int:
    """A null pointer and size 0 make an output's buffer for which the run allocates."""
    return BUFFERS.add(DataBuffer(memory.find(data or 0, size, "the data", is_any=True)))


@gives_code
def update_data_buffer(data_buffer: int, data: int | None, size: int) -> None:
    BUFFERS[data_buffer].span = memory.find(data or 0, size, "the data", is_any=True)


@gives_code
def destroy_data_buffer(data_buffer: int) -> None:
    """The memory stays the caller's."""
    BUFFERS.remove(data_buffer)


@gives_value(0)
def get_data_buffer_addr(data_buffer: int) -> int:
    return BUFFERS[data_buffer].span.address


@gives_value(0)
def get_data_buffer_size(data_buffer: int) -> int:
    return BUFFERS[data_buffer].span.size


get_data_buffer_size_v2 = get_data_buffer_size


@gives_value(0)
def create_tensor_desc(data_type: int, dims: Sequence[int], format: int) -> int:
    """`data_type` is the number of a `DataType`, or -1. As everywhere, a format is only a label."""
    from ge.graph.types import numpy_type

    dtype = None if data_type == _UNDEFINED_TYPE else numpy_type(data_type)
    return TENSORS.add(TensorDescription(dtype, shape_of(dims)))


@gives_code
def destroy_tensor_desc(desc: int) -> None:
    TENSORS.remove(desc)


@gives_value(0)
def get_tensor_desc_size(desc: int) -> int:
    dtype, shape = TENSORS[desc]
    if dtype is None:
        raise InputError("the description has no type")
    return math.prod(shape) * dtype.itemsize


@gives_value(_UNDEFINED_TYPE)
def get_tensor_desc_type(desc: int) -> int:
    from ge.graph.types import data_type_of

    dtype = TENSORS[desc].dtype
    return _UNDEFINED_TYPE if dtype is None else int(data_type_of(dtype))


@gives_value(0)
def data_type_size(data_type: int) -> int:
    from ge.graph.types import numpy_type

    return numpy_type(data_type).itemsize


@gives_value(0)
def get_tensor_desc_num_dims(desc: int) -> int:
    return len(TENSORS[desc].shape)


@gives_value(0)
def get_tensor_desc_element_count(desc: int) -> int:
    return math.prod(TENSORS[desc].shape)


@gives_value(-1)
def get_tensor_desc_dim(desc: int, index: int) -> int:
    return item_at(TENSORS[desc].shape, index, "axes")


@gives_value_and_code(0)
def get_tensor_desc_dim_v2(desc: int, index: int) -> int:
    return item_at(TENSORS[desc].shape, index, "axes")
