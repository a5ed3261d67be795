"""Memory planning: assigns offsets in one block to buffers whose live ranges are known."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ge._base.arrays import ALIGNMENT
from ge._base.symbolic import Max, Size, estimate, order_of, product, round_up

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
    """Each buffer's offset, and the size of the block. The largest are placed first."""
    rounded = {key: x._replace(size=round_up(x.size, ALIGNMENT)) for key, x in lifetimes.items()}
    ordered = dict(sorted(rounded.items(), key=lambda pair: -estimate(pair[1].size)))
    is_static = all(isinstance(life.size, int) for life in ordered.values())
    return _in_gaps(ordered) if is_static else _in_bins(ordered)


def _in_gaps(lifetimes: Mapping[Key, Lifetime]) -> tuple[dict[Key, Size], Size]:
    """Each buffer takes the lowest gap that it fits."""
    offsets: dict[Key, Size] = {}
    live: dict[int, list[tuple[int, int]]] = defaultdict(list)  # the spans in use at each step
    total = 0
    for key, (size, first, last) in lifetimes.items():
        offset, steps = 0, range(first, last + 1)
        for start, end in sorted({span for step in steps for span in live[step]}):
            if start < offset + estimate(size):
                offset = max(offset, end)
        offsets[key], end = offset, offset + estimate(size)
        for step in steps:
            live[step].append((offset, end))
        total = max(total, end)
    return offsets, total


def _in_bins(lifetimes: Mapping[Key, Lifetime]) -> tuple[dict[Key, Size], Size]:
    """Each buffer takes the first bin that is free, and a bin is as large as its largest tenant.

    That needs no proof, and its formulas do not grow with a model's depth.
    """
    homes: dict[Key, int] = {}
    taken: dict[int, set[int]] = defaultdict(set)  # the bins in use at each step
    sizes: dict[int, dict[Size, None]] = defaultdict(dict)
    for key, (size, first, last) in lifetimes.items():
        busy = set[int]().union(*(taken[step] for step in range(first, last + 1)))
        homes[key] = home = next(n for n in itertools.count() if n not in busy)
        sizes[home][size] = None
        for step in range(first, last + 1):
            taken[step].add(home)
    *starts, total = itertools.accumulate(
        (_largest_of(sizes[n]) for n in range(len(sizes))), initial=0
    )
    return {key: starts[home] for key, home in homes.items()}, total


def _largest_of(sizes: Iterable[Size]) -> Size:
    """`maximum` without its proofs, whose number is the square of that of the sizes."""
    largest = sorted({*sizes, 0}, key=order_of)
    numbers = [size for size in largest if isinstance(size, int)]
    formulas = largest[len(numbers) :]
    return Max(numbers[-1], *formulas) if formulas else numbers[-1]
