"""Sums and products with a scalar factor, which GE has as single operators."""

from collections.abc import Callable

from ge._base.types import FLOAT64, FLOATS, extremes
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.tensor import Tensor
from ge.ops.core.definition import Float, Number, operator


def _with_number(formula: Callable[..., Tensor], number: float, *operands: Tensor) -> Tensor:
    """`formula(number, *operands)` in the operands' type. Integers stay exact if they can."""
    dtype = operands[0].dtype
    if dtype in FLOATS:
        return formula(number, *operands)
    lowest, highest = extremes(dtype)
    if number.is_integer() and lowest <= number <= highest:
        return formula(int(number), *operands)
    return formula(number, *(x.astype(FLOAT64) for x in operands)).astype(dtype)


@operator()
def Muls(x: Number, *, value: float) -> Number:
    """`x * value`, in the type of `x`."""
    return _with_number(lambda number, x: x * number, value, x)


@operator()
def Adds(x: Number, *, value: float) -> Number:
    """`x + value`, in the type of `x`."""
    return _with_number(lambda number, x: x + number, value, x)


@operator()
def Axpy(x1: Number, x2: Number, *, alpha: float) -> Number:
    """`x1 + alpha * x2`."""
    return _with_number(lambda number, x1, x2: x1 + x2 * number, alpha, x1, x2)


@operator()
def AxpyV2(x1: Number, x2: Number, alpha: Number) -> Number:
    """Axpy with `alpha` as an input."""
    return x1 + x2 * _factor(alpha)


@operator()
def Addcmul(input_data: Number, x1: Number, x2: Number, value: Number) -> Number:
    """`input_data + value * x1 * x2`."""
    return input_data + _factor(value) * x1 * x2


@operator()
def Addcdiv(input_data: Number, x1: Number, x2: Number, value: Number) -> Number:
    """`input_data + value * x1 / x2`."""
    return input_data + _factor(value) * x1 / x2


def _factor(x: Tensor) -> Tensor:
    """A factor of shape [1] must add no axis to the result."""
    return x.scalar() if x.size == 1 else x


@operator()
def Lerp(start: Float, end: Float, weight: Float) -> Float:
    """`start + weight * (end - start)`."""
    # Counting from the nearer end makes the result exact at both.
    distance = end - start
    return where(abs(weight) < 0.5, start + distance * weight, end - distance * (1 - weight))
