"""Groups independent launches into streams that run concurrently.

A *narrow* launch would leave most of the machine idle. Chains of such launches that do not read
each other become streams.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Generic, Protocol, TypeVar

from ge._compiler.loops.kernels import Kernel
from ge._compiler.loops.values import Source

_FURTHEST_AHEAD = 64  # a launch is moved at most this far, which bounds compile time and memory


class Launchable(Protocol):
    @property
    def kernel(self) -> Kernel: ...

    @property
    def sources(self) -> list[Source]:
        """What it reads and writes."""

    @property
    def is_narrow(self) -> bool: ...

    @property
    def cycles(self) -> int: ...


Launch = TypeVar("Launch", bound=Launchable)
Other = TypeVar("Other")


@dataclass(frozen=True)
class Fork(Generic[Launch]):
    """Streams that run at once, the longest first. Memory planning treats them as one step."""

    streams: list[list[Launch]]

    @property
    def launches(self) -> list[Launch]:
        return [launch for stream in self.streams for launch in stream]

    @property
    def sources(self) -> list[Source]:
        return [source for launch in self.launches for source in launch.sources]


def with_forks(
    steps: Iterable[Other], movable: Callable[[Other], Launch | None], least_cycles: int
) -> Iterator[Other | Fork[Launch]]:
    """The steps with forks in them, in topological order. None passes a step that is not `movable`.

    A fork is made only if at least `least_cycles` of work run beside its longest stream.
    """
    pending = deque(steps)
    while pending:
        ahead = filter(None, takewhile(bool, map(movable, islice(pending, _FURTHEST_AHEAD))))
        first = movable(pending[0])
        streams = _streams_of(ahead) if first and first.is_narrow else []
        streams.sort(key=_cycles, reverse=True)
        if sum(map(_cycles, streams[1:])) < least_cycles:
            yield pending.popleft()
            continue
        yield (fork := Fork(streams))
        taken = set(map(id, fork.launches))
        near = [pending.popleft() for _ in range(min(_FURTHEST_AHEAD, len(pending)))]
        pending.extendleft(step for step in reversed(near) if id(step) not in taken)


def _streams_of(steps: Iterable[Launch]) -> list[list[Launch]]:
    streams: dict[int, list[Launch]] = {}
    homes: dict[Source, int | None] = {}  # the stream that writes it; None if it is left for later
    for step in steps:
        awaited = {homes[source] for source in step.sources if source in homes} or {len(streams)}
        home = awaited.pop() if len(awaited) == 1 and step.is_narrow else None
        if home is not None:
            streams.setdefault(home, []).append(step)
        homes |= dict.fromkeys(step.kernel.stored, home)
    return list(streams.values())


def _cycles(stream: list[Launch]) -> int:
    return sum(launch.cycles for launch in stream)
