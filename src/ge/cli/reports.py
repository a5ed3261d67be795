"""The results of the commands: as data for `--json`, as text, and as .npz files."""

from __future__ import annotations

import math
import zipfile
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ge.cli.job import Job
from ge.cli.peers import PEERS
from ge.cli.timing import difference, time_in_turns, tolerance
from ge.executor.profile import Profile
from ge.files import replacing
from ge.loops.types import BFLOAT16, SMALL_TYPES, Array, working_type

Report: TypeAlias = dict[str, Any]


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
            _summary(name, array) | {"random": name in job.random_inputs}
            for name, array in job.feeds.items()
        ],
        "outputs": [_summary(info.name, array) for info, array in pairs],
    }


def _summary(name: str, array: Array) -> Report:
    summary: Report = {"name": name, "dtype": array.dtype.name, "shape": list(array.shape)}
    finite = array[np.isfinite(array)].astype(np.float64)
    for statistic in ("min", "mean", "max"):
        summary[statistic] = float(getattr(finite, statistic)()) if finite.size else None
    return summary | {"not_finite": array.size - finite.size}


def race_report(
    job: Job, peers: list[str], seconds: float, progress: Callable[[str], None]
) -> dict[str, Report]:
    """By engine: its time and, for a peer, how its answer compares or why it has none."""
    runs: dict[str, Callable[[], object]] = {"ge": partial(job.model.run, job.feeds)}
    engines: dict[str, Report] = {"ge": {}}
    for name in peers:
        progress(f"Loading {name}")
        try:
            run = partial(PEERS[name](job.path, job.feeds, job.model.threads), job.feeds)
            gap = difference(job.outputs, run())
        except Exception as problem:  # a peer may raise anything
            engines[name] = {"error": " ".join(str(problem).split())}
            continue
        agrees, runs[name] = gap <= tolerance(job.outputs), run
        engines[name] = {"difference": gap if math.isfinite(gap) else None, "agrees": agrees}
    times = time_in_turns(runs, seconds, progress)
    for name, time in times.items():
        engines[name] |= {"milliseconds": time * 1e3, "ratio": time / times["ge"]}
    return engines


def profile_report(profile: Profile) -> Report:
    return {"peaks": profile.peaks._asdict(), "kernels": [asdict(x) for x in profile.kernels]}


def as_text(report: Report) -> str:
    place = f"{report['threads']} threads" if report["device"] == "cpu" else report["device"]
    lines = [
        f"{report['kernels']} kernels on {place}, "
        f"first answer in {report['first_answer_seconds']:.2f} s"
    ]
    for kind in ("input", "output"):
        lines += (f"{kind:7}{_tensor_text(each)}" for each in report[f"{kind}s"])
    lines += (f"{name:12}{_engine_text(each)}" for name, each in report.get("engines", {}).items())
    return "\n".join(lines)


def _tensor_text(summary: Report) -> str:
    parts = [f"{summary['name']}: {summary['dtype']}{summary['shape']}"]
    if summary.get("random"):
        return f"{parts[0]}  random"
    parts += (
        f"{key} {summary[key]:.6g}" for key in ("min", "mean", "max") if summary[key] is not None
    )
    return "  ".join(parts + [f"{summary['not_finite']} not finite"] * bool(summary["not_finite"]))


def _engine_text(engine: Report) -> str:
    if "error" in engine:
        return f"failed: {engine['error']}"
    text = f"{engine['milliseconds']:10.4g} ms"
    if "agrees" in engine:
        gap = "" if engine["difference"] is None else f" (by {engine['difference']:.1e})"
        verdict = f"agrees to {engine['difference']:.1e}" if engine["agrees"] else f"DIFFERS{gap}"
        text += f"  {engine['ratio']:.2f}x our time, {verdict}"
    return text


def save_outputs(job: Job, path: Path) -> None:
    named = {info.name: x for info, x in zip(job.model.outputs, job.outputs, strict=True)}
    # Not `np.savez`, whose own parameter names cannot be the names of arrays.
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in named.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                # The format lacks these types, and a wider one holds each value exactly.
                is_foreign = array.dtype in {BFLOAT16, *SMALL_TYPES}
                np.save(member, array.astype(working_type(array.dtype)) if is_foreign else array)


def save_trace(profile: Profile, path: Path) -> None:
    with replacing(path) as file:
        file.write(profile.trace().encode())
