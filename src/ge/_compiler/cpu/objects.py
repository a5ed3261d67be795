"""Turns units of LLVM text into object files: from a cache, or else on every core.

Workers start on a kernel while Python schedules the next. The caller joins them at the end, and
does all the work of a small model. A unit's code is the same whoever makes it.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Protocol

from ge._base import system
from ge._base.progress import report
from ge._compiler.cpu.llvm import object_code
from ge._compiler.cpu.llvm_worker import Worker, can_start_workers
from ge._compiler.timing import is_timing
from ge._runtime.target import Processor
from ge._runtime.threads import default_threads

_MOST_WORKERS = 7
_TEXT_WORTH_A_WORKER = 100_000  # characters, which take about as long as starting a process

_common: dict[tuple[str, Processor], bytes | None] = {}  # kept for later models, even with no cache


class Store(Protocol):
    """Where object files are kept between processes."""

    def read_object(self, text: str, processor: Processor) -> bytes | None: ...

    def write_objects(self, codes: Mapping[str, bytes], processor: Processor) -> None: ...


class ObjectMaker:
    def __init__(self, processor: Processor, store: Store) -> None:
        self._processor, self._store = processor, store
        self._codes: dict[str, bytes | None] = {}  # None until it is made
        self._made: dict[str, bytes] = {}
        self._pending: list[str] = []
        self._workers: list[Worker] = []
        self._most_workers = min(default_threads() - 1, _MOST_WORKERS) * can_start_workers()
        self._changed, self._is_closed = threading.Condition(), False

    def request(self, text: str, is_common: bool) -> None:
        if text in self._codes:
            return
        known = _common.setdefault((text, self._processor)) if is_common else None
        stored = None if known or is_timing() else self._store.read_object(text, self._processor)
        self._codes[text] = known or stored
        if self._codes[text] is None:
            with self._changed:
                self._pending.append(text)
                self._changed.notify_all()
            self._add_worker()

    def collect(self, texts: Sequence[str]) -> list[bytes]:
        """The code of texts that have been requested."""
        wanted = sum(code is None for code in self._codes.values())
        while len(self._made) < wanted:
            report(f"machine code, {len(self._made)} of {wanted}")
            with self._changed:
                if not self._pending:
                    self._changed.wait_for(lambda: self._pending or len(self._made) == wanted)
                    continue
                self._pending.remove(text := max(self._pending, key=len))
            self._made[text] = object_code(text, self._processor)
        self._store.write_objects(self._made, self._processor)
        codes = [self._codes[text] or self._made[text] for text in texts]
        for text, code in zip(texts, codes, strict=True):
            if (text, self._processor) in _common:
                _common[text, self._processor] = code
        return codes

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        for worker in self._workers:
            worker.kill()

    def _add_worker(self) -> None:
        backlog, count = sum(map(len, self._pending)), len(self._workers)
        if count < self._most_workers and backlog > _TEXT_WORTH_A_WORKER * (count + 1):
            try:
                self._workers.append(worker := Worker())
                threading.Thread(target=self._feed, args=[worker], daemon=True).start()
            except (OSError, RuntimeError):  # the system has no process or thread to spare
                self._most_workers = 0

    def _feed(self, worker: Worker) -> None:
        """If the worker fails, its texts go back. The caller then meets any error itself."""
        batch: list[str] = []
        # Writing to a worker that has died must not end a program that takes this signal.
        system.ignore_broken_pipes()
        with suppress(Exception):
            while batch := self._next_batch():
                codes = dict(zip(batch, worker.object_codes(batch, self._processor), strict=True))
                with self._changed:
                    self._made |= codes
                    self._changed.notify_all()
        with self._changed:
            self._pending += batch
            self._changed.notify_all()
        worker.close()

    def _next_batch(self) -> list[str]:
        """Several at once while there are many, since each exchange waits for Python's lock."""
        with self._changed:
            self._changed.wait_for(lambda: self._pending or self._is_closed)
            count = 0 if self._is_closed else 1 + len(self._pending) // (4 * len(self._workers) + 4)
            batch, self._pending[:count] = self._pending[:count], []
            return batch


_current: ContextVar[ObjectMaker | None] = ContextVar("maker", default=None)
current_maker = _current.get


@contextmanager
def making_objects(processor: Processor, store: Store) -> Iterator[None]:
    token = _current.set(maker := ObjectMaker(processor, store))
    try:
        yield
    finally:
        _current.reset(token)
        maker.close()
