"""GE's `Tensor`: data with a description, held as a NumPy array."""

from __future__ import annotations

import math
import os
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ge._base.arrays import array_of, converted, is_array
from ge._base.paths import path_of
from ge.error import DataTypeError, FileError, GeError
from ge.graph.checks import Uncopyable, expect
from ge.graph.tensor_desc import Dimensions, Shape, TensorDesc
from ge.graph.types import (
    DataType,
    DataTypeLike,
    Format,
    Placement,
    data_type_of,
    expect_data_type,
    numpy_type,
)


class Tensor(Uncopyable):
    """A tensor's value.

    A list is row-major data, read as `data_type` (default float32) in `shape`. An array, or
    anything that offers DLPack, brings its own type and shape and is shared, not copied.
    """

    def __init__(
        self,
        data: ArrayLike | None = None,
        file_path: str | os.PathLike[str] | None = None,
        data_type: DataTypeLike | None = None,
        format: Format = Format.FORMAT_ND,
        shape: Dimensions | None = None,
        placement: Placement = Placement.PLACEMENT_HOST,
    ) -> None:
        if data is not None and file_path is not None:
            raise GeError("a Tensor takes data or file_path, not both")
        shared = array_of(data) if is_array(data) else None
        if data_type is not None:
            data_type = expect_data_type(data_type)
        elif shared is not None:
            data_type = data_type_of(shared.dtype)
        self._data_type = DataType.DT_FLOAT if data_type is None else data_type
        self._format = expect(format, Format, "format")
        self._placement = expect(placement, Placement, "placement")
        self._shape = Shape(shape)
        self._storage: NDArray[Any] | None = None
        if file_path is not None:
            self._hold(_read(path_of(file_path), numpy_type(self._data_type)))
        elif data is not None:
            array = converted(data if shared is None else shared, numpy_type(self._data_type))
            # GE's lists are flat, so a list of one element and no shape is a scalar.
            if shape is None and (array.shape != (1,) or shared is not None):
                self._shape = Shape(array.shape)
            self._hold(array)

    def _hold(self, array: NDArray[Any]) -> None:
        if self._shape.is_unknown_shape() or math.prod(self._shape) != array.size:
            raise ValueError(f"{array.size} elements do not fill shape {self._shape}")
        self._storage = array.reshape(self._shape)

    def numpy(self) -> NDArray[Any]:
        """The data, without a copy. A tensor that was given none has no elements."""
        dtype = numpy_type(self._data_type)
        if self._storage is None:
            return np.empty(0, dtype)
        if dtype.itemsize != self._storage.itemsize:
            raise DataTypeError(
                f"the tensor holds {self._storage.dtype} data but was relabelled {dtype}, "
                "which has another width; set_data_type does not convert"
            )
        return self._storage.view(dtype)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.numpy().__dlpack_device__()

    def get_data(self) -> Any:
        """Nested Python lists, or a bare number for a scalar."""
        return self.numpy().tolist()

    def get_shape(self) -> Shape:
        return Shape(self._shape)

    def get_format(self) -> Format:
        return self._format

    def get_data_type(self) -> DataType:
        return self._data_type

    def get_placement(self) -> Placement:
        return self._placement

    def get_tensor_desc(self) -> TensorDesc:
        return TensorDesc(self._shape, self._format, self._data_type)

    @property
    def data(self) -> Any:
        return self.get_data()

    @property
    def shape(self) -> Shape:
        return self.get_shape()

    @property
    def format(self) -> Format:
        return self._format

    @property
    def data_type(self) -> DataType:
        return self._data_type

    @property
    def placement(self) -> Placement:
        return self._placement

    def set_format(self, format: Format) -> Self:
        """Relabel the format. The data does not move."""
        self._format = expect(format, Format, "format")
        return self

    def set_data_type(self, data_type: DataTypeLike) -> Self:
        """Relabel the type. The bytes do not change."""
        self._data_type = expect_data_type(data_type)
        return self

    def to_device(self) -> Self:
        """Copy the data, so that it is no longer shared with the array that it came from."""
        return self._move(Placement.PLACEMENT_DEVICE, copy=True)

    def to_host(self) -> Self:
        return self._move(Placement.PLACEMENT_HOST, copy=False)

    def _move(self, placement: Placement, copy: bool) -> Self:
        if self._placement == placement:
            raise ValueError(f"the tensor already has {placement.name}")
        if copy and self._storage is not None:
            self._storage = self._storage.copy()
        self._placement = placement
        return self

    def __str__(self) -> str:
        return (
            f"Tensor(format={self._format.name}, data_type={self._data_type.name}, "
            f"shape={self._shape}, data={self.data})"
        )

    def __repr__(self) -> str:
        return f"<Tensor {self._data_type.name}{self._shape}>"


def _read(path: Path, dtype: np.dtype[Any]) -> NDArray[Any]:
    try:
        content = bytearray(path.read_bytes())
    except OSError as problem:
        raise FileError(f"cannot read {path}: {problem.strerror}") from None
    if len(content) % dtype.itemsize:
        raise FileError(f"{path} has {len(content)} bytes, not a whole number of {dtype} elements")
    return np.frombuffer(content, dtype)
