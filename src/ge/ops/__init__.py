"""The operators' definitions, grouped by family. Importing the package registers them all.

It exports all that a definition needs, whether a user's or a built-in one. The packages that
`gen_esb` writes describe their operators with `prototype`.
"""

import importlib
import pkgutil

from ge._compiler.loops import arithmetic as math
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, checked_index
from ge.graph import prototype
from ge.graph.registry import DEFINITIONS, find_definition
from ge.ops.core.definition import Bits, Bool, Float, Ints, Number, Same, operator
from ge.ops.core.formulas import compute, reduce_over

__all__ = [
    "DEFINITIONS", "Bits", "Bool", "Float", "Ints", "Number", "Same", "Tensor", "checked_index",
    "compute", "find_definition", "math", "operator", "prototype",
    "reduce_over", "require", "require_equal",
]  # fmt: skip

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
