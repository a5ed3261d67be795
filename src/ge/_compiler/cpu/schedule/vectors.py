"""Chooses the loop of a nest to vectorise: the one whose memory accesses are cheapest."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ge._base.symbolic import (
    Index,
    Size,
    ceil_divide,
    estimate,
    flatten_index,
    high_of,
    low_of,
    product,
    stride_along,
    variables_of,
)
from ge._compiler.cpu.schedule.drafts import Draft
from ge._compiler.cpu.schedule.jamming import Jam, choose_jam
from ge._compiler.cpu.schedule.steps import Loop, Nest, lane_offsets, lane_stride
from ge._compiler.loops.values import Guard, Load, Value, cost_of, loads_in, walk
from ge._runtime.target import Target

# In instructions, roughly.
_TRANSPOSED_COST = 4
_SCATTERED_LANE_COST = 1.5
_INTERLEAVED_COST = 2  # for each vector that the lanes are spread over
_HORIZONTAL_REDUCTION_COST = 12
_COST_OF_FOUR_VECTORS = 64  # up to this cost, four vectors at once need no spills
_MOST_RESULT_VECTORS = 12

_LONGEST_INTERLEAVED_STRIDE = 4


@dataclass(frozen=True)
class VectorAxis:
    index: Index | None
    lanes: int
    cycles: float  # for one element
    across: Index | None = None  # loads that lie along this axis are transposed first
    jam: Jam | None = None


def choose_vector_axis(draft: Draft, target: Target) -> VectorAxis:
    stores = [each.target for each in draft.assignments]
    accesses = [*loads_in(*draft.values, rare=False), *stores]
    positions = {load: flatten_index(load.sizes, load.source.shape) for load in accesses}
    arithmetic = cost_of(*draft.values)
    transposable = plain_loads(draft.values)
    widest = min(target.lanes(value.dtype) for value in draft.values)
    terms = max(1, estimate(product(index.extent for index in draft.reduced)))

    def candidate(index: Index, lanes: int) -> VectorAxis:
        cost, across = float(arithmetic), None
        for load, position in positions.items():
            stride = lane_stride(position, index, 0, lanes)
            if is_adjacent(stride):
                cost += 1
                continue
            if offsets := nearby_lanes(load, position, Loop(index, 0, 0), lanes, load in stores):
                cost += _INTERLEAVED_COST * (max(offsets) // lanes + 1)
                continue
            others = [each for each in draft.variables if across in (None, each)]
            along = transposed_along(position, index, others, target)
            if along is not None and load in transposable:
                cost, across = cost + _TRANSPOSED_COST, along
            else:
                cost += _SCATTERED_LANE_COST * lanes
        extent = max(1, estimate(index.extent))
        cycles = cost * estimate(ceil_divide(extent, lanes)) / extent
        return VectorAxis(
            index,
            lanes,
            cycles + _HORIZONTAL_REDUCTION_COST * (index in draft.reduced) / terms,
            across,
        )

    widths = [lanes for lanes in (widest // 4, widest // 2, widest) if lanes > 1]
    candidates = [candidate(index, lanes) for index in draft.variables[::-1] for lanes in widths]
    scalar = VectorAxis(None, 1, arithmetic + len(accesses))
    best = min([scalar, *candidates], key=lambda axis: axis.cycles)
    return replace(best, jam=choose_jam(draft, best.index, target))


def is_adjacent(stride: Size | None) -> bool:
    """Whether the stride is 1 or 0, so that the access is contiguous or a broadcast."""
    return stride is not None and low_of(stride) >= 0 and high_of(stride) <= 1


def is_interleaved(stride: Size | None, load: Load) -> bool:
    """Whether the stride is so small that whole vectors and a shuffle can replace a gather."""
    is_short = isinstance(stride, int) and 2 <= stride <= _LONGEST_INTERLEAVED_STRIDE
    return is_short and load.source.storage_type.itemsize >= 4


def nearby_lanes(
    load: Load, position: Size, loop: Loop, lanes: int, is_store: bool = False
) -> tuple[int, ...] | None:
    """The lanes' offsets, if they are so near that whole vectors and a shuffle replace a gather."""
    stride = lane_stride(position, loop.index, loop.start, lanes)
    if isinstance(stride, int) and is_interleaved(stride, load):
        return tuple(range(0, stride * lanes, stride))
    if stride is not None or is_store or load.lookups or load.source.storage_type.itemsize < 4:
        return None
    offsets = lane_offsets(position, loop.index, loop.start, lanes)
    is_near = offsets and min(offsets) >= 0 and max(offsets) < _LONGEST_INTERLEAVED_STRIDE * lanes
    return offsets if is_near else None


def plain_loads(values: list[Value]) -> list[Load]:
    """The unconditional 32-bit loads without gathered indices, which may be done early."""
    guards = [value for value in walk(*values, rare=False) if isinstance(value, Guard)]
    guarded = set(loads_in(*guards))
    return [
        load
        for load in loads_in(*values, rare=False)
        if load not in guarded and not load.lookups and load.source.storage_type.itemsize == 4
    ]


def transposed_along(
    position: Size, vector: Index, others: list[Index], target: Target
) -> Index | None:
    """The axis along which a strided load is contiguous, if that is long enough for blocks."""
    stride = stride_along(position, vector)
    if stride is None or is_adjacent(stride):
        return None
    contiguous = (index for index in others if stride_along(position, index) == 1)
    return next((i for i in contiguous if 16 * estimate(i.extent) >= target.vector_bytes), None)


def widened(nest: Nest, target: Target) -> Nest:
    """Process several vectors per iteration to hide latency, unless an access would get slower."""
    if (loop := nest.vector) is None:
        return nest
    values, lanes = nest.formulas, nest.lanes
    nodes = [value for value in walk(*values, rare=False) if loop.index in value.variables]
    cost = cost_of(*values) * 32 // target.registers
    factor = 4 if cost <= _COST_OF_FOUR_VECTORS else 2 if cost <= 2 * _COST_OF_FOUR_VECTORS else 1
    results = len({each.target for each in nest.assignments})
    factor = min(factor, max(_MOST_RESULT_VECTORS // results, 1)) if results > 2 else factor

    def suits(width: int) -> bool:
        if isinstance(loop.count, int) and loop.count < 8 * width and loop.count % width >= lanes:
            return False
        return estimate(loop.count) >= width and all(
            not (isinstance(value, Guard) and loop.index in variables_of(*value.sizes))
            and all(is_adjacent(lane_stride(n, loop.index, loop.start, width)) for n in value.sizes)
            for value in nodes
        )

    widths = (lanes * each for each in (4, 2) if each <= factor and lanes > 1)
    return replace(nest, wide_lanes=next(filter(suits, widths), lanes))
