"""A graph and the functions of its library in one form: operations by name, and their order."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ge.error import GraphError


class Port(NamedTuple):
    node: str
    number: int = 0

    def __str__(self) -> str:
        return f"{self.node}:{self.number}"

    @property
    def short_name(self) -> str:
        return str(self) if self.number else self.node


@dataclass(frozen=True)
class Operation:
    name: str
    type: str
    inputs: Sequence[Port] = ()
    controls: Sequence[str] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)  # messages, or else functions
    ignored: Sequence[str] = ()  # operations that it reads only to print them

    def __str__(self) -> str:
        return f'TensorFlow {self.type} "{self.name}"'


@dataclass(frozen=True)
class Function:
    """`operations` are those that it needs, each after the ones that it reads."""

    name: str
    parameters: Sequence[Port]
    operations: Sequence[Operation]
    results: Sequence[Port]


def needed(
    operations: Mapping[str, Operation], last: Iterable[str], given: Collection[Port]
) -> list[Operation]:
    """What `last` needs besides the `given` tensors, in order.

    The one cycle allowed is a loop's, through NextIteration, which comes after its Merge.
    """
    ordered: dict[str, Operation] = {}
    given, cut = set(given), {port.node for port in given}
    unfinished: set[str] = set()
    roots = list(last)
    for root in roots:
        pending = [(root, False)]
        while pending:
            name, expanded = pending.pop()
            operation = operations[name]
            if expanded:
                unfinished.remove(name)
                ordered[name] = operation
            elif name in unfinished:
                raise GraphError(f"the graph has a cycle through {operation}")
            elif name not in ordered:
                unfinished.add(name)
                pending.append((name, True))
                earlier = [port.node for port in operation.inputs if port not in given]
                earlier += [each for each in operation.controls if each not in cut]
                for each in reversed(earlier):
                    if each not in operations:
                        raise GraphError(f'{operation} reads "{each}", which is not in the graph')
                    if (operation.type, operations[each].type) == ("Merge", "NextIteration"):
                        roots.append(each)
                    else:
                        pending.append((each, False))
    return list(ordered.values())


def function_of(
    name: str,
    operations: Mapping[str, Operation],
    parameters: Sequence[Port],
    results: Sequence[Port],
    effects: Iterable[str] = (),
) -> Function:
    """`effects` are operations that must run though no result reads them."""
    last = [*(port.node for port in results if port not in parameters), *effects]
    for each in last:
        if each not in operations:
            raise GraphError(f'function "{name}" gives "{each}", which is not in it')
    return Function(name, parameters, needed(operations, last, parameters), results)
