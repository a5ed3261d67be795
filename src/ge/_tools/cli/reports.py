"""The results of `ge run` and `ge bench`, as data."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ge._runtime.signature import TensorInfo
from ge._tools.cli.job import Job
from ge._tools.cli.peers import PEERS
from ge._tools.cli.text import Report
from ge._tools.cli.timing import difference, run_in_turns, tolerance
from ge._tools.cli.values import elements_of, is_text, type_name

if TYPE_CHECKING:
    from ge._runtime.profile import Profile

_SHOWN_STRINGS = 3


def run_report(job: Job) -> Report:
    pairs = zip(job.model.outputs, job.outputs, strict=True)
    return {
        "model": str(job.path),
        "device": job.device,
        "threads": job.model.threads,
        "kernels": len(job.model.kernels),
        "arena_bytes": job.model.arena_bytes,
        "first_answer_seconds": job.first_answer_seconds,
        "inputs": [
            _summary(info, job.feeds[info.name]) | {"random": info.name in job.random_inputs}
            for info in job.model.inputs
        ],
        "outputs": [_summary(info, value) for info, value in pairs],
    }


def _summary(info: TensorInfo, value: Any) -> Report:
    """The figures of a container are those of all of its elements."""
    dtype = info.dtype if info.container else value.dtype
    summary: Report = {"name": info.name, "dtype": None if dtype is None else type_name(dtype)}
    if info.container:
        length = None if value is None else 1 if info.container == "optional" else len(value)
        summary |= {"shape": None, "container": info.container, "length": length}
    else:
        summary["shape"] = list(value.shape)
    summary |= dict.fromkeys(("min", "mean", "max"))
    array = elements_of(value)
    if is_text(array.dtype):
        return summary | {"first": array[:_SHOWN_STRINGS].astype(str).tolist(), "not_finite": 0}
    finite = array[np.isfinite(array)].astype(np.float64)
    if finite.size:
        with np.errstate(over="ignore"):  # the sum may round past the largest float
            mean = np.clip((finite / finite.size).sum(), finite.min(), finite.max())
        summary |= {"min": float(finite.min()), "mean": float(mean), "max": float(finite.max())}
    return summary | {"not_finite": array.size - finite.size}


def race_report(
    job: Job,
    peers: list[str],
    seconds: float,
    progress: Callable[[str], None],
    source: Path | None = None,
) -> dict[str, Report]:
    """By engine: its time and, for a peer, how its answer compares or why it has none.

    The peers read the job's file, or else its `source`.
    """
    runs: dict[str, Callable[[], object]] = {"ge": partial(job.model.run, job.feeds)}
    engines: dict[str, Report] = {"ge": {}}
    shaped = {} if job.open_sizes else job.feeds
    for name in peers:
        progress(f"Loading {name}")
        try:
            run = partial(PEERS[name](source or job.path, shaped, job.model.threads), job.feeds)
            gap = difference(job.outputs, run())
        except Exception as problem:  # a peer may raise anything
            engines[name] = {"error": " ".join(str(problem).split())}
            continue
        agrees, runs[name] = gap <= tolerance(job.outputs), run
        engines[name] = {"difference": gap if math.isfinite(gap) else None, "agrees": agrees}
    timings = run_in_turns(runs, seconds, progress)
    for name, timing in timings.items():
        engines[name] |= {
            "milliseconds": timing.median * 1e3,
            "p95_milliseconds": timing.percentile(95) * 1e3,
            "p99_milliseconds": timing.percentile(99) * 1e3,
            "runs_per_second": timing.runs_per_second,
            "ratio": timing.median / timings["ge"].median,
        }
    return engines


def profile_report(profile: Profile) -> Report:
    return {
        "peaks": profile.peaks._asdict(),
        "layers": [asdict(layer) for layer in profile.layers],
        "kernels": [asdict(kernel) for kernel in profile.kernels],
    }
