"""Memory planning: assigns offsets in one block to buffers whose live ranges are known."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ge._base.arrays import ALIGNMENT
from ge._base.symbolic import Size, estimate, maximum, nonnegative, product, round_up

if TYPE_CHECKING:
    from ge._compiler.loops.values import Source

Key = TypeVar("Key", bound=Hashable)


class Lifetime(NamedTuple):
    """`size` bytes that are in use from step `first` to step `last`, both included."""

    size: Size
    first: int
    last: int


def stored_bytes(source: Source) -> Size:
    return product(source.shape) * source.storage_type.itemsize


def times_of_use(steps: Iterable[Iterable[Key]]) -> dict[Key, list[int]]:
    """For each buffer, the numbers of the steps that list it."""
    times: dict[Key, list[int]] = {}
    for time, buffers in enumerate(steps):
        for buffer in buffers:
            times.setdefault(buffer, []).append(time)
    return times


def plan_offsets(lifetimes: Mapping[Key, Lifetime]) -> tuple[dict[Key, Size], Size]:
    """Each buffer's offset, and the size of the block. The largest are placed first, each in the
    lowest gap that it provably fits, so the plan holds for every value of the symbols."""
    offsets: dict[Key, Size] = {}
    spans: list[tuple[Size, Size]] = []
    live: dict[int, list[int]] = {}  # for each step, the placed buffers that are in use
    for key in sorted(lifetimes, key=lambda key: -estimate(lifetimes[key].size)):
        size, first, last = lifetimes[key]
        size, steps = round_up(size, ALIGNMENT), range(first, last + 1)
        interfering = dict.fromkeys(spans[other] for step in steps for other in live.get(step, ()))
        offset: Size = 0
        for start, end in sorted(interfering, key=lambda span: estimate(span[0])):
            if not nonnegative(start - offset - size):
                offset = maximum(offset, end)
        # Symbolic spans are not totally ordered, so moving past one may overlap an earlier one.
        if not all(
            nonnegative(a - offset - size) or nonnegative(offset - b) for a, b in interfering
        ):
            offset = maximum(*(end for _, end in interfering))
        offsets[key] = offset
        for step in steps:
            live.setdefault(step, []).append(len(spans))
        spans.append((offset, offset + size))
    return offsets, maximum(0, *{end for _, end in spans})
