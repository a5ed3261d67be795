"""What flows along TensorFlow's edges: tensors, lists of tensors, and things that GE lacks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from ge.es import GraphBuilder, TensorHolder
from ge.es import all as ops

Holder: TypeAlias = TensorHolder


@dataclass(frozen=True)
class Opaque:
    """It may be passed along, into branches and loops too, but nothing computes with it."""

    description: str


@dataclass(frozen=True)
class Text(Opaque):
    """As much of a string as is constant, for the message of an assertion."""

    text: str


@dataclass(frozen=True, eq=False)
class Ledger:
    """Stands for the reads or the writes of one TensorArray, of which no two may share an index."""

    problem: str
    builder: GraphBuilder
    origin: tuple[str, str] | None


class Access(NamedTuple):
    ledger: Ledger
    indices: Holder
    is_single: bool


@dataclass(frozen=True)
class ArrayHandle(Opaque):
    """The items of a TensorArray travel with its *flow*, which orders the writes."""

    grows: bool
    writes: Ledger
    reads: Ledger | None


class Write(NamedTuple):
    indices: Holder
    items: Holder
    is_single: bool


@dataclass(eq=False)
class TensorList:
    """`length` items of one shape: the `rows` of a tensor, once the `writes` have been made.

    Writes wait for a read, so that a loop that only writes need not copy the list in each trip.
    `limits` is what `ListLimits` makes of its greatest length and of its items' declared shape.
    """

    length: Holder
    rows: Holder
    limits: Holder
    writes: Sequence[Write] = ()

    def written(self) -> Holder:
        for write in self.writes:
            self.rows = ops.WriteRows(self.rows, self.length, write.indices, write.items)
        self.writes = ()
        return self.rows


Value: TypeAlias = Holder | TensorList | Opaque


def describe(value: Value) -> str:
    if isinstance(value, Opaque):
        return value.description
    return "a list" if isinstance(value, TensorList) else "a tensor"


def tensors_of(values: Iterable[Value]) -> list[Holder]:
    """The form in which values enter and leave a subgraph."""
    tensors: list[Holder] = []
    for value in values:
        if isinstance(value, TensorList):
            tensors += value.length, value.written(), value.limits
        elif isinstance(value, TensorHolder):
            tensors.append(value)
    return tensors


def rebuilt(models: Iterable[Value], take: Callable[[], Holder]) -> list[Value]:
    """The inverse of `tensors_of`: values of the same kinds as `models`."""
    values: list[Value] = []
    for model in models:
        if isinstance(model, TensorList):
            values.append(TensorList(take(), take(), take()))
        else:
            values.append(take() if isinstance(model, TensorHolder) else model)
    return values


class Gate(NamedTuple):
    """What is behind it runs only if `predicate` has this `truth`."""

    predicate: Holder
    truth: bool

    def is_open(self) -> bool | None:
        """None unless the predicate is a constant."""
        node = self.predicate.node
        if node.type != "Const" or (value := node.attributes["value"].numpy()).size != 1:
            return None
        return bool(value.item()) == self.truth


Gates: TypeAlias = dict[Gate, None]  # a set, in an order that is the same in every run
