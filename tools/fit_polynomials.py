"""Print the coefficients of `ge._compiler.loops.functions`, lowest degree first.

Each is a least-squares fit at Chebyshev nodes, weighted by its effect on the function's result.
"""

import textwrap

import mpmath as mp

mp.mp.dps = 80
NODES = 200
DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.5)


def exponential(r):
    """exp(r) = 1 + r + r*r * this."""
    return (mp.expm1(r) - r) / r**2, 1


def logarithm(z):
    """log((1 + s) / (1 - s)) = 2*s + s*z * this, where z = s*s."""
    return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z, z


def error_function(x):
    """erf(x) = -expm1(x * this)."""
    return mp.log(mp.erfc(x)) / x, x * mp.erfc(x) / mp.erf(x)


def scaled_complement(centre):
    def erfcx(q):
        """erfcx(x) = (1/2 + u * this) / (x + 1/2), where u = x / (x + centre) and q = 2*u - 1."""
        u = (q + 1) / 2
        x = centre * u / (1 - u)
        return (mp.erfc(x) * mp.exp(x * x) * (x + 0.5) - 0.5) / u, u + 0.1

    return erfcx


def log_gamma(s):
    """lgamma(2 + t) = t * this, where s = t + 1/4."""
    value = mp.loggamma(s + 1.75) / (s - 0.25)
    return value, 1 / value


def digamma(s):
    """digamma(x) = (x - root) * this, where s = x - 3/2."""
    return mp.digamma(s + 1.5) / (s + 1.5 - DIGAMMA_ROOT), 1


def hyperbolic_tangent(z):
    """tanh(r) = r + r*z * this, where z = r*r."""
    return (mp.tanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, z


def sine(z):
    """sin(r) = r + r*z * this, where z = r*r."""
    return (mp.sinc(mp.sqrt(z)) - 1) / z, z


def cosine(z):
    """cos(r) = 1 + z * this, where z = r*r."""
    return (mp.cos(mp.sqrt(z)) - 1) / z, z


def arcsine(z):
    """asin(t) = t + t*z * this, where z = t*t."""
    return (mp.asin(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, z


def arctangent(z):
    """atan(t) = t + t*z * this, where z = t*t."""
    return (mp.atan(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, z


def show(function, low, high, count, digits):
    angles = [mp.pi * (node + mp.mpf(0.5)) / NODES for node in range(NODES)]
    points = [low + (high - low) * (1 + mp.cos(angle)) / 2 for angle in angles]
    samples = [(x, *function(x)) for x in points]
    rows = mp.matrix([[weight * x**power for power in range(count)] for x, _, weight in samples])
    wanted = mp.matrix([weight * value for _, value, weight in samples])
    coefficients = mp.lu_solve(rows.T * rows, rows.T * wanted)
    error = mp.nstr(mp.norm(rows * coefficients - wanted, mp.inf), 2)
    text = ", ".join(mp.nstr(value, digits) for value in coefficients)
    print(f"# {function.__name__}, {count} terms, error {error}\n{textwrap.fill(text, 88)}")


def show_quarter_turn(*widths):
    """pi/2 as a sum of positive parts with so many significant bits."""
    rest, parts = mp.pi / 2, []
    for width in widths:
        unit = mp.ldexp(1, mp.frexp(rest)[1] - width)
        parts.append(mp.floor(rest / unit) * unit)
        rest -= parts[-1]
    print(f"# pi/2 in parts of {widths} bits\n{tuple(map(float, parts))}")


# The function, its range, and the number of terms in float32 and in float64.
for function, low, high, counts in (
    (exponential, -0.3467, 0.3467, (5, 11)),
    (logarithm, 0, (3 - 2 * mp.sqrt(2)) ** 2, (3, 7)),
    (sine, 0, 0.62, (3, 6)),
    (cosine, 0, 0.62, (4, 7)),
    (arcsine, 0, 0.25, (5, 12)),
    (arctangent, 0, 1, (8, 20)),
):
    show(function, low, high, counts[0], 9)
    show(function, low, high, counts[1], 17)
show(hyperbolic_tangent, 0, 0.1733**2, 2, 9)
show(error_function, 0, 4, 9, 9)
show(error_function, 0, 6, 21, 17)
show(scaled_complement(2), -1, 1, 10, 9)
show(scaled_complement(4), -1, 1, 23, 17)
show(log_gamma, -0.5, 0.5, 20, 17)
show(digamma, -0.5, 0.5, 22, 17)
head = float(DIGAMMA_ROOT - 1)
print(f"# digamma's root less 1, in two parts\n{head, float(DIGAMMA_ROOT - 1 - head)}")
show_quarter_turn(28, 53)
show_quarter_turn(33, 33, 33, 53)
with mp.workprec(1400):
    print(f"# 2/pi, to 1216 binary places\n{int(mp.ldexp(2 / mp.pi, 1216)):x}")
