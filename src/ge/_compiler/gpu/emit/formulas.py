"""Code for the formulas of the loop IR, at one tile of elements.

A tile computes both sides of a guard and all of its padding. A load is therefore masked by whatever
cannot be proved of its own indices, so that no formula can reach outside a buffer.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from functools import reduce

from ge._base import symbolic
from ge._base.symbolic import Expression, Index, Size, Symbol, Variable, flatten_index, nonnegative
from ge._base.types import INT64, DType, working_type
from ge._compiler.conversions import cast, from_memory, memory_type, to_memory
from ge._compiler.gpu.emit.functions import apply_primitive
from ge._compiler.gpu.emit.tiles import Code, Tile
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.values import Apply, Guard, Literal, Load, Lookup, Source, Value, walk


class Point:
    """A position in a kernel: the tiles of its indices, and of the reductions known there."""

    def __init__(
        self,
        code: Code,
        index_type: DType,
        argument: Callable[[Source | Symbol], Tile],
        indices: dict[Index, Tile],
        totals: dict[Value, Tile],
    ) -> None:
        self.code, self.index_type, self.argument = code, index_type, argument
        self.indices, self.totals = indices, totals
        self._values: dict[Value, Tile] = {}
        self._sizes: dict[Size, Tile] = {}

    def inside(self, dimension: Index, index: Tile) -> Point:
        indices = self.indices | {dimension: index}
        return Point(self.code, self.index_type, self.argument, indices, dict(self.totals))

    def value(self, root: Value) -> Tile:
        if root not in self._values:
            for value in (value for value in walk(root) if value not in self._values):
                self._values[value] = self._compute(value)
        return self._values[root]

    def _compute(self, value: Value) -> Tile:
        operands = [self._values[operand] for operand in value.operands]
        if isinstance(value, Literal):
            return self.code.constant(value.number, working_type(value.dtype))
        if isinstance(value, Apply):
            return apply_primitive(value, operands)
        if isinstance(value, Load):
            return self._load(value)
        if isinstance(value, Guard):
            return where(self.is_nonnegative(value.sizes[0]), *operands)
        return cast(self.size(value.sizes[0]), value.dtype) if value.sizes else self.totals[value]

    # Memory

    def _address(self, access: Load) -> Tile:
        """A tile of pointers, whose `dtype` is that of the elements."""
        start = self.argument(access.source)
        position = self.size(flatten_index(access.sizes, access.source.shape))
        return self.code.derive("{} + {}", start.dtype, start, position)

    def _load(self, load: Load) -> Tile:
        conditions = self.in_range(load.variables)
        for index, extent in zip(load.sizes, load.source.shape, strict=True):
            margins = (margin for margin in (index, extent - 1 - index) if not nonnegative(margin))
            conditions += map(self.is_nonnegative, margins)
        address, stored = self._address(load), self.argument(load.source).dtype
        if conditions:
            mask = reduce(operator.and_, conditions)
            address = address.spread(self.code.axes_of([address, mask]))
            bits = self.code.derive("tl.load({}, {}, 0)", memory_type(stored), address, mask)
        else:
            bits = self.code.derive("tl.load({})", memory_type(stored), address)
        return from_memory(bits, stored)

    def store(self, target: Load, value: Tile) -> None:
        address = self._address(target)
        self.write(
            "tl.store", address, to_memory(value, address.dtype), self.in_range(target.variables)
        )

    def write(self, function: str, address: Tile, value: Tile, conditions: list[Tile]) -> None:
        axes = self.code.axes_of([address, value, *conditions])
        mask = [reduce(operator.and_, conditions).within(axes)] if conditions else []
        arguments = [str(address.spread(axes)), value.within(axes), *mask]
        self.code.line(f"{function}({', '.join(arguments)})")

    # Indices

    def in_range(self, variables: Iterable[Variable]) -> list[Tile]:
        """The masks that exclude a block's padding and out-of-range gathered indices."""
        conditions = []
        for variable in sorted(variables, key=symbolic.order_of):
            if isinstance(variable, Lookup):
                conditions.append(self.is_valid(variable))
            elif isinstance(variable, Index) and variable.extent % self.code.blocks[variable] != 0:
                conditions.append(self.size(variable) < self.size(variable.extent))
        return conditions

    def is_nonnegative(self, margin: Size) -> Tile:
        """Triton vectorises a masked access only for `rising < bound` and `rising >= bound`."""
        terms = symbolic.terms_of(margin)
        gains = sum(k * symbolic.product(atoms) for atoms, k in terms if atoms and k > 0)
        losses = gains - margin
        if gains == 0:
            constant = sum(k for atoms, k in terms if not atoms)
            return self.size(constant - margin) < self.size(constant + 1)
        return Tile.apply("at_least", self.size(gains), self.size(losses))

    def is_valid(self, lookup: Lookup) -> Tile:
        index = self._looked_up(lookup)
        return (index >= 0) & (index < cast(self.size(lookup.extent), INT64))

    def _looked_up(self, lookup: Lookup) -> Tile:
        index = cast(given := self.value(lookup.value), INT64)
        if lookup.wraps and given.dtype.kind == "i":
            return where(index < 0, index + cast(self.size(lookup.extent), INT64), index)
        return index

    def size(self, size: Size) -> Tile:
        if isinstance(size, int):
            return self.code.constant(size, self.index_type)
        if size not in self._sizes:
            self._sizes[size] = self._size(size)
        return self._sizes[size]

    def _size(self, size: Expression) -> Tile:
        match size:
            case Index():
                return self.indices[size]
            case Lookup():
                return cast(self._looked_up(size), self.index_type)
            case Symbol():
                return self.argument(size)
            case symbolic.Quotient(operands=(dividend, divisor)):
                above, below = self.size(dividend), self.size(divisor)
                below = below if isinstance(divisor, int) else below.maximum(1)
                if nonnegative(dividend):
                    return Tile.apply("unchecked_divide", above, below)
                sign = above >> (8 * self.index_type.itemsize - 1)
                return Tile.apply("unchecked_divide", above ^ sign, below) ^ sign
            case symbolic.Function():
                return reduce(_FUNCTIONS[type(size)], map(self.size, size.operands))
        terms = []
        for atoms, scale in size.terms:
            factors: list[Size] = [*atoms, scale] if scale != 1 or not atoms else [*atoms]
            terms.append(reduce(operator.mul, map(self.size, factors)))
        # Loop-invariant terms come first, so that their sum is hoisted out of the loop.
        return reduce(Tile.__add__, sorted(terms, key=lambda term: (term.depth, len(term.axes))))


_FUNCTIONS: dict[type, Callable[[Tile, Tile], Tile]] = {
    symbolic.Min: Tile.minimum,
    symbolic.Max: Tile.maximum,
    symbolic.Broadcast: lambda first, second: where(first.equal(1), second, first),
}
