"""Specialises code on ranks that depend on a size or on data, as in a Squeeze with no axes.

Code is made for one rank, so such a model has a variant for each outcome. Lowering stops at the
first outcome that it has not been told, and what it has by then becomes a *probe*: a small model
that finds the outcome for a call. Lowering then starts again, with one more answer.
"""

from __future__ import annotations

from ge._base.symbolic import Size, equality, is_negative, variables_of
from ge._compiler.loops.program import Program, current_program
from ge._compiler.loops.requirements import Requirement
from ge._compiler.loops.stages import Measured
from ge._compiler.loops.tensor import NotConstantError, Tensor, full
from ge._compiler.loops.values import size_test, size_value
from ge.error import RankError


class Undecided(NotConstantError):
    """The code depends on a size that a probe can find."""

    size: Size


class DecidedInBranch(NotConstantError):
    """The code depends on a size that exists only within a branch, which must be decided first."""


def decide(size: Size, problem: str, usual: int | None = None) -> int:
    """The value of `size` that this variant is specialised for. It should have few values.

    Where no probe can find it, it is taken to be `usual`, and a run that shows otherwise fails.
    """
    program = current_program()
    decisions = program.decisions
    if isinstance(size, int):
        return size
    if size in decisions.made:
        return decisions.made[size]
    if decisions.answers is not None:
        if _can_probe(program, size):
            if (answer := next(decisions.answers, None)) is None:
                undecided = Undecided(problem)
                undecided.size = size
                raise undecided
            decisions.made[size] = answer
            return answer
        if program.outer and not program.loop_depth:
            raise DecidedInBranch(problem)
    if usual is None:
        raise NotConstantError(problem)
    margin, decisions.has_guessed = equality(size, usual), True
    program.requirements[margin] = Requirement(
        margin, program.origin.template(problem), (), RankError
    )
    return usual


def as_choice(selector: Tensor) -> Size:
    """An int64 scalar as a size. If it only compares sizes, it needs no kernel."""
    if test := size_test(selector[()]):
        margin, then, otherwise = test
        return int(then) + (int(otherwise) - int(then)) * is_negative(margin)
    return selector.sizes()[0]


def make_probe(program: Program, size: Size) -> None:
    """Cut a program whose lowering has stopped down to one that gives `size`."""
    if not _measured_in(size):
        program.measured = {}
        known = (x for x in program.requirements.values() if not _measured_in(x.margin, *x.values))
        program.requirements = {requirement.margin: requirement for requirement in known}
    with program.lowering(program.origin):
        program.outputs = [full((), size_value(size)).source]


def _can_probe(program: Program, size: Size) -> bool:
    """A probe runs before the model does, so it must not call Python: that would happen twice."""
    while program.outer:
        program = program.outer
    measured = _measured_in(size)
    return not measured or (
        measured <= program.measured.keys() and not program.decisions.calls_host
    )


def _measured_in(*sizes: Size) -> set[Measured]:
    return {variable for variable in variables_of(*sizes) if isinstance(variable, Measured)}
