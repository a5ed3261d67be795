"""The walk over an FX graph of ATen operators. What each becomes is in the converters."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import torch
from torch._ops import OpOverload
from torch.fx import Node
from torch.fx.node import map_arg

from ge.error import GeError, UnsupportedError
from ge.es import GraphBuilder
from ge.frontends.torch.converters import Site, find_converter, operator_name
from ge.frontends.torch.decompositions import objection
from ge.frontends.torch.holders import Holder, cast, permute, reshape, shape_of, sizes_of
from ge.frontends.torch.nodes import named_arguments
from ge.frontends.torch.tensors import array_of, dimension, inverse, type_of
from ge.graph import Graph, Tensor

# What these ask for is in the traced result.
_RESULT_OPTIONS = frozenset(
    {"dtype", "out_dtype", "layout", "device", "pin_memory", "memory_format", "requires_grad"}
)


class RefusedError(UnsupportedError):
    """Some nodes have no form in GE's operators."""

    def __init__(self, reasons: Mapping[Node, str]) -> None:
        super().__init__(f"unsupported PyTorch operators:{listing(reasons)}")
        self.reasons = dict(reasons)


def listing(reasons: Mapping[Node, str]) -> str:
    """A line for each operator."""
    by_name = {operator_name(node): reason for node, reason in reasons.items()}
    return "".join(f"\n  {name}: {reason}" for name, reason in by_name.items())


class Importer:
    """Builds one graph. The caller says what the inputs and the constants are."""

    def __init__(self, name: str, has_procedures: bool = True) -> None:
        self.builder, self.has_procedures = GraphBuilder(name), has_procedures
        self.values: dict[Node, Any] = {}
        self._refused: dict[Node, str] = {}
        self._inputs: list[Holder] = []

    def declare(self, name: str | None, shape: Sequence[int | str], dtype: Any) -> Holder:
        """The next input of the graph."""
        fed = self.builder.create_input(len(self._inputs), name=name, data_type=dtype, shape=shape)
        self._inputs.append(fed)
        return fed

    def add_input(self, node: Node, order: Sequence[int] | None = None) -> None:
        """A tensor or a number. A tensor is fed with its axes in `order`."""
        value = node.meta["val"]
        shape = _shape_of(value)
        order = range(len(shape)) if order is None else order
        fed = self.declare(node.name, [shape[axis] for axis in order], type_of(value))
        self.values[node] = permute(fed, inverse(order))

    def add_size(self, node: Node) -> bool:
        """Take an integer from the shapes of the inputs so far, if it is there."""
        size = dimension(node.meta["val"])
        if isinstance(size, int):
            self.values[node] = self.builder.create_scalar_int64(size)
        for fed in self._inputs:
            if node not in self.values and size in (shape := shape_of(fed)):
                self.values[node] = sizes_of(fed)[shape.index(size)]
        return node in self.values

    def add_constant(self, node: Node, tensor: torch.Tensor) -> None:
        self.builder.origin = node.name, f'from PyTorch tensor "{node.name}"'
        self.values[node] = self.builder.create_const(Tensor(array_of(tensor)))
        self.builder.origin = None

    def convert(self, nodes: Iterable[Node]) -> None:
        """One error names all of the nodes that are refused."""
        for node in nodes:
            self.builder.origin = node.name, f'from PyTorch {operator_name(node)} "{node.name}"'
            try:
                self.values[node] = self._convert(node)
            except GeError as problem:
                self._refused[node] = str(problem).partition("\n")[0]
                self.values[node] = self._stand_in(node.meta.get("val"))
            except _AfterRefusal:
                self.values[node] = self._stand_in(node.meta.get("val"))
        self.builder.origin = None
        if self._refused:
            raise RefusedError(self._refused)

    def finish(self, outputs: Sequence[Holder], names: Sequence[str]) -> Graph:
        graph = self.builder.build_and_reset(outputs)
        if (last := graph.output_node()) and names:
            last.set_attr("output_names", list(names))
        return graph

    def _read(self, node: Node) -> Any:
        value = node.meta.get("val")
        if isinstance(value, torch.SymInt) and isinstance(fixed := dimension(value), int):
            return fixed
        if node not in self.values:
            raise UnsupportedError(f'it reads "{node.name}", which is not a tensor or a number')
        if self.values[node] is None:
            raise _AfterRefusal
        return self.values[node]

    def _convert(self, node: Node) -> Any:
        if node.target is operator.getitem:
            source, position = node.args
            assert isinstance(source, Node)
            return self._read(source)[position]
        if reason := objection(node):
            raise UnsupportedError(reason)
        converter = find_converter(node.target)
        assert converter is not None
        site = Site(self.builder, node, self._read, self.has_procedures)
        built = converter(site, *map_arg(_arguments(node), self._read))
        if isinstance(built, Holder) and not isinstance(node.meta["val"], list | tuple):
            return _as_traced(built, node.meta["val"])
        given = dict(enumerate([built] if isinstance(built, Holder) else built))
        results: list[Holder | None] = [None] * len(site.results)
        for position in (user.args[1] for user in node.users if user.target is operator.getitem):
            assert isinstance(position, int)
            if (result := given.get(position)) is None:
                raise UnsupportedError(f"its result {position} is not supported")
            results[position] = _as_traced(result, site.results[position])
        return results

    def _stand_in(self, value: Any) -> Any:
        """An input in place of a refused result, so that the nodes after it can be tried too."""
        if isinstance(value, list | tuple):
            return list(map(self._stand_in, value))
        with suppress(UnsupportedError):
            return self.declare(None, _shape_of(value), type_of(value))
        return None


class _AfterRefusal(Exception):
    """A node reads what a refused one gives, and nothing can stand in for that."""


def _shape_of(value: Any) -> list[int | str]:
    return [*map(dimension, value.shape)] if isinstance(value, torch.Tensor) else []


def _arguments(node: Node) -> list[Any]:
    if not isinstance(node.target, OpOverload):
        return list(node.args)
    return [value for name, value in named_arguments(node).items() if name not in _RESULT_OPTIONS]


def _as_traced(result: Holder, traced: Any) -> Holder:
    """The result in the type that PyTorch traced. It must have the shape already."""
    wanted = _shape_of(traced)
    if not wanted and shape_of(result) == (1,):
        result = reshape(result, [])
    shape = shape_of(result)
    if len(shape) != len(wanted) or any(
        isinstance(own, int) and isinstance(size, int) and own != size
        for own, size in zip(shape, wanted, strict=True)
    ):
        raise UnsupportedError(f"it would have shape {list(shape)} in place of {wanted}")
    return cast(result, type_of(traced))
