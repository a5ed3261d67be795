"""`ge.compile`: from any source to a model."""

from __future__ import annotations

import difflib
import gc
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from ge.backends.cpu.emit.pool import MOST_THREADS
from ge.compiler.options import Options
from ge.compiler.pipeline import optional_inputs
from ge.compiler.variants import compile_or_defer
from ge.error import InputError, ShapeError, UnsupportedError
from ge.executor.extended import ExtendedModel, Extras, Variables
from ge.executor.model import Model
from ge.executor.signature import TensorInfo
from ge.executor.threads import default_threads
from ge.frontends import read_graph
from ge.graph import Graph, Node
from ge.graph.checks import expect_integer
from ge.graph.tensor_desc import UNKNOWN_DIM, UNKNOWN_DIM_NUM, Dimensions, dimensions_of
from ge.ops import state

if TYPE_CHECKING:
    import onnx

Source: TypeAlias = "Graph | onnx.ModelProto | str | os.PathLike[str]"

_LARGE_WEIGHTS = 2**25


def compile(
    source: Source,
    input_shapes: Mapping[str, Dimensions] | None = None,
    threads: int | None = None,
    device: str = "cpu",
    options: Mapping[str, Any] | None = None,
) -> Model:
    """Compile a graph, an ONNX model or the path of one.

    `input_shapes` replaces the shapes of the inputs that it names. A size is a number, a symbol's
    name, or -1 to keep the source's symbol. `threads` defaults to the cores that this process may
    use. The options are "target" ("avx512", "avx2", "x86-64" or "neon"), and "winograd" and
    "streams", which False turns off.
    """
    for name, table in (("input_shapes", input_shapes), ("options", options)):
        if table is not None and not isinstance(table, Mapping):
            raise TypeError(f"{name} must be a dict, not {type(table).__name__}")
    if device != "cpu":
        raise UnsupportedError(f'there is no device "{device}": the only one is "cpu"')
    threads = default_threads() if threads is None else expect_integer(threads, "threads")
    if not 1 <= threads <= MOST_THREADS:
        raise InputError(f"threads must be from 1 to {MOST_THREADS}, not {threads}")
    chosen, graph = Options.of(options or {}), read_graph(source)
    inputs = describe_inputs(graph, input_shapes or {})
    model = build_model(graph, inputs, chosen, threads, Variables())
    del graph
    if model.weight_bytes >= _LARGE_WEIGHTS:
        gc.collect()  # a graph has cycles, which would keep a second copy of the weights for long
    return model


def build_model(
    graph: Graph, inputs: Sequence[TensorInfo], options: Options, threads: int, variables: Variables
) -> Model:
    def build(*further: TensorInfo) -> Model:
        return Model(compile_or_defer(graph, [*inputs, *further], options), threads)

    optional = {
        name: TensorInfo(name, node.attributes["value"].numpy().dtype, None)
        for name, node in optional_inputs(graph).items()
    }
    nodes = enumerate(graph.input_nodes())
    references = {state.reference_name(x.name): n for n, x in nodes if x.type == "RefData"}
    if (initial := state.initial_values(graph)) or optional or references:
        extras = Extras(tuple(inputs), len(graph.outputs()), optional, initial, references)
        return ExtendedModel(extras, variables, build)
    return build()


def describe_inputs(graph: Graph, shapes: Mapping[str, Dimensions]) -> list[TensorInfo]:
    nodes = graph.input_nodes()
    names = [node.name for node in nodes]
    for name in shapes:
        if name not in names:
            hint = "".join(
                f' (is it "{x}"?)' for x in difflib.get_close_matches(str(name), names, 1)
            )
            raise InputError(f'there is no input "{name}"{hint}: the model has {", ".join(names)}')
    return [_describe_input(node, shapes.get(node.name)) for node in nodes]


def _describe_input(node: Node, given: Dimensions | None) -> TensorInfo:
    description = node.outputs[0].description
    shape = declared = description.declared_shape
    if given is not None:
        try:
            shape = dimensions_of(given, f'the shape of "{node.name}"')
        except (TypeError, ValueError) as problem:
            raise ShapeError(str(problem)) from None
        if declared is not None and len(declared) == len(shape):
            pairs = zip(shape, declared, strict=True)
            shape = [
                old if new == UNKNOWN_DIM and isinstance(old, str) else new for new, old in pairs
            ]
    if shape == [UNKNOWN_DIM_NUM]:
        shape = None
    if shape is not None:
        shape = [f"{node.name}.{axis}" if n == UNKNOWN_DIM else n for axis, n in enumerate(shape)]
    return TensorInfo(node.name, description.data_type.dtype, None if shape is None else (*shape,))
