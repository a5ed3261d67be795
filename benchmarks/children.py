"""Work that is shared among child processes, so that a crash or a hang is one more failure."""

import multiprocessing
import time
import traceback
from multiprocessing.connection import wait
from typing import NamedTuple

ITEMS_PER_CHILD = 200


class Failure(NamedTuple):
    message: str


def _serve(work, items, pipe, other_end):
    other_end.close()  # so that it ends if its parent is killed
    while True:
        item = items[pipe.recv()]
        try:
            pipe.send(work(item))
        except Exception:
            pipe.send(Failure(traceback.format_exc(-3)))


class _Child:
    def __init__(self, work, items):
        context = multiprocessing.get_context("fork")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(work, items, theirs, self.pipe))
        self.process.start()
        theirs.close()
        self.position, self.count, self.began = None, 0, None

    def give(self, position):
        self.position, self.count, self.began = position, self.count + 1, time.monotonic()
        self.pipe.send(position)

    def outcome(self):
        if not self.pipe.poll():
            return Failure(f"it was stopped after {time.monotonic() - self.began:.0f} s")
        try:
            return self.pipe.recv()
        except (EOFError, ConnectionError):
            self.process.join()
            return Failure(f"the process ended with code {self.process.exitcode}")

    def end(self):
        self.process.kill()
        self.process.join()
        self.pipe.close()


def in_children(work, items, workers, deadline=None, most_seconds=None):
    """Pairs of an item and what `work` gave or a `Failure`, as they come.

    Items start in order, and none after the `deadline` of `time.monotonic`. The children are forks,
    so this process must not have used CUDA. One that fails is replaced, since an error of CUDA
    would fail all that follows it.
    """
    pending, busy = iter(range(len(items))), []

    def go_on(child=None):
        position = None if deadline and time.monotonic() > deadline else next(pending, None)
        if position is not None:
            busy.append(child := child or _Child(work, items))
            child.give(position)
        elif child:
            child.end()

    try:
        for _ in range(workers):
            go_on()
        while busy:
            ready = wait([child.pipe for child in busy], 1)
            for child in list(busy):
                is_late = most_seconds and time.monotonic() - child.began > most_seconds
                if child.pipe in ready or is_late:
                    item, outcome = items[child.position], child.outcome()
                    busy.remove(child)
                    if isinstance(outcome, Failure) or child.count >= ITEMS_PER_CHILD:
                        child = child.end()
                    go_on(child)
                    yield item, outcome
    finally:
        for child in busy:
            child.end()
