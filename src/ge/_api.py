"""`ge.compile`, and `build`, through which every other entry point compiles a graph."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

from ge._base.concurrency import pausing_collection
from ge._base.discovery import load_entry_points
from ge._base.progress import report, showing_progress
from ge._build.file_cache import FileEntry
from ge._build.opening import open_model
from ge._compiler.options import PASS_ENTRY_POINTS, PASS_KEYS, PASS_PATH, Options
from ge._compiler.timing import timed
from ge._runtime.extras import Variables
from ge._runtime.limits import NO_LIMITS, Limits
from ge._runtime.model import Model, expect_device
from ge._runtime.om.offline import OfflineModel
from ge._runtime.signature import TensorInfo
from ge._runtime.threads import thread_count
from ge.error import InputError

# A cached file must start without the compiler, so that is imported only where it is needed.
if TYPE_CHECKING:
    from ge.graph import Graph
    from ge.graph.tensor_desc import Dimensions

Source: TypeAlias = object
"""Whatever `read_graph` takes. Most of those types are from packages that need not be installed."""

_LARGE_WEIGHTS = 2**25


def compile(
    source: Source,
    input_shapes: Mapping[str, Dimensions] | None = None,
    threads: int | None = None,
    device: str = "cpu",
    options: Mapping[str, Any] | None = None,
    *,
    example_inputs: object = None,
    precision: str | None = None,
    carry: Mapping[str, str] | None = None,
) -> Model:
    """Compile a graph, an ASCIR graph, an ONNX, PyTorch or TensorFlow model, or a path.

    `input_shapes` replaces the shapes of the inputs that it names. A size is a number, a symbol's
    name, or -1 to keep the source's symbol. `threads` defaults to the cores that this process may
    use. The options are "target" (such as "avx512vnni", "avx2" or "neon", or a list of them), and
    "winograd", "streams", "fusion" and "reuse_memory", which False turns off. `device` is "cpu" or
    "cuda", where the option "tf32" lets matrix products round their operands. Registered passes
    run first, as "optimization_switch", "fusion_switch_file" and "export_compile_stat" direct.

    A PyTorch module needs `example_inputs`: the arguments of its `forward`, as a tuple or a dict.
    `precision` rounds the weights to "float16", "bfloat16", "int8" or "int4"; with the last two,
    each layer's input is rounded to 8 bits too. `carry` names outputs, each with the input that it
    is in the next run: see `Model.new_state`.
    """
    is_module = isinstance(source, getattr(sys.modules.get("torch.nn"), "Module", ()))
    if is_module and example_inputs is None and not isinstance(input_shapes, Mapping):
        example_inputs, input_shapes = input_shapes, None  # as `torch.export` takes them
    for name, table in (("input_shapes", input_shapes), ("options", options)):
        if table is not None and not isinstance(table, Mapping):
            raise TypeError(f"{name} must be a dict, not {type(table).__name__}")
    expect_device(device)
    threads, chosen = thread_count(threads), Options.of({"carry": carry, **(options or {})})
    chosen = replace(chosen, device=device, precision=precision)
    if options and not options.keys().isdisjoint(PASS_KEYS):
        from ge.passes.switches import with_switches

        chosen = with_switches(chosen, options)
    shapes, variables = input_shapes or {}, Variables()
    if example_inputs is not None or is_module:
        from ge.frontends.torch.modules import export_module

        source = export_module(source, example_inputs, shapes)
    may_rewrite = chosen.passes.switches or has_passes()
    entry = None if may_rewrite else FileEntry.of(source, shapes, chosen)
    if entry and (offline := entry.read()):
        return open_model(offline, threads, variables, chosen)
    model = open_model(
        _compiled(source, shapes, chosen, variables, entry), threads, variables, chosen
    )
    if model.weight_bytes >= _LARGE_WEIGHTS:
        gc.collect()  # a graph has cycles, which would keep a second copy of the weights for long
    return model


@pausing_collection()
@showing_progress("ge is compiling")
def _compiled(
    source: Source,
    shapes: Mapping[str, Dimensions],
    options: Options,
    variables: Variables,
    entry: FileEntry | None,
) -> OfflineModel:
    from ge._build.inputs import bound_by, describe_inputs
    from ge.frontends import read_graph, read_lone_file

    report("reading the model")
    graph, is_alone = read_lone_file(entry.file) if entry else (read_graph(source, shapes), False)
    inputs, options = describe_inputs(graph, shapes), replace(options, caches_code=not is_alone)
    offline = build(bound_by(graph, shapes), inputs, options, variables)
    if entry and is_alone:
        entry.write(offline)
    return offline


def build(
    graph: Graph,
    inputs: Sequence[TensorInfo],
    options: Options,
    variables: Variables | None = None,
    limits: Limits = NO_LIMITS,
    metadata: Mapping[str, Any] | None = None,
) -> OfflineModel:
    """Run the user's passes, and compile the graph that they leave."""
    from ge._build.dumping import start_dumps
    from ge._build.road import offline_model

    with timed("run_passes"):
        rewritten = apply_passes(graph, inputs, options)
    if options.precision:
        from ge._build.narrowing import narrowed

        with timed("narrow_weights"):
            rewritten = narrowed(rewritten, options.precision, options.kept_layers)
        metadata = {**(metadata or {}), "precision": options.precision}
    dump_built = start_dumps(rewritten, inputs, graph)
    offline = offline_model(rewritten, inputs, options, variables or Variables(), limits, metadata)
    if offline.compiled:
        dump_built(offline.compiled)
    return offline


def apply_passes(graph: Graph, inputs: Sequence[TensorInfo], options: Options) -> Graph:
    """A copy that the registered passes have rewritten, or the graph itself if none is on."""
    if not _discover_passes():
        return graph
    from ge.passes.pipeline import run_registered

    return run_registered(graph, inputs, options.passes)


def has_passes() -> bool:
    if not _discover_passes():
        return False
    from ge.passes import get_registered_passes

    return bool(get_registered_passes())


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
