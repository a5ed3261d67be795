"""`Session`. As in GE, a graph compiles at its first run, for the tensors that it is fed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from numpy.typing import ArrayLike

from ge.api import build_model
from ge.compiler.options import Options
from ge.error import GeError, api_error
from ge.executor.extended import Variables
from ge.executor.model import Model
from ge.executor.signature import TensorInfo
from ge.executor.threads import default_threads
from ge.ge_global import GeApi
from ge.graph import Graph, Tensor
from ge.graph.checks import Uncopyable, expect, expect_integer, expect_options

_MOST_MODELS = 16  # for one graph, each compiled for other shapes or types


class Session(Uncopyable):
    def __init__(self, options: dict[str, str] | None = None) -> None:
        self.options = expect_options(options, "options")
        self._variables = Variables()  # its graphs share them by name
        self._graphs: dict[int, tuple[Graph, Callable[..., Model]]] = {}

    def add_graph(
        self, graph_id: int, add_graph: Graph, options: dict[str, str] | None = None
    ) -> int:
        graph = expect(add_graph, Graph, "add_graph")
        expect_options(options, "options")
        _check_ready("AddGraph", graph_id)
        if graph_id in self._graphs:
            raise api_error("AddGraph", "that id is in use", graph_id=graph_id)
        self._graphs[graph_id] = graph, lru_cache(_MOST_MODELS)(partial(self._compile, graph))
        return 0

    def remove_graph(self, graph_id: int) -> None:
        self._find("RemoveGraph", graph_id)
        del self._graphs[graph_id]

    def run_graph(self, graph_id: int, inputs: Sequence[Tensor | ArrayLike]) -> list[Tensor]:
        """The outputs in order. The shapes and types of `inputs` replace the declared ones."""
        # A bare array would otherwise be taken for a list of its rows.
        given = inputs if isinstance(inputs, tuple) else expect(inputs, list, "inputs")
        if any(each is None for each in given):
            raise TypeError("each input must be a Tensor or an array, not None")
        arrays = [(each if isinstance(each, Tensor) else Tensor(each)).numpy() for each in given]
        _check_ready("RunGraph", graph_id)
        graph, model_for = self._find("RunGraph", graph_id)
        if len(nodes := graph.input_nodes()) != len(arrays):
            problem = (
                f'E13025: graph "{graph.name}" takes {len(nodes)} inputs but got {len(arrays)}'
            )
            raise api_error("RunGraph", problem, graph_id=graph_id)
        fed = (TensorInfo(n.name, x.dtype, x.shape) for n, x in zip(nodes, arrays, strict=True))
        try:
            return [Tensor(output) for output in model_for(*fed).run(arrays)]
        except GeError as cause:
            raise api_error("RunGraph", str(cause), type(cause), graph_id=graph_id) from None

    def _find(self, api_name: str, graph_id: int) -> tuple[Graph, Callable[..., Model]]:
        if expect_integer(graph_id, "graph_id") not in self._graphs:
            raise api_error(api_name, "no graph has that id", graph_id=graph_id)
        return self._graphs[graph_id]

    def _compile(self, graph: Graph, *inputs: TensorInfo) -> Model:
        return build_model(graph, inputs, Options(), default_threads(), self._variables)


def _check_ready(api_name: str, graph_id: int) -> None:
    expect_integer(graph_id, "graph_id")
    if GeApi.options is None:
        raise api_error(api_name, "call GeApi.ge_initialize first", graph_id=graph_id)
