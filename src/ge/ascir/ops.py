"""A class for each operator: `ops.Add(name, graph)` is a node with the ports `x1` and `x2`."""

from __future__ import annotations

from ge._base.spelling import suggestion
from ge.ascir.graphs import FusedGraph, HintGraph
from ge.ascir.nodes import Node, Results
from ge.graph.checks import expect
from ge.ops.ascir.definition import OPERATORS, KernelOperator
from ge.ops.ascir.lowering import lower_kernel


class AscGraph(Node):
    """A kernel in a `FusedGraph`. `x[i]` feeds its Data of index i, and `y[i]` is its Output."""

    definition = KernelOperator(lower_kernel, ("x",), {}, takes_list=True, gives_list=True)
    kernel: HintGraph

    def __init__(self, name: str, kernel: HintGraph, graph: FusedGraph | None = None) -> None:
        vars(self)["kernel"] = expect(kernel, HintGraph, "kernel")
        super().__init__(name, graph)

    def _new_results(self) -> Results:
        return Results(self, sum(node.type == "Output" for node in self.kernel.nodes.values()))


AscBackend = AscGraph

_CLASSES: dict[str, type[Node]] = {
    name: type(name, (Node,), {"definition": definition, "__module__": __name__})
    for name, definition in OPERATORS.items()
}
__all__ = ["AscBackend", "AscGraph", *_CLASSES]


def __getattr__(name: str) -> type[Node]:
    if name not in _CLASSES:
        hint = suggestion(name, _CLASSES)
        raise AttributeError(f"the ASCIR operator {name} is not supported{hint}")
    return _CLASSES[name]


def __dir__() -> list[str]:
    return __all__
