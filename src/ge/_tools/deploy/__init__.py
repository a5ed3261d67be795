"""A model as an object file, a header and its weights, for programs that have no Python."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ge._api import build
from ge._base.arrays import ALIGNMENT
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
from ge._tools.deploy.checksum import weights_checksum
from ge._tools.deploy.header import Layout, model_header
from ge.error import InputError, UnsupportedError
from ge.graph import Graph
from ge.graph.files.copying import copy_graph

_OUR_NAMES = ("ge", "ge_runtime")
_BLANK_STAMP = "DIGEST0OF0ITS0CODE"


def emit_c(
    graph: Graph,
    inputs: Sequence[TensorInfo],
    options: Options,
    folder: Path,
    name: str,
    shared: Variables | None = None,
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
    options = replace(options, c_prefix=_prefix(name), writes_in_place=shared is None)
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
    pieces: list[bytes | memoryview] = [compiled.binary.weights.data]
    offsets = {}
    for variable, value in variables.items():
        offsets[variable] = ALIGNMENT + sum(map(len, pieces))
        pieces.append(np.ascontiguousarray(value).tobytes())
    pieces.append(bytes(-sum(map(len, pieces)) % ALIGNMENT))
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    # The hexadecimal digest is as long as `ALIGNMENT`, so the weights after it stay aligned.
    identity = digest.hexdigest()
    pieces.insert(0, identity.encode())
    layout = Layout(identity, sum(map(len, pieces)), weights_checksum(pieces), offsets)
    state = [info for info in inputs if info.name in carried]
    code, prefix = _stamped(compiled.binary.code, name)
    files: dict[str, list[bytes | memoryview]] = {
        f"{name}.weights": pieces,
        f"{name}.o": [code],
        f"{name}.h": [model_header(name, prefix, compiled, state, output_count, layout).encode()],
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


def _prefix(name: str, stamp: str = _BLANK_STAMP) -> str:
    return f"{name}_{stamp}_"


def _stamped(code: bytes, name: str) -> tuple[bytes, str]:
    """Put the code's digest into its exported names. Returns the code and the names' new prefix.

    The header uses these names, so it links only with this object file. The header also identifies
    the weights, so all three files must match.
    """
    prefix = _prefix(name, hashlib.sha256(code).hexdigest()[: len(_BLANK_STAMP)])
    return code.replace(_prefix(name).encode(), prefix.encode()), prefix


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
