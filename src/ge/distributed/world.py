"""Messages between ranks, none of which waits for a rank that has ended.

A message is a header, which says what the sender is doing, and then a tensor's bytes. Each pair of
ranks has one ordered stream of them, so a rank that is out of step is found at once.
"""

from __future__ import annotations

import atexit
import json
import operator
import os
import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ge._base import system
from ge.distributed.launch import expect_world
from ge.error import GeError, InputError, UnsupportedError

if TYPE_CHECKING:
    from ge._base.types import Array

WORLD_GROUP = "hccl_world_group"

_TAG = 32767  # the largest that every MPI has, and so the least likely to be the program's own
_ENDED = "ended"  # the channel of a rank's last message
_SPINNING_SECONDS, _NAP_SECONDS = 2e-3, 2e-4


class World:
    def __init__(self) -> None:
        try:
            from mpi4py import MPI
        except (ImportError, RuntimeError) as problem:  # the latter if it finds no MPI library
            cause = str(problem).partition("\n")[0]
            raise UnsupportedError(
                f"collectives need MPI: pip install 'anyge[mpi]' ({cause})"
            ) from None
        self._mpi: Any = MPI
        self._all: Any = MPI.COMM_WORLD
        self.rank, self.size, self.lock = self._all.rank, self._all.size, threading.Lock()
        self._groups = {WORLD_GROUP: tuple(range(self.size))}
        self._sending: list[tuple[Any, object]] = []  # each request with its memory
        self._arrived: dict[Hashable, deque[tuple[Any, Array]]] = defaultdict(deque)
        self._ended: set[int] = set()
        self._process, self._report = os.getpid(), sys.excepthook
        if self.size > 1:
            sys.excepthook = self._abort
            atexit.register(self._leave)
            # MPI deletes this first, if the program finalises it itself.
            MPI.COMM_SELF.Set_attr(MPI.Comm.Create_keyval(None, lambda *_: self._leave()), None)

    # Groups

    def members(self, group: str) -> tuple[int, ...]:
        if group not in self._groups:
            known = ", ".join(self._groups)
            raise InputError(f'rank {self.rank} has no group "{group}": it has {known}')
        if self.rank not in (members := self._groups[group]):
            raise InputError(
                f'rank {self.rank} is not in group "{group}", which is {list(members)}'
            )
        return members

    def add_group(self, group: str, ranks: Sequence[int]) -> None:
        members = tuple(map(operator.index, ranks))
        if not members or len(set(members) & set(range(self.size))) < len(members):
            raise InputError(f'group "{group}" needs distinct ranks below {self.size}, not {ranks}')
        if self._groups.setdefault(group, members) != members:
            raise InputError(f'group "{group}" is {list(self._groups[group])} already')

    def remove_group(self, group: str) -> None:
        if group == WORLD_GROUP or self._groups.pop(group, None) is None:
            raise InputError(f'there is no group "{group}" that can be destroyed')

    # Messages. Within a channel they keep their order.

    def send(self, rank: int, channel: str, header: Any, content: Array) -> None:
        """`content` must stay as it is until `finish_sending`, or for good."""
        if os.getpid() != self._process:
            raise UnsupportedError("a forked process is no rank, so it cannot run collectives")
        flat = content.reshape(-1).view(np.uint8)
        if rank == self.rank:
            self._arrived[rank, channel].append((header, flat))
            return
        for part in (json.dumps([channel, header]).encode(), flat):
            self._sending.append((self._all.Isend([part, self._mpi.BYTE], rank, _TAG), part))

    def receive(self, rank: int, channel: str) -> tuple[Any, Array]:
        """A header, and the bytes that came with it."""
        waiting = self._arrived[rank, channel]
        if rank == self.rank and not waiting:
            raise GeError(f"rank {rank} waits for a message that it has not sent itself")
        self._wait(lambda: waiting or rank in self._ended)
        if not waiting:
            raise GeError(f"rank {self.rank} waits for rank {rank}, which has ended")
        return waiting.popleft()

    def finish_sending(self, since: int = 0) -> None:
        """Wait until the memory of the sends after the first `since` is free."""
        own = self._sending[since:]
        self._wait(lambda: all(request.Test() for request, _ in own))
        self._sending = [each for each in self._sending if not each[0].Test()]

    @property
    def sends(self) -> int:
        return len(self._sending)

    def _wait(self, is_done: Callable[[], object]) -> None:
        """It takes in whatever comes meanwhile, and leaves the core to others if that is long."""
        status, until = self._mpi.Status(), time.monotonic() + _SPINNING_SECONDS
        while not is_done():
            if self._all.Iprobe(self._mpi.ANY_SOURCE, _TAG, status):
                self._take(status.source)
            elif time.monotonic() < until:
                system.yield_core()
            else:
                time.sleep(_NAP_SECONDS)

    def _take(self, rank: int) -> None:
        parts, status = [], self._mpi.Status()
        for _ in range(2):
            self._all.Probe(rank, _TAG, status)
            parts.append(np.empty(status.Get_count(self._mpi.BYTE), np.uint8))
            self._all.Recv([parts[-1], self._mpi.BYTE], rank, _TAG)
        channel, header = json.loads(parts[0].tobytes())
        if channel == _ENDED:
            self._ended.add(rank)
        else:
            self._arrived[rank, channel].append((header, parts[1]))

    # The end

    def _abort(self, *error: Any) -> None:
        self._report(*error)
        if os.getpid() == self._process and not self._mpi.Is_finalized():
            print(f"Rank {self.rank} failed, which ends the job.", file=sys.stderr, flush=True)
            time.sleep(0.1)  # for the launcher to pass that on
            self._all.Abort(1)

    def _leave(self) -> None:
        """Tells the ranks that still wait for this one. MPI must end with no message under way."""
        if os.getpid() == self._process and self.rank not in self._ended:
            self._ended.add(self.rank)
            for rank in set(range(self.size)) - {self.rank}:
                self.send(rank, _ENDED, None, np.empty(0))
            self._wait(lambda: len(self._ended) == self.size)
            self.finish_sending()


_creating = threading.Lock()
_create = cache(World)


def the_world() -> World:
    """MPI starts at the first call. A process that no launcher started is a world of one."""
    with _creating:
        world = _create()
    expect_world(world.rank, world.size)
    return world
