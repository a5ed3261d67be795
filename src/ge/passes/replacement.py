"""Replacements: inferring their shapes, and putting one in by hand."""

from __future__ import annotations

from typing import overload

from ge.error import GraphError
from ge.graph import Graph, Node
from ge.graph.checks import expect
from ge.passes.boundary import SubgraphBoundary, status_of
from ge.passes.context import PassContext, running
from ge.passes.describing import describe_replacement
from ge.passes.match_result import MatchResult
from ge.passes.region import Region
from ge.passes.splicing import check_fit, splice


def create_replacement(graph: Graph) -> Graph:
    return expect(graph, Graph, "graph")


def infer_shape(replacement: Graph, source: MatchResult | Node | SubgraphBoundary) -> None:
    """Describe every port of the replacement, from the tensors that enter `source`."""
    expect(replacement, Graph, "replacement")
    if not isinstance(source, MatchResult | Node | SubgraphBoundary):
        kinds = "a MatchResult, a Node or a SubgraphBoundary"
        raise TypeError(f"source must be {kinds}, not {type(source).__name__}")
    if not replacement.nodes:
        raise GraphError(f'replacement "{replacement.name}" is empty')
    region = Region.of_node(source) if isinstance(source, Node) else source.region()
    check_fit(replacement, region)
    describe_replacement(replacement, region, lenient=False)


class SubgraphRewriter:
    @overload
    @staticmethod
    def replace(boundary: SubgraphBoundary, replacement: Graph) -> int: ...
    @overload
    @staticmethod
    def replace(
        boundary: SubgraphBoundary, replacement: Graph, *, context: PassContext
    ) -> None: ...
    @staticmethod
    def replace(
        boundary: SubgraphBoundary, replacement: Graph, *, context: PassContext | None = None
    ) -> int | None:
        """Put a copy of the replacement in the place of what the boundary encloses.

        Gives a status, 0 on success. With a context it counts the rewrite, and a failure is raised
        instead. After a failure the graph is as it was.
        """
        expect(boundary, SubgraphBoundary, "boundary")
        expect(replacement, Graph, "replacement")

        def rewrite() -> None:
            region = boundary.region()
            if refusal := region.refusal():
                raise GraphError(f"cannot replace the region at {region.nodes[0]}: {refusal}")
            splice(region, replacement, context or running.get())

        if context is None:
            return status_of(rewrite)
        expect(context, PassContext, "context").check_open()
        rewrite()
        context.result.match_times += 1
        context.result.effect_times += 1
        return None
