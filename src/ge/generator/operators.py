"""What is asked of a single-operator build: the operator, and the tensors at its ports."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ge._base.types import Array
from ge.error import ShapeError
from ge.graph import DataType, Format, TensorDesc
from ge.graph.checks import expect, expect_integer, expect_list
from ge.graph.tensor_desc import UNKNOWN_DIM, UNKNOWN_DIM_NUM
from ge.graph.types import DataTypeLike, expect_data_type

Bounds: TypeAlias = Sequence[Sequence[Any]]
"""Pairs of a lowest and a highest number, both included."""

UNBOUNDED = -1
_LONGEST_STEM = 128


@dataclass(frozen=True, eq=False)
class OperatorTensor:
    """An input or an output. In `shape`, -1 is any size and `[-2]` any rank."""

    shape: Sequence[int]
    data_type: DataTypeLike = DataType.DT_FLOAT
    format: Format = Format.FORMAT_ND
    shape_range: Bounds = ()  # a pair for each -1, if any
    value_range: Bounds = ()  # a pair for each element, or one for all
    value: Array | None = None  # makes it a constant
    name: str = ""  # of the port
    dynamic_input: str = ""  # the list of ports that it belongs to
    op_type: str = "Data"  # of the node that feeds it

    def __post_init__(self) -> None:
        expect(self.format, Format, "format")
        expect_data_type(self.data_type)
        shape = [expect_integer(size, "each size") for size in expect_list(self.shape, "shape")]
        object.__setattr__(self, "shape", shape)
        if min(shape, default=0) < UNKNOWN_DIM and not self.has_any_rank:
            raise ShapeError(f"E13014: shape {shape} may hold only sizes and -1, or be [-2]")
        self._check_shape_range()
        if any(len(pair) != 2 or not _is_ordered(*pair) for pair in self.value_range):
            raise ShapeError(f"E13014: value_range {self.value_range} must hold [lowest, highest]")

    def _check_shape_range(self) -> None:
        if self.shape_range and len(self.shape_range) != self.shape.count(UNKNOWN_DIM):
            raise ShapeError(
                f"E13014: shape {self.shape} needs one range for each -1, "
                f"but shape_range has {len(self.shape_range)}"
            )
        for pair in self.shape_range:
            ends = [expect_integer(end, "each end of a shape range") for end in pair]
            if len(ends) != 2 or ends[0] < 0 or not _is_ordered(*ends):
                raise ShapeError(f"E13014: shape range {ends} must be [lowest, highest or -1]")

    @property
    def element_type(self) -> DataType:
        return expect_data_type(self.data_type)

    @property
    def is_absent(self) -> bool:
        return self.format is Format.FORMAT_RESERVED and self.element_type is DataType.DT_UNDEFINED

    @property
    def is_fed(self) -> bool:
        return self.value is None and not self.is_absent

    @property
    def is_static(self) -> bool:
        return min(self.shape, default=0) >= 0

    @property
    def has_any_rank(self) -> bool:
        return self.shape == [UNKNOWN_DIM_NUM]

    def axis_ranges(self) -> list[list[int]]:
        """A range for every axis, the fixed ones too."""
        given = map(list, self.shape_range)
        sizes = [] if self.has_any_rank else self.shape
        return [next(given, [0, UNBOUNDED]) if n == UNKNOWN_DIM else [n, n] for n in sizes]

    def description(self) -> TensorDesc:
        return TensorDesc(self.shape, self.format, self.data_type)


def _is_ordered(lowest: float, highest: float) -> bool:
    return lowest <= highest or highest == UNBOUNDED


ABSENT = OperatorTensor([], DataType.DT_UNDEFINED, Format.FORMAT_RESERVED)
"""Keeps the place of an optional input that is left out."""


@dataclass(frozen=True, eq=False)
class SingleOperator:
    """One operator to build a model of. Without `outputs`, it gives whatever it computes."""

    type: str
    inputs: Sequence[OperatorTensor] = ()
    outputs: Sequence[OperatorTensor] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)
    name: str = ""
    compile_flag: int = 0  # 1 asks for a shape-generalised build

    def __post_init__(self) -> None:
        expect(self.type, str, "type")
        expect(self.name, str, "name")
        for tensor in (*expect_list(self.inputs, "inputs"), *expect_list(self.outputs, "outputs")):
            expect(tensor, OperatorTensor, "each input and output")

    def __str__(self) -> str:
        return f'{self.type} "{self.name}"' if self.name else self.type

    def file_name(self, position: int = 0) -> str:
        """GE's name for the model's file, if the operator has this position in its list."""
        stem = self.name
        if not re.fullmatch(r"[A-Za-z0-9._-]+", stem):
            stem = f"{position}_{self.type}"
            for x in (*self.inputs, *self.outputs):
                stem += "".join(f"_{number:d}" for number in (x.element_type, x.format, *x.shape))
        return f"{stem[:_LONGEST_STEM]}.om"
