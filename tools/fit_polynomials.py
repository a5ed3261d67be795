"""Print the coefficients of `ge.loops.functions`, lowest degree first.

Each is a least-squares fit at Chebyshev nodes, weighted by its effect on the function's result.
"""

import textwrap

import mpmath as mp

mp.mp.dps = 80
NODES = 200


def exponential(r):
    """exp(r) = 1 + r + r*r * this."""
    return (mp.expm1(r) - r) / r**2, 1


def logarithm(z):
    """log((1 + s) / (1 - s)) = 2*s + s*z * this, where z = s*s."""
    return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z, z


def error_function(x):
    """erf(x) = -expm1(x * this)."""
    return mp.log(mp.erfc(x)) / x, x * mp.erfc(x) / mp.erf(x)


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


for digits, counts, saturated in ((9, (5, 3, 9), 4), (17, (11, 7, 21), 6)):
    show(exponential, -0.3467, 0.3467, counts[0], digits)
    show(logarithm, 0, (3 - 2 * mp.sqrt(2)) ** 2, counts[1], digits)
    show(error_function, 0, saturated, counts[2], digits)
