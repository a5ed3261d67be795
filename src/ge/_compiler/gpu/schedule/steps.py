"""A scheduled kernel: a grid of programs, each of which sweeps over blocks of elements.

Every index is a *dimension* with a block length. A value is a tile with an axis for each dimension
that it depends on, unless that one's block is 1.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from ge._base.symbolic import Index, Size, Variable, ceil_divide, product
from ge._compiler.loops.values import Load, Lookup, Value, walk


class UnfitError(Exception):
    """The stages cannot be one kernel. Any single stage can."""


class Total(Value):
    """A reduction as a value: `term`, combined over all of `over`. `walk` treats it as a leaf."""

    def __init__(self, combiner: str, term: Value, over: Index) -> None:
        self._link(term.dtype)
        self.combiner, self.term, self.over = combiner, term, over
        self.variables = frozenset(x for x in term.variables if over not in x.variables)

    def __repr__(self) -> str:
        return f"{self.combiner}({self.term} for {self.over})"


class Store(NamedTuple):
    target: Load
    value: Value

    @property
    def variables(self) -> frozenset[Variable]:
        return self.target.variables


class Check(NamedTuple):
    """A bounds check of a gathered index, which applies wherever `margin >= 0`."""

    lookup: Lookup
    margin: Value

    @property
    def variables(self) -> frozenset[Variable]:
        return self.lookup.variables | self.margin.variables

    @property
    def value(self) -> Value:
        return self.lookup.value


Effect: TypeAlias = Store | Check


class Sweep(NamedTuple):
    """A loop over the blocks of `over`, which runs `steps` and then accumulates each total.

    `rescaled` gives the maximum, also among `totals`, that a sum's exponentials are relative to.
    The sum is rescaled whenever the maximum grows: this is the one-pass online softmax.
    """

    over: Index
    steps: Sequence[Step]
    totals: Sequence[Total] = ()
    rescaled: Mapping[Total, Total] = {}


Step: TypeAlias = Effect | Sweep


@dataclass(frozen=True)
class Tiling:
    grid: Sequence[Index]  # the dimensions that programs divide among them, the slowest first
    blocks: Mapping[Index, int]  # of every dimension, in the order of a tile's axes
    warps: int
    stages: int = 1  # of the pipeline that loads a product's operands

    @property
    def programs(self) -> Size:
        return product(map(self.count, self.grid))

    def count(self, dimension: Index) -> Size:
        return ceil_divide(dimension.extent, self.blocks[dimension])

    def is_looped(self, dimension: Index) -> bool:
        return dimension not in self.grid and self.count(dimension) != 1

    def axes(self, variables: Iterable[Variable]) -> list[Index]:
        """The axes of a tile that depends on these variables."""
        wanted = set(variables)
        return [x for x, block in self.blocks.items() if block > 1 and x in wanted]


@dataclass(frozen=True)
class Schedule:
    tiling: Tiling
    steps: Sequence[Step]
    effects: Sequence[Effect]
    products: Mapping[Total, tuple[Value, Value]]  # the operands of those that `tl.dot` computes


def every_value(*roots: Value) -> Iterator[Value]:
    """`walk`, through totals too."""
    seen: set[Value] = set()

    def visit(*starts: Value) -> Iterator[Value]:
        for value in (value for value in walk(*starts) if value not in seen):
            seen.add(value)
            yield from visit(value.term) if isinstance(value, Total) else ()
            yield value

    return visit(*roots)
