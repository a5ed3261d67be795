"""Arranges a kernel's loops. Reductions are hoisted as far as possible, and share loops."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ge._base.symbolic import Index, Variable
from ge._compiler.gpu.schedule.steps import Check, Effect, Step, Sweep, Tiling, Total, every_value
from ge._compiler.loops.values import Apply, Value, walk


def arrange(effects: Sequence[Effect], tiling: Tiling) -> list[Step]:
    return _Scope(tiling, frozenset(), frozenset()).steps(effects, ())


def formulas_of(effects: Iterable[Effect]) -> list[Value]:
    return [
        x for e in effects for x in ((e.value, e.margin) if isinstance(e, Check) else (e.value,))
    ]


class _Scope:
    def __init__(self, tiling: Tiling, entered: frozenset[Index], done: frozenset[Total]) -> None:
        self.tiling, self.entered, self.done = tiling, entered, done
        self.levels: dict[Total, int] = {}  # how many sweeps here must end before its own starts
        self.rescaled: dict[Total, Total] = {}

    def _missing(self, variables: Iterable[Variable], entered: frozenset[Index]) -> list[Index]:
        own = set(variables) - entered
        return [x for x in self.tiling.blocks if x in own and self.tiling.is_looped(x)]

    def steps(self, effects: Sequence[Effect], terms: Sequence[Value]) -> list[Step]:
        """The effects, after all totals that they and `terms` need and that can be had here."""
        self._needs([*formulas_of(effects), *terms], self.entered)
        sweeps: dict[tuple[int, Index], list[Total]] = defaultdict(list)
        for total, level in sorted(self.levels.items(), key=lambda item: item[1]):
            sweeps[level, total.over].append(total)
        steps: list[Step] = []
        for (_, over), totals in sweeps.items():
            rescaled = {x: self.rescaled[x] for x in totals if x in self.rescaled}
            inner = self._inside(over, rescaled.values()).steps((), [x.term for x in totals])
            steps.append(Sweep(over, inner, totals, rescaled))
            self.done |= set(totals)
        nested: dict[Index, list[Effect]] = defaultdict(list)
        for effect in effects:
            missing = self._missing(effect.variables, self.entered)
            (nested[missing[0]] if missing else steps).append(effect)
        return steps + [Sweep(x, self._inside(x).steps(own, ())) for x, own in nested.items()]

    def _inside(self, over: Index, running: Iterable[Total] = ()) -> _Scope:
        is_looped = self.tiling.is_looped(over)
        done = frozenset(x for x in self.done if not (is_looped and over in x.variables))
        return _Scope(self.tiling, self.entered | {over}, done.union(running))

    def _needs(self, roots: Sequence[Value], entered: frozenset[Index]) -> set[Total]:
        """The totals of this scope that the roots read, also from within deeper ones."""
        found: set[Total] = set()
        for total in (x for x in walk(*roots) if isinstance(x, Total) and x not in self.done):
            if self._missing(total.variables, entered):
                found |= self._needs([total.term], entered - {total.over})
                continue
            found.add(total)
            if total not in self.levels:
                earlier = self._needs([total.term], entered - {total.over})
                largest = _offset(total) if self.tiling.is_looped(total.over) else None
                level = max((self.levels[x] + (x is not largest) for x in earlier), default=0)
                if largest in earlier and self.levels[largest] == level:
                    self.rescaled[total] = largest
                self.levels[total] = level
        return found


def _offset(total: Total) -> Total | None:
    """The `m = max(x)` of a sum of `exp(x - m)`, perhaps times something that is free of `m`."""
    term = total.term
    is_product = isinstance(term, Apply) and term.primitive == "multiply"
    weight, *others = term.operands if is_product else [term]
    match weight:
        case Apply(
            primitive="exp",
            operands=(Apply(primitive="subtract", operands=(x, Total() as largest)),),
        ):
            is_own = largest is Total("maximum", x, total.over) and total.combiner == "add"
            return largest if is_own and largest not in every_value(*others) else None
    return None
