"""Merges a kernel's stages into one formula per store, so that values stay in registers.

Formulas are hash-consed. A stage that several others read at the same indices is therefore computed
once, as long as their loops use the same dimension: see `_Merger._dimension`.
"""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence
from functools import partial, reduce

from ge._base.symbolic import (
    Index,
    Shape,
    Size,
    flatten_index,
    maximum,
    minimum,
    product,
    stride_along,
    unflatten_index,
    variables_of,
)
from ge._compiler.gpu.schedule.steps import Check, Effect, Store, Total, UnfitError, every_value
from ge._compiler.loops.kernels import Contraction, Kernel
from ge._compiler.loops.stages import Stage, binding
from ge._compiler.loops.values import Guard, Load, Lookup, Source, Value, rewrite, size_value

FIRST_DIMENSION = 1000  # above the positions of any stage's own indices

_LONGEST_UNROLLED = 25
_PLACES_PER_STAGE = 4


def is_unrolled(stage: Stage) -> bool:
    """Whether to unroll a reduction: a short one with contiguous results, such as a window."""
    if stage.reduction is None or (isinstance(stage, Contraction) and stage.rows):
        return False
    count = stage.terms
    if not isinstance(count, int) or count > _LONGEST_UNROLLED:
        return False
    kept = [index for index in stage.indices if isinstance(index, Index)]
    positions = (flatten_index(load.sizes, load.source.shape) for load in stage.loads)
    return any(stride_along(at, index) in (1, 2) for at in positions for index in kept[-1:])


def merge_stages(kernel: Kernel, shared: Shape) -> list[Effect]:
    """`shared` gives each of the kernel's shared axes in terms of the grid's dimensions."""
    merger = _Merger(kernel)
    stages = sorted(kernel.stored, key=lambda stage: stage.serial)
    stores = [merger.store(stage, shared) for stage in stages]
    return [*stores, *_checks(stores)]


class _Merger:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.elements: dict[tuple[Stage, Shape], Value] = {}
        self.positions: dict[Hashable, int] = {}
        self.leaders: dict[tuple[Source, int], tuple[Source, int]] = {}
        for stage in kernel.axes:
            for load in stage.loads:
                for axis, index in enumerate(load.sizes):
                    if isinstance(index, Index):
                        leader = self._leader(stage, index.position)
                        self.leaders[self._leader(load.source, axis)] = leader

    def _leader(self, source: Source, axis: int) -> tuple[Source, int]:
        """The union-find representative of all axes that are indexed by the same variable."""
        member = (source, axis)
        while (leader := self.leaders.get(member, member)) != member:
            member = leader
        return member

    def _dimension(self, stage: Stage, axes: Sequence[Size], taken: Shape) -> tuple[Index, Shape]:
        """One dimension for some of a stage's axes, and their indices in terms of it."""
        own = [index for index in axes if isinstance(index, Index)]
        extents, busy = [index.extent for index in own], variables_of(*taken)
        key = tuple(self._leader(stage, index.position) for index in own)
        for attempt in itertools.count():
            position = self.positions.setdefault((key, attempt), len(self.positions))
            if (dimension := Index(2 * FIRST_DIMENSION + position, product(extents))) not in busy:
                break
        parts = iter(unflatten_index(dimension, extents))
        return dimension, tuple(next(parts) if isinstance(x, Index) else x for x in axes)

    def store(self, stage: Stage, shared: Shape) -> Store:
        at = dict(zip(self.kernel.axes[stage], shared, strict=True))
        private = [axis for axis in range(len(stage.shape)) if axis not in at]
        _, parts = self._dimension(stage, [stage.indices[axis] for axis in private], ())
        at |= zip(private, parts, strict=True)
        indices = tuple(at[axis] for axis in range(len(stage.shape)))
        return Store(Load(stage, indices), self.read(stage, indices))

    def read(self, source: Source, at: Shape) -> Value:
        if not (isinstance(source, Stage) and source in self.kernel.axes):
            return source[at]
        if (source, at) not in self.elements:
            if len(self.elements) > _PLACES_PER_STAGE * len(self.kernel.axes):
                raise UnfitError("a joint kernel would compute it again in too many places")
            self.elements[source, at] = self._element(source, at)
        return self.elements[source, at]

    def _element(self, stage: Stage, at: Shape) -> Value:
        def term(inner: Shape) -> Value:
            moved = binding((*stage.indices, *stage.reduced), (*at, *inner))
            return rewrite(stage.body, moved, self.read)

        if stage.reduction is None:
            return term(())
        combiner, extents = stage.reduction
        if is_unrolled(stage):
            every = itertools.product(*(range(n) for n in extents if isinstance(n, int)))
            return reduce(partial(Value.apply, combiner), map(term, every))
        dimension, inner = self._dimension(stage, stage.reduced, at)
        return Total(combiner, term(inner), dimension)


def _checks(stores: Sequence[Store]) -> list[Check]:
    """The bounds checks of gathers. Both sides of a guard run, but only the taken one may fail."""

    def parts(value: Value) -> Sequence[Value]:
        return [value.term] if isinstance(value, Total) else value.children

    risky: dict[Value, None] = {}
    for value in every_value(*(store.value for store in stores)):
        if value.lookups or any(part in risky for part in parts(value)):
            risky[value] = None
    margins: dict[Value, Size] = {store.value: 0 for store in stores}
    used: dict[Lookup, Size] = {}
    for value in reversed(risky):
        for position, part in enumerate(parts(value)):
            if part in risky:
                margin = margins[value]
                if isinstance(value, Guard) and position < 2:
                    margin = minimum(margin, -1 - value.sizes[0] if position else value.sizes[0])
                elif isinstance(value, Total):
                    margin = minimum(margin, value.over.extent - 1)
                margins[part] = maximum(margin, margins.get(part, margin))
        for lookup in value.lookups:
            used[lookup] = maximum(margins[value], used.get(lookup, margins[value]))
    return [Check(lookup, size_value(margin)) for lookup, margin in reversed(used.items())]
