"""Element types by ONNX's numbers, and by the names of ONNX Runtime and NumPy.

The `onnx` package knows these too, but a cached model must start without it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ge._runtime.binary import named_type
from ge._runtime.description import STRING
from ge.onnxruntime._errors import BadValue

if TYPE_CHECKING:
    from ge._base.types import DType

_NUMPY_NAMES = """
    float32 uint8 int8 uint16 int16 int32 int64 object bool float16 float64 uint32 uint64 complex64
    complex128 bfloat16 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz uint4 int4
    float4_e2m1fn float8_e8m0fnu uint2 int2
"""
_NAMES = dict(enumerate(_NUMPY_NAMES.split(), 1))
_NUMBERS = {name: number for number, name in _NAMES.items()}
_RENAMED = {
    "float32": "float",
    "float64": "double",
    "object": STRING,
    "float4_e2m1fn": "float4e2m1",
    "float8_e8m0fnu": "float8e8m0",
}


def element_name(numpy_name: str) -> str:
    return _RENAMED.get(numpy_name, numpy_name.replace("_", ""))


def tensor_type(numpy_name: str) -> str:
    return f"tensor({element_name(numpy_name)})"


def number_of(numpy_name: str) -> int:
    if numpy_name not in _NUMBERS:
        raise BadValue(f"ONNX has no element type {numpy_name}")
    return _NUMBERS[numpy_name]


def number_of_type(text: str) -> int:
    """That of a type such as "tensor(float)"."""
    for number in (number for number, name in _NAMES.items() if tensor_type(name) == text):
        return number
    raise BadValue(f'"{text}" is not the type of a tensor')


def dtype_of(element_type: Any) -> DType:
    """From ONNX's number, or from whatever NumPy takes for a type."""
    if not isinstance(element_type, int):
        return np.dtype(element_type)  # type: ignore[no-any-return]
    if element_type not in _NAMES:
        raise BadValue(f"ONNX has no element type {element_type}")
    return (
        np.dtype(object) if _NAMES[element_type] == "object" else named_type(_NAMES[element_type])
    )
