"""Groups a kernel's stages into loop nests, within which values pass through registers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ge._base.symbolic import Index, Shape, Size, product, replace
from ge._compiler.cpu.schedule.steps import Assignment
from ge._compiler.loops.kernels import Contraction, Kernel
from ge._compiler.loops.reaches import Reach
from ge._compiler.loops.stages import Stage, binding
from ge._compiler.loops.values import Load, Source, Value, cost_of, rewrite

_LARGEST_COST = 400
_MOST_MEMBERS = 12
_MOST_REDUCTIONS = 4


class Span(NamedTuple):
    """How an axis of `extent` elements follows one of the kernel's shared axes."""

    axis: int
    reach: Reach
    extent: Size


@dataclass(eq=False)
class Draft:
    """A nest that is not yet cut into tiles. Its loads still have an index for each axis."""

    kept: list[Index]
    reduced: list[Index]
    shared: dict[Index, Span]  # the variables of which a tile covers only a part
    assignments: list[Assignment] = field(default_factory=list)

    @classmethod
    def over(cls, kernel: Kernel, stage: Stage) -> Draft:
        return cls(_variables(stage.indices), _variables(stage.reduced), shared_axes(kernel, stage))

    @property
    def variables(self) -> list[Index]:
        return [*self.kept, *self.reduced]

    @property
    def values(self) -> list[Value]:
        return [assignment.value for assignment in self.assignments]

    @property
    def volume(self) -> Size:
        return product(index.extent for index in self.variables)


def shared_axes(kernel: Kernel, stage: Stage) -> dict[Index, Span]:
    indices = _variables(stage.indices[axis] for axis in kernel.axes[stage])
    pairs = enumerate(zip(indices, kernel.reaches_of(stage), strict=True))
    return {index: Span(number, reach, index.extent) for number, (index, reach) in pairs}


def _variables(indices: Iterable[Size]) -> list[Index]:
    return [index for index in indices if isinstance(index, Index)]


def draft_nests(kernel: Kernel) -> list[Draft | Contraction]:
    """The kernel's work in running order. Each stage joins the nest after it, if it can."""
    groups: list[_Group | Contraction] = []
    for stage in reversed(kernel.axes):
        if isinstance(stage, Contraction):
            groups.append(stage)
        elif not (groups and isinstance(groups[-1], _Group) and groups[-1].admit(stage)):
            groups.append(_Group(kernel, stage))
    return [each.finished() if isinstance(each, _Group) else each for each in reversed(groups)]


class _Group:
    def __init__(self, kernel: Kernel, last: Stage) -> None:
        self.kernel, self.last, self.draft = kernel, last, Draft.over(kernel, last)
        self.members = {last: last.indices}  # each with its indices, in the nest's variables

    def admit(self, stage: Stage) -> bool:
        reads = {
            tuple(replace(size, binding(member.indices, at)) for size in load.sizes)
            for member, at in self.members.items()
            for load in member.loads
            if load.source is stage
        }
        if len(reads) > 1 or (reads and stage.reduction) or self._is_full(stage):
            return False
        if not reads and (stage.shape, stage.reduced) != (self.last.shape, self.last.reduced):
            return False
        at = reads.pop() if reads else self.last.indices
        moved = binding(stage.indices, at)
        # It must be computed exactly once for each element, over the same part of the tile.
        covered = [*moved.values(), *_variables(stage.reduced)]
        if len(covered) != len(self.draft.variables) or set(covered) != set(self.draft.variables):
            return False
        if [index.extent for index in _variables(at)] != [n for n in stage.shape if n != 1]:
            return False
        shared = {moved[index]: axis for index, axis in shared_axes(self.kernel, stage).items()}
        if shared == self.draft.shared:
            self.members[stage] = at
        return stage in self.members

    def _is_full(self, stage: Stage) -> bool:
        stages = [stage, *self.members]
        return (
            len(stages) > _MOST_MEMBERS
            or sum(each.reduction is not None for each in stages) > _MOST_REDUCTIONS
            or cost_of(*(each.body for each in stages)) > _LARGEST_COST
        )

    def finished(self) -> Draft:
        outsiders = (stage for stage in self.kernel.axes if stage not in self.members)
        written = self.kernel.stored.union(*(stage.producers for stage in outsiders))
        values: dict[Source, Value] = {}

        def read(source: Source, indices: Shape) -> Value:
            return values[source] if source in values else Load(source, indices)

        for stage, at in reversed(self.members.items()):
            values[stage] = rewrite(stage.body, binding(stage.indices, at), read)
            if stage in written:
                combiner = stage.reduction.combiner if stage.reduction else None
                self.draft.assignments.append(Assignment(Load(stage, at), values[stage], combiner))
        return self.draft
