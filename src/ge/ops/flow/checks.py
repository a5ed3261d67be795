"""Operators that end a run when its data is not as it should be."""

from ge._compiler.loops.checks import check
from ge.graph.registry import Effect
from ge.ops.core.definition import Bool, operator


@operator(outputs="", ours=True, effect=Effect.CHECKS)
def Check(condition: Bool, *, message: str) -> None:
    """Ends the run with an `InputError` that holds `message`, unless all of `condition` is true."""
    check(condition, message)
