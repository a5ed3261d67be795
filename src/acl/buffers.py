"""Data buffers and tensor descriptions, which the top level of `acl` exports, and datasets."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeVar

from acl.codes import gives_code, gives_value, gives_value_and_code
from ge._compat.device import memory
from ge._compat.device.handles import Handles, whole_number
from ge.error import InputError

if TYPE_CHECKING:
    from ge._base.types import DType

Item = TypeVar("Item")
Shape: TypeAlias = tuple[int, ...]


@dataclass
class DataBuffer:
    span: memory.Span  # holding it keeps a temporary's bytes alive


class TensorDescription(NamedTuple):
    dtype: DType | None  # None leaves it to the model
    shape: Shape


@dataclass
class Dataset:
    """The inputs or the outputs of a run. It holds handles, so a destroyed buffer is noticed."""

    buffers: list[int] = field(default_factory=list)
    tensors: dict[int, TensorDescription] = field(default_factory=dict)  # by position
    given_out: dict[int, int] = field(default_factory=dict)  # handles of those, which it owns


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
def create_data_buffer(data: int, size: int) -> int:
    """A null pointer and size 0 make an output's buffer for which the run allocates."""
    return BUFFERS.add(DataBuffer(memory.find(data, size, "the data")))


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


@gives_value(0)
def get_tensor_desc_num_dims(desc: int) -> int:
    return len(TENSORS[desc].shape)


@gives_value_and_code(0)
def get_tensor_desc_dim_v2(desc: int, index: int) -> int:
    return item_at(TENSORS[desc].shape, index, "axes")
