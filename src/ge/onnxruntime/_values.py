"""`OrtValue`, which holds an array or any other value of a port, and `OrtDevice`."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ge._base.arrays import array_of
from ge.onnxruntime._elements import dtype_of, element_name, number_of, tensor_type
from ge.onnxruntime._errors import BadValue, InvalidArgument
from ge.onnxruntime._refused import refuse

if TYPE_CHECKING:
    from ge._base.types import Array, DType

_DEVICE_TYPES = {"cpu": 0, "cuda": 1, "gpu": 1, "webgpu": 1, "cann": 3, "npu": 3, "dml": 4}
_DLPACK_CPU = 1, 0
_PACKED = ("int2", "uint2", "int4", "uint4", "float4_e2m1fn")


def get_ort_device_type(device_type: str) -> int:
    if device_type not in _DEVICE_TYPES:
        raise BadValue(f'there is no device "{device_type}": choose "cpu"')
    return _DEVICE_TYPES[device_type]


def expect_cpu(device_type: str) -> None:
    if get_ort_device_type(device_type.lower()):
        refuse(f'device "{device_type}"', 'values are on "cpu"')


@dataclass(frozen=True)
class OrtDevice:
    _type: int
    _memory: int = 0
    _id: int = 0
    _vendor: int = 0

    @staticmethod
    def make(ort_device_name: str, device_id: int, vendor_id: int = -1) -> OrtDevice:
        return OrtDevice(get_ort_device_type(ort_device_name), 0, device_id, max(vendor_id, 0))

    @staticmethod
    def cpu() -> int:
        return _DEVICE_TYPES["cpu"]

    @staticmethod
    def cuda() -> int:
        return _DEVICE_TYPES["cuda"]

    @staticmethod
    def default_memory() -> int:
        return 0

    def device_type(self) -> int:
        return self._type

    def device_mem_type(self) -> int:
        return self._memory

    def device_id(self) -> int:
        return self._id

    def device_vendor_id(self) -> int:
        return self._vendor


class OrtValue:
    """A tensor shares its memory with the array that it was made from, if that is dense."""

    def __init__(self, value: Any, declared_type: str = "") -> None:
        self._value, self._declared_type = value, declared_type

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, /, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> Self:
        expect_cpu(device_type)
        array = np.asarray(array_of(numpy_obj), order="C")
        array = array.astype(object) if array.dtype.kind in "SU" else array
        number_of(array.dtype.name)
        return cls(array)

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: Array, /, onnx_element_type: int) -> Self:
        """The array's bits, read as another type of the same width."""
        if (dtype := _plain_type(onnx_element_type)).itemsize != data.itemsize:
            raise InvalidArgument(f"an array of {data.dtype} cannot be read as {dtype}")
        return cls(np.asarray(data, order="C").view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: Any,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
        memory_info: object = None,
    ) -> Self:
        expect_cpu(device_type)
        return cls(np.zeros(_sizes(shape), _plain_type(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> Self:
        source = data if hasattr(data, "__dlpack__") else _Capsule(data)
        if not (array := array_of(source)).flags.c_contiguous:
            raise InvalidArgument("a tensor must be dense to share its memory")
        return cls(array)

    def has_value(self) -> bool:
        return self._value is not None

    def is_tensor(self) -> bool:
        return isinstance(self._value, np.ndarray)

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._value, list) and "seq(tensor" in self._declared_type

    def device_name(self) -> str:
        return "cpu"

    def data_type(self) -> str:
        return tensor_type(self._value.dtype.name) if self.is_tensor() else self._declared_type

    def element_type(self) -> int:
        return number_of(self.numpy().dtype.name)

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def numpy(self) -> Array:
        if not isinstance(self._value, np.ndarray):
            held = self._declared_type if self.has_value() else "nothing"
            raise InvalidArgument(f"the OrtValue holds {held}, not a tensor")
        return self._value

    def update_inplace(self, data: Array | OrtValue) -> None:
        """The data has the tensor's type and its number of elements, in any shape."""
        if not isinstance(data, np.ndarray | OrtValue):
            raise TypeError(f"data must be an array or an OrtValue, not {type(data).__name__}")
        own, given = self.numpy(), array_of(data)
        if (own.dtype, own.size) != (given.dtype, given.size):
            raise InvalidArgument(f"{described(given)} cannot replace {described(own)}")
        if not own.flags.writeable:
            raise InvalidArgument("the OrtValue was made from an array that is read-only")
        own[...] = given.reshape(own.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype, copy=copy)

    def __dlpack__(self, **choices: Any) -> Any:
        return self.numpy().__dlpack__(**choices)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU


class _Capsule:
    """NumPy takes a DLPack capsule only from an object that gives it."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __dlpack__(self, **choices: object) -> object:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU


def copy_tensors(src: Sequence[OrtValue], dst: Sequence[OrtValue], stream: object = None) -> None:
    if len(src) != len(dst):
        raise InvalidArgument(f"there are {len(src)} sources but {len(dst)} destinations")
    for source, destination in zip(src, dst, strict=True):
        destination.update_inplace(source)


def unwrapped(value: Any) -> Any:
    return value._value if isinstance(value, OrtValue) else value


def described(array: Array) -> str:
    return f"{element_name(array.dtype.name)}{list(array.shape)}"


def value_at(address: int, element_type: Any, shape: Sequence[int]) -> OrtValue:
    """A view of memory that the caller owns, and must keep."""
    dtype, sizes = _plain_type(element_type), _sizes(shape)
    if not (count := math.prod(sizes) * dtype.itemsize):
        return OrtValue(np.empty(sizes, dtype))
    if address <= 0:
        raise InvalidArgument(f"a tensor of shape {sizes} cannot be at address {address}")
    memory = memoryview((ctypes.c_char * count).from_address(int(address)))
    return OrtValue(np.ndarray(sizes, dtype, memory))


def _sizes(shape: Sequence[int]) -> list[int]:
    if min(sizes := [*map(int, shape)], default=0) < 0:
        raise InvalidArgument(f"shape {sizes} has a negative size")
    return sizes


def _plain_type(element_type: Any) -> DType:
    """A type whose memory means the same to NumPy and to ONNX Runtime."""
    if (dtype := dtype_of(element_type)).kind in "OSU" or dtype.name in _PACKED:
        what = "strings" if dtype.kind in "OSU" else f"packed {dtype}"
        refuse(f"a buffer of {what}", "give an array to ortvalue_from_numpy")
    number_of(dtype.name)
    return dtype
