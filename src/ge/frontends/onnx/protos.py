"""ONNX's types, tensors and attributes as Python values."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from ge._base.types import Array
from ge.error import DataTypeError, GraphError, UnsupportedError
from ge.graph import DataType
from ge.graph.tensor_desc import UNKNOWN_DIM
from ge.graph.types import data_type_of

_PACKED = re.compile(r"(?:INT|FLOAT)([246])(?![0-9])")  # the types of fewer than 8 bits


def data_type(element_type: int) -> DataType:
    try:
        return data_type_of(helper.tensor_dtype_to_np_dtype(element_type))
    except (KeyError, DataTypeError):
        names = {number: name for name, number in TensorProto.DataType.items()}
        name = names.get(element_type, element_type)
        raise DataTypeError(f"data type {name} is not supported") from None


def array_of(tensor: TensorProto) -> Array:
    element, shape = data_type(tensor.data_type), list(tensor.dims)
    if tensor.data_location == TensorProto.EXTERNAL:
        raise GraphError("its data is in another file: give the model's path, or load the data")
    if min(shape, default=0) < 0:
        raise GraphError(f"its shape {shape} has a negative size")
    # onnx pads or cuts packed data to fit.
    if packed := _PACKED.search(element.name):
        bits, is_raw = int(packed[1]), tensor.HasField("raw_data")
        count = len(tensor.raw_data if is_raw else tensor.int32_data)
        if (is_raw or bits != 6) and count != raw_length(tensor):
            raise GraphError(f"its data does not fill shape {shape}: it has {count} bytes")
    try:
        array: Array = numpy_helper.to_array(tensor)
    except (ValueError, TypeError) as problem:
        raise GraphError(f"its data does not fill shape {shape}: {problem}") from None
    # Generated code takes the byte of a boolean for 0 or 1.
    return array.view(np.uint8).astype(bool) if array.dtype == bool else array


def raw_length(tensor: TensorProto) -> int:
    """The bytes that its shape takes in ONNX's encoding, which packs the smallest types."""
    element = data_type(tensor.data_type)
    bits = (
        int(packed[1]) if (packed := _PACKED.search(element.name)) else 8 * element.dtype.itemsize
    )
    return (math.prod(tensor.dims) * bits + 7) // 8


def dense_bytes(shape: Iterable[int], element_type: int) -> int:
    """0 for a tensor that is refused anyway."""
    with suppress(DataTypeError):
        return max(math.prod(shape), 0) * data_type(element_type).dtype.itemsize
    return 0


def dense_array_of(sparse: onnx.SparseTensorProto) -> Array:
    """Its indices are positions in row-major order, or one row of coordinates for each value."""
    values, indices = array_of(sparse.values), array_of(sparse.indices)
    dense = np.zeros(list(sparse.dims), values.dtype)
    target = dense.reshape(-1) if indices.ndim == 1 else dense
    rows = indices[:, None] if indices.ndim == 1 else indices
    if rows.dtype.kind != "i" or rows.shape != (*values.shape, target.ndim) or values.ndim != 1:
        raise GraphError(f"its indices do not give a place to each of {values.size} values")
    if ((rows < 0) | (rows >= target.shape)).any():
        raise GraphError(f"an index lies outside shape {list(sparse.dims)}")
    target[tuple(rows.T)] = values
    return dense


def declaration(value: onnx.ValueInfoProto) -> tuple[DataType, list[int | str] | None]:
    """The type and, if the rank is declared, the shape of a graph's input."""
    if (kind := value.type.WhichOneof("value")) != "tensor_type":
        raise UnsupportedError(f"it is a {str(kind).removesuffix('_type')}, not a tensor")
    tensor = value.type.tensor_type
    shape: list[int | str] = [
        max(each.dim_value, UNKNOWN_DIM) if each.HasField("dim_value") else _symbol(each.dim_param)
        for each in tensor.shape.dim
    ]
    return data_type(tensor.elem_type), shape if tensor.HasField("shape") else None


def _symbol(name: str) -> int | str:
    # Some exporters give every unknown size the same placeholder.
    return UNKNOWN_DIM if name in ("", "?", "None", "-1") else name


def attribute_value(attribute: AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    if attribute.type == AttributeProto.STRING:
        return value.decode(errors="replace")
    if attribute.type == AttributeProto.STRINGS:
        return [each.decode(errors="replace") for each in value]
    return array_of(value) if attribute.type == AttributeProto.TENSOR else value
