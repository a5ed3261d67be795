"""`python -m ais_bench`: runs an .om file on files, keeps the results, and reports its times."""

from __future__ import annotations

import json
import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ais_bench import files
from ais_bench.files import Sample
from ais_bench.flags import parse_flags
from ais_bench.infer.interface import InferSession, TensorDesc
from ge._base.arrays import is_float
from ge._base.files import make_folder, write_pieces
from ge._base.paths import path_of
from ge._base.types import Array
from ge._compat.dumps.request import DumpRequest
from ge._runtime.aipp import SETTINGS_INPUT
from ge._tools.cli.text import plain_warnings
from ge.error import GeError, InputError, UnsupportedError

_MADE_UP = "pure_infer_data"
_INTERRUPTED = 130


class _Batch(NamedTuple):
    feeds: list[Array]
    samples: Sequence[Sample]  # fewer than `size` in a short last batch
    size: int


@dataclass
class _Record:
    """Times are in milliseconds. Nothing is copied to a device, so H2D is the time to read and
    join a run's files, and D2H the time to split and write its results."""

    joining: list[float] = field(default_factory=list)
    splitting: list[float] = field(default_factory=list)
    batch_sizes: list[int] = field(default_factory=list)
    files: list[dict[str, list[str]]] = field(default_factory=list)


def main(arguments: Sequence[str] | None = None) -> int:
    flags = parse_flags(arguments)
    try:
        with plain_warnings():
            _run(flags)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (GeError, OSError) as error:
        print(f"[ERROR] {error}", file=sys.stderr)
        return 1
    return 0


def _run(flags: Namespace) -> None:
    if flags.profiler:
        raise UnsupportedError(
            "--profiler needs Ascend's profiler: `ge bench MODEL --profile` times each layer"
        )
    session = InferSession(flags.device, flags.model, flags.acl_json_path, flags.debug, flags.loop)
    if not flags.input and any(x.name == SETTINGS_INPUT for x in session.get_inputs()):
        raise UnsupportedError(
            "made-up data are no settings for dynamic AIPP: build the model with static AIPP"
        )
    mode = _choose_sizes(session, flags)
    samples = files.find_samples(flags.input, len(session.get_inputs())) if flags.input else []
    if folder := flags.output and path_of(flags.output):
        files.expect_distinct_stems(samples)
        folder /= flags.output_dirname or time.strftime("%Y_%m_%d-%H_%M_%S")
        make_folder(folder)
        print(f"[INFO] output path: {folder}")
    if flags.dump and not session.dump_requests:
        make_folder(folder / "dump")
        session.dump_requests = [("", DumpRequest(folder / "dump", "all"))]
    record, started = _Record(), time.perf_counter()
    for batch in _batches(session, samples, flags, mode):
        record.joining.append(_milliseconds_since(started))
        if len(record.joining) == 1:
            _warm_up(session, batch, mode, 0 if session.dump_requests else flags.warmup_count)
        results, started = session.infer(batch.feeds, mode), time.perf_counter()
        if folder:
            record.files += _keep(results, session.get_outputs(), batch, folder, flags)
        record.splitting.append(_milliseconds_since(started))
        record.batch_sizes.append(flags.batchsize or session.batch_size())
        started = time.perf_counter()
    summary = _summary(session.summary().exec_time_list, record, flags)
    if folder:
        path = folder.parent / f"{folder.name}_summary.json"
        write_pieces(path, [json.dumps(summary, indent=1).encode()])


def _milliseconds_since(started: float) -> float:
    return 1000 * (time.perf_counter() - started)


def _choose_sizes(session: InferSession, flags: Namespace) -> str:
    """Gives the mode of the runs."""
    if flags.auto_set_dymshape_mode or flags.auto_set_dymdims_mode:
        return "dymshape"
    if flags.dymBatch:
        session.set_dynamic_batchsize(flags.dymBatch)
    elif flags.dymHW:
        session.set_dynamic_hw(*flags.dymHW)
    elif flags.dymDims or flags.dymShape:
        session.set_dynamic_shape(flags.dymDims or flags.dymShape)
    else:
        for port in (port for port in session.get_inputs() if min(port.shape, default=0) < 0):
            raise InputError(
                f'input "{port.name}" has shape {port.shape}: give its sizes with --dymBatch, '
                "--dymHW, --dymDims or --dymShape, or use --auto_set_dymshape_mode=1"
            )
    return "static"


def _batches(
    session: InferSession, samples: Sequence[Sample], flags: Namespace, mode: str
) -> Iterator[_Batch]:
    ports = session.get_inputs()
    if mode != "static":
        if not samples or not all(files.is_npy(path) for sample in samples for path in sample):
            raise InputError("shapes can be taken only from .npy files: name them with --input")
        for sample in samples:
            yield _Batch(list(map(files.read_file, sample, ports)), [sample], 1)
    elif samples:
        count = files.files_per_run(samples[0], ports[0])
        for group in (samples[first : first + count] for first in range(0, len(samples), count)):
            columns = zip(zip(*group, strict=True), ports, strict=True)
            yield _Batch(
                [files.joined(paths, port, count) for paths, port in columns], group, count
            )
    else:
        feeds = [_made_up(port, flags.pure_data_type == "random") for port in ports]
        yield _Batch(feeds, [[Path(_MADE_UP)] * max(len(ports), 1)], 1)


def _made_up(port: TensorDesc, is_random: bool) -> Array:
    """Random bytes would be NaN, or indices out of range, so these are numbers of the type."""
    assert port.datatype is not None
    generator, count = np.random.default_rng(), port.realsize // port.datatype.itemsize
    if not is_random:
        return np.zeros(count, port.datatype)
    if is_float(port.datatype):
        return generator.random(count, np.float32).astype(port.datatype)
    highest = 256 if port.datatype == np.uint8 else 2
    return generator.integers(highest, size=count).astype(port.datatype)


def _warm_up(session: InferSession, batch: _Batch, mode: str, count: int) -> None:
    loop, session.loop = session.loop, 1
    for _ in range(count):
        session.infer(batch.feeds, mode)
    session.loop = loop
    session.reset_summaryinfo()


def _keep(
    results: Sequence[Array],
    ports: Sequence[TensorDesc],
    batch: _Batch,
    folder: Path,
    flags: Namespace,
) -> Iterator[dict[str, list[str]]]:
    """Writes each sample's share of the results, and gives the names of its files."""
    shares = [
        files.split(result, batch.size, flags.output_batchsize_axis, port.name)
        for result, port in zip(results, ports, strict=True)
    ]
    for place, sample in enumerate(batch.samples):
        stem, suffix = files.stem_of(sample), flags.outfmt.lower()
        paths = [folder / f"{stem}_{index}.{suffix}" for index in range(len(shares))]
        for path, parts in zip(paths, shares, strict=True):
            files.write_result(path, parts[place])
        yield {"infiles": [*map(str, sample)], "outfiles": [*map(str, paths)]}


def _summary(times: Sequence[float], record: _Record, flags: Namespace) -> dict[str, Any]:
    """Prints the lines that scripts parse, and gives what the summary's file holds."""
    lists = {"H2D_latency": record.joining, "NPU_compute_time": times}
    summary: dict[str, Any] = {}
    print("[INFO] -----------------Performance Summary------------------")
    for name, values in (lists | {"D2H_latency": record.splitting}).items():
        figures = {
            "min": min(values),
            "max": max(values),
            "mean": float(np.mean(values)),
            "median": float(np.median(values)),
            "percentile(99%)": float(np.percentile(values, 99)),
        }
        summary[name] = figures | {"count": len(values)}
        if flags.display_all_summary or values is times:
            listed = ", ".join(f"{key} = {value:.6f}" for key, value in figures.items())
            print(f"[INFO] {name} (ms): {listed}")
    size, mean = float(np.mean(record.batch_sizes)), summary["NPU_compute_time"]["mean"]
    formula = f"1000*batchsize.mean({size:g})/NPU_compute_time.mean({mean:.6f})"
    print(f"[INFO] throughput {formula}: {1000 * size / mean:.6f}")
    print("[INFO] ------------------------------------------------------")
    return summary | {
        "throughput": 1000 * size / mean,
        "npu_compute_time_list": [*times],
        "args": vars(flags),
        "pid": os.getpid(),
        "filesinfo": dict(enumerate(record.files)),
    }
