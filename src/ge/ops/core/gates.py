"""Switch and Merge, the dataflow form of a branch that TensorFlow 1 uses.

A *gate* is a predicate and one of its two values. A node downstream of a Switch is behind a gate:
it runs only if the predicate has that value. A Merge whose inputs are behind the two gates of one
predicate ends the branch. A gate is *open* while its side of the branch is being lowered.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from ge._compiler.loops.tensor import Tensor
from ge.error import GraphError, UnsupportedError
from ge.graph.node import Endpoint, Node, in_dependency_order
from ge.graph.registry import Effect
from ge.ops.core.definition import operator
from ge.ops.core.state import effects_of


class Gate(NamedTuple):
    predicate: Endpoint
    truth: bool


Gates: TypeAlias = dict[Node, frozenset[Gate]]


@operator(outputs="output_false output_true")
def Switch(data: Tensor, pred: Tensor) -> tuple[Tensor, Tensor]:
    """Passes `data` to one output. What reads the other does not run, up to a Merge."""
    return data, data


@operator(outputs="y value_index")
def Merge(x: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Of two tensors from the two sides of a predicate, the one computed, and its position."""
    raise AssertionError("the lowering makes a branch of it")


def _at(endpoint: Endpoint, gates: Gates) -> frozenset[Gate]:
    node, port = endpoint
    behind = gates.get(node, frozenset())
    if node.type == "Switch" and (predicate := node.input(1).source):
        return behind | {Gate(predicate, port == 1)}
    return behind


def _trace(nodes: Iterable[Node], open_gates: frozenset[Gate]) -> Gates:
    gates: Gates = {}
    for node in nodes:
        sets = [_at(port.source, gates) for port in node.inputs if port.source]
        if node.type == "Merge" and sets:
            sets = [frozenset.intersection(*sets)]
        sets += [gates.get(earlier, frozenset()) for earlier in node.runs_after]
        if closed := frozenset().union(*sets) - open_gates:
            gates[node] = closed
    return gates


def gates_of(
    nodes: Sequence[Node], wanted: Sequence[Endpoint], open_gates: frozenset[Gate]
) -> Gates:
    """The unopened gates that each node is behind. Such a node is lowered by its Merge."""
    gates = _trace(nodes, open_gates)
    for endpoint in wanted:
        if _at(endpoint, gates) - open_gates:
            raise GraphError(
                f"{endpoint.node} is behind a Switch: it needs a Merge to be an output"
            )
    for node in (x for x in gates if effects_of(x) & {Effect.ASSIGNS, Effect.COMMUNICATES}):
        raise UnsupportedError(f"{node} communicates or assigns behind a Switch: use If")
    return gates


def merged_condition(merge: Node) -> tuple[Endpoint, dict[bool, int]]:
    """The predicate whose branches a Merge joins, and the input that each of its values selects."""
    gates = _trace(in_dependency_order([merge]), frozenset())
    sets = [_at(port.source, gates) for port in merge.inputs if port.source]
    if len(sets) == 2 and len(own := sets[0] - sets[1]) == 1:
        ((predicate, truth),) = own
        if sets[1] - sets[0] == {Gate(predicate, not truth)}:
            return predicate, {truth: 0, not truth: 1}
    raise UnsupportedError("it must join the two sides of one predicate; loops need While")
