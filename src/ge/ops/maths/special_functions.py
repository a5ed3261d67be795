"""Exponentials and logarithms to other bases, and the special functions."""

import math

from ge._base.types import FLOAT64
from ge._compiler.loops import arithmetic
from ge._compiler.loops.arithmetic import where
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


@operator()
def Erfc(x: Float) -> Float:
    """`1 - erf(x)`, accurate where it is small."""
    return arithmetic.erfc(x)


@operator(ours=True)
def Erfcx(x: Float) -> Float:
    """`exp(x**2) * erfc(x)`, also where the two factors overflow and vanish."""
    return arithmetic.erfcx(x)


@operator()
def Lgamma(x: Float) -> Float:
    """The logarithm of the gamma function's absolute value."""
    return arithmetic.lgamma(x)


@operator(ours=True)
def Digamma(x: Float) -> Float:
    """The derivative of Lgamma. It is NaN at the negative whole numbers."""
    return arithmetic.digamma(x)


@operator(outputs="output_y")
def Erfinv(input_x: Float) -> Float:
    """The inverse of Erf. It is infinite at -1 and 1, and NaN beyond."""
    size = abs(input_x)
    # Winitzki's estimate is right to two digits, and each step of Halley's method triples them.
    depth = -arithmetic.log((1 - size) * (1 + size)).minimum(0)
    middle = 2 / (math.pi * 0.147) - depth * 0.5
    y = arithmetic.sqrt((arithmetic.sqrt(middle * middle + depth / 0.147) - middle).maximum(0))
    y = where(size < 0.125, size * (math.sqrt(math.pi) / 2), y)  # there the estimate cancels
    for _ in range(3 if input_x.dtype == FLOAT64 else 2):
        excess = where(size < 0.5, arithmetic.erf(y) - size, (1 - size) - arithmetic.erfc(y))
        step = excess * arithmetic.exp(y * y) * (math.sqrt(math.pi) / 2)
        y = y - step / (1 + y * step)
    return arithmetic.copysign(where(size.equal(1), math.inf, y), input_x)
