"""Finding a pattern in a graph, by a search that backtracks and keeps its furthest failure."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ge.graph import Node
from ge.graph.names import INPUT_TYPES
from ge.graph.node import Endpoint, in_dependency_order
from ge.ops import DEFINITIONS
from ge.passes.context import PassError
from ge.passes.likeness import difference
from ge.passes.match_result import MatchResult, Tensors
from ge.passes.matcher_config import PatternMatcherConfig
from ge.passes.pattern import ANY_NUMBER, Pattern
from ge.passes.region import is_constant

COMMUTATIVE = frozenset(
    "Add AddV2 AddN Mul Maximum Minimum SquaredDifference Equal NotEqual "  # noqa: SIM905
    "LogicalAnd LogicalOr BitwiseAnd BitwiseOr BitwiseXor".split()
)
_MOST_COMMUTED = 6  # operands, whose orders are all tried


@dataclass(frozen=True)
class _Partial:
    """What the pattern's nodes and inputs stand for, after some steps."""

    steps: int
    nodes: dict[Node, Node]
    inputs: dict[Node, Tensors]


class Matcher:
    def __init__(self, pattern: Pattern, config: PatternMatcherConfig) -> None:
        self.pattern, self.config, self.name = pattern, config, pattern.graph.name
        if fault := pattern.fault():
            raise PassError(f'pattern "{self.name}" is invalid: {fault}')
        self._order = _search_order([node for node, _ in pattern.graph.outputs()])
        self.root = self._order[0]
        for node in filter(self._commutes, self._order):
            if len(node.inputs) > _MOST_COMMUTED:
                problem = f"commuting more than {_MOST_COMMUTED} operands is not supported"
                raise PassError(f'pattern "{self.name}": {node}: {problem}')
        self._furthest = -1
        self.failure = ""  # of the latest search

    def matches(self, root: Node) -> Iterator[MatchResult]:
        """Every way to match with the first output at `root`. The graph must not change."""
        self._furthest = -1
        pending = [iter([_Partial(0, {self.root: root}, {})])]
        while pending:
            if (partial := next(pending[-1], None)) is None:
                pending.pop()
            elif partial.steps == len(self._order):
                yield MatchResult(self.pattern, partial.nodes, partial.inputs)
            else:
                pending.append(self._extensions(partial))

    def _extensions(self, partial: _Partial) -> Iterator[_Partial]:
        own = self._order[partial.steps]
        counted = not any(_is_list(port.source) for port in own.inputs)
        is_free = own not in partial.nodes
        candidates = self._candidates(own, partial) if is_free else [partial.nodes[own]]
        for node in candidates:
            operands = self._operands(own, node)
            if problem := difference(own, node, self.config, counted):
                self._fail(partial, problem)
            elif isinstance(operands, str):
                self._fail(partial, operands)
            elif not is_constant(own) and list(partial.nodes.values()).count(node) > (not is_free):
                self._fail(partial, f"{node} would stand for two nodes of the pattern")
            else:
                orders = itertools.permutations(operands) if self._commutes(own) else [operands]
                for order in dict.fromkeys(map(tuple, orders)):
                    nodes = {**partial.nodes, own: node}
                    extended = _Partial(partial.steps + 1, nodes, dict(partial.inputs))
                    if problem := _bind(own, node, order, extended):
                        self._fail(partial, problem)
                    else:
                        yield extended

    def _candidates(self, own: Node, partial: _Partial) -> list[Node]:
        """For a node that leads to a further output: the readers of a tensor that is known."""
        graph = partial.nodes[self.root].graph
        assert graph
        nodes: Iterable[Node] = graph.nodes.values()
        problem = f"the graph has no {own.type} for a further output"
        for source in (port.source for port in own.inputs if port.source):
            if source.node in partial.inputs:
                producer, port = partial.inputs[source.node][0]
            elif source.node in partial.nodes:
                producer, port = partial.nodes[source.node], source.port
            else:
                continue
            nodes = (reader for reader, _ in producer.outputs[port].readers)
            problem = f"no {own.type} reads {producer}"
            break
        if not (found := [node for node in dict.fromkeys(nodes) if node.type == own.type]):
            self._fail(partial, problem)
        return found

    def _operands(self, own: Node, node: Node) -> list[Tensors] | str:
        """For each connected input of the pattern's node, the tensors at `node`; or why not."""
        wanted, found = _groups(own), _groups(node)
        operands: list[Tensors] = []
        for name in {**wanted, **found}:
            sources, given = wanted.get(name, []), found.get(name, [])
            if given and any(map(_is_list, sources)):
                operands.append(tuple(given))
            elif len(given) == len(sources):
                operands += [(tensor,) for tensor in given]
            else:
                return f"{node} has {len(given)} operands at {name}, not {len(sources)}"
        return operands

    def _commutes(self, own: Node) -> bool:
        return self.config.commuted_operands and own.type in COMMUTATIVE

    def _fail(self, partial: _Partial, problem: str) -> None:
        if partial.steps > self._furthest:
            self._furthest, self.failure = partial.steps, problem


def _bind(own: Node, node: Node, operands: Sequence[Tensors], partial: _Partial) -> str | None:
    """Record what the operands of the pattern's node stand for, or say how that conflicts."""
    sources = [source for group in _groups(own).values() for source in group]
    for (source, port), tensors in zip(sources, operands, strict=True):
        producer = tensors[0].node
        if source.type in INPUT_TYPES:
            if (known := partial.inputs.setdefault(source, tensors)) != tensors:
                index = source.attributes["index"]
                return f"input {index} would be both {_shown(known)} and {_shown(tensors)}"
        elif producer.type == source.type and tensors[0].port != port:
            return f"{node} reads output {tensors[0].port} of {producer}, not output {port}"
        elif (earlier := partial.nodes.setdefault(source, producer)) is not producer:
            return f"{node} reads {producer}, where the pattern reads {earlier} again"
    return None


def _search_order(outputs: Sequence[Node]) -> list[Node]:
    """Backwards where possible, since an input has one producer and an output many readers."""
    needed = set(in_dependency_order(outputs))
    ordered: dict[Node, None] = {}
    for output in outputs:
        pending = deque([output])
        while pending:
            if (node := pending.popleft()) not in ordered:
                ordered[node] = None
                pending.extendleft(reversed(node.predecessors()))
                pending += (x for port in node.outputs for x, _ in port.readers if x in needed)
    return [node for node in ordered if node.type not in INPUT_TYPES]


def _groups(node: Node) -> dict[str, list[Endpoint]]:
    """Connected inputs by the name of their port, which only a known operator is sure to have."""
    groups: dict[str, list[Endpoint]] = {}
    for port in node.inputs:
        if port.source:
            name = f"input {port.group}" if node.type in DEFINITIONS else "its inputs"
            groups.setdefault(name, []).append(port.source)
    return groups


def _is_list(source: Endpoint | None) -> bool:
    return source is not None and ANY_NUMBER in source.node.attributes


def _shown(tensors: Tensors) -> str:
    return ", ".join(f"output {port} of {node}" if port else str(node) for node, port in tensors)
