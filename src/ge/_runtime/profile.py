"""Where a run's time goes: the launches that generated code recorded, by kernel."""

from __future__ import annotations

import itertools
import json
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ge._runtime.context import TRACE_HEADER, Event
from ge._runtime.signature import KernelInfo, with_inner
from ge.error import UnsupportedError

if TYPE_CHECKING:
    from ge._base.types import Array

MOST_LAUNCHES = 2**20
_MOST_RUNS = 1000


class Peaks(NamedTuple):
    gigaflops: float
    gigabytes_per_second: float
    byte_gigaops: float = 0  # of the target's fastest dot step

    def arithmetic(self, types: str) -> float:
        """The peak for a kernel that works in these types."""
        is_dot = types.startswith(("int8 *", "uint8 *")) and self.byte_gigaops > 0
        return self.byte_gigaops if is_dot else self.gigaflops / (2 if types == "float64" else 1)


@dataclass(frozen=True)
class KernelProfile:
    """One kernel's part in one run. In a loop it is launched many times."""

    name: str
    nodes: tuple[str, ...]
    launches: int
    milliseconds: float
    gigaflops: float
    gigabytes_per_second: float
    share_of_peak: float  # of the peak rate for its types or of bandwidth, whichever is higher
    layer: str  # the node that does most of its work
    types: str = ""


@dataclass(frozen=True)
class LayerProfile:
    """The kernels in which one node does most of the work, summed."""

    name: str
    kernels: tuple[str, ...]
    milliseconds: float
    share_of_time: float
    gigaflops: float
    share_of_peak: float


@dataclass(frozen=True)
class Profile:
    """`str` gives a table. Times are medians over the runs."""

    kernels: tuple[KernelProfile, ...]
    peaks: Peaks
    runs: int
    timeline: tuple[tuple[KernelInfo, int, int, int], ...]  # stream, start and end in nanoseconds

    @property
    def milliseconds(self) -> float:
        return sum(kernel.milliseconds for kernel in self.kernels)

    @property
    def layers(self) -> list[LayerProfile]:
        """The slowest first."""
        groups: dict[str, list[KernelProfile]] = {}
        for kernel in self.kernels:
            groups.setdefault(kernel.layer or kernel.name, []).append(kernel)
        layers = (_summed(name, group, self.milliseconds) for name, group in groups.items())
        return sorted(layers, key=lambda layer: -layer.milliseconds)

    def by_layer(self) -> str:
        lines = [
            f"{'ms':>9} {'share':>6} {'so far':>6} {'GFLOP/s':>8} {'peak':>5}  layer (kernels)"
        ]
        sums = itertools.accumulate(x.share_of_time for x in self.layers)
        lines += (
            f"{x.milliseconds:9.4f} {x.share_of_time:6.1%} {so_far:6.0%} {x.gigaflops:8.1f} "
            f"{x.share_of_peak:5.0%}  {x.name} ({_summary(x.kernels)})"
            for x, so_far in zip(self.layers, sums, strict=True)
        )
        return "\n".join([*lines, self._total()])

    def __str__(self) -> str:
        width = max((len(kernel.name) for kernel in self.kernels), default=6)
        lines = [
            f"{'kernel':{width}} {'ms':>9} {'GFLOP/s':>8} {'GB/s':>7} {'peak':>5}  "
            f"{'types':18} nodes"
        ]
        lines += (
            f"{x.name:{width}} {x.milliseconds:9.4f} {x.gigaflops:8.1f} "
            f"{x.gigabytes_per_second:7.1f} {x.share_of_peak:5.0%}  "
            f"{x.types:18} {_summary(x.nodes)}"
            for x in self.kernels
        )
        return "\n".join([*lines, self._total()])

    def _total(self) -> str:
        return (
            f"{self.milliseconds:.4g} ms in kernels, over {self.runs} runs; the peaks are "
            f"{self.peaks.gigaflops:.0f} GFLOP/s, {self.peaks.byte_gigaops:.0f} GOP/s on bytes, "
            f"and {self.peaks.gigabytes_per_second:.0f} GB/s"
        )

    def trace(self) -> str:
        """The last run in Chrome's trace event format, which Perfetto opens."""
        events = [
            {"name": kernel.name, "ph": "X", "pid": 0, "tid": stream}
            | {"ts": start / 1e3, "dur": (end - start) / 1e3, "args": {"nodes": kernel.nodes}}
            for kernel, stream, start, end in self.timeline
        ]
        for stream in sorted({stream for _, stream, _, _ in self.timeline}):
            name = {"name": f"stream on thread {stream - 1}" if stream else "all threads"}
            events.append({"name": "thread_name", "ph": "M", "pid": 0, "tid": stream, "args": name})
        return json.dumps({"traceEvents": events, "displayTimeUnit": "ns"})


def _summed(name: str, kernels: Sequence[KernelProfile], whole: float) -> LayerProfile:
    time = sum(x.milliseconds for x in kernels)
    gigaflops = sum(x.gigaflops * x.milliseconds for x in kernels) / time
    share = sum(x.share_of_peak * x.milliseconds for x in kernels) / time
    return LayerProfile(name, tuple(x.name for x in kernels), time, time / whole, gigaflops, share)


def _summary(nodes: Sequence[str]) -> str:
    return shorten(", ".join(nodes), 80, placeholder=f" ... ({len(nodes)})")


def record(run: Callable[[int], object], seconds: float) -> list[Array]:
    """The events of each of several runs. `run` takes the address of the trace."""
    trace = np.zeros(TRACE_HEADER + MOST_LAUNCHES * len(Event), np.int64)
    runs: list[Array] = []
    until, held = time.perf_counter() + seconds, 0
    while len(runs) < 2 or (
        time.perf_counter() < until and len(runs) <= _MOST_RUNS and held < MOST_LAUNCHES
    ):
        trace[:TRACE_HEADER] = 0, MOST_LAUNCHES
        run(trace.ctypes.data)
        if (count := int(trace[0])) > MOST_LAUNCHES:
            raise UnsupportedError(f"a run of {count} launches is too long to profile: 2**20 fit")
        runs.append(trace[TRACE_HEADER:].reshape(-1, len(Event))[:count].copy())
        held += count
    return runs[1:]  # the first one warms the caches


def summarise(kernels: Sequence[KernelInfo], runs: Sequence[Array], peaks: Peaks) -> Profile:
    every, last = [kernel for _, kernel in with_inner(kernels)], runs[-1]

    def totals(events: Array, amounts: Array | None) -> Array:
        return np.bincount(events[:, Event.KERNEL], amounts, len(every))

    times = [totals(events, events[:, Event.END] - events[:, Event.START]) for events in runs]
    columns = None, last[:, Event.OPERATIONS], last[:, Event.BYTES]
    launches, operations, moved = (totals(last, column).tolist() for column in columns)
    profiles = []
    for number in np.flatnonzero(launches):
        nanoseconds = max(float(statistics.median(each[number] for each in times)), 1)
        rates = operations[number] / nanoseconds, moved[number] / nanoseconds
        kernel = every[number]
        share = max(
            rates[0] / peaks.arithmetic(kernel.types), rates[1] / peaks.gigabytes_per_second
        )
        figures = launches[number], nanoseconds / 1e6, *rates, share
        profiles.append(
            KernelProfile(kernel.name, kernel.nodes, *figures, kernel.layer, kernel.types)
        )
    origin = min(last[:, Event.START].tolist(), default=0)
    timeline = tuple(
        (every[x[Event.KERNEL]], x[Event.STREAM], x[Event.START] - origin, x[Event.END] - origin)
        for x in last.tolist()
    )
    return Profile(tuple(profiles), peaks, len(runs), timeline)
