"""NumPy's broadcasting, for sizes that may only be known at run time."""

from __future__ import annotations

from ge._base.symbolic import Broadcast, Min, Shape, Size, clamp, equality, maximum, nonnegative
from ge._compiler.loops.program import require, require_equal

_MISMATCH = "sizes {} and {} do not broadcast"


def broadcast_shapes(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes))
    result: list[Size] = [1] * rank
    for shape in shapes:
        for axis, size in enumerate(shape, rank - len(shape)):
            result[axis] = _broadcast_sizes(result[axis], size)
    return tuple(result)


def broadcast_index(indices: Shape, result: Shape, operand: Shape) -> Shape:
    """Where an operand is read for the element at `indices` of the broadcast result."""
    skipped = len(result) - len(operand)
    return tuple(
        index * _step(size, extent)
        for index, extent, size in zip(indices[skipped:], result[skipped:], operand, strict=True)
    )


def _broadcast_sizes(left: Size, right: Size) -> Size:
    if left in (1, right):
        return right
    if right == 1:
        return left
    if _one_together(left, right):
        require_equal(left, right, _MISMATCH)
        return right if isinstance(left, Min) or isinstance(right, int) else left
    result = Broadcast.build(left, right)
    if not (isinstance(result, Broadcast) and result in (left, right)):
        fits = maximum(equality(left, right), equality(left, 1), equality(right, 1))
        require(fits, _MISMATCH, left, right)
    return result


def _step(size: Size, extent: Size) -> Size:
    """The stride of an operand of `size` along an axis of `extent`: 0 if broadcast, else 1."""
    return 1 if size == extent or _one_together(size, extent) else clamp(size - 1, 0, 1)


def _never_one(size: Size) -> bool:
    return size == 0 or nonnegative(size - 2)


def _one_together(left: Size, right: Size) -> bool:
    """Whether neither can be 1 unless the other is, like `seq` and `min(seq, 512)`."""

    def deciding(size: Size) -> set[Size]:
        if isinstance(size, Min):
            return {operand for operand in size.operands if not nonnegative(operand - 2)}
        return set() if _never_one(size) else {size}

    return deciding(left) == deciding(right)
