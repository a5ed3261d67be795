"""Groups of ranks, and messages between ranks, none of which waits for a rank that has ended.

A message is a header, which says what the sender is doing, and then a tensor's bytes. Each pair of
ranks has one ordered stream of them, so a rank that is out of step is found at once.
"""

from __future__ import annotations

import json
import operator
import os
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ge.error import GeError, InputError, UnsupportedError

if TYPE_CHECKING:
    from ge._base.types import Array

WORLD_GROUP = "hccl_world_group"


class World(ABC):
    def __init__(self, rank: int, size: int) -> None:
        self.rank, self.size, self.lock = rank, size, threading.Lock()
        self._groups = {WORLD_GROUP: tuple(range(size))}
        self._arrived: dict[Hashable, deque[tuple[Any, Array]]] = {}
        self._ended: set[int] = set()
        self._process = os.getpid()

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
        self._expect_own_process()
        flat = content.reshape(-1).view(np.uint8)
        if rank == self.rank:
            self._queue(rank, channel).append((header, flat))
        else:
            self._post(rank, json.dumps([channel, header]).encode(), flat)

    def receive(self, rank: int, channel: str) -> tuple[Any, Array]:
        """A header, and the bytes that came with it."""
        self._expect_own_process()
        waiting = self._queue(rank, channel)
        if rank == self.rank and not waiting:
            raise GeError(f"rank {rank} waits for a message that it has not sent itself")
        if not waiting:
            self._wait_for(rank, lambda: waiting or rank in self._ended)
        if not waiting:
            raise GeError(f"rank {self.rank} waits for rank {rank}, which has ended")
        return waiting.popleft()

    def _queue(self, rank: int, channel: str) -> deque[tuple[Any, Array]]:
        return self._arrived.setdefault((rank, channel), deque())

    def _expect_own_process(self) -> None:
        if os.getpid() != self._process:
            raise UnsupportedError("a forked process is no rank, so it cannot run collectives")

    # What carries them

    @abstractmethod
    def _post(self, rank: int, label: bytes, content: Array) -> None:
        """Start to send, without waiting for the other rank to want the message."""

    @abstractmethod
    def _wait_for(self, rank: int, is_done: Callable[[], object]) -> None:
        """Messages from all ranks are taken in meanwhile."""

    @property
    @abstractmethod
    def sends(self) -> int:
        """How many may still be under way."""

    @abstractmethod
    def finish_sending(self, since: int = 0) -> None:
        """Wait until the memory of the sends after the first `since` is free."""
