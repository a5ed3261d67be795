"""`ge answer FOLDER`: serves the C library (see `_base/native/source/requests.c`).

The folder holds `request.json` and the graphs. The results are written there too, ending with a
file named `error`, which is empty if all went well.
"""

from __future__ import annotations

import json
import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ge import offline_compile
from ge._base.paths import path_of
from ge._base.types import Array
from ge._compat.building import Settings, prepare
from ge._compat.building.notices import note_no_dumps
from ge._runtime.context import INTERFACE
from ge._runtime.extras import Variables
from ge._tools.atc.frameworks import find_framework
from ge._tools.cli.text import plain_warnings
from ge._tools.deploy import emit_c
from ge.error import GeError, InputError, UnsupportedError
from ge.graph import DataType, Format
from ge.graph.files.dumps import Detail, write_dumps
from ge.graph.files.encoding import Encoder, serialised, with_files_read
from ge.graph.files.writing import Writer
from ge.graph.loading import load_graph
from ge.graph.types import DumpFormat
from ge.session.added_graph import AddedGraph

_PARSER_OPTIONS = {
    "input_shape", "input_format", "input_fp16_nodes", "out_nodes", "log",
    "enable_scope_fusion_passes", "is_input_adjust_hw_layout", "is_output_adjust_hw_layout",
}  # fmt: skip
_EXPORT = '#include "model.h"\nconst ge_program *ge_program_address = &model_program;\n'
_LINKING = "-shared -fPIC -Wl,-Bsymbolic -o model.so export.c model.o -lm -pthread"


def answer(folder: Path) -> None:
    request, problem = json.loads((folder / "request.json").read_bytes()), ""
    try:
        with plain_warnings("[WARNING] ES: "):
            actions = {"load": _load, "build": _build, "dump": _dump, "read": _read}
            actions[request["action"]](folder, request)
    except GeError as error:
        problem = f"{type(error).__name__}: {error}"
    (folder / "error").write_text(problem, encoding="utf-8", errors="replace")


def _layered(layers: Sequence[dict[str, str]]) -> Settings:
    settings = Settings()
    for layer in layers:
        settings = Settings.parse(layer, "warn").over(settings)
    return settings


def _stand_in(description: Sequence[int]) -> Array:
    data_type, _, *shape = description
    return np.broadcast_to(np.zeros((), DataType(data_type).dtype), shape)


def _load(folder: Path, request: dict[str, Any]) -> None:
    """Compile and link the shared library that a C session loads."""
    if request["interface"] != INTERFACE:
        raise UnsupportedError("the ES base library is from another release: build it again")
    settings, fed = _layered(request["options"][0]), request["inputs"]
    note_no_dumps(settings.enable_dump, "only a Python session dumps tensors")
    variables = Variables({name: _stand_in(each) for name, each in request["variables"].items()})
    added = AddedGraph(load_graph(folder / "0.air"), settings, variables)
    inputs = added.inputs_for(None if fed is None else list(map(_stand_in, fed)))
    graph = added.labelled([Format(each[1]) for each in fed or ()])
    emit_c(
        graph,
        inputs,
        settings.options,
        folder,
        "model",
        variables,
    )
    (folder / "export.c").write_text(_EXPORT, encoding="utf-8")
    linker = shlex.split(os.environ.get("CC") or "cc")
    try:
        subprocess.run([*linker, *_LINKING.split()], cwd=folder, check=True)
    except (OSError, subprocess.CalledProcessError) as problem:
        raise UnsupportedError(
            f"a session links with the compiler that CC names: {problem}"
        ) from None


def _build(folder: Path, request: dict[str, Any]) -> None:
    members = []
    for position, layers in enumerate(request["options"]):
        settings = Settings.parse(layers[-1]).over(_layered(layers[:-1]))
        if settings.external_weight:
            raise UnsupportedError(
                "a model that C builds holds its weights: use atc for external ones"
            )
        graph = load_graph(folder / f"{position}.air")
        members.append(offline_compile.GraphWithOptions(graph, dict(settings.given)))
    if len(members) > 1:
        offline_compile.bundle_save_model(
            folder / "model", offline_compile.bundle_build_model(members)
        )
    else:
        model = offline_compile.build_model(members[0].graph, members[0].build_options)
        offline_compile.save_model(folder / "model", model)


def _read(folder: Path, request: dict[str, Any]) -> None:
    """Turn any model into the one form of .air that C reads. The options are a parser's."""
    flags = {key: text for layer in request["options"] for key, text in layer.items()}
    name, settings = flags.pop("output", ""), Settings.parse(flags)
    if others := settings.given.keys() - _PARSER_OPTIONS:
        raise InputError(f"E10001: {min(others)} is an option of a build, not of a parser")
    path = path_of(os.fsdecode((folder / "path").read_bytes()))
    read = find_framework(str(request["framework"])).read(path, settings.given)
    graph, inputs, _ = prepare(read, settings)
    for node, info in zip(graph.input_nodes(), inputs, strict=True):
        if settings.input_shape and info.shape is not None:
            node.outputs[0].description.set_shape(info.shape)
    graph.rename(name or graph.name)
    model = Encoder(Writer()).model(with_files_read(graph), {})
    (folder / "0.air").write_bytes(serialised(model))


def _dump(folder: Path, request: dict[str, Any]) -> None:
    graph, writer = load_graph(folder / "0.air"), (os.getppid(), request["count"])
    write_dumps(graph, [DumpFormat(request["format"])], request["suffix"], Detail.ALL, 0, writer)
