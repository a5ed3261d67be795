"""Which axes a kernel still shares once it takes in a stage that it reads."""

from __future__ import annotations

from collections.abc import Sequence

from ge._base.symbolic import Index, Size, estimate, variables_of
from ge._compiler.loops.kernels import Contraction, Kernel
from ge._compiler.loops.reaches import SAME, Reach, union
from ge._compiler.loops.stages import Stage

_LONGEST_PERIOD, _LONGEST_REACH = 256, 512


def with_producer(
    kernel: Kernel, stage: Stage, readers: Sequence[Stage], may_reach: bool
) -> Kernel:
    """The kernel keeps the shared axes along which it reads the stage one for one, and if it
    `may_reach`, those along which it reads near neighbours."""
    reads = [(x, load.sizes) for x in readers for load in x.loads if load.source is stage]
    kept: dict[int, tuple[int, Reach]] = {}
    for shared in range(len(kernel.shared)):
        for axis in stage.divisible_axes:
            reaches = [_reach(kernel, shared, x, stage, axis, at[axis]) for x, at in reads]
            reach = union([x for x in reaches if x]) if all(reaches) else None
            if reach == SAME and stage.shape[axis] != kernel.shared[shared]:
                reach = None
            is_free = all(axis != taken for taken, _ in kept.values())
            if reach and is_free and (reach == SAME or (may_reach and _is_near(reach))):
                kept[shared] = axis, reach
    axes = {x: tuple(own[n] for n in kept) for x, own in kernel.axes.items()}
    every = {x: tuple(own[n] for n in kept) for x, own in kernel.reaches.items()}
    axes[stage] = tuple(axis for axis, _ in kept.values())
    every[stage] = tuple(reach for _, reach in kept.values())
    return Kernel(axes, kernel.stored, {x: own for x, own in every.items() if set(own) - {SAME}})


def _reach(
    kernel: Kernel, shared: int, reader: Stage, stage: Stage, axis: int, position: Size
) -> Reach | None:
    index, own = reader.indices[kernel.axes[reader][shared]], kernel.reaches_of(reader)[shared]
    assert isinstance(index, Index)
    if position is index:
        return own if own == SAME or _may_have_reach(stage, axis) else None
    if index not in variables_of(position) or not _may_have_reach(stage, axis):
        return None
    # Splitting or merging the innermost axes, as for attention's heads, makes no window.
    is_inner = index is reader.indices[reader.divisible_axes[-1]] or (
        axis == stage.divisible_axes[-1] and not isinstance(reader, Contraction)
    )
    return None if is_inner else own.through(position, index)


def _may_have_reach(stage: Stage, axis: int) -> bool:
    """A matrix product's columns and batch are tied to the panels of its right operand."""
    return not isinstance(stage, Contraction) or (axis in stage.rows and stage.has_constant_right)


def _is_near(reach: Reach) -> bool:
    """A mere shift or stride, as of a slice, is left to inlining."""
    is_moved_only = reach.period == 1 and reach.low == reach.high
    is_short = reach.period <= _LONGEST_PERIOD and estimate(reach.length(1)) <= _LONGEST_REACH
    return is_short and isinstance(reach.overlap, int) and not is_moved_only
