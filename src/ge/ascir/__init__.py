"""ASCIR: kernels written as graphs of loop-level operators. `ge.compile` takes any of them."""

from ge.ascir import dtypes, ops, terse
from ge.ascir.autofuser import Autofuser, AutofuserOptions
from ge.ascir.axes import Axis, SizeExpr
from ge.ascir.graphs import FusedGraph, HintGraph
from ge.ascir.scratch import TmpBufDesc, TmpBuffer
from ge.ascir.terse import Kernel

__all__ = [
    "Autofuser", "AutofuserOptions", "Axis", "FusedGraph", "HintGraph", "Kernel", "SizeExpr",
    "TmpBufDesc", "TmpBuffer", "dtypes", "ops", "terse",
]  # fmt: skip
