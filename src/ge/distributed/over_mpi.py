"""The world that an MPI launcher started."""

from __future__ import annotations

import atexit
import json
import os
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ge._base import system
from ge.distributed.world import World
from ge.error import UnsupportedError

if TYPE_CHECKING:
    from ge._base.types import Array

_TAG = 32767  # the largest that every MPI has, and so the least likely to be the program's own
_ENDED = "ended"  # the channel of a rank's last message
_SPINNING_SECONDS, _NAP_SECONDS = 2e-3, 2e-4


class MpiWorld(World):
    """MPI starts here. A process that no launcher started is a world of one."""

    def __init__(self) -> None:
        try:
            from mpi4py import MPI
        except (ImportError, RuntimeError) as problem:  # the latter if it finds no MPI library
            cause = str(problem).partition("\n")[0]
            raise UnsupportedError(
                "collectives need a rank table and a RANK_ID, "
                f"or else MPI: pip install 'anyge[mpi]' ({cause})"
            ) from None
        self._mpi: Any = MPI
        self._all: Any = MPI.COMM_WORLD
        super().__init__(self._all.rank, self._all.size)
        self._sending: list[tuple[Any, object]] = []  # each request with its memory
        self._report = sys.excepthook
        if self.size > 1:
            sys.excepthook = self._abort
            atexit.register(self._leave)
            # MPI deletes this first, if the program finalises it itself.
            MPI.COMM_SELF.Set_attr(MPI.Comm.Create_keyval(None, lambda *_: self._leave()), None)

    def _post(self, rank: int, label: bytes, content: Array) -> None:
        for part in (label, content):
            self._sending.append((self._all.Isend([part, self._mpi.BYTE], rank, _TAG), part))

    def _wait_for(self, rank: int, is_done: Callable[[], object]) -> None:
        self._wait(is_done)

    def finish_sending(self, since: int = 0) -> None:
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
            self._queue(rank, channel).append((header, parts[1]))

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
