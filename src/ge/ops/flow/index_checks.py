"""An operator that bounds-checks every index, where a gather checks only those that it reads."""

from ge._base.types import BOOL
from ge._compiler.loops.checks import check
from ge._compiler.loops.tensor import Tensor, compute, gathered
from ge._compiler.loops.values import literal
from ge.graph.registry import Effect
from ge.ops.arrays.gathering import check_indices
from ge.ops.core.definition import operator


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
