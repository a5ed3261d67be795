"""Descriptions of tensors: shape, format and element type, without data."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from ge.graph.checks import Uncopyable, expect, expect_integer, expect_list
from ge.graph.types import DataType, DataTypeLike, Format, expect_data_type

UNKNOWN_DIM = -1
UNKNOWN_DIM_NUM = -2

Dimension: TypeAlias = int | str
Dimensions: TypeAlias = Sequence[int | str | None] | np.ndarray[Any, Any]
"""Sizes, symbol names, and -1 or None for a size that is unknown and has no name."""


def dimensions_of(shape: object, name: str = "shape") -> list[Dimension]:
    dimensions: list[Dimension] = []
    for size in expect_list(shape, name):
        if not isinstance(size, str):
            size = UNKNOWN_DIM if size is None else expect_integer(size, f"each size in {name}")
        dimensions.append(size)
    if dimensions != [UNKNOWN_DIM_NUM] and any(
        size < UNKNOWN_DIM if isinstance(size, int) else not size for size in dimensions
    ):
        raise ValueError(f"{name} {dimensions} may only hold sizes, symbol names and -1")
    return dimensions


class Shape(list[int]):
    """A list of sizes. -1 is an unknown size, and `[-2]` an unknown rank."""

    def __init__(self, dims: Dimensions | None = None) -> None:
        sizes = [] if dims is None else dimensions_of(dims, "dims")
        super().__init__(UNKNOWN_DIM if isinstance(size, str) else size for size in sizes)

    def is_unknown_shape(self) -> bool:
        return any(size < 0 for size in self)

    def get_shape_size(self) -> int:
        """The number of elements: -1 if unknown and, as in GE, 0 for a scalar."""
        return UNKNOWN_DIM if self.is_unknown_shape() else math.prod(self) if self else 0


class TensorDesc(Uncopyable):
    """A tensor's shape, format and type, and which of them were declared rather than defaults."""

    def __init__(
        self,
        shape: Dimensions | None = None,
        format: Format = Format.FORMAT_ND,
        data_type: DataTypeLike | None = None,
    ) -> None:
        self._dimensions = None if shape is None else dimensions_of(shape)
        self._origin_shape = Shape(shape)
        self._format = self._origin_format = expect(format, Format, "format")
        self._data_type = None if data_type is None else expect_data_type(data_type)
        self._assumed_type = DataType.DT_FLOAT
        self.attributes: dict[str, Any] = {}

    @property
    def declared_shape(self) -> list[Dimension] | None:
        """The shape with its symbol names, or None if not even the rank is declared."""
        unknown = self._dimensions is None or self._dimensions == [UNKNOWN_DIM_NUM]
        return None if unknown else list(self._dimensions or ())

    @property
    def has_shape(self) -> bool:
        """Whether a shape was given, even `[-2]` for an unknown rank."""
        return self._dimensions is not None

    @property
    def declared_type(self) -> DataType | None:
        return self._data_type

    def get_shape(self) -> Shape:
        return Shape(self._dimensions)

    def get_origin_shape(self) -> Shape:
        return Shape(self._origin_shape)

    def get_format(self) -> Format:
        return self._format

    def get_origin_format(self) -> Format:
        return self._origin_format

    def get_data_type(self) -> DataType:
        return self._assumed_type if self._data_type is None else self._data_type

    @property
    def shape(self) -> Shape:
        return self.get_shape()

    @property
    def origin_shape(self) -> Shape:
        return self.get_origin_shape()

    @property
    def format(self) -> Format:
        return self._format

    @property
    def origin_format(self) -> Format:
        return self._origin_format

    @property
    def data_type(self) -> DataType:
        return self.get_data_type()

    def set_shape(self, shape: Dimensions) -> Self:
        self._dimensions = dimensions_of(shape)
        return self

    def set_origin_shape(self, shape: Dimensions) -> Self:
        self._origin_shape = Shape(dimensions_of(shape))
        return self

    def set_format(self, format: Format) -> Self:
        self._format = expect(format, Format, "format")
        return self

    def set_origin_format(self, format: Format) -> Self:
        self._origin_format = expect(format, Format, "format")
        return self

    def set_data_type(self, data_type: DataTypeLike) -> Self:
        self._data_type = expect_data_type(data_type)
        return self

    def assume_data_type(self, data_type: DataType) -> Self:
        """Record a type that was inferred. Unlike a declared one, it never makes a cast."""
        self._assumed_type = data_type
        return self

    def state(self) -> Hashable:
        """A hashable key of everything but the attributes."""
        shape = None if self._dimensions is None else tuple(self._dimensions)
        formats = self._format, self._origin_format
        return shape, tuple(self._origin_shape), formats, self._data_type, self._assumed_type

    def clone(self) -> TensorDesc:
        other = TensorDesc()
        vars(other).update(vars(self), attributes=dict(self.attributes))
        return other

    def __repr__(self) -> str:
        return f"TensorDesc({self._dimensions or []}, {self.format.name}, {self.data_type.name})"
