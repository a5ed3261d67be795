"""What `ge run`, `bench` and `explain` share: a compiled model with inputs to feed it."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ge import api
from ge.cli.arrays import random_input, read_inputs, save_arrays
from ge.cli.outputs import is_for_one_array
from ge.cli.shapes import parse_fixed_shapes, settle_shapes
from ge.error import InputError, ShapeError
from ge.executor.container import is_offline
from ge.executor.model import Model
from ge.executor.signature import expect_inputs
from ge.frontends import model_path, read_graph
from ge.loading import load
from ge.loops.types import Array


@dataclass
class Job:
    path: Path
    model: Model
    feeds: dict[str, Array]
    random_inputs: list[str]
    outputs: list[Array]
    first_answer_seconds: float
    device: str

    def save_outputs(self, path: Path) -> None:
        names = (info.name for info in self.model.outputs)
        save_arrays(dict(zip(names, self.outputs, strict=True)), path)


def start_job(
    model: str,
    input_texts: Sequence[str],
    shape_texts: Sequence[str],
    threads: int | None,
    seed: int,
    report: Callable[[str], None],
    device: str = "cpu",
    output: Path | None = None,
) -> Job:
    """Compile for the inputs' exact shapes, and run once. With no input files, all are random."""
    stated, path = parse_fixed_shapes(shape_texts), model_path(model)
    report(f"Reading {path.name}")
    began = time.perf_counter()
    source = load(path, threads, device) if is_offline(path) else read_graph(path, stated)
    count = len(source.outputs if isinstance(source, Model) else source.outputs())
    if output and is_for_one_array(output) and count != 1:
        problem = f"holds one array, but the model has {count} outputs"
        raise InputError(f"{output} {problem}\n  hint: an .npz file holds them all")
    inputs = source.inputs if isinstance(source, Model) else api.describe_inputs(source, {})
    expect_inputs(stated, names := [each.name for each in inputs])
    feeds = read_inputs(input_texts, names)
    missing = [each for each in inputs if each.name not in feeds]
    if unstated := [each for each in missing if feeds and each.name not in stated]:
        listed = "".join(f"\n  missing {each}" for each in unstated)
        raise InputError(f"give every input a file, or a --shape to make it random{listed}")
    for name, array in feeds.items():
        if stated.setdefault(name, array.shape) != array.shape:
            raise ShapeError(f'input "{name}" has shape {list(array.shape)}, unlike its --shape')
    shapes, random = settle_shapes(inputs, stated), np.random.default_rng(seed)
    feeds |= {each.name: random_input(each, shapes[each.name], random) for each in missing}
    if not isinstance(source, Model):
        report(f"Compiling {len(source.nodes)} nodes")
        source = api.compile(source, shapes, threads, device)
    report("Running")
    outputs = source.run(feeds)
    seconds = time.perf_counter() - began
    return Job(path, source, feeds, [each.name for each in missing], outputs, seconds, device)
