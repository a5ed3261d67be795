"""`Session`: graphs under numbers, which share variables and options."""

from __future__ import annotations

from collections.abc import Sequence

from numpy.typing import ArrayLike

from ge._base.arrays import is_array
from ge._compat.building import Settings, failing_as
from ge._compat.building.settings import Process
from ge._compat.device.streams import STREAMS
from ge._runtime.extras import Variables
from ge.allocator import Allocator
from ge.distributed import launch
from ge.error import GeError
from ge.graph import Graph, Tensor
from ge.graph.checks import Uncopyable, expect, expect_integer, expect_options
from ge.session.added_graph import AddedGraph
from ge.session.asynchronous import RUN_ON_STREAM, run_on_stream, stream_name


class Session(Uncopyable):
    def __init__(self, options: dict[str, str] | None = None) -> None:
        with failing_as("CreateSession"):
            self._settings = Settings.parse(expect_options(options, "options"), "warn")
        self._variables = Variables()  # its graphs share them by name
        self._graphs: dict[int, AddedGraph] = {}

    def add_graph(
        self, graph_id: int, add_graph: Graph, options: dict[str, str] | None = None
    ) -> int:
        """The graph's options override the session's, and those the ones of `ge_initialize`."""
        graph, given = expect(add_graph, Graph, "add_graph"), expect_options(options, "options")
        with failing_as("AddGraph", graph_id=expect_integer(graph_id, "graph_id")):
            inherited = self._settings.over(_global_settings())
            if graph_id in self._graphs:
                raise GeError("that id is in use")
            settings = Settings.parse(given, "warn").over(inherited)
            launch.record_options(settings.given)
            self._graphs[graph_id] = AddedGraph(graph, settings, self._variables, graph_id)
        return 0

    def remove_graph(self, graph_id: int) -> None:
        with failing_as("RemoveGraph", graph_id=expect_integer(graph_id, "graph_id")):
            self._find(graph_id)
        del self._graphs[graph_id]

    def run_graph(self, graph_id: int, inputs: Sequence[Tensor | ArrayLike]) -> list[Tensor]:
        """The outputs in order. The descriptions of `inputs` replace the declared ones."""
        given = _expect_inputs(inputs)
        with failing_as("RunGraph", graph_id=expect_integer(graph_id, "graph_id")):
            _global_settings()
            added = self._find(graph_id)
            model = added.model_for(tensors := added.as_tensors(given))
            return [Tensor(output) for output in added.run(model, tensors)]

    def run_graph_with_stream_async(
        self, graph_id: int, stream: int, inputs: Sequence[Tensor | ArrayLike]
    ) -> list[Tensor]:
        """Queue a run on a stream from `acl.rt.create_stream`. The outputs are device tensors."""
        given = _expect_inputs(inputs)
        context = {"graph_id": expect_integer(graph_id, "graph_id"), "stream": stream_name(stream)}
        with failing_as(RUN_ON_STREAM, **context):
            _global_settings()
            queue, added = STREAMS[stream], self._find(graph_id)
            return run_on_stream(queue, added, added.as_tensors(given), context)

    def register_external_allocator(self, stream: int, allocator: Allocator) -> None:
        """The outputs of later runs on the stream go into the allocator's blocks."""
        expect(allocator, Allocator, "allocator")  # type: ignore[type-abstract]
        with failing_as("RegisterExternalAllocator", stream=stream_name(stream)):
            STREAMS[stream].allocator = allocator

    def unregister_external_allocator(self, stream: int) -> None:
        stream_name(stream)
        if found := STREAMS.items.get(stream):  # a destroyed one has dropped its allocator
            found.allocator = None

    def _find(self, graph_id: int) -> AddedGraph:
        if graph_id not in self._graphs:
            raise GeError("no graph has that id")
        return self._graphs[graph_id]


def _global_settings() -> Settings:
    if Process.settings is None:
        raise GeError("E10062: call GeApi.ge_initialize first")
    return Process.settings


def _expect_inputs(inputs: Sequence[Tensor | ArrayLike]) -> Sequence[Tensor | ArrayLike]:
    # A bare array would otherwise be taken for a list of its rows.
    given = inputs if isinstance(inputs, tuple) else expect(inputs, list, "inputs")
    for each in given:
        if not (is_array(each) or isinstance(each, Tensor | list | tuple | range | int | float)):
            raise TypeError(f"each input must be a Tensor or an array, not {type(each).__name__}")
    return given
