"""Whether a kernel's indices fit 32 bits, in which a GPU computes much faster than in 64."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from functools import cache

from ge._base.symbolic import (
    Expression,
    Function,
    Index,
    Quotient,
    Size,
    Symbol,
    Variable,
    flatten_index,
)
from ge._compiler.gpu.schedule.steps import Schedule, Store, every_value
from ge._compiler.gpu.schedule.sweeps import formulas_of
from ge._compiler.loops.values import Load, Lookup

_LARGEST_NARROW = 2**31 - 2**16  # leaves room for the padding of a block


def integers_of(schedule: Schedule) -> set[Size]:
    """Every integer expression that a kernel computes. Their subexpressions are not listed."""
    found: set[Size] = {*schedule.tiling.blocks, schedule.tiling.programs}
    targets = (effect.target for effect in schedule.effects if isinstance(effect, Store))
    for value in every_value(*formulas_of(schedule.effects), *targets):
        found.update(value.sizes)
        if isinstance(value, Load):
            found |= {flatten_index(value.sizes, value.source.shape), *value.source.shape}
    return found


def are_narrow(integers: Iterable[Size], sizes: Mapping[Variable, int]) -> bool:
    """Whether the expressions, and all their subexpressions, fit 32 bits for these sizes."""
    parts = []

    @cache
    def bound(size: Size) -> int:
        parts.append(largest := unchecked_bound(size))
        return largest

    def unchecked_bound(size: Size) -> int:
        match size:
            case Symbol():
                return max(abs(sizes[size]), 1)
            case Index() | Lookup():
                return bound(size.extent)
            case Quotient(operands=(dividend, divisor)):
                bound(divisor)
                least = sizes[divisor] if isinstance(divisor, Symbol) else divisor
                return bound(dividend) // max(least if isinstance(least, int) else 1, 1) + 1
            case Function():
                return max(map(bound, size.operands))
            case Expression():
                return sum(abs(scale) * math.prod(map(bound, atoms)) for atoms, scale in size.terms)
        return max(abs(size), 1)

    for size in integers:
        bound(size)
    return max(parts, default=0) <= _LARGEST_NARROW
