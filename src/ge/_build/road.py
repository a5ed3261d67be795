"""Compiles a request, through the cache, to code and to the contents of an .om file.

Every entry point comes through here.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from ge._base.version import VERSION
from ge._build.buffers import buffers_of
from ge._build.cache import Cache
from ge._build.carrying import carried_pairs
from ge._build.inputs import description_of, extras_of, output_names
from ge._build.pipeline import run_pipeline
from ge._build.places import Places
from ge._build.request import Request, StoredGraph
from ge._compiler.driver import is_watched
from ge._compiler.loops.tensor import NotConstantError
from ge._compiler.options import Options
from ge._compiler.timing import timed
from ge._runtime.executable import Compiled
from ge._runtime.extras import Variables, described
from ge._runtime.fleet import Fleet
from ge._runtime.limits import NO_LIMITS, Limits
from ge._runtime.om.offline import OfflineModel
from ge._runtime.signature import TensorInfo
from ge._runtime.variants import Code
from ge.error import GeError
from ge.graph import Graph
from ge.graph.files.encoding import with_files_read
from ge.graph.node import in_dependency_order
from ge.ops import find_definition
from ge.ops.core.lowering import refuse_unsupported
from ge.ops.core.state import with_nested


def code_for(request: Request) -> Code:
    """The request's code, from the cache or else from the pipeline."""
    if request.options.device != "cpu":
        return cast(Code, run_pipeline(request))  # Triton has a cache of its own
    source, cache, places = (
        request.source,
        Cache(request.options.cache_folder),
        Places(request.source.graph),
    )
    key = None
    if cache.most_bytes and request.options.caches_code and not _has_custom_operators(source.graph):
        key = source.digests.key(_description(request))
    code = cache.read_code(key, source.arrays) if key and not is_watched() else None
    if code is None:
        try:
            code = cast(Compiled, run_pipeline(request))
        except GeError as error:
            error.args = (places.in_text(str(error)),)
            raise
        if key:
            with timed("write_cache"):
                cache.write_code(key, code, source.arrays)
    return replace(places.in_code(code), facts=request.facts)


def code_if_known(request: Request) -> Code | None:
    """The code, or None if compiling needs something that only a call shows, such as a rank."""
    if all(info.shape is not None for info in request.inputs):
        try:
            return code_for(request)
        except NotConstantError:
            if not request.inputs or request.options.c_prefix:  # no call could help
                raise
    refuse_unsupported(in_dependency_order(node for node, _ in request.source.graph.outputs()))
    return None


def offline_model(
    graph: Graph,
    inputs: Sequence[TensorInfo],
    options: Options,
    variables: Variables,
    limits: Limits = NO_LIMITS,
    metadata: Mapping[str, Any] | None = None,
) -> OfflineModel:
    """Compile a graph for storing, perhaps for another CPU. For a GPU the result has no code."""
    graph = with_files_read(graph)
    # GE checks a file against the device if it does not know the file's soc_version.
    metadata = {"soc_version": f"cpu-{options.target.name}", **(metadata or {})}
    metadata["anyge_version"] = VERSION
    with timed("encode_graph"):
        source, extras = StoredGraph.of_graph(graph, metadata), extras_of(graph)
    further = described(extras.held(variables)) if extras else None
    options = replace(options, carry=carried_pairs(options.carry, graph, inputs))
    names = (name for name in output_names(graph) if name not in dict(options.carry))
    outputs = tuple(TensorInfo(name, None, None) for name in names)
    model = OfflineModel(
        graph.name, source.encoded, source.arrays, (*inputs,), outputs, further,
        options.as_table(), limits, metadata, None, extras, description_of(graph),
    )  # fmt: skip
    request = Request(source, (*inputs, *(further or ())), options)
    if options.device == "cpu" and isinstance(code := code_if_known(request), Compiled):
        tensors = [code.binary.packing_of(array) or array for array in source.arrays]
        model = replace(model, tensors=tensors, outputs=code.outputs[: len(outputs)], compiled=code)
        if others := [
            replace(request, options=options.for_target(x)) for x in options.further_targets
        ]:
            model = replace(
                model, fleet=Fleet.of(code, (cast(Compiled, code_for(x)) for x in others))
            )
    return replace(model, buffers=buffers_of(graph, model))


def _description(request: Request) -> bytes:
    """The part of the cache key that is not the graph."""
    options, (values, answers) = request.options, request.facts
    fixed = sorted((name, array.tobytes()) for name, array in values.items())
    choices = (
        options.as_table(),
        options.target.processor,
        options.c_prefix,
        options.writes_in_place,
    )
    return repr((request.inputs, choices, fixed, answers)).encode()


def _has_custom_operators(graph: Graph) -> bool:
    """Such a graph is not cached: no key could cover all that a Python function depends on."""
    types = {node.type for node in with_nested(graph.nodes.values())}
    return any(each.is_custom for each in filter(None, map(find_definition, types)))
