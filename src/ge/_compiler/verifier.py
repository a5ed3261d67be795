"""Checks that a step has left a plan well formed. A failure is the compiler's fault."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence

from ge._base.symbolic import (
    Index,
    Shape,
    Size,
    Variable,
    estimate,
    replace,
    variables_of,
    within,
)
from ge._base.types import BOOL, working_type
from ge._compiler.loops.calls import Opaque
from ge._compiler.loops.kernels import Plan
from ge._compiler.loops.primitives import COMPARISONS
from ge._compiler.loops.reaches import SAME
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.values import Apply, Guard, Load, Value, walk

_SAMPLE_SIZES = (1, 5)
_MOST_CORNERS = 64


def verify(plan: Plan, step: str) -> None:
    for stage, problem in _problems(plan):
        raise AssertionError(f"after {step}, the stage of {stage.nodes} {problem}: {stage.body}")


def _problems(plan: Plan) -> Iterator[tuple[Stage, str]]:
    samples = list(_samples(plan))
    yield from _order_problems(plan.stages, plan)
    if plan.kernels:
        yield from _order_problems([x for kernel in plan.kernels for x in kernel.axes], plan)
    for kernel in plan.kernels:
        for stage, axes in kernel.axes.items():
            if stage in kernel.reaches and stage in kernel.stored:
                yield stage, "is stored, but the tiles may not cover it"
            sizes = zip(axes, kernel.shared, kernel.reaches_of(stage), strict=True)
            if any(reach == SAME and stage.shape[axis] != size for axis, size, reach in sizes):
                yield stage, "does not have its kernel's shared axes"
    for stage in plan.stages:
        if not isinstance(stage, Opaque):
            problems = (*_index_problems(stage), *_type_problems(stage))
            yield from ((stage, problem) for problem in problems)
            yield from ((stage, problem) for problem in _range_problems(stage, samples))


def _order_problems(stages: Sequence[Stage], plan: Plan) -> Iterator[tuple[Stage, str]]:
    earlier: set[Stage] = set()
    for stage in stages:
        if not earlier.issuperset(stage.producers):
            yield stage, "reads a stage that does not come before it"
        earlier.add(stage)
    yield from ((root, "is a result but is never computed") for root in plan.roots - earlier)


def _index_problems(stage: Stage) -> Iterator[str]:
    for variable in stage.body.variables:
        if isinstance(variable, Index) and variable not in stage.variables:
            yield f"uses the index {variable}, which is not its own"
    for load in stage.loads:
        if len(load.sizes) != len(load.source.shape):
            yield f"reads a tensor of rank {len(load.source.shape)} with {len(load.sizes)} indices"


def _type_problems(stage: Stage) -> Iterator[str]:
    for value in walk(stage.body):
        types = [working_type(operand.dtype) for operand in value.operands]
        if isinstance(value, Apply):
            if value.primitive in ("cast", "bitcast", "after"):
                continue
            if value.primitive == "where" and types.pop(0) != BOOL:
                yield "chooses by a condition that is not boolean"
        if not (isinstance(value, Apply) and value.primitive in COMPARISONS):
            types.append(working_type(value.dtype))
        if len(set(types)) > 1:
            yield f"mixes the types {', '.join(map(str, types))}"


def _samples(plan: Plan) -> Iterator[dict[Variable, Size]]:
    """Values for the symbols that meet the plan's requirements."""
    if plan.measured or not plan.symbols:
        yield {}  # what else the sizes must meet is known only at run time, or outside a block
        return
    for size in _SAMPLE_SIZES:
        sample: dict[Variable, Size] = dict.fromkeys(plan.symbols, size)
        if all(estimate(replace(each.margin, sample)) >= 0 for each in plan.requirements):
            yield sample


def _range_problems(stage: Stage, samples: Sequence[Mapping[Variable, Size]]) -> Iterator[str]:
    """A load must be provably in bounds, or else at each corner of the loops that reaches it."""
    for load, margins in _guarded_loads(stage.body):
        for index, extent in zip(load.sizes, load.source.shape, strict=False):
            if not within(index, extent):
                for sample in samples:
                    if _is_out_of_bounds(stage, sample, index, extent, margins):
                        yield f"reads index {index} of an axis of size {extent}"


def _guarded_loads(root: Value) -> Iterator[tuple[Load, tuple[Size, ...]]]:
    """Each load with the margins, all at least 0, of the first path of guards that reaches it."""
    seen: set[Value] = set()
    pending: list[tuple[Value, tuple[Size, ...]]] = [(root, ())]
    while pending:
        value, margins = pending.pop()
        if value in seen:
            continue
        seen.add(value)
        if isinstance(value, Guard):
            (then, otherwise), (margin,) = value.operands, value.sizes
            pending += [(then, (*margins, margin)), (otherwise, (*margins, -1 - margin))]
            continue
        if isinstance(value, Load):
            yield value, margins
        pending += [(child, margins) for child in value.children]


def _is_out_of_bounds(
    stage: Stage, sample: Mapping[Variable, Size], index: Size, extent: Size, margins: Shape
) -> bool:
    counts = [replace(each.extent, sample) for each in stage.variables]
    if not all(isinstance(count, int) and count > 0 for count in counts):
        return False
    used = [x for x in variables_of(index, *margins) if isinstance(x, Index)]
    ends = [(0, replace(each.extent, sample) - 1) for each in used]
    for corner in itertools.islice(itertools.product(*ends), _MOST_CORNERS):
        values = dict(sample)
        values.update(zip(used, corner, strict=True))
        at, size, *rest = (replace(each, values) for each in (index, extent, *margins))
        is_reached = all(isinstance(margin, int) and margin >= 0 for margin in rest)
        if is_reached and isinstance(at, int) and isinstance(size, int) and not 0 <= at < size:
            return True
    return False
