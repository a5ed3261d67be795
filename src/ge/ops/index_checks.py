"""Checking all of some indices, where an operator would check only those that it reads."""

from ge.loops.checks import check
from ge.loops.tensor import Tensor, compute, gathered
from ge.loops.types import BOOL
from ge.loops.values import literal
from ge.ops.definition import Effect, operator
from ge.ops.gathering import check_indices


@operator(outputs="", ours=True, effect=Effect.CHECKS)
def CheckIndices(indices: Tensor, size: Tensor, *, wraps: bool = False) -> None:
    """Ends the run unless every index is below `size`, and at least 0, or `-size` if it `wraps`."""
    check_indices(indices)
    (extent,) = size.scalar().extents()
    # The lookup reports the index itself, and the check keeps it from being dead code.
    is_valid = compute(
        indices.shape,
        lambda *at: gathered(indices[at], extent, wraps, lambda _: literal(True, BOOL)),
    )
    check(is_valid, "an index is out of range")
