"""A model as an object file, a header and its weights, for programs that have no Python."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ge._api import build
from ge._base.files import make_folder, together, write_pieces
from ge._base.native import RUNTIME_HEADER
from ge._base.paths import path_of
from ge._build.carrying import carried_pairs
from ge._build.inputs import description_of
from ge._compiler.loops.tensor import NotConstantError
from ge._compiler.options import Options
from ge._runtime.extras import Variables
from ge._runtime.om.offline import OfflineModel
from ge._runtime.signature import TensorInfo
from ge._tools.deploy.header import model_header
from ge._tools.deploy.objects import for_c, object_file
from ge._tools.deploy.weights import WeightsFile
from ge.error import InputError, UnsupportedError
from ge.graph import Graph
from ge.graph.files.copying import copy_graph

_OUR_NAMES = ("ge", "ge_runtime")


def emit_c(
    graph: Graph,
    inputs: Sequence[TensorInfo],
    options: Options,
    folder: Path,
    name: str,
    shared: Variables | None = None,
    system: str | None = None,
) -> list[Path]:
    """Writes `name` with .o, .h and .weights, and ge_runtime.h. Gives their paths.

    A caller that keeps `shared` variables itself gets their new values as further outputs.
    """
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name) or name.lower() in _OUR_NAMES:
        raise InputError(
            f'"{name}" cannot name a model in C: use letters, digits and _, but not ge'
            "\n  hint: --name gives it another"
        )
    held, carried = (
        shared or Variables(),
        {x for _, x in carried_pairs(options.carry, graph, inputs)},
    )
    options = replace(for_c(options, name, system), writes_in_place=shared is None)
    offline = _built(*_with_last_inputs(graph, inputs, carried), options, held)
    compiled = offline.compiled
    assert compiled
    variables = offline.extras.held(held) if offline.extras else {}
    output_count = len(compiled.outputs if shared else offline.outputs)
    for info in compiled.outputs[output_count:]:
        is_variable = offline.extras and info.name in offline.extras.initial
        if is_variable and info not in compiled.inputs[len(inputs) :]:
            problem = "needs a first value, and must keep its shape and type, in a C program"
            raise UnsupportedError(f'variable "{info.name}" {problem}')
    weights = WeightsFile(compiled, offline.fleet, variables)
    state = [info for info in inputs if info.name in carried]
    code, prefix = object_file(offline.codes, options)
    files: dict[str, list[bytes | memoryview]] = {
        f"{name}.weights": weights.pieces,
        f"{name}.o": [code],
        f"{name}.h": [model_header(name, prefix, weights, state, output_count).encode()],
        RUNTIME_HEADER.name: [RUNTIME_HEADER.read_bytes()],
    }
    make_folder(folder := path_of(folder))
    with together():
        for file_name, content in files.items():
            write_pieces(folder / file_name, content)
    return [folder / file_name for file_name in files]


def _with_last_inputs(
    graph: Graph, inputs: Sequence[TensorInfo], names: set[str]
) -> tuple[Graph, list[TensorInfo]]:
    """In C, what the model holds follows what the caller gives."""
    graph = copy_graph(graph) if names else graph
    pairs = sorted(zip(inputs, graph.input_nodes(), strict=True), key=lambda x: x[0].name in names)
    for index, (_, node) in enumerate(pairs if names else ()):
        node.set_attr("index", index)
    return graph, [info for info, _ in pairs]


def _built(
    graph: Graph, inputs: Sequence[TensorInfo], options: Options, variables: Variables
) -> OfflineModel:
    """Compile the model, refusing any that would need the compiler or Python at run time."""
    for port in description_of(graph).structured_ports:
        what = port.form.container or "tensor of strings"
        raise UnsupportedError(f'"{port.name}" is a {what}, but a C program has only numbers')
    for info in (info for info in inputs if info.shape is None):
        raise UnsupportedError(f'a C program needs the rank of input "{info.name}": give its shape')
    try:
        offline = build(graph, inputs, options, variables)
    except NotConstantError as error:
        problem = f"a C program cannot compile at its first run, but {error}"
        raise UnsupportedError(problem) from None
    if offline.extras and offline.extras.references:
        raise UnsupportedError("a C program cannot have RefData inputs: use variables")
    for call in offline.compiled.binary.host_calls if offline.compiled else ():
        raise UnsupportedError(f"{call['title']}: it runs Python, which a C program cannot")
    return offline
