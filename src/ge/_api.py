"""`ge.compile`: from any source to a model."""

from __future__ import annotations

import gc
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any, TypeAlias

from ge._base.discovery import load_entry_points
from ge._build import road as offline_compiler
from ge._build.inputs import bound_by, describe_inputs
from ge._build.pipeline import compile_for_gpu
from ge._build.road import extras_of, graph_of, self_contained, uncompiled
from ge._build.variants import attempt, compile_if_known, first_question
from ge._compiler.options import PASS_ENTRY_POINTS, PASS_KEYS, PASS_PATH, Options
from ge._runtime.context import INTERFACE
from ge._runtime.extended import ExtendedModel, Extras, Variables
from ge._runtime.limits import NO_LIMITS, Limits
from ge._runtime.model import Model, expect_device
from ge._runtime.om.offline import OfflineModel
from ge._runtime.signature import TensorInfo
from ge._runtime.threads import thread_count
from ge.error import InputError
from ge.frontends import read_graph
from ge.graph import Graph
from ge.graph.tensor_desc import Dimensions

Source: TypeAlias = object
"""Whatever `read_graph` takes. Most of those types are from packages that need not be installed."""

_LARGE_WEIGHTS = 2**25

__all__ = [
    "apply_passes",
    "build_model",
    "compile",
    "compile_offline",
    "describe_inputs",
    "restore_model",
]


def compile(
    source: Source,
    input_shapes: Mapping[str, Dimensions] | None = None,
    threads: int | None = None,
    device: str = "cpu",
    options: Mapping[str, Any] | None = None,
) -> Model:
    """Compile a graph, an ASCIR graph, an ONNX, PyTorch or TensorFlow model, or a path.

    `input_shapes` replaces the shapes of the inputs that it names. A size is a number, a symbol's
    name, or -1 to keep the source's symbol. `threads` defaults to the cores that this process may
    use. The options are "target" ("avx512", "avx2", "sse4", "x86-64" or "neon"), and "winograd",
    "streams", "fusion" and "reuse_memory", which False turns off. `device` is "cpu" or "cuda",
    where the option "tf32" lets matrix products round their operands. Registered passes run
    first, as "optimization_switch", "fusion_switch_file" and "export_compile_stat" direct.
    """
    for name, table in (("input_shapes", input_shapes), ("options", options)):
        if table is not None and not isinstance(table, Mapping):
            raise TypeError(f"{name} must be a dict, not {type(table).__name__}")
    expect_device(device)
    threads = thread_count(threads)
    chosen = Options.of(options or {})
    if options and not options.keys().isdisjoint(PASS_KEYS):
        from ge.passes.switches import with_switches

        chosen = with_switches(chosen, options)
    graph = read_graph(source, input_shapes or ())
    inputs = describe_inputs(graph, input_shapes or {})
    graph = bound_by(graph, input_shapes or {})
    if device == "cuda":
        graph = self_contained(apply_passes(graph, inputs, chosen))
        offline = uncompiled(graph, inputs, chosen, NO_LIMITS, None, Variables())
        return model_on_gpu(offline, chosen, Variables())
    model = build_model(graph, inputs, chosen, threads, Variables())
    del graph
    if model.weight_bytes >= _LARGE_WEIGHTS:
        gc.collect()  # a graph has cycles, which would keep a second copy of the weights for long
    return model


def build_model(
    graph: Graph,
    inputs: Sequence[TensorInfo],
    options: Options,
    threads: int,
    variables: Variables,
    limits: Limits = NO_LIMITS,
    cache_folder: str | os.PathLike[str] | None = None,
) -> Model:
    rewritten = apply_passes(graph, inputs, options)
    offline = offline_compiler.compile_offline(
        rewritten, inputs, options, limits, None, variables, cache_folder, graph
    )
    return _assembled(offline, extras_of(rewritten, inputs), options, threads, variables)


def compile_offline(
    graph: Graph,
    inputs: Sequence[TensorInfo],
    options: Options,
    limits: Limits = NO_LIMITS,
    metadata: Mapping[str, Any] | None = None,
    variables: Variables | None = None,
    cache_folder: str | os.PathLike[str] | None = None,
) -> OfflineModel:
    """What an .om file holds. Its graph is the one that the passes leave."""
    rewritten = apply_passes(graph, inputs, options)
    return offline_compiler.compile_offline(
        rewritten, inputs, options, limits, metadata, variables, cache_folder, graph
    )


def _discover_passes() -> bool:
    """Whether there may be any. If nothing has imported `ge.passes`, this need not either."""
    if "ge.passes" not in sys.modules and not os.environ.get(PASS_PATH):
        load_entry_points(PASS_ENTRY_POINTS)
        return "ge.passes" in sys.modules
    from ge.passes.bootstrap import load_pass_plugins

    try:
        load_pass_plugins()
    except (OSError, ValueError) as problem:
        raise InputError(str(problem)) from None
    return True


def apply_passes(graph: Graph, inputs: Sequence[TensorInfo], options: Options) -> Graph:
    """A copy that the registered passes have rewritten, or the graph itself if none is on."""
    if not _discover_passes():
        return graph
    from ge.passes.pipeline import run_registered

    return run_registered(graph, inputs, options.passes)


def restore_model(offline: OfflineModel, threads: int, variables: Variables) -> Model:
    """A stored model that needs its graph: for its variables, or to be compiled here.

    Passes ran before it was stored, so they do not run again.
    """
    graph, stored = graph_of(offline), offline.compiled
    options = Options.of({**offline.options, "target": None})
    if stored and not stored.binary.runs_here():
        is_current = stored.binary.interface == INTERFACE
        cause = "cannot run here" if is_current else "is from another release"
        warnings.warn(
            f'the {stored.binary.target} code of model "{offline.name}" {cause}, so it is '
            f"compiled again for {options.target.name}; save it to keep that",
            stacklevel=4,
        )
        metadata = {key: value for key, value in offline.metadata.items() if key != "soc_version"}
        offline = offline_compiler.compile_offline(
            graph, offline.inputs, options, offline.limits, metadata, variables
        )
    return _assembled(offline, extras_of(graph, offline.inputs), options, threads, variables)


def _assembled(
    offline: OfflineModel,
    extras: Extras | None,
    options: Options,
    threads: int,
    variables: Variables,
) -> Model:
    # The caller's graph may change, and holding it would hold the weights twice.
    graph = cache(lambda: graph_of(offline))

    def build(*further: TensorInfo) -> Model:
        inputs, is_stored = [*offline.inputs, *further], further == (offline.further or ())
        code = offline.compiled if is_stored else compile_if_known(graph(), inputs, options)
        return Model(
            code, threads, offline, lambda: first_question(graph(), inputs, options), inputs
        )

    return ExtendedModel(extras, variables, build) if extras else build()


def model_on_gpu(offline: OfflineModel, options: Options, variables: Variables) -> Model:
    from ge._compiler.gpu.run.devices import find_device

    device, graph = find_device(), graph_of(offline)
    from ge._compiler.gpu.run.model import (
        DeviceModel,
    )  # it imports PyTorch, which is now known to exist

    def build(*further: TensorInfo) -> Model:
        inputs = [*offline.inputs, *further]
        request = graph, inputs, options, compile_for_gpu
        ask = partial(first_question, *request)
        return DeviceModel(attempt(*request), device, offline, ask, inputs)

    extras = extras_of(graph, offline.inputs)
    return ExtendedModel(extras, variables, build) if extras else build()
