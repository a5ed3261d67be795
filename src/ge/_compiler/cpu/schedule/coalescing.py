"""Loop coalescing: merges nested loops that are contiguous, so short rows still fill vectors."""

from __future__ import annotations

from dataclasses import replace

from ge._base.symbolic import Index, Size, Variable, stride_along, substitute
from ge._compiler.cpu.schedule.steps import Assignment, Loop, Nest
from ge._compiler.loops.values import Load, rewrite, walk


def coalesce(nest: Nest) -> Nest:
    for name in ("kept", "reduced"):
        for position in reversed(range(len(getattr(nest, name)) - 1)):
            loops: tuple[Loop, ...] = getattr(nest, name)
            outer, inner = loops[position : position + 2]
            if _are_contiguous(nest, outer, inner):
                nest, joint = _joined(nest, outer, inner)
                changes = {name: (*loops[:position], joint, *loops[position + 2 :])}
                nest = replace(nest, **changes)  # type: ignore[arg-type]
    return nest


def _are_contiguous(nest: Nest, outer: Loop, inner: Loop) -> bool:
    if (inner.start, inner.count) != (0, inner.index.extent) or outer.step * inner.step > 1:
        return False
    for size in (size for value in walk(*nest.formulas) for size in value.sizes):
        stride = stride_along(size, inner.index)
        if stride is None or stride_along(size, outer.index) != stride * inner.count:
            return False
    return True


def _joined(nest: Nest, outer: Loop, inner: Loop) -> tuple[Nest, Loop]:
    index = Index(inner.index.position, outer.index.extent * inner.count)
    joint = Loop(index, outer.start * inner.count, outer.count * inner.count)
    moved: dict[Variable, Size] = {outer.index: 0, inner.index: index}

    def move(load: Load) -> Load:
        return Load(load.source, (substitute(load.sizes[0], lambda x: moved.get(x, x)),))

    assignments = tuple(
        Assignment(move(old.target), rewrite(old.value, moved), old.combiner)
        for old in nest.assignments
    )
    vector = joint if nest.vector in (outer, inner) else nest.vector
    upcoming = tuple(map(move, nest.upcoming))
    return replace(nest, assignments=assignments, vector=vector, upcoming=upcoming), joint
