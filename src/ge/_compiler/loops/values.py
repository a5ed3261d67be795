"""The scalar formulas of the loop IR: immutable, hash-consed, and simplified as they are built."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, cast

import numpy as np

from ge._base import symbolic
from ge._base.symbolic import (
    Index,
    Interned,
    Shape,
    Size,
    Variable,
    nonnegative,
    remembered,
    variables_of,
)
from ge._base.types import (
    BOOL,
    FLOATS,
    INT32,
    INT64,
    Array,
    DType,
    working_type,
)
from ge._compiler.loops.arithmetic import Arithmetic, sqrt, where
from ge._compiler.loops.primitives import COMPARISONS, PRIMITIVES, evaluate_primitive

next_serial = itertools.count().__next__


class Source:
    """A tensor that a formula can load from. `serial` gives a topological order."""

    def __init__(self, shape: Shape, dtype: DType) -> None:
        self.shape, self.dtype = shape, dtype
        self.serial = next_serial()

    @property
    def storage_type(self) -> DType:
        """The type of the elements in memory."""
        return working_type(self.dtype)

    def known_element(self, indices: Shape) -> Value | None:
        """The element, if it can be had without reading memory."""
        return None

    def __getitem__(self, indices: Shape) -> Value:
        element = self.known_element(indices)
        return Load(self, indices) if element is None else element


class Value(Arithmetic, metaclass=Interned):
    """One element, as a formula of indices."""

    operands: tuple[Value, ...]
    children: tuple[Value, ...]  # the operands, and the values that its indices are looked up from
    sizes: tuple[Size, ...]
    variables: frozenset[Variable]

    def _link(self, dtype: DType, operands: Sequence[Value] = (), sizes: Shape = ()) -> None:
        self.dtype, self.operands, self.sizes = dtype, tuple(operands), sizes
        self.lookups: Sequence[Lookup] = ()
        self.children, self.variables = self.operands, variables_of(*sizes)
        if lookups := [each for each in self.variables if isinstance(each, Lookup)]:
            self.lookups = sorted(lookups, key=symbolic.order_of)
            self.children += tuple(lookup.value for lookup in self.lookups)
        if operands:
            self.variables = self.variables.union(*[operand.variables for operand in operands])

    def rebuild(self, operands: Sequence[Value], sizes: Shape) -> Value:
        """The same kind of node over other parts."""
        return self

    @classmethod
    def apply(cls, primitive: str, *operands: Self | float) -> Self:
        typed = operands[1:] if primitive == "where" else operands
        dtype = next(operand.dtype for operand in typed if isinstance(operand, Value))
        values = [x if isinstance(x, Value) else literal(x, dtype) for x in operands]
        return cast(
            Self, _simplified(primitive, BOOL if primitive in COMPARISONS else dtype, values)
        )

    def astype(self, dtype: DType) -> Value:
        """Cast. Only a cast rounds a value from its working type to its own type."""
        value = self if _is_rounded(self) else _simplified("cast", self.dtype, [self])
        return value if dtype == value.dtype else _simplified("cast", dtype, [value])

    def bitcast(self, dtype: DType) -> Self:
        return cast(Self, _simplified("bitcast", dtype, [self]))


class Literal(Value):
    """A number. It is interned by its bytes, which keeps -0 and 0 apart."""

    def __init__(self, dtype: DType, data: bytes) -> None:
        self._link(dtype)
        self.array: Array = np.frombuffer(data, working_type(dtype)).reshape(())
        self.number: Any = self.array.item()

    def __repr__(self) -> str:
        return str(self.array)


class SizeValue(Value):
    """An index or a size, used as a number."""

    def __init__(self, size: Size, dtype: DType) -> None:
        self._link(dtype, sizes=(size,))

    def rebuild(self, operands: Sequence[Value], sizes: Shape) -> Value:
        return size_value(sizes[0], self.dtype)

    def __repr__(self) -> str:
        return f"({self.sizes[0]})"


class Load(Value):
    """An element of a source. Its `sizes` are the indices."""

    def __init__(self, source: Source, indices: Shape) -> None:
        self._link(source.dtype, sizes=indices)
        self.source = source

    def rebuild(self, operands: Sequence[Value], sizes: Shape) -> Value:
        return self.source[sizes]

    def __repr__(self) -> str:
        return f"t{self.source.serial}[{', '.join(map(str, self.sizes))}]"


class Apply(Value):
    """A primitive of `ge._compiler.loops.primitives`, applied to operands."""

    def __init__(self, primitive: str, dtype: DType, *operands: Value) -> None:
        self._link(dtype, operands)
        self.primitive = primitive

    def rebuild(self, operands: Sequence[Value], sizes: Shape) -> Value:
        return _simplified(self.primitive, self.dtype, operands)

    def __repr__(self) -> str:
        return f"{self.primitive}({', '.join(map(str, self.operands))})"


class Guard(Value):
    """`then` where `margin >= 0`, else `otherwise`. Unlike `where`, it reads only one side."""

    def __init__(self, margin: Size, then: Value, otherwise: Value) -> None:
        self._link(then.dtype, (then, otherwise), (margin,))

    def rebuild(self, operands: Sequence[Value], sizes: Shape) -> Value:
        return guard(sizes[0], *operands)

    def __repr__(self) -> str:
        return f"({self.operands[0]} if {self.sizes[0]} >= 0 else {self.operands[1]})"


class Fallback(Value):
    """`usual` where that is finite, and elsewhere the sum of `term` over its own `counters`.

    It lets a fast method hand its rare bad results to a plain one, within any formula.
    """

    def __init__(self, usual: Value, term: Value, counters: tuple[Index, ...]) -> None:
        self._link(usual.dtype, (usual, term))
        self.counters, self.variables = counters, self.variables.difference(counters)

    def rebuild(self, operands: Sequence[Value], sizes: Shape) -> Value:
        return Fallback(operands[0], operands[1], self.counters)

    def __repr__(self) -> str:
        return f"({self.operands[0]} if finite else sum({self.operands[1]}))"


class Lookup(Variable):
    """An index that comes from data. Using it checks that it lies in `range(extent)`."""

    def __init__(self, value: Value, extent: Size, wraps: bool, culprit: str) -> None:
        self.value, self.extent, self.wraps, self.culprit = value, extent, wraps, culprit
        self.low, self.high = 0, max(0, symbolic.high_of(extent) - 1)
        self.variables = value.variables | variables_of(extent) | {self}
        self.order = (1 + symbolic.order_of(extent)[0], "lookup", next_serial())

    def bounds(self, upper: bool) -> Sequence[Size]:
        return (self.extent - 1 if upper else 0,)

    def __repr__(self) -> str:
        return f"lookup({self.value})"


def literal(number: float | Array, dtype: DType) -> Value:
    with np.errstate(over="ignore"):
        return Literal(dtype, np.asarray(number).astype(working_type(dtype)).tobytes())


def size_value(size: Size, dtype: DType = INT64) -> Value:
    if isinstance(size, int):
        return literal(size, INT64).astype(dtype)
    return SizeValue(size, dtype) if dtype in (INT32, INT64) else size_value(size).astype(dtype)


def as_size(value: Value) -> Size | None:
    """The value as a size expression, if it is one."""
    if isinstance(value, Literal) and value.dtype.kind in "iu":
        return int(value.number)
    return value.sizes[0] if isinstance(value, SizeValue) else None


def size_test(value: Value) -> tuple[Size, Any, Any] | None:
    """If sizes alone choose between two numbers: the margin of the choice, and those numbers."""
    if not isinstance(value, Guard) or _depends_on_position(value.sizes):
        return None
    then, otherwise = value.operands
    if isinstance(then, Literal) and isinstance(otherwise, Literal):
        return value.sizes[0], then.number, otherwise.number
    return None


def _depends_on_position(sizes: Sequence[Size]) -> bool:
    return any(isinstance(variable, Index | Lookup) for variable in variables_of(*sizes))


def guard(margin: Size, then: Value, otherwise: Value) -> Value:
    """`then` where `margin >= 0`, else `otherwise`."""
    if nonnegative(margin) or then is otherwise:
        return then
    return otherwise if nonnegative(-1 - margin) else Guard(margin, then, otherwise)


def with_fallback(usual: Value, extents: Shape, term: Callable[..., Value]) -> Value:
    """`usual` where that is finite, and elsewhere the sum of `term(*at)` over `extents`."""
    # No stage or schedule has an index at these positions.
    counters = tuple(Index(-100 - n, extent) for n, extent in enumerate(extents))
    return Fallback(usual, term(*counters), counters)


def choose(index: Size, starts: Sequence[Size], choices: Sequence[Value]) -> Value:
    """The last choice whose start is at most `index`, found by bisection."""
    if len(choices) == 1:
        return choices[0]
    middle = len(choices) // 2
    later = choose(index, starts[middle:], choices[middle:])
    return guard(index - starts[middle], later, choose(index, starts[:middle], choices[:middle]))


def lookup(value: Value, extent: Size, wraps: bool, culprit: str) -> Size:
    """`value` as a checked index. With `wraps`, a negative one counts from the end."""
    if (size := as_size(value)) is not None:
        for candidate in (size, size + extent) if wraps else (size,):
            if symbolic.within(candidate, extent):
                return candidate
    return Lookup(value, extent, wraps, culprit)


# Simplification

_SIZE_ARITHMETIC: dict[str, Callable[..., Size]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negate": operator.neg,
    "minimum": symbolic.minimum,
    "maximum": symbolic.maximum,
    "cast": lambda size: size,
}
_SIZE_DIVISIONS: dict[str, Callable[[Size, Size], Size]] = {
    "divide": operator.floordiv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "floor_remainder": operator.mod,
}
_SIZE_MARGINS: dict[str, Callable[[Size, Size], Size]] = {
    "less": lambda left, right: right - left - 1,
    "less_equal": lambda left, right: right - left,
    "equal": symbolic.equality,
    "not_equal": lambda left, right: -1 - symbolic.equality(left, right),
}
_SMALL_POWERS: dict[float, Callable[[Value], Value]] = {
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    4: lambda x: (x * x) * (x * x),
}
_FLOAT_POWERS: dict[float, Callable[[Value], Value]] = {
    -1: lambda x: 1 / x,
    0.5: lambda x: where(x.equal(-np.inf), np.inf, abs(sqrt(x))),
}


def _is_rounded(value: Value) -> bool:
    """Whether the value is surely one that its type can hold."""
    return (
        value.dtype == working_type(value.dtype)
        or (isinstance(value, Apply) and value.primitive == "cast")
        or (isinstance(value, Load) and value.source.storage_type == value.dtype)
    )


def _simplified(primitive: str, dtype: DType, operands: Sequence[Value]) -> Value:
    """Only rules that hold for NaN, infinities and -0 too: `x * 0` and `x + 0.0` stay."""
    first, last = operands[0], operands[-1]
    if arrays := [x.array for x in operands if isinstance(x, Literal)]:
        if len(arrays) == len(operands):
            return literal(evaluate_primitive(primitive, dtype, *arrays), dtype)
        if isinstance(first, Literal) and primitive == "where":
            return operands[1] if first.number else operands[2]
        if isinstance(first, Literal) and primitive == "multiply" and first.number == 1:
            return last
    if isinstance(last, Literal):
        if primitive in ("multiply", "divide") and last.number == 1:
            return first
        if primitive == "power":
            shortcuts = _SMALL_POWERS | _FLOAT_POWERS if dtype in FLOATS else _SMALL_POWERS
            if last.number in shortcuts:
                return shortcuts[last.number](first)
    if primitive == "cast" and first.dtype == dtype and _is_rounded(first):
        return first
    if primitive == "after" and isinstance(last, Literal | SizeValue) and not last.lookups:
        return first
    if len(operands) == 1 and size_test(first):
        return guard(first.sizes[0], *(_simplified(primitive, dtype, [x]) for x in first.operands))
    folded = _on_sizes(primitive, dtype, operands)
    return Apply(primitive, dtype, *operands) if folded is None else folded


def _on_sizes(primitive: str, dtype: DType, operands: Sequence[Value]) -> Value | None:
    """Keep arithmetic on shapes symbolic, so that it never reaches a kernel."""
    sizes = [size for operand in operands if (size := as_size(operand)) is not None]
    if len(sizes) < len(operands):
        return None
    if _depends_on_position(sizes):
        return None
    if primitive in _SIZE_MARGINS:
        margin = _SIZE_MARGINS[primitive](*sizes)
        return guard(margin, literal(True, BOOL), literal(False, BOOL))
    if primitive in _SIZE_DIVISIONS and nonnegative(sizes[1]):
        (dividend, divisor), divide = sizes, _SIZE_DIVISIONS[primitive]
        if primitive.startswith("floor") or nonnegative(dividend):
            result = divide(dividend, divisor)
        else:  # rounding toward zero treats the two signs alike
            above, below = symbolic.maximum(dividend, 0), symbolic.maximum(-dividend, 0)
            result = divide(above, divisor) - divide(below, divisor)
        return size_value(result * symbolic.minimum(divisor, 1), dtype)  # a divisor of 0 gives 0
    if primitive in _SIZE_ARITHMETIC and dtype in (INT32, INT64):
        result = _SIZE_ARITHMETIC[primitive](*sizes)
        # Sizes never wrap around. A number this large is a hash, not a shape, and must wrap.
        return size_value(result, dtype) if abs(symbolic.estimate(result)) < 2**31 else None
    return None


# Traversal

_COSTS: dict[type, int] = {Guard: 1, Fallback: 4}


def walk(*roots: Value, rare: bool = True) -> Sequence[Value]:
    """Every distinct node, children first. Without `rare`, the sums of fallbacks are left out."""
    return _walk(rare, *roots)


@remembered
def _walk(rare: bool, *roots: Value) -> Sequence[Value]:
    order: list[Value] = []
    seen: set[Value] = set()
    pending = [(root, False) for root in reversed(roots)]
    while pending:
        value, expanded = pending.pop()
        if expanded:
            order.append(value)
        elif value not in seen:
            seen.add(value)
            pending.append((value, True))
            children = value.children if rare or type(value) is not Fallback else value.operands[:1]
            pending += [(child, False) for child in reversed(children)]
    return order


def loads_in(*roots: Value, rare: bool = True) -> list[Load]:
    return [value for value in walk(*roots, rare=rare) if isinstance(value, Load)]


@remembered
def cost_of(*roots: Value) -> int:
    """Roughly, the instructions that one element takes, loads aside."""
    return sum(_own_cost(value) for value in walk(*roots, rare=False))


def _own_cost(value: Value) -> int:
    if isinstance(value, SizeValue) and not isinstance(size := value.sizes[0], int):
        return max(size.nesting - 1, 0)
    return (
        PRIMITIVES[value.primitive].cost if isinstance(value, Apply) else _COSTS.get(type(value), 0)
    )


def rewrite(
    root: Value,
    indices: dict[Variable, Size] | None = None,
    load: Callable[[Source, Shape], Value] | None = None,
) -> Value:
    """`root` with variables replaced by `indices`, and then each load by what `load` returns."""
    changed = {old: new for old, new in (indices or {}).items() if old is not new}
    if not changed and load is None:
        return root
    done: dict[Value, Value] = {}

    def replace(variable: Variable) -> Size:
        if isinstance(variable, Lookup) and variable.value in done:
            return lookup(done[variable.value], variable.extent, variable.wraps, variable.culprit)
        return changed.get(variable, variable)

    for value in walk(root):
        if load is None and value.variables.isdisjoint(changed):
            done[value] = value
            continue
        operands, sizes = tuple(map(done.__getitem__, value.operands)), value.sizes
        if value.lookups:
            sizes = tuple(symbolic.substitute(size, replace) for size in sizes)
        elif changed:
            sizes = tuple([symbolic.replace(size, changed) for size in sizes])
        if load is not None and isinstance(value, Load):
            done[value] = load(value.source, sizes)
        elif (operands, sizes) == (value.operands, value.sizes):
            done[value] = value
        else:
            done[value] = value.rebuild(operands, sizes)
    return done[root]


def assumed(root: Value, holds: Mapping[Size, bool]) -> Value:
    """`root` with each guard on one of these margins replaced by the side that is then taken."""
    done: dict[Value, Value] = {}
    for value in walk(root):
        operands = [done[operand] for operand in value.operands]
        if isinstance(value, Guard) and value.sizes[0] in holds:
            done[value] = operands[0 if holds[value.sizes[0]] else 1]
        else:
            done[value] = value.rebuild(operands, value.sizes)
    return done[root]
