"""What `ge run`, `bench`, `explain` and `check` share: a compiled model with inputs to feed it."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import ge
from ge._base.paths import path_of
from ge._build.loading import load
from ge._runtime.boundary import presented
from ge._runtime.description import Description
from ge._runtime.model import Model, source_description
from ge._runtime.om.container import is_offline
from ge._runtime.signature import TensorInfo, expect_inputs
from ge._tools.cli.arrays import Input, random_input, read_inputs, save_arrays
from ge._tools.cli.outputs import is_for_one_array
from ge._tools.cli.shapes import parse_fixed_shapes, settle_shapes
from ge.error import InputError, ShapeError

if TYPE_CHECKING:
    from ge.graph import Graph


@dataclass
class Job:
    path: Path
    model: Model
    feeds: dict[str, Any]
    random_inputs: list[str]
    outputs: list[Any]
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
) -> tuple[Model | Graph, Description, list[Input], list[str]]:
    """The model or graph, what its source says, its inputs, and the symbols for which inputs may
    have different sizes."""
    if is_offline(path):
        model = load(path, threads, device)  # it checks its symbols when it runs
        if model.state_inputs:
            raise InputError(f"{path} carries a state, so only a program or ge generate can run it")
        description = source_description(model)
        ports = {port.name: port for port in description.inputs if not port.form.is_plain}
        inputs = [(info, ports.get(info.name)) for info in model.inputs]
        sizes = (size for each in inputs for size in _shaped(each).shape or ())
        return model, description, inputs, [size for size in sizes if isinstance(size, str)]
    from ge._build.inputs import describe_inputs, description_of
    from ge.frontends import read_graph
    from ge.graph.names import LOOSE_SYMBOLS

    description = description_of(graph := read_graph(path, stated))
    inputs = presented(describe_inputs(graph, {}), description.inputs)
    return graph, description, inputs, graph.attributes.get(LOOSE_SYMBOLS, [])


def _shaped(given: Input) -> TensorInfo:
    """With the shape that --shape stands for: that of its items, or the number of a map's keys."""
    info, port = given
    if not (port and info.container):
        return info
    if port.form.kind == "map":
        return replace(info, shape=(f"{info.name}.keys",))
    sizes = (f"{info.name}.{axis}" if n is None else n for axis, n in enumerate(port.shape or ()))
    return replace(info, shape=None if port.shape is None else (*sizes,))


def _output_count(source: Model | Graph, description: Description) -> int:
    if isinstance(source, Model):
        return len(source.outputs)
    return len(description.outputs or source.outputs())


def start_job(
    model: str,
    input_texts: Sequence[str],
    shape_texts: Sequence[str],
    threads: int | None,
    seed: int,
    report: Callable[[str], None],
    device: str = "cpu",
    output: Path | None = None,
    precision: str | None = None,
    options: Mapping[str, Any] | None = None,
    open_sizes: bool = False,
) -> Job:
    """Compile for the inputs' exact shapes, or with the file's `open_sizes`, and run once. With no
    input files, all are random."""
    stated, path = parse_fixed_shapes(shape_texts), _path(model)
    report(f"Reading {path.name}")
    began = time.perf_counter()
    source, description, ports, loose = _read(path, stated, threads, device)
    if isinstance(source, Model) and (options or open_sizes or precision):
        raise InputError(f"{path} is compiled already, so options for compiling cannot apply")
    if output and is_for_one_array(output) and (count := _output_count(source, description)) != 1:
        problem = f"holds one array, but the model has {count} outputs"
        raise InputError(f"{output} {problem}\n  hint: an .npz file holds them all")
    expect_inputs(stated, [info.name for info, _ in ports])
    feeds, tensors = read_inputs(input_texts, ports), {x.name for x, _ in ports if not x.container}
    if feeds:  # an optional input that has no file is absent
        optional = (port.name for _, port in ports if port and port.form.is_optional)
        feeds |= {name: None for name in optional if name not in feeds and name not in stated}
    missing = {port[0].name: port for port in ports if port[0].name not in feeds}
    if unstated := [info for info, _ in missing.values() if feeds and info.name not in stated]:
        listed = "".join(f"\n  missing {each}" for each in unstated)
        raise InputError(f"give every input a file, or a --shape to make it random{listed}")
    for name, array in ((name, array) for name, array in feeds.items() if name in tensors):
        if stated.setdefault(name, array.shape) != array.shape:
            raise ShapeError(f'input "{name}" has shape {list(array.shape)}, unlike its --shape')
    inputs = [_shaped(port) for port in ports if port[0].name in (*tensors, *missing)]
    shapes, random = settle_shapes(inputs, stated, loose), np.random.default_rng(seed)
    for name, port in missing.items():
        feeds[name] = random_input(port, shapes[name], random, description.strings)
    if not isinstance(source, Model):
        report(f"Compiling {len(source.nodes)} nodes")
        fixed = {name: shape for name, shape in shapes.items() if name in tensors}
        fixed = {} if open_sizes else fixed
        source = ge.compile(source, fixed, threads, device, options, precision=precision)
    report("Running")
    outputs = source.run(feeds)
    seconds = time.perf_counter() - began
    return Job(path, source, feeds, [*missing], outputs, seconds, device, open_sizes)
