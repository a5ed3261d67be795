"""Layout propagation: chooses the order of each stage's axes in memory.

A convolution computes with its channels last, and its operator transposes them back. Here the
stages that follow take the order of what they read instead. The transpositions then move nothing,
and the layout is carried from layer to layer until an output or a call needs another.
"""

from __future__ import annotations

from ge._base.symbolic import Shape, estimate, product, variables_of
from ge._compiler.loops.calls import Opaque
from ge._compiler.loops.kernels import Plan
from ge._compiler.loops.stages import Stage, binding, indices_over
from ge._compiler.loops.values import Load, Source, Value, loads_in, rewrite
from ge._compiler.options import Options
from ge._compiler.planning.contractions import is_sum_of_products

_LONGEST_VIEW_CHAIN = 4
_SHORTEST_VECTOR = 8


def order_axes(plan: Plan, options: Options) -> Plan:
    pinned = plan.roots
    for stage in plan.stages:
        if isinstance(stage, Opaque):
            pinned |= {stage, *stage.producers}
    successors: dict[Stage, Stage] = {}
    orders: dict[Source, list[int]] = {}
    # The stages whose axis order their readers follow: reductions, and stages that follow one.
    # Inputs are left out, since their order was not chosen for speed.
    leaders: set[Source] = set()

    def read(source: Source, indices: Shape) -> Value:
        if source in orders:
            indices = tuple(indices[axis] for axis in orders[source])
        return (successors.get(source, source) if isinstance(source, Stage) else source)[indices]

    for stage in plan.stages:
        successor = stage.rewritten(read) if plan.is_stale(stage, successors) else stage
        # A reduction should read its operand in memory order, even if that is an input.
        guides = [load for load in successor.loads if load.source in leaders]
        # So should a stage whose own innermost axis would fill no vector, such as three colours.
        follows_inputs = (stage.reduction and not _slides(stage)) or _is_narrow(stage)
        guides = guides or [*map(_through_views, successor.loads if follows_inputs else ())]
        guides = [load for load in guides if 4 * _size(load.source) >= _size(stage)]
        if guides and stage not in pinned and not is_sum_of_products(stage):
            guide = max(guides, key=lambda load: _size(load.source))
            if order := _order_of_reading(successor, guide):
                orders[stage], successor = order, _reordered(successor, order)
        if successor is not stage:
            successors[stage] = successor
        if guides or stage.reduction:
            leaders.add(successor)
    return plan.replacing(successors) if successors else plan


def _slides(stage: Stage) -> bool:
    """Whether it reads through a window. That is quicker along channels, even after transposing."""
    positions = (variables_of(size) for load in stage.loads for size in load.sizes)
    return any(x & set(stage.reduced) and x & set(stage.indices) for x in positions)


def _is_narrow(stage: Stage) -> bool:
    innermost = next((size for size in reversed(stage.shape) if size != 1), 1)
    return estimate(innermost) < _SHORTEST_VECTOR and _size(stage) >= _SHORTEST_VECTOR**4


def _size(source: Source) -> int:
    return estimate(product(source.shape))


def _through_views(load: Load) -> Load:
    for _ in range(_LONGEST_VIEW_CHAIN):
        view = load.source
        if type(view) is not Stage or view.reduction:
            break
        if len(loads := loads_in(view.at(load.sizes))) != 1:
            break
        (load,) = loads
    return load


def _order_of_reading(stage: Stage, load: Load) -> list[int] | None:
    """The stage's axes in the load's memory order, or None if the innermost already matches."""
    places = {
        variable: place for place, size in enumerate(load.sizes) for variable in variables_of(size)
    }
    own = [(places[x], axis) for axis, x in enumerate(stage.indices) if x in places]
    if not own or max(own) == own[-1]:
        return None
    # Axes that the load does not depend on stay where they are.
    moving, slots = iter(axis for _, axis in sorted(own)), {axis for _, axis in own}
    return [next(moving) if axis in slots else axis for axis in range(len(stage.shape))]


def _reordered(stage: Stage, order: list[int]) -> Stage:
    shape = tuple(stage.shape[axis] for axis in order)
    moved = binding(tuple(stage.indices[axis] for axis in order), indices_over(shape))
    return Stage(shape, rewrite(stage.body, moved), stage.reduction).named(stage.nodes)
