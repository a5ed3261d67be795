"""A process that makes object code. llvmlite has one lock, so threads could not share that work."""

from __future__ import annotations

import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ge._compiler.cpu.llvm import object_code
from ge._runtime.target import Processor

_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def can_start_workers() -> bool:
    """In a frozen program, or one that embeds Python, `sys.executable` is not an interpreter."""
    return not hasattr(sys, "frozen") and Path(sys.executable or "").name.startswith("python")


class Worker:
    def __init__(self) -> None:
        places = [str(Path(__file__).parents[3]), *map(str, sys.path)]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-S", "-c", _PROGRAM, *places],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def object_codes(self, texts: Sequence[str], processor: Processor) -> list[bytes]:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(pickle.dumps((texts, processor)))
        self._process.stdin.flush()
        codes: list[bytes] = pickle.load(self._process.stdout)
        return codes

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        with suppress(OSError), self._process:
            self.kill()


def serve() -> None:
    """It ends, with an EOFError, when its parent does."""
    while True:
        texts, processor = pickle.load(sys.stdin.buffer)
        sys.stdout.buffer.write(pickle.dumps([object_code(text, processor) for text in texts]))
        sys.stdout.buffer.flush()
