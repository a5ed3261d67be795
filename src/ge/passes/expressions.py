"""Patterns and replacements that are written as expressions of `inputs`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

from ge.es import GraphBuilder, TensorHolder
from ge.graph import Graph
from ge.graph.checks import expect_integer
from ge.graph.node import Endpoint
from ge.passes.describing import description_of
from ge.passes.pattern import ANY_NUMBER, Pattern


class Inputs:
    """`inputs[i]` is input i, and `inputs[a:b]` a list of them."""

    def __init__(self, name: str) -> None:
        self.builder = GraphBuilder(name)
        self._slots: list[Any] = []

    def __getitem__(self, key: int | slice) -> Any:
        if not isinstance(key, slice):
            return self._slot(_position(key))
        if key.stop is None or key.step not in (None, 1):
            raise ValueError("a slice of inputs needs an end, and takes no step")
        return [self._slot(n) for n in range(_position(key.start or 0), _position(key.stop))]

    def __iter__(self) -> NoReturn:
        raise TypeError("inputs cannot be iterated: take a slice, as in `x, y = inputs[:2]`")

    def _slot(self, index: int) -> Any:
        raise NotImplementedError

    def _built(self, result: object, hook: str) -> tuple[Graph, list[TensorHolder]]:
        holders: list[Any] = list(result) if isinstance(result, list | tuple) else [result]
        if not holders or not all(isinstance(each, TensorHolder) for each in holders):
            raise TypeError(f"{hook} must return a tensor, a list of them or a graph: {result!r}")
        return self.builder.build_and_reset(holders), holders


class PatternInputs(Inputs):
    """They are made as they are asked for."""

    def _slot(self, index: int) -> Any:
        self._slots += map(self.builder.create_input, range(len(self._slots), index + 1))
        return self._slots[index]

    def any_number(self, index: int) -> list[TensorHolder]:
        """Input `index` as a whole list of operands, such as those of ConcatV2, of any length."""
        holder = self[_position(index)]
        holder.node.set_attr(ANY_NUMBER, True)
        return [holder]

    def pattern(self, result: object, hook: str) -> Pattern:
        """It captures the inputs, and then the outputs."""
        if isinstance(result, Pattern | Graph):
            return result if isinstance(result, Pattern) else Pattern(result)
        graph, outputs = self._built(result, hook)
        pattern = Pattern(graph)
        for holder in (*self._slots, *outputs):
            pattern.capture_tensor(holder)
        return pattern


class ReplacementInputs(Inputs):
    """They have the shapes and types of the tensors that were matched, where those are known."""

    def __init__(self, name: str, slots: Sequence[Endpoint | list[Endpoint]]) -> None:
        super().__init__(name)
        self._count = 0
        for slot in slots:
            is_list = isinstance(slot, list)
            holders = [self._input(each) for each in (slot if isinstance(slot, list) else [slot])]
            self._slots.append(holders if is_list else holders[0])

    def _input(self, tensor: Endpoint) -> TensorHolder:
        given, self._count = description_of(tensor), self._count + 1
        return self.builder.create_input(
            self._count - 1, data_type=given.data_type, shape=given.declared_shape
        )

    def _slot(self, index: int) -> Any:
        if index >= len(self._slots):
            raise ValueError(f"what is replaced has {len(self._slots)} inputs, so no input {index}")
        return self._slots[index]

    def replacement(self, result: object) -> Graph:
        return result if isinstance(result, Graph) else self._built(result, "replacement")[0]


def _position(index: int) -> int:
    if expect_integer(index, "an index of inputs") < 0:
        raise ValueError(f"an index of inputs cannot be negative, but is {index}")
    return int(index)
