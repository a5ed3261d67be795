"""exp, sin and their kin as formulas of simpler primitives, so that they inline and vectorise.

`tools/fit_polynomials.py` gives the coefficients, lowest degree first.
"""

from ge._compiler.loops.functions import (
    complements,
    division,
    exponential,
    gamma,
    powers,
    trigonometric,
)
from ge._compiler.loops.functions.formula import Detour, Formula, Placeholder, expansion

__all__ = ["DETOURS", "EXPANSIONS", "Detour", "Formula", "Placeholder", "expansion"]

EXPANSIONS = {
    name: formula
    for family in (exponential, powers, trigonometric, complements, gamma, division)
    for name, formula in family.EXPANSIONS.items()
}
"""Formulas for operands of float32, float64 or, for powers and division, an integer type."""

DETOURS = trigonometric.DETOURS | division.DETOURS
"""Slow paths for operands on which an expansion is not accurate enough, such as huge angles."""
