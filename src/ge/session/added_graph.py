"""A graph in a session. As in GE, it compiles at its first run, for the tensors that it is fed."""

from __future__ import annotations

import time
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from ge._api import build
from ge._base.arrays import is_array
from ge._base.types import Array
from ge._build.inputs import axes_tied_to
from ge._build.opening import open_model
from ge._compat.building import Settings, prepare
from ge._compat.building.aipp import feeds_aipp
from ge._compat.building.edits import label_input
from ge._compat.building.steps import report_build
from ge._compat.dumps.dumper import Dumper
from ge._runtime.extras import Variables
from ge._runtime.model import Model
from ge._runtime.signature import TensorInfo, as_array
from ge._runtime.threads import default_threads
from ge.error import InputError
from ge.graph import Format, Graph, Tensor
from ge.graph.files import copy_graph

_MOST_MODELS = 16  # for one graph, each compiled for other shapes, types or formats


class AddedGraph:
    def __init__(
        self, graph: Graph, settings: Settings, variables: Variables, graph_id: int = 0
    ) -> None:
        self.graph, self._inputs, self._limits = prepare(graph, settings)
        self._settings, self._variables = settings, variables
        self._stated = {*settings.input_shape, *settings.input_shape_range}.union(
            *self._limits.gears
        )
        self._stated |= {info.name for info in self._inputs if feeds_aipp(self.graph, info.name)}
        self._tied_axes = axes_tied_to(self.graph, self._stated)
        self._model_for = lru_cache(_MOST_MODELS)(self._compile)
        request, device = settings.dump_request(), settings.given.get("device_id", 0)
        self._dumper = request and Dumper(request, device, graph.name, graph_id)

    def run(self, model: Model, tensors: Sequence[Tensor]) -> list[Array]:
        """Run a model that `model_for` gave."""
        arrays = [tensor.numpy() for tensor in tensors]
        return self._dumper.run(model, arrays) if self._dumper else model.run(arrays)

    def as_tensors(self, given: Sequence[Any]) -> list[Tensor]:
        """A list or a number has no type of its own, and takes the declared one."""
        self._expect_count(len(given))
        return [
            x if isinstance(x, Tensor) else Tensor(x if is_array(x) else as_array(x, declared))
            for x, declared in zip(given, self._inputs, strict=True)
        ]

    def _expect_count(self, count: int) -> None:
        if count != len(self._inputs):
            raise InputError(
                f'E13025: graph "{self.graph.name}" takes {len(self._inputs)} inputs '
                f"but got {count}"
            )

    def model_for(self, tensors: Sequence[Tensor]) -> Model:
        self._expect_count(len(tensors))
        inputs = self.inputs_for([tensor.numpy() for tensor in tensors])
        return self._model_for(inputs, tuple(tensor.format for tensor in tensors))

    def inputs_for(self, arrays: Sequence[Array] | None) -> tuple[TensorInfo, ...]:
        """Without arrays, they are the declared ones."""
        return tuple(self._inputs if arrays is None else map(self._described, self._inputs, arrays))

    def labelled(self, formats: Sequence[Format]) -> Graph:
        """The graph for inputs of these formats. A bare array's, which is ND, changes nothing."""
        if all(layout is Format.FORMAT_ND for layout in formats):
            return self.graph
        graph = copy_graph(self.graph)
        for node, layout in zip(graph.input_nodes(), formats, strict=True):
            if layout is not Format.FORMAT_ND:
                label_input(node, layout)
        return graph

    def _described(self, declared: TensorInfo, fed: Array) -> TensorInfo:
        """What is fed replaces what the graph declares, but not what follows from the options."""
        shape: tuple[int | str, ...] = fed.shape
        tied, keeps_unknown = self._tied_axes[declared.name], self._settings.keeps_unknown_sizes
        has_rank = len(declared.shape or ()) == fed.ndim
        if declared.shape is not None and (
            declared.name in self._stated or (tied and not has_rank)
        ):
            shape = declared.shape
        elif has_rank:
            shape = tuple(
                old if axis in tied or (keeps_unknown and isinstance(old, str)) else fed.shape[axis]
                for axis, old in enumerate(declared.shape or ())
            )
        return TensorInfo(declared.name, fed.dtype, shape)

    def _compile(self, inputs: Sequence[TensorInfo], formats: Sequence[Format]) -> Model:
        started, graph, settings = time.perf_counter(), self.labelled(formats), self._settings
        offline = build(graph, inputs, settings.options, self._variables, self._limits)
        model = open_model(offline, default_threads(), self._variables, settings.options)
        report_build(settings, graph, inputs, started)
        return model
