"""Launches, and which of them run side by side.

A kernel that is too small for threads to share, or is one task, would leave all but one of them
idle. Chains of such kernels that do not read each other become streams: a thread runs a whole one.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice, takewhile
from typing import NamedTuple, TypeGuard, TypeVar

from ge.backends.cpu.schedule.steps import Buffer, Schedule
from ge.loops.kernels import Kernel
from ge.loops.values import Source
from ge.symbolic import Size, estimate, product

LEAST_SHARED_CYCLES = 8000
"""Less work than this is done before another thread has joined in."""

_FURTHEST_AHEAD = 64  # a launch is moved at most this far, which bounds compile time and memory


def stored_bytes(source: Source) -> Size:
    return product(source.shape) * source.storage_type.itemsize


class Launch(NamedTuple):
    kernel: Kernel
    schedule: Schedule
    buffers: Mapping[Buffer, Source]

    @property
    def sources(self) -> list[Source]:
        return list(self.buffers.values())


class Fork(NamedTuple):
    """Streams that run at once, the longest first. For memory's sake they are one step."""

    streams: list[list[Launch]]

    @property
    def launches(self) -> list[Launch]:
        return [launch for stream in self.streams for launch in stream]

    @property
    def sources(self) -> list[Source]:
        return [source for launch in self.launches for source in launch.sources]


Step = TypeVar("Step")


def with_forks(steps: Iterable[Step], is_fixed: Callable[[Step], bool]) -> Iterator[Step | Fork]:
    """The same steps, each still after all that it reads. Nothing moves past a fixed one."""
    pending = deque(steps)
    while pending:
        movable = takewhile(lambda step: not is_fixed(step), islice(pending, _FURTHEST_AHEAD))
        streams = _streams_of(movable) if _is_narrow(pending[0]) else []
        streams.sort(key=_cycles, reverse=True)
        if sum(map(_cycles, streams[1:])) < LEAST_SHARED_CYCLES:
            yield pending.popleft()
            continue
        yield (fork := Fork(streams))
        taken = set(map(id, fork.launches))
        near = [pending.popleft() for _ in range(min(_FURTHEST_AHEAD, len(pending)))]
        pending.extendleft(step for step in reversed(near) if id(step) not in taken)


def _is_narrow(step: object) -> TypeGuard[Launch]:
    if not isinstance(step, Launch):
        return False
    cycles = step.schedule.cycles
    return step.schedule.tiles == 1 or (isinstance(cycles, int) and cycles < LEAST_SHARED_CYCLES)


def _streams_of(steps: Iterable[object]) -> list[list[Launch]]:
    streams: dict[int, list[Launch]] = {}
    homes: dict[Source, int | None] = {}  # the stream that writes it; None if it is left for later
    for step in steps:
        assert isinstance(step, Launch)
        awaited = {homes[source] for source in step.sources if source in homes} or {len(streams)}
        home = awaited.pop() if len(awaited) == 1 and _is_narrow(step) else None
        if home is not None:
            streams.setdefault(home, []).append(step)
        homes |= dict.fromkeys(step.kernel.stored, home)
    return list(streams.values())


def _cycles(stream: list[Launch]) -> int:
    return sum(estimate(launch.schedule.cycles) for launch in stream)
