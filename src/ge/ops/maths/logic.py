"""Comparisons, boolean and bitwise logic, and choosing between tensors."""

import math

from ge._base.types import BOOL
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.tensor import Tensor
from ge.error import DataTypeError
from ge.ops.core.definition import Bits, Bool, Float, Same, operator


@operator(jumps=True)
def Equal(x1: Same, x2: Same) -> Tensor:
    """`x1 == x2`."""
    return x1.equal(x2)


@operator(jumps=True)
def NotEqual(x1: Same, x2: Same) -> Tensor:
    """`x1 != x2`."""
    return x1.not_equal(x2)


@operator(jumps=True)
def Less(x1: Same, x2: Same) -> Tensor:
    """`x1 < x2`."""
    return x1 < x2


@operator(jumps=True)
def LessEqual(x1: Same, x2: Same) -> Tensor:
    """`x1 <= x2`."""
    return x1 <= x2


@operator(jumps=True)
def Greater(x1: Same, x2: Same) -> Tensor:
    """`x1 > x2`."""
    return x1 > x2


@operator(jumps=True)
def GreaterEqual(x1: Same, x2: Same) -> Tensor:
    """`x1 >= x2`."""
    return x1 >= x2


@operator()
def IsNan(x: Float) -> Tensor:
    """True at NaN."""
    return x.not_equal(x)


@operator(jumps=True)
def IsInf(x: Float) -> Tensor:
    """True at either infinity."""
    return abs(x).equal(math.inf)


@operator(jumps=True)
def IsFinite(x: Float) -> Tensor:
    """False at NaN and the infinities."""
    return abs(x) < math.inf


@operator()
def LogicalAnd(x1: Bool, x2: Bool) -> Bool:
    """True where both are."""
    return x1 & x2


@operator()
def LogicalOr(x1: Bool, x2: Bool) -> Bool:
    """True where either is."""
    return x1 | x2


@operator()
def LogicalNot(x: Bool) -> Bool:
    """True where `x` is not."""
    return ~x


@operator()
def BitwiseAnd(x1: Bits, x2: Bits) -> Bits:
    """`x1 & x2`."""
    return x1 & x2


@operator()
def BitwiseOr(x1: Bits, x2: Bits) -> Bits:
    """`x1 | x2`."""
    return x1 | x2


@operator()
def BitwiseXor(x1: Bits, x2: Bits) -> Bits:
    """`x1 ^ x2`."""
    return x1 ^ x2


@operator(ours=True)
def BitwiseNot(x: Bits) -> Bits:
    """`~x`."""
    return ~x


@operator(ours=True)
def BitShift(x: Bits, count: Bits, *, left: bool) -> Bits:
    """`x << count` or `x >> count`. A negative count, or one above the width, shifts all out."""
    if x.dtype == BOOL:
        raise DataTypeError("it takes integers, not bool")
    last = 8 * x.dtype.itemsize - 1
    fits = (count & last).equal(count)
    count = where(fits, count, last)
    if left:
        return where(fits, x << count, 0)
    return x >> count if x.dtype.kind == "i" else where(fits, x >> count, 0)


@operator()
def Invert(x: Bits) -> Bits:
    """`~x`."""
    return ~x


@operator(outputs="z")
def LeftShift(x: Bits, y: Bits) -> Bits:
    """`x << y`, as BitShift."""
    return BitShift(x, y, left=True)


@operator(outputs="z")
def RightShift(x: Bits, y: Bits) -> Bits:
    """`x >> y`, as BitShift. A signed number keeps its sign."""
    return BitShift(x, y, left=False)


@operator()
def Select(condition: Tensor, x1: Same, x2: Same) -> Same:
    """`x1` where `condition` holds, else `x2`. A vector condition chooses whole rows."""
    if condition.rank == 1 and x1.rank > 1:
        condition = condition.unsqueeze(range(1, x1.rank))
    return SelectV2(condition, x1, x2)


@operator(outputs="result")
def SelectV2(condition: Tensor, then: Same, else_: Same) -> Same:
    """`then` where `condition` holds, else `else`. All three broadcast."""
    return where(condition.astype(BOOL), then, else_)


@operator()
def MaskedFill(x: Tensor, mask: Tensor, value: Tensor) -> Tensor:
    """`value` where `mask` holds, else `x`. All three broadcast."""
    return SelectV2(mask, value.astype(x.dtype), x)
