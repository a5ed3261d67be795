"""Exponentials and logarithms to other bases, and the special functions."""

from ge._compiler.loops import arithmetic
from ge.ops.core.definition import Float, operator


@operator(ours=True)
def Exp2(x: Float) -> Float:
    """`2 ** x`, exact at whole numbers."""
    return arithmetic.exp2(x)


@operator(ours=True)
def Log2(x: Float) -> Float:
    """The logarithm to base 2, exact at its powers."""
    return arithmetic.log2(x)


@operator(ours=True)
def Log10(x: Float) -> Float:
    """The logarithm to base 10."""
    return arithmetic.log10(x)


@operator(ours=True)
def Hypot(x1: Float, x2: Float) -> Float:
    """`sqrt(x1**2 + x2**2)`, also where the squares overflow or vanish."""
    return arithmetic.hypot(x1, x2)


@operator(ours=True)
def Erfc(x: Float) -> Float:
    """`1 - erf(x)`, accurate where it is small."""
    return arithmetic.erfc(x)


@operator(ours=True)
def Erfcx(x: Float) -> Float:
    """`exp(x**2) * erfc(x)`, also where the two factors overflow and vanish."""
    return arithmetic.erfcx(x)


@operator(ours=True)
def Lgamma(x: Float) -> Float:
    """The logarithm of the gamma function's absolute value."""
    return arithmetic.lgamma(x)


@operator(ours=True)
def Digamma(x: Float) -> Float:
    """The derivative of Lgamma. It is NaN at the negative whole numbers."""
    return arithmetic.digamma(x)
