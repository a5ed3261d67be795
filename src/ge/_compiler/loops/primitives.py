"""The scalar operations of the loop IR: what each means in NumPy, and roughly what it costs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ge._base.types import (
    FLOAT8_E8M0,
    FLOATS,
    INT32,
    INTEGERS,
    NARROW_FLOATS,
    SMALL_FLOATS,
    SMALL_INTEGERS,
    Array,
    DType,
    extremes,
    working_type,
)
from ge._compiler.loops import special


class Primitive(NamedTuple):
    evaluate: Callable[..., Any]
    cost: int = 1


def _divide(left: Array, right: Array) -> Any:
    """Integers round toward zero, and give 0 for a divisor of 0."""
    if left.dtype in FLOATS:
        return left / right
    return (left - np.fmod(left, right)) // right


def _power(base: Array, exponent: Array) -> Any:
    if base.dtype in FLOATS:
        return np.power(base, exponent)
    # A negative power of an integer is a fraction, so 0, unless the base is 1 or -1.
    positive = np.power(base, np.where(exponent < 0, exponent & 1, exponent))
    return np.where((exponent < 0) & (np.abs(base) != 1), 0, positive)


PRIMITIVES: dict[str, Primitive] = {
    "add": Primitive(np.add),
    "subtract": Primitive(np.subtract),
    "multiply": Primitive(np.multiply),
    "divide": Primitive(_divide, 8),
    "negate": Primitive(np.negative),
    "abs": Primitive(np.abs),
    "minimum": Primitive(np.minimum),
    "maximum": Primitive(np.maximum),
    "sqrt": Primitive(np.sqrt, 8),
    "floor": Primitive(np.floor),
    "ceil": Primitive(np.ceil),
    "round": Primitive(np.rint),  # half to even
    "equal": Primitive(np.equal),
    "not_equal": Primitive(np.not_equal),
    "less": Primitive(np.less),
    "less_equal": Primitive(np.less_equal),
    "and": Primitive(np.bitwise_and),
    "or": Primitive(np.bitwise_or),
    "xor": Primitive(np.bitwise_xor),
    "not": Primitive(np.invert),
    "shift_left": Primitive(np.left_shift),  # counts must be below the width
    "shift_right": Primitive(np.right_shift),
    "where": Primitive(np.where),
    "copysign": Primitive(np.copysign),
    # x * 2**n for a whole n held in a float, and at most twice the largest exponent.
    "scale": Primitive(lambda x, n: np.ldexp(x, np.nan_to_num(n).astype(np.int32)), 2),
    # The first operand, once the second has been evaluated: it keeps an index check alive.
    "after": Primitive(lambda value, checked: value, 0),
    # These two take the result's type, so `evaluate_primitive` handles them.
    "cast": Primitive(np.asarray),
    "bitcast": Primitive(np.asarray, 0),
    # A back end that lacks these expands them with `ge._compiler.loops.functions`.
    "exp": Primitive(np.exp, 14),
    "exp2": Primitive(np.exp2, 14),
    "expm1": Primitive(np.expm1, 18),
    "log": Primitive(np.log, 30),
    "log2": Primitive(np.log2, 30),
    "log10": Primitive(np.log10, 32),
    "log1p": Primitive(np.log1p, 40),
    "tanh": Primitive(np.tanh, 26),
    "erf": Primitive(special.erf, 28),
    "erfc": Primitive(special.erfc, 60),
    "erfcx": Primitive(special.erfcx, 60),
    "lgamma": Primitive(special.lgamma, 200),
    "digamma": Primitive(special.digamma, 200),
    "hypot": Primitive(np.hypot, 24),
    "power": Primitive(_power, 120),
    "sinh": Primitive(np.sinh, 34),
    "cosh": Primitive(np.cosh, 24),
    "asinh": Primitive(np.arcsinh, 64),
    "acosh": Primitive(np.arccosh, 56),
    "atanh": Primitive(np.arctanh, 52),
    "sin": Primitive(np.sin, 32),
    "cos": Primitive(np.cos, 32),
    "tan": Primitive(np.tan, 40),
    "asin": Primitive(np.arcsin, 24),
    "acos": Primitive(np.arccos, 26),
    "atan": Primitive(np.arctan, 24),
    "atan2": Primitive(np.arctan2, 32),
    # Like "divide", these give 0 for an integer divisor of 0.
    "remainder": Primitive(np.fmod, 40),  # it has the sign of the dividend
    "floor_remainder": Primitive(np.remainder, 46),  # it has the sign of the divisor
    "floor_divide": Primitive(np.floor_divide, 64),
}
COMPARISONS = frozenset({"equal", "not_equal", "less", "less_equal"})


def evaluate_primitive(name: str, dtype: DType, *operands: Array) -> Array:
    """Apply a primitive to arrays of working types, giving one of `dtype`'s working type."""
    with np.errstate(all="ignore"):
        if name == "cast":
            result = convert(operands[0], dtype)
        elif name == "bitcast":
            result = np.array(operands[0]).view(dtype)
        else:
            result = PRIMITIVES[name].evaluate(*operands)
        return np.asarray(result).astype(working_type(dtype), copy=False)


def convert(array: Array, dtype: DType) -> Array:
    """`astype`, with floats that do not fit an integer saturating, and NaN becoming 0.

    A float that does not fit an integer of fewer than 8 bits becomes 0, as from ml_dtypes 0.7.
    """
    with np.errstate(all="ignore"):
        if array.dtype in FLOATS and dtype in SMALL_INTEGERS:
            (lowest, highest), array = extremes(dtype), convert(array, INT32)
            array = np.where((array >= lowest) & (array <= highest), array, 0)
        if array.dtype in FLOATS and dtype in SMALL_FLOATS | NARROW_FLOATS:
            return _narrowed(array, dtype)
        if array.dtype not in FLOATS or dtype not in INTEGERS:
            return array.astype(dtype)
        lowest, highest = extremes(dtype)
        wide = np.nan_to_num(array.astype(np.float64))
        too_high = wide >= float(highest)
        inside = np.where(too_high, 0, np.maximum(wide, float(lowest))).astype(dtype)
        return np.where(too_high, np.array(highest, dtype), inside)


def _narrowed(array: Array, dtype: DType) -> Array:
    """Rounded once. Before 0.7, ml_dtypes rounds a float64 twice, and errs at e8m0's low end."""
    single = array.astype(np.float32)
    if array.dtype == np.float64:  # round to odd, which avoids double rounding
        toward_zero = single.view(np.uint32) - (abs(single) > abs(array))
        single = np.asarray(toward_zero | (single != array), np.uint32).view(np.float32)
    if dtype == FLOAT8_E8M0:
        single = np.where((single > 0) & (single < 1.5 * 2.0**-127), np.float32(2.0**-127), single)
    return single.astype(dtype)
