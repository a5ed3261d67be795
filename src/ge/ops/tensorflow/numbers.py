"""TensorFlow's arithmetic, choices and searches."""

import math
from typing import Any

from ge._base.symbolic import LARGEST_SIZE, maximum
from ge._base.types import FLOAT64, FLOATS, INT64, NARROW_FLOATS, working_type
from ge._compiler.loops import arithmetic
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.checks import check
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor, full
from ge._compiler.loops.values import size_value
from ge.graph import DataType
from ge.ops.arrays import constants, searching, sorting
from ge.ops.arrays.gathering import take
from ge.ops.arrays.joining import Pack
from ge.ops.arrays.positions import positions
from ge.ops.maths import elementwise, logic, special_functions
from ge.ops.maths.scans import index_type
from ge.ops.nn import activations
from ge.ops.tensorflow.common import as_candidates, as_tensorflow, require_same


def _check_beside(x: Tensor, condition: Tensor, message: str) -> None:
    """Beside an empty `x` nothing is computed, so nothing fails."""
    holds = condition.reduce("minimum", range(condition.rank))
    check(where(holds, holds, full((), size_value(x.size).equal(0))), message)


def _check_divisor(x1: Tensor, x2: Tensor) -> None:
    if x2.dtype not in FLOATS:
        _check_beside(x1, x2.not_equal(0), "integer division by zero")


def _rounded(x: Tensor) -> Tensor:
    """A 16-bit float is otherwise kept as a float32."""
    return x.astype(x.dtype) if x.dtype in NARROW_FLOATS else x


@as_tensorflow(elementwise.Div, "Div")
def divide(x1: Tensor, x2: Tensor) -> Tensor:
    _check_divisor(x1, x2)
    return x1 / x2


@as_tensorflow(elementwise.TruncateDiv)
def divide_toward_zero(x1: Tensor, x2: Tensor) -> Tensor:
    _check_divisor(x1, x2)
    return elementwise.TruncateDiv(x1, x2)


@as_tensorflow(elementwise.FloorDiv)
def floor_divide(x1: Tensor, x2: Tensor) -> Tensor:
    """The floor of the rounded quotient, so 1 // 0.1 is 10 where Python has 9."""
    if x1.dtype in FLOATS:
        return arithmetic.floor(_rounded(x1 / x2))
    _check_divisor(x1, x2)
    return elementwise.FloorDiv(x1, x2)


@as_tensorflow(elementwise.Mod, "Mod", "TruncateMod")
def remainder(x1: Tensor, x2: Tensor) -> Tensor:
    _check_divisor(x1, x2)
    return elementwise.Mod(x1, x2)


@as_tensorflow(elementwise.FloorMod)
def floor_remainder(x1: Tensor, x2: Tensor) -> Tensor:
    """A remainder of zero has the sign of the dividend."""
    _check_divisor(x1, x2)
    rest = elementwise.FloorMod(x1, x2)
    return where(rest.equal(0), arithmetic.copysign(rest, x1), rest) if x1.dtype in FLOATS else rest


@as_tensorflow(elementwise.Pow)
def power(x1: Tensor, x2: Tensor) -> Tensor:
    if x1.dtype.kind == "i":
        _check_beside(x1, x2 >= 0, "an integer cannot be raised to a negative power")
    return elementwise.Pow(x1, x2)


@as_tensorflow(elementwise.Sign)
def sign(x: Tensor) -> Tensor:
    return where(x.equal(0), 0, elementwise.Sign(x)) if x.dtype in FLOATS else elementwise.Sign(x)


@as_tensorflow(special_functions.Digamma)
def digamma(x: Tensor) -> Tensor:
    return where(x.equal(0), -math.inf, special_functions.Digamma(x))


@as_tensorflow(activations.LeakyRelu)
def leaky_relu(x: Tensor, *, negative_slope: float) -> Tensor:
    return where(x > 0, x, x * negative_slope)


@as_tensorflow(elementwise.ClipByValue)
def clip(x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """Of bounds that cross, the lower holds. One that is NaN is no bound."""
    for bound in (each for each in (low, high) if each.rank):
        require_same(x.shape, bound.shape, "x and a bound")
    x = where(high < x, high, x)
    return where(x < low, low, x)


@as_tensorflow(elementwise.AddN)
def add_all(x: list[Tensor], *, N: int) -> Tensor:
    for term in x:
        require_same(x[0].shape, term.shape, "two terms")
    return elementwise.AddN(x, N=N)


@as_tensorflow(logic.Select)
def select(condition: Tensor, x1: Tensor, x2: Tensor) -> Tensor:
    require_same(x1.shape, x2.shape, "the two choices")
    if condition.rank == 1 and x1.rank > 1:
        require_equal(condition.size, x1.shape[0], "the condition has {} entries for {} rows")
    elif condition.rank:
        require_same(condition.shape, x1.shape, "the condition and the choices")
    return logic.Select(condition, x1, x2)


@as_tensorflow(searching.ArgMaxV2, "ArgMax")
def arg_max(x: Tensor, dimension: Tensor, **attributes: Any) -> Tensor:
    return searching.ArgMaxV2(as_candidates(x), dimension, **attributes)


@as_tensorflow(searching.ArgMin)
def arg_min(x: Tensor, dimension: Tensor, **attributes: Any) -> Tensor:
    return searching.ArgMin(as_candidates(x, smallest=True), dimension, **attributes)


@as_tensorflow(sorting.Unique)
def unique(x: Tensor, *, out_idx: DataType) -> tuple[Tensor, Tensor]:
    """No two NaNs are equal."""
    if x.dtype not in FLOATS or x.rank != 1:
        return sorting.Unique(x, out_idx=out_idx)
    places = where(x.not_equal(x), positions(x.size, dtype=FLOAT64), -1)
    keys = Pack([_rounded(x).astype(FLOAT64), places], axis=1)
    _, first, inverse, _ = sorting.UniqueSlices(keys, sorted=False)
    return take(x, first), inverse.astype(index_type(out_idx))


@as_tensorflow(constants.Range)
def counting(start: Tensor, limit: Tensor, delta: Tensor, *, is_closed: bool) -> Tensor:
    """Floats are counted in their own type."""
    is_reached = where(delta > 0, start <= limit, where(delta < 0, start >= limit, delta < 0))
    check(is_reached, "delta does not lead from start to limit")
    if start.dtype not in FLOATS:
        return constants.Range(start, limit, delta)
    steps = arithmetic.ceil(_rounded(_rounded(limit - start) / delta))
    check(steps <= LARGEST_SIZE, "the range is too long")
    (count,) = where(steps <= LARGEST_SIZE, steps, 0).astype(INT64).sizes()
    counted = _rounded(
        positions(maximum(count, 0), dtype=working_type(start.dtype)).astype(start.dtype)
    )
    return where(counted.equal(0), start, start + _rounded(counted * delta))
