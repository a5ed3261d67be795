"""What `ge run`, `bench` and `explain` share: a compiled model with inputs to feed it."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import ge
from ge._base.paths import path_of
from ge._build.loading import load
from ge._runtime.model import Model
from ge._runtime.om.container import is_offline
from ge._runtime.signature import TensorInfo, expect_inputs
from ge._tools.cli.arrays import random_input, read_inputs, save_arrays
from ge._tools.cli.outputs import is_for_one_array
from ge._tools.cli.shapes import parse_fixed_shapes, settle_shapes
from ge.error import InputError, ShapeError

if TYPE_CHECKING:
    from ge._base.types import Array
    from ge.graph import Graph


@dataclass
class Job:
    path: Path
    model: Model
    feeds: dict[str, Array]
    random_inputs: list[str]
    outputs: list[Array]
    first_answer_seconds: float
    device: str
    open_sizes: bool

    def save_outputs(self, path: Path) -> None:
        names = (info.name for info in self.model.outputs)
        save_arrays(dict(zip(names, self.outputs, strict=True)), path)


# A local .om file needs neither a front end nor the compiler, which are slow to import.


def _path(model: str) -> Path:
    if "://" not in model:
        return path_of(model)
    from ge.frontends import model_path

    return model_path(model)


def _read(
    path: Path, stated: Iterable[str], threads: int | None, device: str
) -> tuple[Model | Graph, Sequence[TensorInfo], list[str]]:
    """The model or graph, its inputs, and the symbols for which inputs may have different sizes."""
    if is_offline(path):
        model = load(path, threads, device)  # it checks its symbols when it runs
        sizes = (size for each in model.inputs for size in each.shape or ())
        return model, model.inputs, [size for size in sizes if isinstance(size, str)]
    from ge._build.inputs import describe_inputs
    from ge.frontends import read_graph
    from ge.graph.names import LOOSE_SYMBOLS

    graph = read_graph(path, stated)
    return graph, describe_inputs(graph, {}), graph.attributes.get(LOOSE_SYMBOLS, [])


def start_job(
    model: str,
    input_texts: Sequence[str],
    shape_texts: Sequence[str],
    threads: int | None,
    seed: int,
    report: Callable[[str], None],
    device: str = "cpu",
    output: Path | None = None,
    options: Mapping[str, Any] | None = None,
    open_sizes: bool = False,
) -> Job:
    """Compile for the inputs' exact shapes, or with the file's `open_sizes`, and run once. With no
    input files, all are random."""
    stated, path = parse_fixed_shapes(shape_texts), _path(model)
    report(f"Reading {path.name}")
    began = time.perf_counter()
    source, inputs, loose = _read(path, stated, threads, device)
    if isinstance(source, Model) and (options or open_sizes):
        raise InputError(f"{path} is compiled already, so options for compiling cannot apply")
    count = len(source.outputs if isinstance(source, Model) else source.outputs())
    if output and is_for_one_array(output) and count != 1:
        problem = f"holds one array, but the model has {count} outputs"
        raise InputError(f"{output} {problem}\n  hint: an .npz file holds them all")
    expect_inputs(stated, names := [each.name for each in inputs])
    feeds = read_inputs(input_texts, names)
    missing = [each for each in inputs if each.name not in feeds]
    if unstated := [each for each in missing if feeds and each.name not in stated]:
        listed = "".join(f"\n  missing {each}" for each in unstated)
        raise InputError(f"give every input a file, or a --shape to make it random{listed}")
    for name, array in feeds.items():
        if stated.setdefault(name, array.shape) != array.shape:
            raise ShapeError(f'input "{name}" has shape {list(array.shape)}, unlike its --shape')
    shapes, random = settle_shapes(inputs, stated, loose), np.random.default_rng(seed)
    feeds |= {each.name: random_input(each, shapes[each.name], random) for each in missing}
    if not isinstance(source, Model):
        report(f"Compiling {len(source.nodes)} nodes")
        source = ge.compile(source, {} if open_sizes else shapes, threads, device, options)
    report("Running")
    outputs = source.run(feeds)
    seconds = time.perf_counter() - began
    made_up = [each.name for each in missing]
    return Job(path, source, feeds, made_up, outputs, seconds, device, open_sizes)
