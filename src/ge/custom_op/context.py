"""What an implementation's `execute` reads its inputs from and makes its outputs with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from ge.error import GeError
from ge.graph.types import DataTypeLike, expect_data_type
from ge.runtime import StorageShape, Tensor, shape_of

current: ContextVar[EagerOpExecutionContext] = ContextVar("execution")


def get_execute_ctx() -> EagerOpExecutionContext:
    if (context := current.get(None)) is None:
        raise GeError("there is an execution context only while an operator's execute runs")
    return context


class EagerOpExecutionContext:
    """An `ir_index` counts the declared inputs, and an `index` the tensors that are connected."""

    def __init__(
        self, groups: Sequence[Sequence[Tensor]], attributes: Mapping[str, Any], output_count: int
    ) -> None:
        self._groups, self._attributes = groups, attributes
        self._inputs = [tensor for group in groups for tensor in group]
        self._outputs: list[Tensor | None] = [None] * output_count
        self._workspaces: list[Tensor] = []

    def get_input_num(self) -> int:
        return len(self._inputs)

    def get_input_tensor(self, index: int) -> Tensor:
        return self._inputs[_within(index, self._inputs, "inputs")]

    def get_required_input_tensor(self, ir_index: int) -> Tensor:
        return self.get_dynamic_input_tensor(ir_index, 0)

    def get_optional_input_tensor(self, ir_index: int) -> Tensor | None:
        return next(iter(self._group(ir_index)), None)

    def get_dynamic_input_num(self, ir_index: int) -> int:
        return len(self._group(ir_index))

    def get_dynamic_input_tensor(self, ir_index: int, relative_index: int) -> Tensor:
        group = self._group(ir_index)
        return group[_within(relative_index, group, f"tensors at input {ir_index}")]

    def _group(self, ir_index: int) -> Sequence[Tensor]:
        return self._groups[_within(ir_index, self._groups, "declared inputs")]

    def get_attrs(self) -> dict[str, Any]:
        """By name, in the order of their declaration."""
        return dict(self._attributes)

    def malloc_output_tensor(
        self, index: int, shape: StorageShape | Sequence[int], format: object, dtype: DataTypeLike
    ) -> Tensor:
        """It is dense, whatever the format, and starts as zeros."""
        tensor = Tensor(np.zeros(shape_of(shape).dims, expect_data_type(dtype, "dtype").dtype))
        self._outputs[_within(index, self._outputs, "outputs")] = tensor
        return tensor

    def make_output_ref_input(self, output_index: int, input_index: int) -> Tensor:
        tensor = self.get_input_tensor(input_index)
        self._outputs[_within(output_index, self._outputs, "outputs")] = tensor
        return tensor

    def get_output_tensor(self, index: int) -> Tensor | None:
        return self._outputs[_within(index, self._outputs, "outputs")]

    def malloc_workspace(self, size: int) -> int:
        """The address of `size` bytes, which last until `execute` returns."""
        self._workspaces.append(Tensor(np.zeros(size, np.uint8)))
        return self._workspaces[-1].addr

    def get_stream(self) -> int:
        """The host engine has none: the work is done when `execute` returns."""
        return 0


def _within(index: int, items: Sequence[object], what: str) -> int:
    if index not in range(len(items)):
        raise IndexError(f"index {index} is out of range for {len(items)} {what}")
    return index
