"""Compiling now if the graph says enough, and otherwise when a call shows the rest."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias, TypeVar

import numpy as np

from ge.compiler.options import Options
from ge.compiler.pipeline import compile_graph, output_names
from ge.executor.executable import Compiled
from ge.executor.model import Code, Deferred
from ge.executor.signature import TensorInfo, bind_symbols
from ge.graph import Graph
from ge.graph.graph import in_dependency_order
from ge.graph.tensor_desc import UNKNOWN_DIM
from ge.loops.tensor import NotConstantError
from ge.loops.types import Array
from ge.ops.lowering import refuse_unsupported

Made = TypeVar("Made")
Compiler: TypeAlias = Callable[[Graph, Sequence[TensorInfo], Mapping[str, Array], Options], Made]


def compile_if_known(
    graph: Graph, inputs: Sequence[TensorInfo], options: Options
) -> Compiled | None:
    return attempt(graph, inputs, options, compile_graph)


def attempt(
    graph: Graph, inputs: Sequence[TensorInfo], options: Options, compile: Compiler[Made]
) -> Made | None:
    if all(info.shape is not None for info in inputs):
        try:
            return compile(graph, inputs, {}, options)
        except NotConstantError:
            if not inputs:
                raise
    refuse_unsupported(in_dependency_order(node for node, _ in graph.outputs()))
    return None


def defer(
    graph: Graph,
    inputs: Sequence[TensorInfo],
    options: Options,
    compile: Compiler[Code] | None = None,
) -> Deferred:
    variants = _Variants(graph, inputs, options, compile or compile_graph)
    outputs = tuple(TensorInfo(name, None, None) for name in output_names(graph))
    return Deferred(tuple(inputs), outputs, variants.signature, variants.compile)


class _Variants:
    """Takes as little from a call as will do: ranks, then some inputs' values, then all sizes."""

    def __init__(
        self, graph: Graph, inputs: Sequence[TensorInfo], options: Options, compile: Compiler[Code]
    ) -> None:
        self.graph, self.inputs, self.options, self.compiler = graph, inputs, options, compile
        self.fixed: set[str] = set()
        self.is_static = False

    def signature(self, arrays: Sequence[Array]) -> Hashable:
        return tuple(
            (
                self._shape(info, array),
                _values(info, array).tobytes() if info.name in self.fixed else None,
            )
            for info, array in zip(self.inputs, arrays, strict=True)
        )

    def _shape(self, info: TensorInfo, array: Array) -> tuple[int | str, ...]:
        if self.is_static or info.name in self.fixed:
            return tuple(array.shape)
        return (UNKNOWN_DIM,) * array.ndim if info.shape is None else info.shape

    def compile(self, arrays: Sequence[Array]) -> Code:
        fed = list(zip(self.inputs, arrays, strict=True))
        declared = [(info, array.shape) for info, array in fed if info.shape is not None]
        bind_symbols([info for info, _ in declared], [shape for _, shape in declared], {})
        while True:
            inputs = [replace(info, shape=self._shape(info, array)) for info, array in fed]
            fixed = {x.name: _values(x, array).copy() for x, array in fed if x.name in self.fixed}
            try:
                return self.compiler(self.graph, inputs, fixed, self.options)
            except NotConstantError as error:
                if wanted := {source.name for source in error.inputs} - self.fixed:
                    self.fixed |= wanted
                elif self.is_static:
                    raise
                else:
                    self.is_static = True


def _values(info: TensorInfo, given: Array) -> Array:
    """It may be a tensor on a GPU."""
    if isinstance(given, np.ndarray):
        return given
    return np.array(given.tolist(), info.dtype).reshape(given.shape)
