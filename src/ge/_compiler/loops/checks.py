"""Checks on a model's data, such as a framework's assertions."""

from __future__ import annotations

from ge._base.symbolic import Size, nonnegative
from ge._base.types import BOOL, INT32
from ge._compiler.loops.program import current_program
from ge._compiler.loops.requirements import Requirement, escaped
from ge._compiler.loops.tensor import Tensor
from ge._compiler.loops.values import size_test
from ge.error import InputError


def check(condition: Tensor, message: str) -> None:
    """A run fails with `message` unless every element of `condition` is true.

    The check is made even if no output depends on `condition`.
    """
    margin, program = _margin(condition.astype(BOOL)), current_program()
    if not nonnegative(margin):
        template = program.origin.template(escaped(message))
        program.requirements.setdefault(margin, Requirement(margin, template, (), InputError))
        program.must_run = True


def _margin(condition: Tensor) -> Size:
    """A size that is negative exactly if the condition fails somewhere."""
    # A comparison of sizes needs no kernel.
    if condition.size == 1 and (test := size_test(condition[[0] * condition.rank])):
        margin, holds_within, _ = test
        return margin if holds_within else -1 - margin
    failed = (~condition).astype(INT32).max(range(condition.rank))
    return -failed.sizes()[0]
