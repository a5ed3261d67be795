"""A long reduction with few results is cut into chunks, so that threads can share it.

The chunks depend on the shape alone. Neither timing nor the number of threads changes a result.
"""

from __future__ import annotations

from ge._base.symbolic import ceil_divide, estimate, flatten_index, product, stride_along
from ge._compiler.loops.kernels import Contraction, Partial, Plan
from ge._compiler.loops.stages import Reduction, Stage, binding, indices_over
from ge._compiler.loops.values import guard, rewrite
from ge._compiler.options import Options
from ge._compiler.planning.fusion_rules import Capacity

_LEAST_VOLUME = 2**17
_OPEN_IMAGE_MARGIN = 4
_CHUNK_VOLUME = 2**14
_LEAST_ROWS = 64  # in a chunk, if its results are summed side by side
_STRIP = 1024  # up to this many contiguous results are best left to one thread


def split_reductions(plan: Plan, options: Options, capacity: Capacity) -> Plan:
    enough_parts = capacity.parts

    def split(stage: Stage) -> Stage:
        return _split(stage, length) if (length := _chunk_length(stage, enough_parts)) else stage

    return plan.mapped(split) if any(_chunk_length(x, enough_parts) for x in plan.stages) else plan


def _chunk_length(stage: Stage, enough_parts: int) -> int:
    """How much of the longest reduced axis a chunk takes, or 0 if the stage stays whole."""
    volume = estimate(stage.volume)
    if stage.reduction is None or isinstance(stage, Contraction):
        return 0
    # An image of open size may well be several times as large as its estimate.
    is_image = sum(not isinstance(n, int) for n in stage.reduction.extents) > 1
    if volume * (_OPEN_IMAGE_MARGIN if is_image else 1) < _LEAST_VOLUME:
        return 0
    results = estimate(product(stage.shape))
    side_by_side = min(_STRIP, _adjacent_results(stage))
    if results >= enough_parts * side_by_side:
        return 0
    longest = max(map(estimate, stage.reduction.extents))
    step_volume = volume // results // longest * side_by_side
    fewest_steps = -(-_LEAST_ROWS * side_by_side // step_volume) if side_by_side > 1 else 1
    length = max(_CHUNK_VOLUME // step_volume, fewest_steps)
    return 0 if 2 * length > longest else 1 << (length.bit_length() - 1)


def _adjacent_results(stage: Stage) -> int:
    for load in stage.loads:
        position = flatten_index(load.sizes, load.source.shape)
        for index in stage.variables:
            kept = index in stage.indices
            if kept and load.variables & set(stage.reduced) and stride_along(position, index) == 1:
                return estimate(index.extent)
    return 1


def _split(stage: Stage, length: int) -> Stage:
    assert stage.reduction
    combiner, extents = stage.reduction
    cut = max(range(len(extents)), key=lambda axis: estimate(extents[axis]))
    chunks = ceil_divide(extents[cut], length)
    inner = (*extents[:cut], length, *extents[cut + 1 :])
    chunk, *moved = indices_over((chunks, *stage.shape, *inner))
    moved[len(stage.shape) + cut] += chunk * length
    term = rewrite(stage.body, binding((*stage.indices, *stage.reduced), tuple(moved)))
    margin = extents[cut] - 1 - moved[len(stage.shape) + cut]
    term = guard(margin, term, stage.reduction.identity(stage.dtype))
    partial = Partial((chunks, *stage.shape), term, Reduction(combiner, inner)).named(stage.nodes)
    *kept, chunk = indices_over((*stage.shape, chunks))
    total = Stage(stage.shape, partial[(chunk, *kept)], Reduction(combiner, (chunks,)))
    return total.named(stage.nodes[-1:])
