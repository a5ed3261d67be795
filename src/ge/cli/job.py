"""What `ge run` and `ge bench` have in common: a compiled model with inputs to feed it."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ge import api
from ge.cli.sources import model_path, parse_shapes, random_input, read_inputs, settle_shapes
from ge.error import InputError, ShapeError
from ge.executor.model import Model
from ge.frontends import read_graph
from ge.loops.types import Array


@dataclass
class Job:
    path: Path
    model: Model
    feeds: dict[str, Array]
    random_inputs: list[str]
    outputs: list[Array]
    first_answer_seconds: float


def start_job(
    model: str,
    input_texts: Sequence[str],
    shape_texts: Sequence[str],
    threads: int | None,
    seed: int,
    report: Callable[[str], None],
) -> Job:
    """Compile for the inputs' exact shapes, and run once. With no input files, all are random."""
    stated, path = parse_shapes(shape_texts), model_path(model)
    report(f"Reading {path.name}")
    began, graph = time.perf_counter(), read_graph(path)
    api.describe_inputs(graph, stated)
    inputs = api.describe_inputs(graph, {})
    feeds = read_inputs(input_texts, [each.name for each in inputs])
    missing = [each for each in inputs if each.name not in feeds]
    if unstated := [each for each in missing if feeds and each.name not in stated]:
        listed = "".join(f"\n  missing {each}" for each in unstated)
        raise InputError(f"give every input a file, or a --shape to make it random{listed}")
    for name, array in feeds.items():
        if stated.setdefault(name, array.shape) != array.shape:
            raise ShapeError(f'input "{name}" has shape {list(array.shape)}, unlike its --shape')
    shapes, random = settle_shapes(inputs, stated), np.random.default_rng(seed)
    feeds |= {each.name: random_input(each, shapes[each.name], random) for each in missing}
    report(f"Compiling {len(graph.nodes)} nodes")
    compiled = api.compile(graph, shapes, threads)
    report("Running")
    outputs = compiled.run(feeds)
    seconds = time.perf_counter() - began
    return Job(path, compiled, feeds, [each.name for each in missing], outputs, seconds)
