"""`ge compile`: a function for each output format, which returns the text to print."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ge._api import build
from ge._base.paths import expect_name_for
from ge._build.inputs import bound_by, describe_inputs
from ge._compiler.options import Options
from ge._compiler.timing import timed
from ge._runtime.boundary import presented
from ge._runtime.om.offline import expect_offline_name
from ge._runtime.signature import TensorInfo
from ge._tools.cli.outputs import refuse_replacing
from ge._tools.cli.shapes import parse_shapes
from ge.error import InputError
from ge.frontends import read_graph
from ge.graph import Graph


def parse_carry(texts: Sequence[str]) -> tuple[tuple[str, str], ...]:
    for text in (text for text in texts if text.count("=") != 1):
        raise InputError(f'--carry takes output=input, not "{text}"')
    return tuple((text.partition("=")[0], text.partition("=")[2]) for text in texts)


def to_offline_model(
    path: Path, shapes: Sequence[str], options: Options, output: Path | None, external_weight: int
) -> str:
    refuse_replacing(path, output := output or Path(f"{path.stem}.om"))
    expect_offline_name(output)
    offline = build(*_read(path, shapes), options)
    with timed("save_model"):
        offline.save(output, external_weight)
    code = f"{len(offline.compiled.kernels)} kernels" if offline.compiled else "no code yet"
    ports = presented(offline.inputs, offline.description.inputs)
    inputs = "".join(f"\n  input  {each}" for each, _ in ports)
    return f"{output}: {code} for {options.target_names}{inputs}"


def to_c(
    path: Path,
    shapes: Sequence[str],
    options: Options,
    folder: Path | None,
    name: str | None,
    system: str | None,
) -> str:
    from ge._tools.deploy import emit_c

    if folder and not folder.is_dir():
        expect_name_for("a folder", folder)
    name = name or re.sub(r"^(?![A-Za-z])", "model_", re.sub(r"\W", "_", path.stem, flags=re.ASCII))
    written = emit_c(*_read(path, shapes), options, folder or Path(), name, system=system)
    return "\n".join(map(str, written))


def _read(path: Path, shapes: Sequence[str]) -> tuple[Graph, list[TensorInfo]]:
    with timed("read_model"):
        graph = read_graph(path, stated := parse_shapes(shapes))
    return bound_by(graph, stated), describe_inputs(graph, stated)


def timings_text(seconds: Mapping[str, float]) -> str:
    total = sum(seconds.values())
    rows = [*seconds.items(), ("total", total)]
    return "\n".join(f"{name:<22}{each:8.3f} s {each / total:6.0%}" for name, each in rows)
