"""Operators that end a run when a tensor's shape is not the one that was declared."""

from ge._compiler.loops.program import require_equal
from ge.ops.core.definition import Ints, Same, operator
from ge.ops.nn.layouts import expect_rank


@operator(ours=True)
def EnsureShape(x: Same, *, shape: Ints) -> Same:
    """`x`, which must have `shape`. A size of -1 stands for any."""
    expect_rank(x, len(shape))
    for axis, (size, declared) in enumerate(zip(x.shape, shape, strict=True)):
        if declared != -1:
            require_equal(size, declared, f"axis {axis} has size {{}}, but {{}} is declared")
    return x
