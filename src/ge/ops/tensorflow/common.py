"""What TensorFlow's variants share."""

from collections.abc import Sequence
from functools import partial

from ge._base.symbolic import Size
from ge._base.types import FLOATS, limits
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.program import require_equal
from ge.error import ShapeError
from ge.ops.core.dialects import variant
from ge.ops.maths.casts import Elements

as_tensorflow = partial(variant, "tensorflow")


def require_same(left: Sequence[Size], right: Sequence[Size], what: str) -> None:
    """For shapes that TensorFlow does not broadcast."""
    if len(left) != len(right):
        raise ShapeError(f"{what} have ranks {len(left)} and {len(right)}")
    for axis, pair in enumerate(zip(left, right, strict=True)):
        require_equal(*pair, f"{what} have sizes {{}} and {{}} on axis {axis}")


def as_candidates(x: Elements, smallest: bool = False) -> Elements:
    """TensorFlow's searches start from the last finite number, and a NaN never replaces it."""
    if x.dtype not in FLOATS:
        return x
    start = float(limits(x.dtype).max) * (1 if smallest else -1)
    return where(x < start if smallest else x > start, x, start)
