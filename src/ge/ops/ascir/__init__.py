"""Kernels written as loop-level graphs, which `ge.ascir` builds."""

from ge._compiler.loops.tensor import Tensor
from ge.ops.ascir.files import read_kernel
from ge.ops.ascir.lowering import lower_kernel
from ge.ops.core.definition import operator


@operator(outputs="*y", ours=True)
def AscGraph(x: list[Tensor], *, ascgraph: str) -> list[Tensor]:
    """The outputs of the ASCIR kernel in `ascgraph`. Input i feeds its Data of index i."""
    return lower_kernel(read_kernel(ascgraph), x)
