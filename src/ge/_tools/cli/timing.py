"""Timing engines against each other, and comparing their answers."""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ge._base.arrays import is_float
from ge._tools.cli.values import arrays_of

_Runs: TypeAlias = Mapping[str, Callable[[], object]]

_ROUNDS = 7
_SETTLING_SECONDS = 0.05  # for the last engine's threads to stop spinning


class Timing(NamedTuple):
    """The seconds of every run of one engine, by round."""

    rounds: list[list[float]]

    @property
    def median(self) -> float:
        return statistics.median(map(statistics.median, self.rounds))

    def percentile(self, percent: float) -> float:
        return float(np.percentile(np.concatenate(self.rounds), percent))

    @property
    def runs_per_second(self) -> float:
        return sum(map(len, self.rounds)) / sum(map(sum, self.rounds))


def run_in_turns(runs: _Runs, seconds: float, report: Callable[[str], None]) -> dict[str, Timing]:
    """The engines take turns, so drift affects them all alike."""
    timings = {name: Timing([]) for name in runs}
    for number in range(_ROUNDS):
        for name, run in runs.items():
            report(f"Timing {name}, round {number + 1} of {_ROUNDS}")
            time.sleep(_SETTLING_SECONDS if len(runs) > 1 else 0)
            times: list[float] = []
            until = time.perf_counter() + seconds / _ROUNDS
            while (before := time.perf_counter()) < until or len(times) < 2:
                run()
                times.append(time.perf_counter() - before)
            timings[name].rounds.append(times)
    return timings


def time_in_turns(runs: _Runs, seconds: float, report: Callable[[str], None]) -> dict[str, float]:
    """Each engine's median seconds per run."""
    return {name: each.median for name, each in run_in_turns(runs, seconds, report).items()}


def difference(ours: Sequence[Any], theirs: Sequence[Any]) -> float:
    """The largest difference in any output, relative to that output's largest magnitude."""
    own, given, worst = arrays_of([*ours]), arrays_of([*theirs]), 0.0
    if list(own) != list(given):
        return math.inf
    for mine, other in zip(own.values(), given.values(), strict=True):
        if mine.shape != other.shape or (not is_float(mine.dtype) and (mine != other).any()):
            return math.inf
        if not is_float(mine.dtype):
            continue
        mine, other = mine.astype(np.float64), other.astype(np.float64)
        finite = np.isfinite(mine) & np.isfinite(other)
        if not np.array_equal(mine[~finite], other[~finite], equal_nan=True):
            return math.inf
        if gap := np.abs(mine[finite] - other[finite]).max(initial=0):
            worst = max(worst, float(gap / np.abs([mine[finite], other[finite]]).max()))
    return worst


def tolerance(outputs: Sequence[Any]) -> float:
    arrays = arrays_of([*outputs]).values()
    return 2e-2 if any(is_float(x.dtype) and x.itemsize == 2 for x in arrays) else 1e-4
