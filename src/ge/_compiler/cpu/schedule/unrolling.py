"""Fully unrolls short reductions, such as a 3x3 window, so that most of their guards fold away."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace

from ge._base.symbolic import Size, Variable
from ge._compiler.cpu.schedule.steps import Assignment, Nest
from ge._compiler.loops.stages import Reduction
from ge._compiler.loops.values import Value, cost_of, loads_in, rewrite

_LARGEST_COST = 400


def unrolled(nest: Nest) -> Nest:
    counts = [loop.count for loop in nest.reduced if isinstance(loop.count, int)]
    values = [each.value for each in nest.assignments]
    if (
        not 0 < len(counts) == len(nest.reduced)
        or nest.vector in nest.reduced
        or not all(each.combiner for each in nest.assignments)
        or math.prod(counts) * (1 + cost_of(*values) + len(loads_in(*values))) > _LARGEST_COST
    ):
        return nest
    points: list[dict[Variable, Size]] = [
        {loop.index: number for loop, number in zip(nest.reduced, at, strict=True)}
        for at in itertools.product(*map(range, counts))
    ]

    def total(old: Assignment) -> Assignment:
        combiner = str(old.combiner)
        value = Reduction(combiner, ()).identity(old.value.dtype)
        for point in points:
            value = Value.apply(combiner, value, rewrite(old.value, point))
        return Assignment(old.target, value)

    return replace(nest, reduced=(), upcoming=(), assignments=tuple(map(total, nest.assignments)))
