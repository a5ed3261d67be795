"""Python's operators and the math functions, for scalar values and whole tensors alike."""

from __future__ import annotations

from typing import Self, TypeVar

from ge._base.types import DType


class Arithmetic:
    """Anything that can apply a primitive. `==` stays identity: use `equal`."""

    dtype: DType

    @classmethod
    def apply(cls, primitive: str, *operands: Self | float) -> Self:
        """Apply a primitive. A Python number takes the type of the other operands."""
        raise NotImplementedError

    def __add__(self, other: Self | float) -> Self:
        return self.apply("add", self, other)

    def __radd__(self, other: float) -> Self:
        return self.apply("add", other, self)

    def __sub__(self, other: Self | float) -> Self:
        return self.apply("subtract", self, other)

    def __rsub__(self, other: float) -> Self:
        return self.apply("subtract", other, self)

    def __mul__(self, other: Self | float) -> Self:
        return self.apply("multiply", self, other)

    def __rmul__(self, other: float) -> Self:
        return self.apply("multiply", other, self)

    def __truediv__(self, other: Self | float) -> Self:
        return self.apply("divide", self, other)

    def __rtruediv__(self, other: float) -> Self:
        return self.apply("divide", other, self)

    def __pow__(self, other: Self | float) -> Self:
        return self.apply("power", self, other)

    def __neg__(self) -> Self:
        return self.apply("negate", self)

    def __abs__(self) -> Self:
        return self.apply("abs", self)

    def __lt__(self, other: Self | float) -> Self:
        return self.apply("less", self, other)

    def __le__(self, other: Self | float) -> Self:
        return self.apply("less_equal", self, other)

    def __gt__(self, other: Self | float) -> Self:
        return self.apply("less", other, self)

    def __ge__(self, other: Self | float) -> Self:
        return self.apply("less_equal", other, self)

    def __and__(self, other: Self | int) -> Self:
        return self.apply("and", self, other)

    def __or__(self, other: Self | int) -> Self:
        return self.apply("or", self, other)

    def __xor__(self, other: Self | int) -> Self:
        return self.apply("xor", self, other)

    def __invert__(self) -> Self:
        return self.apply("not", self)

    def __lshift__(self, other: Self | int) -> Self:
        return self.apply("shift_left", self, other)

    def __rshift__(self, other: Self | int) -> Self:
        return self.apply("shift_right", self, other)

    def __bool__(self) -> bool:
        raise TypeError("a value is not known while compiling: use `where`")

    def equal(self, other: Self | float) -> Self:
        return self.apply("equal", self, other)

    def not_equal(self, other: Self | float) -> Self:
        return self.apply("not_equal", self, other)

    def maximum(self, other: Self | float) -> Self:
        """The larger of the two; NaN if either is."""
        return self.apply("maximum", self, other)

    def minimum(self, other: Self | float) -> Self:
        return self.apply("minimum", self, other)

    def bitcast(self, dtype: DType) -> Self:
        """The same bits as another working type of the same width."""
        raise NotImplementedError


Operand = TypeVar("Operand", bound=Arithmetic)


def where(condition: Operand, then: Operand | float, otherwise: Operand | float) -> Operand:
    """Choose by value. Both sides are computed, and at least one must have a type."""
    return condition.apply("where", condition, then, otherwise)


def copysign(magnitude: Operand, sign: Operand) -> Operand:
    return magnitude.apply("copysign", magnitude, sign)


def sqrt(x: Operand) -> Operand:
    return x.apply("sqrt", x)


def floor(x: Operand) -> Operand:
    return x.apply("floor", x)


def ceil(x: Operand) -> Operand:
    return x.apply("ceil", x)


def round_to_even(x: Operand) -> Operand:
    """The nearest whole number, and the even one of two that are as near."""
    return x.apply("round", x)


def exp(x: Operand) -> Operand:
    return x.apply("exp", x)


def exp2(x: Operand) -> Operand:
    return x.apply("exp2", x)


def expm1(x: Operand) -> Operand:
    return x.apply("expm1", x)


def log(x: Operand) -> Operand:
    return x.apply("log", x)


def log2(x: Operand) -> Operand:
    return x.apply("log2", x)


def log10(x: Operand) -> Operand:
    return x.apply("log10", x)


def log1p(x: Operand) -> Operand:
    return x.apply("log1p", x)


def tanh(x: Operand) -> Operand:
    return x.apply("tanh", x)


def erf(x: Operand) -> Operand:
    return x.apply("erf", x)


def erfc(x: Operand) -> Operand:
    return x.apply("erfc", x)


def erfcx(x: Operand) -> Operand:
    """`exp(x * x) * erfc(x)`, also where the two factors overflow and vanish."""
    return x.apply("erfcx", x)


def lgamma(x: Operand) -> Operand:
    """The logarithm of the gamma function's absolute value."""
    return x.apply("lgamma", x)


def digamma(x: Operand) -> Operand:
    return x.apply("digamma", x)


def sinh(x: Operand) -> Operand:
    return x.apply("sinh", x)


def cosh(x: Operand) -> Operand:
    return x.apply("cosh", x)


def asinh(x: Operand) -> Operand:
    return x.apply("asinh", x)


def acosh(x: Operand) -> Operand:
    return x.apply("acosh", x)


def atanh(x: Operand) -> Operand:
    return x.apply("atanh", x)


def sin(x: Operand) -> Operand:
    return x.apply("sin", x)


def cos(x: Operand) -> Operand:
    return x.apply("cos", x)


def tan(x: Operand) -> Operand:
    return x.apply("tan", x)


def asin(x: Operand) -> Operand:
    return x.apply("asin", x)


def acos(x: Operand) -> Operand:
    return x.apply("acos", x)


def atan(x: Operand) -> Operand:
    return x.apply("atan", x)


def atan2(y: Operand, x: Operand) -> Operand:
    return y.apply("atan2", y, x)


def hypot(x: Operand, y: Operand) -> Operand:
    return x.apply("hypot", x, y)


def remainder(x: Operand, y: Operand | float) -> Operand:
    """The exact remainder of a division that rounds toward zero, as C's `fmod` and `%`."""
    return x.apply("remainder", x, y)


def floor_remainder(x: Operand, y: Operand | float) -> Operand:
    """The remainder of a division that rounds down, as Python's `%`."""
    return x.apply("floor_remainder", x, y)


def floor_divide(x: Operand, y: Operand | float) -> Operand:
    return x.apply("floor_divide", x, y)
