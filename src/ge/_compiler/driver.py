"""Runs the compiler's steps. It times, prints and verifies them, so that no step has to.

`GE_PRINT_AFTER` names the steps, or `all`, after which the program is printed to standard error.
With `GE_VERIFY=1`, each plan is checked for being well formed.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from ge._base.progress import report
from ge._compiler.options import Options
from ge._compiler.timing import is_timing, timed
from ge.error import InputError

Step: TypeAlias = Callable[[Any, Options], Any]
"""A step takes the result of the step before it."""


def run_steps(steps: Sequence[Step], program: Any, options: Options) -> Any:
    printed, verifies = _printed_steps(), os.environ.get("GE_VERIFY", "0") not in ("", "0")
    for step in steps:
        report(step.__name__.replace("_", " "))
        with timed(step.__name__):
            program = step(program, options)
        if printed & {step.__name__, "all"}:
            from ge._compiler.printing import program_text

            print(f"# After {step.__name__}\n{program_text(program)}\n", file=sys.stderr)
        if verifies:
            from ge._compiler.loops.kernels import Plan
            from ge._compiler.verifier import verify

            if isinstance(program, Plan):
                verify(program, step.__name__)
    return program


def expect_known_steps(steps: Sequence[Step]) -> None:
    names = ["all", *(step.__name__ for step in steps)]
    for name in _printed_steps().difference(names):
        raise InputError(f'GE_PRINT_AFTER names no step "{name}": choose from {", ".join(names)}')


def is_watched() -> bool:
    """Whether steps are being timed or printed, in which case the cache must be bypassed."""
    return is_timing() or bool(_printed_steps())


def _printed_steps() -> set[str]:
    return set(os.environ.get("GE_PRINT_AFTER", "").replace(",", " ").split())
