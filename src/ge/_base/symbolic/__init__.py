"""Integer expressions, for sizes and indices alike."""

from ge._base.limits import LARGEST_SIZE
from ge._base.symbolic.estimates import assuming, estimate
from ge._base.symbolic.expression import (
    Atom,
    Broadcast,
    Derived,
    Expression,
    Function,
    Horizon,
    Index,
    Max,
    Min,
    Quotient,
    Size,
    Symbol,
    Variable,
    floor_divide,
    high_of,
    low_of,
    maximum,
    minimum,
    nonnegative,
    order_of,
    product,
    stride_along,
    terms_of,
    variables_of,
    within,
)
from ge._base.symbolic.interning import Interned, keeping_recent, remembered
from ge._base.symbolic.shapes import (
    Shape,
    ceil_divide,
    clamp,
    dense_strides,
    equality,
    flatten_index,
    is_negative,
    round_up,
    unflatten_index,
)
from ge._base.symbolic.substitution import replace, substitute

__all__ = [
    "LARGEST_SIZE", "Atom", "Broadcast", "Derived", "Expression", "Function", "Horizon", "Index",
    "Interned", "Max", "Min", "Quotient", "Shape", "Size", "Symbol", "Variable", "assuming",
    "ceil_divide", "clamp", "dense_strides", "equality", "estimate", "flatten_index",
    "floor_divide", "high_of", "is_negative", "keeping_recent", "low_of", "maximum", "minimum",
    "nonnegative", "order_of", "product", "remembered", "replace", "round_up", "stride_along",
    "substitute", "terms_of", "unflatten_index", "variables_of", "within",
]  # fmt: skip
