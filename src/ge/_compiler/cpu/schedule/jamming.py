"""Unroll and jam: neighbouring results of a reduction are summed side by side, in registers.

They then share the loads that they have in common: a filter's weights, the pixels in which their
windows overlap, or the vector that several rows are multiplied by.
"""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from ge._base.symbolic import (
    Index,
    Size,
    Variable,
    estimate,
    flatten_index,
    minimum,
    nonnegative,
    stride_along,
    variables_of,
)
from ge._compiler.cpu.schedule.drafts import Draft
from ge._compiler.cpu.schedule.steps import Assignment, Loop, Nest
from ge._compiler.cpu.schedule.unrolling import LARGEST_UNROLLED_COST, at_point, combined
from ge._compiler.loops.stages import Reduction
from ge._compiler.loops.values import Fallback, Guard, Value, assumed, cost_of, loads_in, walk
from ge._runtime.target import Target

_MOST_RESULTS = 8  # enough independent sums to hide the latency of two pipelines
_MOST_ROWS = 4  # without a window, each result is a stream of its own through memory
_WORTHWHILE_SHARE = 0.75  # of the loads that remain
_LEAST_VOLUME = 2**12


class Jam(NamedTuple):
    """`results` neighbours along `axis`. The reduced axis `window` slides with it, if any does."""

    axis: Index
    results: int
    window: Index | None


def choose_jam(draft: Draft, vector: Index | None, target: Target) -> Jam | None:
    """The jam that leaves the fewest loads, if it saves enough."""
    values = draft.values
    if vector is None or not all(each.combiner for each in draft.assignments):
        return None
    if estimate(draft.volume) < _LEAST_VOLUME or any(
        value.lookups or isinstance(value, Fallback) for value in walk(*values)
    ):
        return None
    positions = [flatten_index(load.sizes, load.source.shape) for load in loads_in(*values)]
    cost, shares = 1 + cost_of(*values), dict[Jam, float]()
    windows = [x for x in draft.reduced if isinstance(x.extent, int) and vector in draft.kept]
    for index in (x for x in reversed(draft.kept) if x is not vector):
        for window in (None, *reversed(windows)):
            taps = 1 if window is None else estimate(window.extent)
            # A window's weights and pixels take registers too.
            most = (
                min(_MOST_RESULTS, max(target.registers - 2 * taps, 4))
                if window is not None
                else _MOST_ROWS
            )
            jam = Jam(index, _evenly(index.extent, most // len(values)), window)
            if jam.results > 1 and 0 < jam.results * taps * cost <= 2 * LARGEST_UNROLLED_COST:
                loads = sum(_distinct_loads(position, jam) for position in positions)
                shares[jam] = loads / (jam.results * taps * max(len(positions), 1))
    best = min(shares, key=shares.__getitem__, default=None)
    return best if best and positions and shares[best] <= _WORTHWHILE_SHARE else None


def _evenly(extent: Size, most: int) -> int:
    """How many results to jam, so that the last pass repeats few."""
    if isinstance(extent, int) and min(extent, most) > 0:
        return -(-extent // -(-extent // most))
    return min(most, estimate(extent) // 2)  # an open size may well be below its estimate


def _distinct_loads(position: Size, jam: Jam) -> int:
    taps = 1 if jam.window is None else estimate(jam.window.extent)
    along, across = (
        stride_along(position, x) if x is not None else 0 for x in (jam.axis, jam.window)
    )
    if along is None or across is None or (across != 0 and along == 0):
        return jam.results * taps if along != 0 else taps
    steps = estimate(along), estimate(across)
    return len({n * steps[0] + tap * steps[1] for n in range(jam.results) for tap in range(taps)})


def jammed(nest: Nest, jam: Jam) -> list[Nest]:
    """The jammed nest, and the plain one if any tile may be too short for it."""
    loop = next(x for x in nest.kept if x.index is jam.axis)
    spare = loop.count - jam.results
    if nonnegative(-1 - spare):
        return [nest]
    # Its shorter range proves that only the outermost windows can reach the padding.
    first = Index(jam.axis.position, jam.axis.extent - jam.results + 1)
    stepping = Loop(first, loop.start, loop.count, jam.results)
    start: Size = first
    kept = tuple(stepping if x is loop else x for x in nest.kept)
    if spare == 0:
        start, kept = loop.start, tuple(x for x in nest.kept if x is not loop)
    taps: list[dict[Variable, Size]] = [{}]
    if jam.window is not None:
        taps = [{jam.window: tap} for tap in range(estimate(jam.window.extent))]
    reduced = tuple(x for x in nest.reduced if x.index is not jam.window)
    assert nest.vector
    moving = {jam.axis, nest.vector.index, *taps[0]}
    assignments: list[Assignment] = []
    for old in nest.assignments:
        margin, inside, outside = _unswitched(old.value, moving)
        for number in range(jam.results):
            points = [{jam.axis: start + number} | tap for tap in taps]
            terms = [at_point(replace(old, value=inside) if reduced else old, x) for x in points]
            if not reduced:
                total = combined(str(old.combiner), [term.value for term in terms])
                terms = [Assignment(terms[0].target, total)]
            elif margin != 0:
                rest = [at_point(replace(old, value=outside), point).value for point in points]
                terms = _guarded(terms, margin, combined(str(old.combiner), rest))
            assignments += terms
    together = replace(nest, kept=kept, reduced=reduced, assignments=(*assignments,), upcoming=())
    if nonnegative(spare):
        return [together]
    return [replace(together, margin=spare), replace(nest, margin=-1 - spare)]


def _unswitched(value: Value, moving: Set[Variable]) -> tuple[Size, Value, Value]:
    """One test for the guards that are the same for all the results, such as those of a padded row.

    Gives its margin, and the value on either side.
    """
    guards = (each.sizes[0] for each in walk(value) if isinstance(each, Guard))
    margins = [*dict.fromkeys(x for x in guards if moving.isdisjoint(variables_of(x)))]
    outsides = {assumed(value, {margin: False}) for margin in margins}
    if len(outsides) != 1:
        return 0, value, value
    return minimum(*margins), assumed(value, dict.fromkeys(margins, True)), outsides.pop()


def _guarded(terms: Sequence[Assignment], margin: Size, otherwise: Value) -> list[Assignment]:
    """Where the margin is negative, the first term stands for all."""
    nothing = Reduction(str(terms[0].combiner), ()).identity(otherwise.dtype)
    sides = [otherwise] + [nothing] * (len(terms) - 1)
    return [replace(x, value=Guard(margin, x.value, y)) for x, y in zip(terms, sides, strict=True)]
