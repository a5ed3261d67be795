"""ONNX's types, tensors and attributes as Python values."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from ge._base.types import Array, DType
from ge._runtime.description import STRING, Form, Port
from ge.error import DataTypeError, GraphError, UnsupportedError
from ge.graph import DataType
from ge.graph.types import data_type_of

_PACKED = re.compile(r"(?:INT|FLOAT)([246])(?![0-9])")  # the types of fewer than 8 bits


def data_type(element_type: int) -> DataType:
    try:
        return data_type_of(helper.tensor_dtype_to_np_dtype(element_type))
    except (KeyError, DataTypeError):
        names = {number: name for name, number in TensorProto.DataType.items()}
        name = names.get(element_type, element_type)
        raise DataTypeError(f"data type {name} is not supported") from None


def type_name(element_type: int) -> str:
    return STRING if element_type == TensorProto.STRING else data_type(element_type).dtype.name


def array_of(tensor: TensorProto) -> Array:
    """Strings give an array of objects."""
    element, shape = type_name(tensor.data_type), list(tensor.dims)
    if tensor.data_location == TensorProto.EXTERNAL:
        raise GraphError("its data is in another file: give the model's path, or load the data")
    if min(shape, default=0) < 0:
        raise GraphError(f"its shape {shape} has a negative size")
    # onnx pads or cuts packed data to fit.
    if packed := _PACKED.search(element.upper()):
        bits, is_raw = int(packed[1]), tensor.HasField("raw_data")
        count = len(tensor.raw_data if is_raw else tensor.int32_data)
        if (is_raw or bits != 6) and count != raw_length(tensor):
            raise GraphError(f"its data does not fill shape {shape}: it has {count} bytes")
    try:
        array: Array = numpy_helper.to_array(tensor)
    except (ValueError, TypeError) as problem:
        raise GraphError(f"its data does not fill shape {shape}: {problem}") from None
    if element == STRING:
        return np.array([each.decode() for each in tensor.string_data], object).reshape(shape)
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


def declared_port(name: str, declared: onnx.TypeProto) -> Port:
    """The form of a type and, if the rank is declared, the shape of its tensors."""
    kind, is_optional = declared.WhichOneof("value"), declared.HasField("optional_type")
    if is_optional:
        kind = (declared := declared.optional_type.elem_type).WhichOneof("value")
    form = Form(str(kind).removesuffix("_type"), is_optional=is_optional)
    is_within = is_optional or kind in ("sequence_type", "map_type")
    if kind == "sequence_type":
        declared = declared.sequence_type.elem_type
    elif kind == "map_type" and not is_optional:
        form = replace(form, key=type_name(declared.map_type.key_type))
        declared = declared.map_type.value_type
    if (inner := declared.WhichOneof("value")) != "tensor_type":
        what = str(inner).removesuffix("_type")
        within = f" within a {form.container}" if is_within else ""
        raise UnsupportedError(f"it is a {what}{within}, not a tensor")
    tensor = declared.tensor_type
    shape = [*map(_size, tensor.shape.dim)] if tensor.HasField("shape") else None
    return Port(name, replace(form, dtype=type_name(tensor.elem_type)), shape)


def _size(declared: onnx.TensorShapeProto.Dimension) -> int | str | None:
    if declared.HasField("dim_value"):
        return declared.dim_value if declared.dim_value >= 0 else None
    return declared.dim_param or None


def type_of(form: Form, dtype: DType, shape: Sequence[int | str] | None) -> onnx.TypeProto:
    """The type of a tensor or a sequence that may be optional."""
    element = TensorProto.STRING if form.dtype == STRING else helper.np_dtype_to_tensor_dtype(dtype)
    declared = helper.make_tensor_type_proto(element, None if form.container else shape)
    declared = helper.make_sequence_type_proto(declared) if form.kind == "sequence" else declared
    return helper.make_optional_type_proto(declared) if form.is_optional else declared


def attribute_value(attribute: AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    if attribute.type == AttributeProto.STRING:
        return value.decode(errors="replace")
    if attribute.type == AttributeProto.STRINGS:
        return [each.decode(errors="replace") for each in value]
    return array_of(value) if attribute.type == AttributeProto.TENSOR else value
