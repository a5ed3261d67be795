"""Upstream's two steps from a graph to code. Here they end in a model that runs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ge.ascir.nodes import NodeList
from ge.ascir.terse import Kernel
from ge.graph import Graph
from ge.graph.checks import expect

if TYPE_CHECKING:
    from ge._runtime.model import Model


@dataclass(frozen=True)
class AutofuserOptions:
    """As the arguments of `ge.compile`."""

    threads: int | None = None
    device: str = "cpu"
    options: Mapping[str, Any] | None = None


class Autofuser:
    def __init__(self, options: AutofuserOptions | None = None) -> None:
        given = AutofuserOptions() if options is None else options
        self.options = expect(given, AutofuserOptions, "options")

    def schedule(self, graph: NodeList | Kernel) -> Graph:
        """The ordinary graph that holds the kernels. Their loops are chosen by `codegen`."""
        return (graph if isinstance(graph, Kernel) else expect(graph, NodeList, "graph")).as_graph()

    def codegen(self, scheduled: Graph) -> Model:
        from ge._api import compile  # building a graph needs no compiler

        return compile(expect(scheduled, Graph, "scheduled"), **vars(self.options))
