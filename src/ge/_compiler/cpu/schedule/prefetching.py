"""Chooses software prefetches: arithmetic-heavy steps fetch the memory that later steps touch.

The hardware prefetches only while a loop streams through memory. A tile of several passes would
stall in its first and last pass, and leave the memory bus idle in between.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ge._base.symbolic import (
    Index,
    Size,
    Variable,
    estimate,
    flatten_index,
    product,
    replace,
    stride_along,
)
from ge._compiler.cpu.schedule.drafts import Draft, Span
from ge._compiler.cpu.schedule.tiles import Tiling
from ge._compiler.cpu.schedule.vectors import plain_loads
from ge._compiler.loops.kernels import Contraction, Kernel
from ge._compiler.loops.stages import binding
from ge._compiler.loops.values import Load, cost_of
from ge._runtime.target import Target

_LEAST_BUSY_COST = 12  # a cheaper nest is itself waiting for loads, and prefetches slow it down


def after_product(
    stage: Contraction, kernel: Kernel, drafts: Sequence[Draft], target: Target
) -> Iterator[Load]:
    """The matrices that a product's epilogue reads and writes, by the product's own indices."""
    accesses = [Load(stage, stage.indices)] if stage in kernel.stored else []
    for draft in drafts:
        for at in (load.sizes for load in plain_loads(draft.values) if load.source is stage):
            if set(at) - {0} == set(draft.variables):
                moved = binding(at, stage.indices)
                accesses += (_moved(load, moved) for load in _given(draft, kernel))
    for access in dict.fromkeys(accesses):
        *others, along = (_stride(access, x) for x in stage.indices if isinstance(x, Index))
        if is_far(access, target) and along == 1 and None not in others and set(others) - {0}:
            yield access


def during_nests(
    kernel: Kernel, drafts: Sequence[Draft], tiling: Tiling, target: Target
) -> dict[Draft, list[Load]]:
    """What the busiest nest prefetches: data of later nests, and of earlier ones' next tile."""
    host = max(drafts, key=lambda draft: estimate(draft.volume) * cost_of(*draft.values))
    if cost_of(*host.values) < _LEAST_BUSY_COST:
        return {}
    onward: dict[Variable, Size] = {
        index: index + tiling.loop(index, host.shared).count
        for index, span in host.shared.items()
        if span.axis == tiling.fastest_axis
    }
    found = []
    for position, draft in enumerate(drafts):
        if draft is not host and _form(draft) == _form(host):
            moved = binding(tuple(draft.variables), tuple(host.variables))
            for load in (_moved(each, moved) for each in _given(draft, kernel)):
                is_read_before = position < drafts.index(host)
                is_streamed = load.variables >= set(host.variables)
                if is_streamed and is_far(load, target) and _stride(load, host.variables[-1]) == 1:
                    found.append(_moved(load, onward) if is_read_before else load)
    return {host: list(dict.fromkeys(found))}


def _form(draft: Draft) -> list[tuple[Size, Span | None]]:
    return [(index.extent, draft.shared.get(index)) for index in draft.variables]


def _given(draft: Draft, kernel: Kernel) -> list[Load]:
    """The nest's loads and stores of memory outside the tile's scratch."""
    loads = [load for load in plain_loads(draft.values) if load.source not in kernel.axes]
    return loads + [x.target for x in draft.assignments if x.target.source in kernel.stored]


def _moved(load: Load, indices: dict[Variable, Size]) -> Load:
    return Load(load.source, tuple(replace(size, indices) for size in load.sizes))


def _stride(load: Load, index: Index) -> Size | None:
    return stride_along(flatten_index(load.sizes, load.source.shape), index)


def is_far(load: Load, target: Target) -> bool:
    """Whether the tensor is too large to be expected in the level 2 cache."""
    size = estimate(product(load.source.shape)) * load.source.storage_type.itemsize
    return 2 * size > target.level_2_bytes
