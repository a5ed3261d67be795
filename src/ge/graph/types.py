"""GE's enumerations, with the numbers that its files and its C API use."""

from __future__ import annotations

from enum import Enum, IntEnum
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

from ge.error import DataTypeError


class DataType(IntEnum):
    """An element type. One of fewer than 8 bits takes a whole byte, as in ml_dtypes."""

    DT_FLOAT = 0
    DT_FLOAT16 = 1
    DT_INT8 = 2
    DT_INT32 = 3
    DT_UINT8 = 4
    DT_INT16 = 6
    DT_UINT16 = 7
    DT_UINT32 = 8
    DT_INT64 = 9
    DT_UINT64 = 10
    DT_DOUBLE = 11
    DT_BOOL = 12
    DT_STRING = 13
    DT_DUAL_SUB_INT8 = 14
    DT_DUAL_SUB_UINT8 = 15
    DT_COMPLEX64 = 16
    DT_COMPLEX128 = 17
    DT_QINT8 = 18
    DT_QINT16 = 19
    DT_QINT32 = 20
    DT_QUINT8 = 21
    DT_QUINT16 = 22
    DT_RESOURCE = 23
    DT_STRING_REF = 24
    DT_DUAL = 25
    DT_VARIANT = 26
    DT_BF16 = 27
    DT_UNDEFINED = 28
    DT_INT4 = 29
    DT_UINT1 = 30
    DT_INT2 = 31
    DT_UINT2 = 32
    DT_COMPLEX32 = 33
    DT_HIFLOAT8 = 34
    DT_FLOAT8_E5M2 = 35
    DT_FLOAT8_E4M3FN = 36
    DT_FLOAT8_E8M0 = 37
    DT_FLOAT6_E3M2 = 38
    DT_FLOAT6_E2M3 = 39
    DT_FLOAT4_E2M1 = 40
    DT_FLOAT4_E1M2 = 41
    DT_HIFLOAT4 = 42
    DT_MAX = 43
    # Ours: ONNX has these and GE does not.
    DT_FLOAT8_E4M3FNUZ = 200
    DT_FLOAT8_E5M2FNUZ = 201
    DT_UINT4 = 202

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy type. It lets NumPy accept a `DataType` wherever it takes a dtype."""
        return numpy_type(self)


class Format(IntEnum):
    """A label for a tensor's axes. Data is always stored row-major."""

    FORMAT_NCHW = 0
    FORMAT_NHWC = 1
    FORMAT_ND = 2
    FORMAT_NC1HWC0 = 3
    FORMAT_FRACTAL_Z = 4
    FORMAT_NC1C0HWPAD = 5
    FORMAT_NHWC1C0 = 6
    FORMAT_FSR_NCHW = 7
    FORMAT_FRACTAL_DECONV = 8
    FORMAT_C1HWNC0 = 9
    FORMAT_FRACTAL_DECONV_TRANSPOSE = 10
    FORMAT_FRACTAL_DECONV_SP_STRIDE_TRANS = 11
    FORMAT_NC1HWC0_C04 = 12
    FORMAT_FRACTAL_Z_C04 = 13
    FORMAT_CHWN = 14
    FORMAT_FRACTAL_DECONV_SP_STRIDE8_TRANS = 15
    FORMAT_HWCN = 16
    FORMAT_NC1KHKWHWC0 = 17
    FORMAT_BN_WEIGHT = 18
    FORMAT_FILTER_HWCK = 19
    FORMAT_HASHTABLE_LOOKUP_LOOKUPS = 20
    FORMAT_HASHTABLE_LOOKUP_KEYS = 21
    FORMAT_HASHTABLE_LOOKUP_VALUE = 22
    FORMAT_HASHTABLE_LOOKUP_OUTPUT = 23
    FORMAT_HASHTABLE_LOOKUP_HITS = 24
    FORMAT_C1HWNCoC0 = 25
    FORMAT_MD = 26
    FORMAT_NDHWC = 27
    FORMAT_FRACTAL_ZZ = 28
    FORMAT_FRACTAL_NZ = 29
    FORMAT_NCDHW = 30
    FORMAT_DHWCN = 31
    FORMAT_NDC1HWC0 = 32
    FORMAT_FRACTAL_Z_3D = 33
    FORMAT_CN = 34
    FORMAT_NC = 35
    FORMAT_DHWNC = 36
    FORMAT_FRACTAL_Z_3D_TRANSPOSE = 37
    FORMAT_FRACTAL_ZN_LSTM = 38
    FORMAT_FRACTAL_Z_G = 39
    FORMAT_RESERVED = 40
    FORMAT_ALL = 41
    FORMAT_NULL = 42
    FORMAT_ND_RNN_BIAS = 43
    FORMAT_FRACTAL_ZN_RNN = 44
    FORMAT_NYUV = 45
    FORMAT_NYUV_A = 46
    FORMAT_NCL = 47
    FORMAT_FRACTAL_Z_WINO = 48
    FORMAT_C1HWC0 = 49
    FORMAT_FRACTAL_NZ_C0_16 = 50
    FORMAT_FRACTAL_NZ_C0_32 = 51
    FORMAT_END = 52
    FORMAT_MAX = 53


class AttrValueType(IntEnum):
    """The kind of an attribute's value."""

    VT_NONE = 0
    VT_STRING = 1
    VT_FLOAT = 2
    VT_BOOL = 3
    VT_INT = 4
    VT_TENSOR_DESC = 5
    VT_TENSOR = 6
    VT_BYTES = 7
    VT_GRAPH = 8
    VT_NAMED_ATTRS = 9
    VT_LIST_LIST_INT = 10
    VT_DATA_TYPE = 11
    VT_LIST_LIST_FLOAT = 12
    VT_LIST_BASE = 1000
    VT_LIST_STRING = 1001
    VT_LIST_FLOAT = 1002
    VT_LIST_BOOL = 1003
    VT_LIST_INT = 1004
    VT_LIST_TENSOR_DESC = 1005
    VT_LIST_TENSOR = 1006
    VT_LIST_BYTES = 1007
    VT_LIST_GRAPH = 1008
    VT_LIST_NAMED_ATTRS = 1009
    VT_LIST_DATA_TYPE = 1011


class Placement(IntEnum):
    """Where a tensor lives. On a CPU both are the same memory."""

    PLACEMENT_HOST = 0
    PLACEMENT_DEVICE = 1


DataTypeLike: TypeAlias = DataType | np.dtype[Any] | type[np.generic]

_NUMPY_TYPES: dict[DataType, np.dtype[Any]] = {
    DataType.DT_FLOAT: np.dtype(np.float32),
    DataType.DT_DOUBLE: np.dtype(np.float64),
    DataType.DT_BF16: np.dtype(ml_dtypes.bfloat16),
    DataType.DT_FLOAT8_E8M0: np.dtype(ml_dtypes.float8_e8m0fnu),
    DataType.DT_FLOAT6_E3M2: np.dtype(ml_dtypes.float6_e3m2fn),
    DataType.DT_FLOAT6_E2M3: np.dtype(ml_dtypes.float6_e2m3fn),
    DataType.DT_FLOAT4_E2M1: np.dtype(ml_dtypes.float4_e2m1fn),
    **{
        DataType[f"DT_{name.upper()}"]: np.dtype(getattr(ml_dtypes, name))
        for name in ["int4", "uint4", "int2", "uint2"]
        + [f"float8_{form}" for form in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz")]
    },
    **{
        DataType[f"DT_{name.upper()}"]: np.dtype(name)
        for name in ["bool", "float16", "complex64", "complex128"]
        + [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    },
}
_DATA_TYPES = {dtype: data_type for data_type, dtype in _NUMPY_TYPES.items()}


def numpy_type(data_type: int) -> np.dtype[Any]:
    """The NumPy type of a `DataType` or of its number."""
    if data_type not in _NUMPY_TYPES:
        name = next((known.name for known in DataType if known == data_type), data_type)
        raise DataTypeError(f"data type {name} is not supported")
    return _NUMPY_TYPES[DataType(data_type)]


def data_type_of(dtype: np.dtype[Any]) -> DataType:
    """The `DataType` of a NumPy type, of either byte order."""
    if (native := dtype.newbyteorder("=")) not in _DATA_TYPES:
        raise DataTypeError(f"data type {dtype} is not supported")
    return _DATA_TYPES[native]


def expect_data_type(value: object, name: str = "data_type") -> DataType:
    """A `DataType`, given as one or as a NumPy type."""
    if isinstance(value, DataType):
        return value
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return data_type_of(np.dtype(value))
    raise TypeError(f"{name} must be a DataType or a NumPy type, not {type(value).__name__}")


class DumpFormat(Enum):
    """GE's three text forms of a graph."""

    kOnnx = 0
    kTxt = 1
    kReadable = 2
