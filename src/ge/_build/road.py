"""From a graph to all that an .om file holds, through the cache, and back to the graph."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ge._runtime.binary import Packing
from ge._build.cache import Cache, Key
from ge._build.dumping import start_dumps
from ge._compiler.options import Options
from ge._build.pipeline import optional_inputs, output_names
from ge._build.variants import compile_if_known
from ge.error import GeError
from ge._runtime.extended import Extras, Variables, described
from ge._runtime.limits import NO_LIMITS, Limits
from ge._runtime.om.offline import OfflineModel
from ge._runtime.signature import TensorInfo
from ge.graph import Graph, Tensor
from ge.graph.files import copy_graph, decode_graph, encode_graph
from ge.graph.node import Endpoint
from ge._compiler.loops.stages import Constant
from ge._base.types import Array
from ge.ops.core import state
from ge.ops import find_definition
from ge.ops.core.lowering import Lowering

_MOST_INLINE_BYTES = 256


def compile_offline(
    graph: Graph,
    inputs: Sequence[TensorInfo],
    options: Options,
    limits: Limits = NO_LIMITS,
    metadata: Mapping[str, Any] | None = None,
    variables: Variables | None = None,
    cache_folder: str | os.PathLike[str] | None = None,
    before_passes: Graph | None = None,
) -> OfflineModel:
    """The target may be one that this machine does not run. `before_passes` is only dumped."""
    graph = self_contained(graph)
    model = uncompiled(graph, inputs, options, limits, metadata, variables or Variables())
    further, outputs = model.further, model.outputs
    arrays = [model.tensor(position) for position in range(len(model.tensors))]
    cache, every = Cache(cache_folder), [*inputs, *(further or ())]
    dump_built = start_dumps(graph, inputs, before_passes)
    request = repr((every, model.options, options.target.processor)).encode()
    is_cached = cache.most_bytes and not _has_custom_operators(graph)
    key = Key([model.graph, request], [x.data for x in arrays]) if is_cached else None
    if key and (found := cache.read(key)):
        dump_built(found.compiled)
        return replace(found, limits=limits)
    if (compiled := compile_if_known(graph, every, options)) is None:
        return model
    dump_built(compiled)
    packings = compiled.binary.packings
    tensors: list[Packing | Array] = [packings.get((x.ctypes.data, x.size), x) for x in arrays]
    model = replace(
        model, tensors=tensors, outputs=compiled.outputs[: len(outputs)], compiled=compiled
    )
    if key:
        cache.write(key, model)
    return model


def uncompiled(
    graph: Graph,
    inputs: Sequence[TensorInfo],
    options: Options,
    limits: Limits,
    metadata: Mapping[str, Any] | None,
    variables: Variables,
) -> OfflineModel:
    """The graph alone, which is compiled wherever it is loaded."""
    arrays = list[Array]()
    positions: dict[tuple[int, int], int] = {}

    def set_aside(array: Array) -> int | None:
        if array.nbytes <= _MOST_INLINE_BYTES:
            return None
        flat = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        if (key := (flat.ctypes.data, flat.size)) not in positions:
            positions[key] = len(arrays)
            arrays.append(flat)
        return positions[key]

    # GE hands a file whose soc_version it does not know to a check of the device.
    metadata = {"soc_version": f"cpu-{options.target.name}", **(metadata or {})}
    encoded, extras = encode_graph(graph, set_aside, metadata), extras_of(graph, inputs)
    further = described(extras.held(variables)) if extras else None
    outputs = tuple(TensorInfo(name, None, None) for name in output_names(graph))
    return OfflineModel(
        graph.name, encoded, arrays, (*inputs,), outputs, further, options.as_table(), limits,
        metadata, None,
    )  # fmt: skip


def _has_custom_operators(graph: Graph) -> bool:
    """No key could cover all that a user's Python function depends on."""
    types = {node.type for node in state.with_nested(graph.nodes.values())}
    return any(each.is_custom for each in filter(None, map(find_definition, types)))


def graph_of(model: OfflineModel) -> Graph:
    return decode_graph(model.graph, model.tensor)


def extras_of(graph: Graph, inputs: Sequence[TensorInfo]) -> Extras | None:
    optional = {
        name: TensorInfo(name, node.attributes["value"].numpy().dtype, None)
        for name, node in optional_inputs(graph).items()
    }
    nodes = enumerate(graph.input_nodes())
    references = {state.reference_name(x.name): n for n, x in nodes if x.type == "RefData"}
    if (initial := state.initial_values(graph)) or optional or references:
        return Extras(tuple(inputs), len(graph.outputs()), optional, initial, references)
    return None


def self_contained(graph: Graph) -> Graph:
    """The graph with what its FileConstants read now. One that cannot be read fails if needed."""
    if not any(node.type == "FileConstant" for node in state.with_nested(graph.nodes.values())):
        return graph
    graph = copy_graph(graph)
    for node in state.with_nested(graph.nodes.values()):
        if node.type == "FileConstant":
            with suppress(GeError):
                (tensor,) = Lowering().lower([Endpoint(node, 0)])
                assert isinstance(tensor.source, Constant)
                node.type, node.attributes = "Const", {"value": Tensor(tensor.source.array)}
    return graph
