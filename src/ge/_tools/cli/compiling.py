"""`ge compile`. Each form of its output gives the text to print."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from ge import _api as api
from ge._base.paths import expect_name_for
from ge._build.inputs import bound_by
from ge._compiler.options import Options
from ge._runtime.om.offline import expect_offline_name
from ge._runtime.signature import TensorInfo
from ge._tools.cli.outputs import refuse_replacing
from ge._tools.cli.shapes import parse_shapes
from ge.frontends import read_graph
from ge.graph import Graph


def to_offline_model(
    path: Path, shapes: Sequence[str], options: Options, output: Path | None, external_weight: int
) -> str:
    refuse_replacing(path, output := output or Path(f"{path.stem}.om"))
    expect_offline_name(output)
    offline = api.compile_offline(*_read(path, shapes), options)
    offline.save(output, external_weight)
    code = f"{len(offline.compiled.kernels)} kernels" if offline.compiled else "no code yet"
    inputs = "".join(f"\n  input  {each}" for each in offline.inputs)
    return f"{output}: {code} for {options.target.name}{inputs}"


def to_c(
    path: Path, shapes: Sequence[str], options: Options, folder: Path | None, name: str | None
) -> str:
    from ge._build.deploy import emit_c

    if folder and not folder.is_dir():
        expect_name_for("a folder", folder)
    name = name or re.sub(r"^(?![A-Za-z])", "model_", re.sub(r"\W", "_", path.stem, flags=re.ASCII))
    return "\n".join(map(str, emit_c(*_read(path, shapes), options, folder or Path(), name)))


def _read(path: Path, shapes: Sequence[str]) -> tuple[Graph, list[TensorInfo]]:
    graph = read_graph(path, stated := parse_shapes(shapes))
    inputs = api.describe_inputs(graph, stated)
    return bound_by(graph, stated), inputs
