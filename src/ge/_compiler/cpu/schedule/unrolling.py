"""Unrolls loops into their bodies, so that guards fold away and equal loads become one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

from ge._base.symbolic import Size, Variable
from ge._compiler.cpu.schedule.steps import Assignment, Loop, Nest
from ge._compiler.loops.stages import Reduction, case_indices
from ge._compiler.loops.values import Load, Value, cost_of, loads_in, rewrite

LARGEST_UNROLLED_COST = 400


def at_point(old: Assignment, point: dict[Variable, Size]) -> Assignment:
    target = rewrite(old.target, point)
    assert isinstance(target, Load)
    return Assignment(target, rewrite(old.value, point), old.combiner)


def points_of(loops: Sequence[Loop]) -> list[dict[Variable, Size]]:
    counts = [loop.count for loop in loops if isinstance(loop.count, int)]
    return [
        {loop.index: loop.start + number for loop, number in zip(loops, at, strict=True)}
        for at in itertools.product(*map(range, counts))
    ]


def combined(combiner: str, terms: Sequence[Value]) -> Value:
    total = Reduction(combiner, ()).identity(terms[0].dtype)
    for term in terms:
        total = Value.apply(combiner, total, term)
    return total


def with_cases_unrolled(nest: Nest) -> Nest:
    """See `case_indices`."""
    whole = {x.index: x for x in nest.kept if x != nest.vector and x.count == x.index.extent}
    loops = [whole[x] for x in case_indices([each.value for each in nest.assignments], whole)]
    if not loops or nest.reduced:
        return nest
    assignments = (at_point(old, point) for point in points_of(loops) for old in nest.assignments)
    kept = tuple(loop for loop in nest.kept if loop not in loops)
    return replace(nest, kept=kept, upcoming=(), assignments=tuple(assignments))


def with_terms_unrolled(nest: Nest) -> Nest:
    """A short reduction, such as that of a 3x3 window, becomes one formula."""
    counts = [loop.count for loop in nest.reduced if isinstance(loop.count, int)]
    values = [each.value for each in nest.assignments]
    cost = math.prod(counts) * (1 + cost_of(*values) + len(loads_in(*values)))
    if (
        not 0 < len(counts) == len(nest.reduced)
        or nest.vector in nest.reduced
        or not all(each.combiner for each in nest.assignments)
        or not 0 < cost <= LARGEST_UNROLLED_COST
    ):
        return nest
    points = points_of(nest.reduced)
    assignments = (
        Assignment(old.target, combined(str(old.combiner), [rewrite(old.value, x) for x in points]))
        for old in nest.assignments
    )
    return replace(nest, reduced=(), upcoming=(), assignments=tuple(assignments))
