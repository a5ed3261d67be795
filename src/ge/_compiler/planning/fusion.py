"""The second half of fusion: which stages share a kernel, and so meet in the cache.

There is no list of patterns. From the last stage to the first, each one joins the first kernel
that reads it, along the axes on which it is read element for element. Softmax, the norms and
attention all become one kernel by that rule. Moving a stage later can never make a cycle.
The device only says what one kernel can hold.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from ge._base.symbolic import estimate
from ge._compiler.cpu.capacity import SMALL_WORK, Capacity, is_small, size_of, work_of
from ge._compiler.loops.calls import Call, Result
from ge._compiler.loops.kernels import Contraction, Kernel, Plan
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.values import Source
from ge._compiler.planning.splitting import Partial

_MOST_STAGES = 64
_NEAREST_SIBLINGS = 8


class Refusal(NamedTuple):
    reason: str


def fuse_stages(plan: Plan, capacity: Capacity, across_nodes: bool) -> Plan:
    fusion = _Fusion(plan, capacity, across_nodes)
    results: dict[tuple[Call, int], Result] = {}
    for stage in reversed(plan.stages):
        if isinstance(stage, Result):
            results[stage.call, stage.position] = stage
        else:
            # What follows a measured size cannot start until that is known.
            fusion.place(stage, alone=stage in fusion.measuring or isinstance(stage, Call))
    for kernel in fusion.lateness:
        kernel.axes = dict(reversed(kernel.axes.items()))
        if call := kernel.call:
            # A result that nobody reads is written all the same.
            positions = range(len(call.callee.results))
            every = [results.get((call, n)) or Result(call, n) for n in positions]
            kernel.axes, kernel.stored = dict.fromkeys([call, *every], ()), set(every)
    return replace(plan, kernels=list(reversed(fusion.lateness)))


class _Fusion:
    def __init__(self, plan: Plan, capacity: Capacity, across_nodes: bool) -> None:
        self.capacity, self.across_nodes, self.roots = capacity, across_nodes, plan.roots
        self.lateness: dict[Kernel, int] = {}  # the last kernel to run comes first
        self.numbers, self.measuring = itertools.count(), set(plan.measured.values())
        self.homes: dict[Stage, Kernel] = {}
        self.readers: dict[Source, list[Stage]] = defaultdict(list)  # those placed so far
        self.upstream: dict[Stage, int] = {}  # the volume that a small stage summarises
        for stage in plan.stages:
            volumes = [self.upstream[x] for x in stage.producers if size_of(x) <= size_of(stage)]
            self.upstream[stage] = max([estimate(stage.volume), *volumes])

    def place(self, stage: Stage, alone: bool) -> None:
        consumers = [self.homes[reader] for reader in self.readers[stage]]
        first = min(consumers, key=self.lateness.__getitem__, default=None)
        gives_size = alone and not isinstance(stage, Call)
        refusal = Refusal("it gives a size that later kernels need" * gives_size)
        home = None
        if first and not alone:
            joined = self._with_producer(first, stage)
            if isinstance(joined, Refusal):
                refusal = joined
            else:
                home, first.axes, first.stored = first, joined.axes, joined.stored
        if home is None and not alone:
            home = self._join_sibling(stage, first)
        if home is None:
            home = Kernel.of(stage)
            self.lateness[home] = -next(self.numbers)
        self.homes[stage] = home
        home.refusals |= {stage: refusal.reason} if refusal.reason else {}
        for source in dict.fromkeys(load.source for load in stage.loads):
            self.readers[source].append(stage)
        if isinstance(stage, Contraction) and self.across_nodes:
            self._merge_with_twin(home, stage)

    def _merge_with_twin(self, kernel: Kernel, stage: Contraction) -> None:
        """Products of one left operand, such as Q, K and V, share a kernel and so read it once."""
        users = {self.homes[user] for each in kernel.axes for user in self.readers[each]} - {kernel}
        for twin in self.readers[stage.left.source][-_NEAREST_SIBLINGS:]:
            later = self.homes[twin]
            if (
                isinstance(twin, Contraction)
                and (twin.left, twin.shape, later.axes[twin])
                == (stage.left, stage.shape, kernel.axes[stage])
                and all(self.lateness[later] < self.lateness[user] for user in users)
                and self.lateness[kernel] < self.lateness[later]
                and len(later.axes) + len(kernel.axes) <= _MOST_STAGES
                and self.measuring.isdisjoint([*kernel.axes, *later.axes])
                and self.capacity.takes_twins(later, kernel)
            ):
                later.axes |= kernel.axes
                later.stored |= kernel.stored
                later.refusals |= kernel.refusals
                self.homes |= dict.fromkeys(kernel.axes, later)
                del self.lateness[kernel]
                return

    def _with_producer(self, kernel: Kernel, stage: Stage) -> Kernel | Refusal:
        """The kernel with the stage in it, sharing only the axes that it is read along."""
        if kernel.call:
            return Refusal(f"a {kernel.call.callee.name} needs all of it in memory")
        if isinstance(stage, Partial):
            return Refusal("threads share its chunks, which must all be done before they are added")
        if isinstance(stage, Contraction) and kernel.must_be_dense(stage):
            return Refusal("its rows would be padded, but a matrix product reads across them")
        reads = [
            (load.sizes, [reader.indices[axis] for axis in kernel.axes[reader]])
            for reader in self.readers[stage]
            if reader in kernel.axes
            for load in reader.loads
            if load.source is stage
        ]
        matches = {
            shared: axis
            for shared, extent in enumerate(kernel.shared)
            for axis, size in enumerate(stage.shape)
            if size == extent and all(at[axis] == indices[shared] for at, indices in reads)
        }
        axes = {each: tuple(own[i] for i in matches) for each, own in kernel.axes.items()}
        joined = self._joined(kernel, axes | {stage: tuple(matches.values())}, stage)
        if len(matches) < len(kernel.shared) and not is_small(joined):
            if stage in joined.stored and not stage.reduction:
                return Refusal("it is stored anyway, so reordering its reader would save little")
            largest = max(map(size_of, kernel.axes))
            if 4 * self.upstream[stage] < largest:
                return Refusal("it is too little work to reorder the kernel that reads it for")
        return self._objection(joined, kernel, stage) or joined

    def _joined(self, kernel: Kernel, axes: dict[Stage, tuple[int, ...]], added: Stage) -> Kernel:
        is_stored = added in self.roots or any(x not in axes for x in self.readers[added])
        return Kernel(axes, kernel.stored | {added} if is_stored else kernel.stored)

    def _join_sibling(self, stage: Stage, first_consumer: Kernel | None) -> Kernel | None:
        """Join a kernel that makes the same pass over the same data, if it runs in time."""
        if work_of(stage) <= SMALL_WORK:
            sources = [load.source for load in stage.loads]
        else:
            sources = [load.source for load in stage.loads if _is_major(load.source, stage)]
        for sibling in (each for x in sources for each in self.readers[x][-_NEAREST_SIBLINGS:]):
            kernel = self.homes[sibling]
            if first_consumer and self.lateness[kernel] >= self.lateness[first_consumer]:
                continue
            if (sibling.shape, type(sibling)) == (stage.shape, type(stage)):
                joined = self._joined(kernel, kernel.axes | {stage: kernel.axes[sibling]}, stage)
                if not self._objection(joined, kernel, stage):
                    kernel.axes, kernel.stored = joined.axes, joined.stored
                    return kernel
        return None

    def _objection(self, joined: Kernel, kernel: Kernel, added: Stage) -> Refusal | None:
        if not self.across_nodes and len(joined.nodes) > 1:
            return Refusal("fusion is turned off")
        if len(joined.axes) > _MOST_STAGES:
            return Refusal(f"the kernel that reads it has {_MOST_STAGES} stages already")
        reason = self.capacity.objection(joined, kernel, added)
        return Refusal(reason) if reason else None


def _is_major(source: Source, stage: Stage) -> bool:
    return 4 * size_of(source) >= size_of(stage)
