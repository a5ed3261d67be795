"""Types, shapes, tensors and attributes, read from TensorFlow's messages."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from ge._base.types import Array
from ge.error import DataTypeError, GraphError, UnsupportedError
from ge.frontends.tensorflow.schema import REFERENCE, TYPE_NAMES, Message
from ge.graph import DataType

_VALUE_FIELDS = {
    DataType.DT_FLOAT: "float_val",
    DataType.DT_DOUBLE: "double_val",
    DataType.DT_FLOAT16: "half_val",
    DataType.DT_BF16: "half_val",
    DataType.DT_BOOL: "bool_val",
    DataType.DT_INT8: "int_val",
    DataType.DT_INT16: "int_val",
    DataType.DT_INT32: "int_val",
    DataType.DT_INT64: "int64_val",
    DataType.DT_UINT8: "int_val",
    DataType.DT_UINT16: "int_val",
    DataType.DT_UINT32: "uint32_val",
    DataType.DT_UINT64: "uint64_val",
}
_TYPES = {each.name: each for each in _VALUE_FIELDS}
_TYPES |= {"DT_HALF": DataType.DT_FLOAT16, "DT_BFLOAT16": DataType.DT_BF16}


def type_name(number: int) -> str:
    return TYPE_NAMES.get(number % REFERENCE, f"number {number}")


def data_type(number: int) -> DataType:
    if (name := type_name(number)) not in _TYPES:
        raise DataTypeError(f"type {name} is not supported")
    return _TYPES[name]


def shape_of(shape: Message) -> list[int] | None:
    """None if the rank is unknown, and -1 for a size that is."""
    return None if shape.unknown_rank else [max(each.size, -1) for each in shape.dim]


def dense_bytes(tensor: Message) -> int:
    """By its shape. 0 for a tensor that is refused anyway."""
    with suppress(DataTypeError):
        count = math.prod(shape_of(tensor.tensor_shape) or ())
        return max(count, 0) * data_type(tensor.dtype).dtype.itemsize
    return 0


def array_of(tensor: Message) -> Array:
    element, shape = data_type(tensor.dtype), shape_of(tensor.tensor_shape)
    if shape is None or -1 in shape:
        raise GraphError("the shape of its tensor is not fully given")
    dtype, count = element.dtype, math.prod(shape)
    if content := tensor.tensor_content:
        if len(content) != (size := count * dtype.itemsize):
            raise GraphError(f"its tensor has {len(content)} bytes, but {dtype}{shape} has {size}")
        if element is DataType.DT_BOOL:
            return np.frombuffer(content, np.uint8).astype(bool).reshape(shape)
        return np.frombuffer(content, dtype).reshape(shape)
    field = _VALUE_FIELDS[element]
    for other, _ in tensor.ListFields():
        if other.name.endswith("_val") and other.name != field:
            raise GraphError(f"its tensor of {dtype} has values in {other.name}, not in {field}")
    if len(listed := getattr(tensor, field)) > count:
        raise GraphError(f"its tensor has {len(listed)} values, but shape {shape} has {count}")
    stored = np.dtype(np.uint16) if field == "half_val" else dtype
    values = np.zeros(count, stored)
    values[: len(listed)] = list(listed)
    if listed:  # the last value stands for all that follow it
        values[len(listed) :] = listed[-1]
    return values.view(dtype).reshape(shape)


def attribute_value(attribute: Message, function: Callable[[str], object]) -> Any:
    """`function` finds one by its name. A tensor stays a message, as it may hold strings."""
    readers: dict[str, Callable[[Any], Any]] = {
        "s": lambda text: text.decode(errors="replace"),
        "i": int,
        "f": float,
        "b": bool,
        "type": data_type,
        "shape": shape_of,
        "tensor": lambda tensor: tensor,
        "func": lambda named: function(named.name),
    }
    if (kind := attribute.WhichOneof("value")) in readers:
        return readers[kind](getattr(attribute, kind))
    if kind != "list":
        raise UnsupportedError("it has no value of its own")
    return [read(each) for name, read in readers.items() for each in getattr(attribute.list, name)]
