"""The world of ranks that a script started on one host, with no launcher.

Each pair has a Unix socket, which the higher rank opens. The sockets
lie in a folder that only this user can enter, so nothing listens on a network. A thread
for each takes in whatever comes, so a send never waits for a receive.
"""

from __future__ import annotations

import atexit
import hashlib
import json
import math
import os
import socket
import stat
import struct
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ge._base import system
from ge.distributed.launch import Job
from ge.distributed.world import World
from ge.error import GeError, InputError, UnsupportedError

if TYPE_CHECKING:
    from ge._base.types import Array

_GREETING = struct.Struct("<I")  # the rank that calls
_LENGTHS = struct.Struct("<IQ")  # of a message's label and its content
_PATIENCE_VARIABLE, _PATIENCE_SECONDS = "HCCL_CONNECT_TIMEOUT", 120
_NAP_SECONDS = 0.02


class SocketWorld(World):
    def __init__(self, job: Job) -> None:
        assert job.rank is not None
        super().__init__(job.rank, job.size)
        self._job, self._changed = job, threading.Condition()
        self._peers: dict[int, socket.socket] = {}
        self._listener: socket.socket | None = None
        self.stem: Path | None = None  # of the sockets' names, once a message has needed them

    def _post(self, rank: int, label: bytes, content: Array) -> None:
        peer = self._peer(rank)
        try:
            peer.sendall(_LENGTHS.pack(len(label), content.size) + label)
            if content.size:  # or the other rank, which has the whole message, may have gone
                peer.sendall(np.ascontiguousarray(content).data)
        except ConnectionError:
            raise GeError(f"rank {self.rank} sends to rank {rank}, which has ended") from None
        except BaseException:  # such as Ctrl-C: what follows half a message would be misread
            with suppress(OSError):
                peer.shutdown(socket.SHUT_RDWR)
            raise

    def _wait_for(self, rank: int, is_done: Callable[[], object]) -> None:
        self._peer(rank)
        self._wait(is_done)

    @property
    def sends(self) -> int:
        return 0

    def finish_sending(self, since: int = 0) -> None:
        """Each send has finished by the time that it returns."""

    # Meeting

    def _peer(self, rank: int) -> socket.socket:
        if rank in self._peers:
            return self._peers[rank]
        patience = _patience()
        self._wait(lambda: rank in self._peers, patience)
        if rank not in self._peers:
            shared = "the rank table's path" if self._job.table else "their process group"
            hint = f"the ranks must share {shared}, or else the variable JOB_ID"
            hint = "ranks on several hosts need mpiexec" if self._job.servers > 1 else hint
            raise GeError(
                f"rank {self.rank} has waited {patience} s ({_PATIENCE_VARIABLE}) for rank {rank} "
                f"of the {self.size} that {self._job.source} gives\n  hint: {hint}"
            )
        return self._peers[rank]

    def _wait(self, is_done: Callable[[], object], seconds: float = math.inf) -> None:
        """It calls all lower ranks meanwhile, since one may be waiting to send to this one."""
        deadline = time.monotonic() + seconds
        while not is_done():
            try:
                self.stem = self.stem or self._open()
                for rank in set(range(self.rank)).difference(self._peers.copy()):
                    self._call(rank)
            except OSError as problem:
                raise GeError(f"rank {self.rank} cannot meet the others: {problem}") from None
            if time.monotonic() >= deadline:
                return
            with self._changed:
                self._changed.wait_for(is_done, _NAP_SECONDS)

    def _call(self, rank: int) -> None:
        if peer := _connected(f"{self.stem}-{rank}"):
            with suppress(ConnectionError):  # it has ended, which reading finds too
                peer.sendall(_GREETING.pack(self.rank))
            self._adopt(rank, peer)

    def _open(self) -> Path:
        """Starts to listen for the higher ranks."""
        if not hasattr(socket, "AF_UNIX"):
            raise UnsupportedError("on this system, ranks must be started by mpiexec")
        name = os.getenv("JOB_ID") or self._job.table or os.getpgrp()
        digest = hashlib.sha256(repr((name, self.size)).encode()).hexdigest()
        stem = _private_folder() / digest[:16]
        system.at_fork(after_in_child=self._close_copies)
        if self.rank < self.size - 1:
            self._listener = self._listening(path := Path(f"{stem}-{self.rank}"))
            atexit.register(self._stop_listening, path)
            threading.Thread(target=self._accept, args=(self._listener, path), daemon=True).start()
        return stem

    def _listening(self, path: Path) -> socket.socket:
        if rival := _connected(str(path)):
            rival.close()
            raise InputError(
                f"another process is rank {self.rank} of {self._job.source} already"
                "\n  hint: give each rank its own RANK_ID, and each job its own JOB_ID"
            )
        path.unlink(missing_ok=True)  # a process that was killed leaves it
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(path))
        listener.listen(self.size)
        return listener

    def _accept(self, listener: socket.socket, path: Path) -> None:
        awaited = set(range(self.rank + 1, self.size))
        with suppress(OSError):
            while awaited:
                peer, _ = listener.accept()
                peer.settimeout(None)
                greeting = peer.recv(_GREETING.size, socket.MSG_WAITALL)
                rank = _GREETING.unpack(greeting)[0] if len(greeting) == _GREETING.size else None
                if rank is None or rank not in awaited:
                    peer.close()
                    continue
                awaited.remove(rank)
                if not awaited:  # the name is free for the next job before this one can end
                    self._stop_listening(path)
                self._adopt(rank, peer)

    def _stop_listening(self, path: Path) -> None:
        listener, self._listener = self._listener, None
        if listener:
            path.unlink(missing_ok=True)
            listener.close()

    def _close_copies(self) -> None:
        """A forked child that held the sockets would hide its parent's end from the others."""
        for each in filter(None, [self._listener, *self._peers.values()]):
            with suppress(OSError):
                os.close(each.detach())
        self._listener = None

    # Taking in

    def _adopt(self, rank: int, peer: socket.socket) -> None:
        threading.Thread(target=self._take_all, args=(rank, peer), daemon=True).start()
        with self._changed:
            self._peers[rank] = peer
            self._changed.notify_all()

    def _take_all(self, rank: int, peer: socket.socket) -> None:
        try:
            with suppress(EOFError, OSError):
                while True:
                    lengths = _LENGTHS.unpack(_read(peer, _LENGTHS.size).data)
                    label, content = (_read(peer, length) for length in lengths)
                    channel, header = json.loads(label.tobytes())
                    with self._changed:
                        self._queue(rank, channel).append((header, content))
                        self._changed.notify_all()
        finally:
            with suppress(OSError):
                peer.shutdown(socket.SHUT_RDWR)
            with self._changed:
                self._ended.add(rank)
                self._changed.notify_all()


def _read(peer: socket.socket, length: int) -> Array:
    rest = (data := np.empty(length, np.uint8)).data
    while len(rest):
        if not (count := peer.recv_into(rest)):
            raise EOFError
        rest = rest[count:]
    return data


def _connected(path: str) -> socket.socket | None:
    """None if nobody listens there yet."""
    (peer := socket.socket(socket.AF_UNIX)).settimeout(None)
    try:
        peer.connect(path)
    except OSError as problem:
        peer.close()
        if isinstance(problem, FileNotFoundError | ConnectionRefusedError):
            return None
        raise
    return peer


def _private_folder() -> Path:
    folder = Path(tempfile.gettempdir(), f"anyge-ranks-{os.getuid()}")
    folder.mkdir(0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise GeError(f"{folder} is not a folder of this user alone: remove it, or set TMPDIR")
    return folder


def _patience() -> int:
    text = os.getenv(_PATIENCE_VARIABLE, "").strip() or str(_PATIENCE_SECONDS)
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise InputError(f"{_PATIENCE_VARIABLE} must be a number of seconds, not {text!r}")
    return int(text)
