"""GE's `ge.runtime`: tensors as a custom operator sees them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ge.graph import DataType, Format
from ge.graph.checks import expect_integer, expect_list
from ge.graph.types import DataTypeLike, Placement, data_type_of, expect_data_type

__all__ = ["Shape", "StorageFormat", "StorageShape", "Tensor", "TensorDesc"]


class Shape(list[int]):
    def __init__(self, dims: Sequence[int] = ()) -> None:
        super().__init__(expect_integer(size, "a size") for size in expect_list(dims, "a shape"))

    @property
    def dims(self) -> list[int]:
        return list(self)


class StorageShape:
    """Tensors are stored as they are written here, so its two shapes are equal. It iterates over
    the sizes."""

    def __init__(
        self, origin_shape: Sequence[int] = (), storage_shape: Sequence[int] | None = None
    ) -> None:
        self.origin_shape = self.storage_shape = Shape(origin_shape)
        if storage_shape is not None and Shape(storage_shape) != self.origin_shape:
            raise ValueError(f"storage shape {storage_shape} differs from {self.origin_shape}")

    @property
    def dims(self) -> list[int]:
        return self.origin_shape.dims

    def __iter__(self) -> Iterator[int]:
        return iter(self.origin_shape)

    def __len__(self) -> int:
        return len(self.origin_shape)

    def __getitem__(self, axes: Any) -> Any:
        return self.origin_shape[axes]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StorageShape | list | tuple) and self.dims == list(other)

    def __repr__(self) -> str:
        return f"StorageShape({self.dims})"


def shape_of(shape: StorageShape | Sequence[int]) -> StorageShape:
    return shape if isinstance(shape, StorageShape) else StorageShape(shape)


@dataclass(frozen=True)
class StorageFormat:
    origin_format: Format = Format.FORMAT_ND
    storage_format: Format = Format.FORMAT_ND
    expand_dims_type: str = ""


class TensorDesc:
    """A size of -1 is one that is not known until the operator runs."""

    def __init__(self, shape: StorageShape | Sequence[int], data_type: DataTypeLike) -> None:
        self.shape, self.data_type = shape_of(shape), expect_data_type(data_type)

    def __repr__(self) -> str:
        return f"TensorDesc({self.shape.dims}, {self.data_type.name})"


class Tensor:
    """A view of an array. An input's holds its values only while the operator runs."""

    format = StorageFormat()
    origin_format = storage_format = Format.FORMAT_ND
    expand_dims_type = ""
    placement = Placement.PLACEMENT_HOST

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array

    def numpy(self) -> NDArray[Any]:
        return self._array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._array, dtype, copy=copy)

    @property
    def addr(self) -> int:
        return self._array.ctypes.data

    @property
    def size(self) -> int:
        """In bytes."""
        return self._array.nbytes

    @property
    def shape_size(self) -> int:
        return self._array.size

    @property
    def shape(self) -> StorageShape:
        return StorageShape(self._array.shape)

    @property
    def origin_shape(self) -> Shape:
        return Shape(self._array.shape)

    storage_shape = origin_shape

    @property
    def data_type(self) -> DataType:
        return data_type_of(self._array.dtype)
