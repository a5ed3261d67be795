"""`ge quantize`: narrows a model, but for the layers that hurt its answers most."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ge._api import apply_passes
from ge._base.arrays import is_float
from ge._build.inputs import bound_by, describe_inputs, description_of
from ge._build.narrowing import SWITCHES, layers_of, narrowed
from ge._build.opening import open_model
from ge._build.road import offline_model
from ge._compiler.options import Options
from ge._runtime.boundary import presented
from ge._runtime.extras import Variables
from ge._runtime.model import Model
from ge._runtime.om.offline import expect_offline_name
from ge._runtime.threads import thread_count
from ge._tools.cli.arrays import read_inputs
from ge._tools.cli.outputs import refuse_replacing
from ge._tools.cli.shapes import parse_shapes
from ge._tools.cli.text import Report
from ge._tools.cli.timing import time_in_turns
from ge._tools.cli.values import arrays_of
from ge.error import InputError
from ge.frontends import read_graph
from ge.graph import Graph

_TIMED_SECONDS = 1


def quantise(
    path: Path,
    output: Path | None,
    sample_files: Sequence[str],
    shape_texts: Sequence[str],
    options: Options,
    most_error: float,
    threads: int | None,
    progress: Callable[[str], None],
) -> Report:
    precision, options = options.precision, replace(options, precision=None)
    assert precision
    refuse_replacing(path, output := output or Path(f"{path.stem}_{precision}.om"))
    expect_offline_name(output)
    graph = read_graph(path, shapes := parse_shapes(shape_texts))
    inputs = describe_inputs(graph, shapes)
    ports = presented(inputs, description_of(graph).inputs)
    samples = [read_inputs([file], ports) for file in sample_files]
    graph = apply_passes(bound_by(graph, shapes), inputs, options)
    nodes = [layer.node for layer in layers_of(graph)]
    names = [node.name for node in nodes]
    if not names:
        raise InputError(f"{path} has no layer with float32 weights that is large enough to narrow")

    def compiled(source: Graph, **metadata: str) -> Model:
        described, variables = describe_inputs(source, shapes), Variables()
        offline = offline_model(source, described, options, variables, metadata=metadata)
        return open_model(offline, thread_count(threads), variables, options)

    progress("Compiling the model as it is")
    wide = compiled(graph)
    answers = [wide.run(sample) for sample in samples]
    for file, answer in zip(sample_files, answers, strict=True):
        if any(is_float(x.dtype) and np.isnan(x).any() for x in arrays_of([*answer]).values()):
            raise InputError(f"the model gives NaN for {file}, so no error can be measured on it")

    def error_of(model: Model, more: Mapping[str, Any]) -> float:
        pairs = zip(samples, answers, strict=True)
        return max(relative_error(model.run({**sample, **more}), right) for sample, right in pairs)

    def choices() -> Iterator[list[str]]:
        """The layers to keep, more each time. One model with a switch for each layer finds them."""
        yield []
        progress("Finding the layers that hurt most")
        numbers, switched = range(len(names)), None
        if all(node.graph is graph for node in nodes):
            switched = compiled(narrowed(graph, precision, switches=True))

        def error_with(narrow: Sequence[int]) -> float:
            if switched:
                return error_of(switched, {SWITCHES: np.isin(numbers, narrow)})
            # No switch reaches into a branch or a loop, so each trial is compiled.
            others = {*names} - {names[number] for number in narrow}
            return error_of(compiled(narrowed(graph, precision, others)), {})

        ranked = sorted(numbers, key=lambda number: -error_with([number]))
        count = bisect.bisect(numbers, False, key=lambda n: error_with(ranked[n:]) <= most_error)
        # The final code rounds in another order, so it may need a few more.
        for step in range(len(names).bit_length() + 1):
            yield [names[number] for number in ranked[: max(count, 1) + 2**step - 1]]

    for kept in choices():
        progress(f"Compiling with {len(names) - len(kept)} layers in {precision}")
        narrow = compiled(narrowed(graph, precision, kept), precision=precision)
        if (error := error_of(narrow, {})) <= most_error:
            break
    if len(kept) == len(names):
        raise InputError(f"no layer can be {precision} within an error of {most_error:g}")
    models = {"before": wide, "after": narrow}
    runs = {key: lambda x=model: x.run(samples[0]) for key, model in models.items()}
    seconds = time_in_turns(runs, _TIMED_SECONDS, progress)
    narrow.save(output)
    report: Report = {"output": str(output), "precision": precision, "error": error}
    return report | {
        "layers": len(names),
        "kept": kept,
        **{
            key: {"weight_bytes": model.weight_bytes, "milliseconds": seconds[key] * 1e3}
            for key, model in models.items()
        },
    }


def relative_error(got: Sequence[Any], right: Sequence[Any]) -> float:
    """Of the worst output: the norm of its error over its own or, unless it is of floats, the share
    of its elements that differ."""
    ours, theirs = arrays_of([*got]), arrays_of([*right])
    if [x.shape for x in ours.values()] != [x.shape for x in theirs.values()]:
        return math.inf
    errors = [0.0]
    for one, other in zip(ours.values(), theirs.values(), strict=True):
        if not is_float(one.dtype):
            errors.append(np.count_nonzero(one != other) / max(one.size, 1))
            continue
        one, other = one.astype(np.float64), other.astype(np.float64)
        finite = np.isfinite(one) & np.isfinite(other)
        if not np.array_equal(one[~finite], other[~finite], equal_nan=True):
            return math.inf
        if gap := float(np.linalg.norm(one[finite] - other[finite])):
            size = float(np.linalg.norm(other[finite]))
            errors.append(gap / size if size else math.inf)
    return max(errors)


def quantising_text(report: Report) -> str:
    count, kept = report["layers"], report["kept"]
    lines = [f"{report['output']}: {count - len(kept)} of {count} layers in {report['precision']}"]
    lines += (f"  kept in float32: {name}" for name in kept)
    for key, error in (("before", 0), ("after", report["error"])):
        size, time = report[key]["weight_bytes"] / 1e6, report[key]["milliseconds"]
        lines.append(f"{key:7}error {error:<9.2g} weights {size:8.2f} MB {time:10.4g} ms")
    return "\n".join(lines)
