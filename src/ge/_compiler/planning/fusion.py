"""Fusion: which stages share a kernel, and so pass their results through the cache.

There is no list of patterns. From the last stage to the first, each one joins the first kernel
that reads it, along the axes on which it is read element for element or through a window, unless a
rule of `fusion_rules.py` objects. Softmax, the norms and attention all become one kernel that way.
A stage only ever moves later, which cannot make a cycle.
"""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ge._base.symbolic import estimate
from ge._compiler.loops.calls import Call, Result
from ge._compiler.loops.kernels import Contraction, Kernel, Plan
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.values import Source
from ge._compiler.options import Options
from ge._compiler.planning.fusion_rules import (
    READER_RULES,
    RULES,
    SMALL_WORK,
    Capacity,
    Join,
    size_of,
    work_of,
)
from ge._compiler.planning.rules import Rule, objection
from ge._compiler.planning.sharing import with_producer

_NEAREST_SIBLINGS = 8
_LONGEST_CHAIN = 4


def fuse_stages(plan: Plan, options: Options, capacity: Capacity) -> Plan:
    fusion = _Fusion(plan, options, capacity)
    results: dict[tuple[Call, int], Result] = {}
    for stage in reversed(plan.stages):
        if isinstance(stage, Result):
            results[stage.call, stage.position] = stage
        else:
            fusion.place(stage)
    for stage, reason in fusion.sibling_refusals.items():
        fusion.homes[stage].sibling_refusals[stage] = reason
    for kernel in fusion.order:
        kernel.axes = dict(reversed(kernel.axes.items()))
        if call := kernel.call:
            # A call writes all of its results, also those that nobody reads.
            positions = range(len(call.callee.results))
            every = [results.get((call, n)) or Result(call, n) for n in positions]
            kernel.axes, kernel.stored = dict.fromkeys([call, *every], ()), set(every)
    return replace(plan, kernels=list(reversed(fusion.order)))


class _Fusion:
    def __init__(self, plan: Plan, options: Options, capacity: Capacity) -> None:
        self.options, self.capacity, self.roots = options, capacity, plan.roots
        self.order: dict[Kernel, int] = {}  # one with a lower number runs earlier
        self.numbers, self.measuring = itertools.count(), set(plan.measured.values())
        self.homes: dict[Stage, Kernel] = {}
        self.readers: dict[Source, list[Stage]] = defaultdict(list)  # those placed so far
        self.sibling_refusals: dict[Stage, str] = {}
        self.reader_counts = Counter(x for stage in plan.stages for x in stage.producers)
        self.upstream: dict[Stage, int] = {}  # as in `Join`
        for stage in plan.stages:
            volumes = [self.upstream[x] for x in stage.producers if size_of(x) <= size_of(stage)]
            self.upstream[stage] = max([estimate(stage.volume), *volumes])

    def place(self, stage: Stage) -> None:
        consumers = [self.homes[reader] for reader in self.readers[stage]]
        first = min(consumers, key=self.order.__getitem__, default=None)
        home, reason = None, ""
        if first and not isinstance(stage, Call):
            reason = self._join_reader(stage, first)
            home = None if reason else first
        if home is None and not (isinstance(stage, Call) or stage in self.measuring):
            home = self._join_sibling(stage, first)
        if home is None:
            home = Kernel.of(stage)
            self.order[home] = -next(self.numbers)
        self.homes[stage] = home
        home.refusals |= {stage: reason} if reason else {}
        for source in dict.fromkeys(load.source for load in stage.loads):
            self.readers[source].append(stage)
        if isinstance(stage, Contraction):
            self._merge_with_twin(home, stage)

    def _is_stored(self, stage: Stage, kernel: Kernel) -> bool:
        return stage in self.roots or any(x not in kernel.axes for x in self.readers[stage])

    def _join_reader(self, stage: Stage, kernel: Kernel) -> str:
        """Add the stage to the kernel, or give the reason not to."""
        readers = [x for x in self.readers[stage] if x in kernel.axes]
        may_reach = self.capacity.has_reaches and not self._is_stored(stage, kernel)
        joined = with_producer(kernel, stage, readers, may_reach)
        if (reason := self._try(stage, kernel, joined, READER_RULES)) and stage in joined.reaches:
            joined = with_producer(kernel, stage, readers, may_reach=False)
            return self._try(stage, kernel, joined, READER_RULES) and reason
        return reason

    def _try(
        self, stage: Stage, kernel: Kernel, joined: Kernel, more_rules: Sequence[Rule[Join]] = ()
    ) -> str:
        if self._is_stored(stage, kernel):
            joined.stored = kernel.stored | {stage}
        return self._propose(stage, Kernel.of(stage), kernel, joined, more_rules)

    def _propose(
        self,
        stage: Stage,
        added: Kernel,
        kernel: Kernel,
        joined: Kernel,
        more_rules: Sequence[Rule[Join]] = (),
    ) -> str:
        gives_size, upstream = stage in self.measuring, self.upstream[stage]
        join = Join(
            stage, added, kernel, joined, gives_size, upstream, self._chain(stage), self.options
        )
        if not (reason := objection((*more_rules, *RULES, *self.capacity.rules), join)):
            kernel.axes, kernel.stored, kernel.reaches = joined.axes, joined.stored, joined.reaches
        return reason

    def _chain(self, stage: Stage) -> list[Stage]:
        """As in `Join`. It goes back as far as the nearest matrix products."""
        for each in (chain := [stage]):
            if not isinstance(each, Contraction) and len(chain) < _LONGEST_CHAIN:
                own = (x for x in each.producers if self.reader_counts[x] == 1)
                chain += (x for x in own if 2 * size_of(x) > size_of(each))
        return chain[1:]

    def _join_sibling(self, stage: Stage, first_consumer: Kernel | None) -> Kernel | None:
        """Join a kernel that makes the same pass over the same data, if it runs early enough."""
        sources = [load.source for load in stage.loads]
        if work_of(stage) > SMALL_WORK:  # sharing a small operand, such as a bias, saves nothing
            sources = [source for source in sources if 4 * size_of(source) >= size_of(stage)]
        for sibling in (each for x in sources for each in self.readers[x][-_NEAREST_SIBLINGS:]):
            kernel = self.homes[sibling]
            is_late = first_consumer and self.order[kernel] >= self.order[first_consumer]
            if is_late or sibling in kernel.reaches:
                continue
            if (sibling.shape, type(sibling), sibling.cases) == (
                stage.shape,
                type(stage),
                stage.cases,
            ):
                axes = kernel.axes | {stage: kernel.axes[sibling]}
                if not (
                    reason := self._try(stage, kernel, Kernel(axes, kernel.stored, kernel.reaches))
                ):
                    self.sibling_refusals.pop(stage, None)
                    return kernel
                self.sibling_refusals[stage] = reason
        return None

    def _merge_with_twin(self, kernel: Kernel, stage: Contraction) -> None:
        """Horizontal fusion: products of one left operand, such as Q, K and V, read it once."""
        users = {self.homes[user] for each in kernel.axes for user in self.readers[each]} - {kernel}
        for twin in self.readers[stage.left.source][-_NEAREST_SIBLINGS:]:
            later = self.homes[twin]
            if (
                isinstance(twin, Contraction)
                and (twin.left, twin.shape, later.axes[twin])
                == (stage.left, stage.shape, kernel.axes[stage])
                and not (twin in later.reaches or stage in kernel.reaches)
                and all(self.order[later] < self.order[user] for user in users)
                and self.order[kernel] < self.order[later]
                and self.measuring.isdisjoint([*kernel.axes, *later.axes])
            ):
                joined = Kernel(later.axes | kernel.axes, later.stored | kernel.stored)
                joined.reaches = later.reaches | kernel.reaches
                if reason := self._propose(stage, kernel, later, joined):
                    self.sibling_refusals[stage] = reason
                    continue
                self.sibling_refusals.pop(stage, None)
                later.refusals |= kernel.refusals
                self.homes |= dict.fromkeys(kernel.axes, later)
                del self.order[kernel]
                return
