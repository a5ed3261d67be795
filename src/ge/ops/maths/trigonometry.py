"""The circular and hyperbolic functions, and their inverses."""

from ge._compiler.loops import arithmetic
from ge.ops.core.definition import Float, operator


@operator()
def Sin(x: Float) -> Float:
    """The sine of an angle in radians."""
    return arithmetic.sin(x)


@operator()
def Cos(x: Float) -> Float:
    """The cosine of an angle in radians."""
    return arithmetic.cos(x)


@operator()
def Tan(x: Float) -> Float:
    """The tangent of an angle in radians."""
    return arithmetic.tan(x)


@operator()
def Asin(x: Float) -> Float:
    """The arcsine, from -pi/2 to pi/2."""
    return arithmetic.asin(x)


@operator()
def Acos(x: Float) -> Float:
    """The arccosine, from 0 to pi."""
    return arithmetic.acos(x)


@operator()
def Atan(x: Float) -> Float:
    """The arctangent, from -pi/2 to pi/2."""
    return arithmetic.atan(x)


@operator()
def Atan2(x1: Float, x2: Float) -> Float:
    """The angle of the point (`x2`, `x1`), from -pi to pi."""
    return arithmetic.atan2(x1, x2)


@operator()
def Sinh(x: Float) -> Float:
    """The hyperbolic sine."""
    return arithmetic.sinh(x)


@operator()
def Cosh(x: Float) -> Float:
    """The hyperbolic cosine."""
    return arithmetic.cosh(x)


@operator()
def Tanh(x: Float) -> Float:
    """The hyperbolic tangent."""
    return arithmetic.tanh(x)


@operator()
def Asinh(x: Float) -> Float:
    """The inverse hyperbolic sine."""
    return arithmetic.asinh(x)


@operator()
def Acosh(x: Float) -> Float:
    """The inverse hyperbolic cosine."""
    return arithmetic.acosh(x)


@operator()
def Atanh(x: Float) -> Float:
    """The inverse hyperbolic tangent."""
    return arithmetic.atanh(x)
