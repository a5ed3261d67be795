"""The second half of fusion: which stages share a kernel, and so meet in the cache.

There is no list of patterns. From the last stage to the first, each one joins the first kernel
that reads it, along the axes on which it is read element for element. Softmax, the norms and
attention all become one kernel by that rule. Moving a stage later can never make a cycle.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from ge.compiler.splitting import Partial
from ge.loops.calls import Call, Result
from ge.loops.kernels import Contraction, Kernel, Plan
from ge.loops.stages import Stage
from ge.loops.values import Source
from ge.symbolic import Index, estimate, product

_MOST_STAGES = 64
_SMALL_WORK = 2**16  # below this a kernel runs on one thread, out of the cache, however it is cut
_ENOUGH_TILES = 8
_ROWS_PER_TILE = 8
_TERMS_PER_ELEMENT = 8  # a product's terms are this much cheaper than other stages' elements
_NEAREST_SIBLINGS = 8


class Refusal(NamedTuple):
    reason: str


def fuse_stages(plan: Plan, cache_bytes: int, across_nodes: bool) -> Plan:
    """`cache_bytes` is the size of the largest cache that a thread has to itself."""
    fusion = _Fusion(plan, cache_bytes, across_nodes)
    results: dict[tuple[Call, int], Result] = {}
    for stage in reversed(plan.stages):
        if isinstance(stage, Result):
            results[stage.call, stage.position] = stage
        else:
            # What follows a measured size cannot start until that is known.
            fusion.place(stage, alone=stage in fusion.measuring or isinstance(stage, Call))
    roots = plan.roots
    for kernel in fusion.lateness:
        kernel.axes = dict(reversed(kernel.axes.items()))
        for stage in kernel.axes:
            if stage in roots or any(other not in kernel.axes for other in fusion.readers[stage]):
                kernel.stored.add(stage)
        if call := kernel.call:
            # A result that nobody reads is written all the same.
            positions = range(len(call.callee.results))
            every = [results.get((call, n)) or Result(call, n) for n in positions]
            kernel.axes, kernel.stored = dict.fromkeys([call, *every], ()), set(every)
    return replace(plan, kernels=list(reversed(fusion.lateness)))


class _Fusion:
    def __init__(self, plan: Plan, cache_bytes: int, across_nodes: bool) -> None:
        self.cache_bytes, self.across_nodes = cache_bytes, across_nodes
        self.lateness: dict[Kernel, int] = {}  # the last kernel to run comes first
        self.numbers, self.measuring = itertools.count(), set(plan.measured.values())
        self.homes: dict[Stage, Kernel] = {}
        self.readers: dict[Source, list[Stage]] = defaultdict(list)  # those placed so far
        self.upstream: dict[Stage, int] = {}  # the volume that a small stage summarises
        for stage in plan.stages:
            volumes = [self.upstream[x] for x in stage.producers if _size(x) <= _size(stage)]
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
                home, first.axes = first, joined.axes
        if home is None and not alone:
            home = self._join_sibling(stage, first)
        if home is None:
            own = tuple(a for a, index in enumerate(stage.indices) if isinstance(index, Index))
            home = Kernel({stage: own}, refusal=refusal.reason)
            self.lateness[home] = -next(self.numbers)
        self.homes[stage] = home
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
            ):
                later.axes |= kernel.axes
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
        joined = Kernel(axes | {stage: tuple(matches.values())})
        narrowed = len(matches) < len(kernel.shared)
        if narrowed and not _is_small(joined):
            largest = max(map(_size, kernel.axes))
            if 4 * self.upstream[stage] < largest:
                return Refusal("it is too little work to reorder the kernel that reads it for")
        return self._objection(joined, stage, narrowed) or joined

    def _join_sibling(self, stage: Stage, first_consumer: Kernel | None) -> Kernel | None:
        """Join a kernel that makes the same pass over the same data, if it runs in time."""
        if _work(stage) <= _SMALL_WORK:
            sources = [load.source for load in stage.loads]
        else:
            sources = [load.source for load in stage.loads if _is_major(load.source, stage)]
        for sibling in (each for x in sources for each in self.readers[x][-_NEAREST_SIBLINGS:]):
            kernel = self.homes[sibling]
            if first_consumer and self.lateness[kernel] >= self.lateness[first_consumer]:
                continue
            if (sibling.shape, type(sibling)) == (stage.shape, type(stage)):
                joined = Kernel(kernel.axes | {stage: kernel.axes[sibling]})
                if not self._objection(joined, stage, narrowed=False):
                    kernel.axes = joined.axes
                    return kernel
        return None

    def _objection(self, kernel: Kernel, added: Stage, narrowed: bool) -> Refusal | None:
        if not self.across_nodes and len(kernel.nodes) > 1:
            return Refusal("fusion is turned off")
        if len(kernel.axes) > _MOST_STAGES:
            return Refusal(f"the kernel that reads it has {_MOST_STAGES} stages already")
        if _is_small(kernel):
            return None
        tiles = estimate(product(kernel.shared))
        if tiles < min(_ENOUGH_TILES, _size(added)) or (narrowed and tiles < _ENOUGH_TILES):
            return Refusal("a joint kernel would have too few tiles to share among threads")
        for stage in kernel.axes if narrowed else [added]:
            tile_bytes = estimate(kernel.private_size(stage)) * stage.storage_type.itemsize
            if tile_bytes > self.cache_bytes // 4:
                return Refusal("one tile of a joint kernel would not fit the cache")
            if isinstance(stage, Contraction) and (refusal := self._spoils(kernel, stage, tiles)):
                return refusal
        return None

    def _spoils(self, kernel: Kernel, stage: Contraction, tiles: int) -> Refusal | None:
        """A product that spans its columns reads all of its right operand for each tile."""
        shared = kernel.axes[stage]
        if not set(shared) >= {*stage.batch, *stage.rows}:
            return Refusal("a joint kernel would not be cut along the rows of its matrix product")
        if stage.column in shared:
            return None
        if estimate(stage.right_bytes) > self.cache_bytes // 2:
            return Refusal("a joint kernel would stream a matrix that does not fit the cache")
        if tiles < _ENOUGH_TILES * _ROWS_PER_TILE:
            return Refusal("a joint kernel would have too few rows to share among threads")
        return None


def _size(source: Source) -> int:
    return estimate(product(source.shape))


def _is_major(source: Source, stage: Stage) -> bool:
    return 4 * _size(source) >= _size(stage)


def _work(stage: Stage) -> int:
    return estimate(stage.volume) // (_TERMS_PER_ELEMENT if isinstance(stage, Contraction) else 1)


def _is_small(kernel: Kernel) -> bool:
    products = sum(_work(stage) for stage in kernel.axes if isinstance(stage, Contraction))
    return max(products, *map(_work, kernel.axes)) <= _SMALL_WORK
