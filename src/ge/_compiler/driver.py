"""Runs the compiler's steps. It times, prints and verifies them, so that no step has to.

`GE_PRINT_AFTER` names the steps, or `all`, after which the program is printed to standard error.
With `GE_VERIFY=1`, each plan is checked for being well formed.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

from ge._compiler.loops.kernels import Plan
from ge._compiler.options import Options
from ge.error import InputError

Step: TypeAlias = Callable[[Any, Options], Any]
"""A step takes the result of the step before it."""

_seconds: ContextVar[dict[str, float] | None] = ContextVar("seconds", default=None)


def run_steps(steps: Sequence[Step], program: Any, options: Options) -> Any:
    printed, verifies = _printed_steps(), os.environ.get("GE_VERIFY", "0") not in ("", "0")
    for step in steps:
        with timed(step.__name__):
            program = step(program, options)
        if printed & {step.__name__, "all"}:
            from ge._compiler.printing import program_text

            print(f"# After {step.__name__}\n{program_text(program)}\n", file=sys.stderr)
        if verifies and isinstance(program, Plan):
            from ge._compiler.verifier import verify

            verify(program, step.__name__)
    return program


def expect_known_steps(steps: Sequence[Step]) -> None:
    names = ["all", *(step.__name__ for step in steps)]
    for name in _printed_steps().difference(names):
        raise InputError(f'GE_PRINT_AFTER names no step "{name}": choose from {", ".join(names)}')


def is_watched() -> bool:
    """Whether steps are being timed or printed, in which case the cache must be bypassed."""
    return _seconds.get() is not None or bool(_printed_steps())


def _printed_steps() -> set[str]:
    return set(os.environ.get("GE_PRINT_AFTER", "").replace(",", " ").split())


@contextmanager
def timings() -> Iterator[dict[str, float]]:
    """Collects the seconds of all that is `timed` within it, by name."""
    token = _seconds.set(seconds := dict[str, float]())
    try:
        yield seconds
    finally:
        _seconds.reset(token)


@contextmanager
def timed(name: str) -> Iterator[None]:
    """Time a block under `name`, excluding the time of nested `timed` blocks."""
    if (seconds := _seconds.get()) is None:
        yield
        return
    started, others = time.perf_counter(), sum(seconds.values())
    yield
    own = time.perf_counter() - started - (sum(seconds.values()) - others)
    seconds[name] = seconds.get(name, 0) + own
