"""Integer expressions in one canonical form: a polynomial over atoms.

A static size is a plain `int`. `==` on expressions means "the same expression"; what is provably
true is asked of `nonnegative`. There is no remainder atom: `a % b` is `a - b * (a // b)`, so
indices that a reshape took apart cancel by ordinary algebra when they are put together again.
"""

from __future__ import annotations

import math
import operator
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from ge._base.concurrency import cached_property
from ge._base.limits import LARGEST_SIZE
from ge._base.symbolic.interning import Interned, remembered

Monomial: TypeAlias = "tuple[Atom, ...]"
Terms: TypeAlias = "tuple[tuple[Monomial, int], ...]"
Examples: TypeAlias = tuple[int | None, ...]

_order = operator.attrgetter("order")

_LONGEST_TEXT = 1000
# In each trial a symbol takes a value from the range, and an index its last value or its first.
_TRIALS = (
    (range(200, 1223), False),
    (range(200, 1213), True),
    (range(1, 2), True),
    (range(1), False),
    (range(1, 8), True),
    (range(1, 62), False),
)


class Expression(metaclass=Interned):
    """An integer that is not known until run time."""

    low: int
    high: int
    variables: frozenset[Variable]
    order: tuple[int, str, int]  # depth, name, digest: sorts alike in every process

    @property
    def terms(self) -> Terms:
        raise NotImplementedError

    @cached_property
    def is_nonnegative(self) -> bool:
        # Most claims that fail are plainly false, and an example shows that sooner than a search.
        if self.low < 0 and any(x is not None and x < 0 for x in self.examples):
            return False
        return _prove_nonnegative(self, iter(range(_PROOF_STEPS)))

    @cached_property
    def examples(self) -> Examples:
        """Its value in each of `_TRIALS`; None where an index or a divisor has no valid value."""
        raise NotImplementedError

    @cached_property
    def nesting(self) -> int:
        """How many operations lie above its deepest index. Arithmetic on sizes alone is free."""
        if isinstance(self, Variable) or all(isinstance(x, Symbol) for x in self.variables):
            return 0
        if isinstance(self, Function):
            return 1 + max(x.nesting for x in self.operands if isinstance(x, Expression))
        return 1 + max(atom.nesting for monomial, _ in self.terms for atom in monomial)

    def __add__(self, other: Size) -> Size:
        return _add(self, other, 1) if isinstance(other, _SIZE_TYPES) else NotImplemented

    def __mul__(self, other: Size) -> Size:
        return _multiply(self, other) if isinstance(other, _SIZE_TYPES) else NotImplemented

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return _add(self, other, -1) if isinstance(other, _SIZE_TYPES) else NotImplemented

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    def __floordiv__(self, other: Size) -> Size:
        return floor_divide(self, other)

    def __rfloordiv__(self, other: Size) -> Size:
        return floor_divide(other, self)

    def __mod__(self, other: Size) -> Size:
        return self - other * floor_divide(self, other)

    def __rmod__(self, other: Size) -> Size:
        return other - self * floor_divide(other, self)

    def __repr__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        # Subexpressions are shared, so the full text could double in length with each level.
        text, half = self._written(), _LONGEST_TEXT // 2
        return text if len(text) <= _LONGEST_TEXT else f"{text[:half]} ... {text[-half:]}"

    def _written(self) -> str:
        raise NotImplementedError

    def __bool__(self) -> bool:
        raise TypeError(f"whether {self} is zero is not known until run time")


Size: TypeAlias = int | Expression
_SIZE_TYPES = int, Expression


class Atom(Expression):
    """A factor that polynomial arithmetic cannot look into."""

    @property
    def terms(self) -> Terms:
        return (((self,), 1),)

    def bounds(self, upper: bool) -> Iterable[Size]:
        """Simpler expressions that bound this one from above (if `upper`) or from below."""
        return (self.high if upper else self.low,)


class Variable(Atom):
    """An atom whose value comes from outside: substitution and evaluation stop here."""

    @cached_property
    def examples(self) -> Examples:
        (first,), (last,) = self.bounds(upper=False), self.bounds(upper=True)
        ends = zip(_TRIALS, _examples_of(first), _examples_of(last), strict=True)
        return tuple(
            None if low is None or high is None or high < low else high if at_end else low
            for (_, at_end), low, high in ends
        )


class Symbol(Variable):
    """A named size, fixed for the length of a run."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.low, self.high = 0, LARGEST_SIZE
        self.variables = frozenset({self})
        self.order = (0, name, 0)

    @cached_property
    def examples(self) -> Examples:
        digest = zlib.crc32(ascii(self.order).encode())
        return tuple(values[digest % len(values)] for values, _ in _TRIALS)

    def __repr__(self) -> str:
        return self.name


class Derived(Symbol):
    """A name for a formula of sizes. Proofs see only its range, so they stay short."""

    def __init__(self, name: str, definition: Expression) -> None:
        self.name, self.definition = name, definition
        self.low, self.high = definition.low, definition.high
        self.order = (0, name, definition.order[2])

    @property
    def variables(self) -> frozenset[Variable]:  # type: ignore[override]
        # Stored, it would be a cycle, and each collection would free only one link of a chain.
        return frozenset({self})

    @classmethod
    def of(cls, name: str, size: Size, least: int) -> Size:
        """The size, which is known to be `least` or more, by name unless it is a number."""
        if isinstance(size, int):
            return size
        return cls(name, size if size.low >= least else Max(least, size))

    @cached_property
    def examples(self) -> Examples:
        return self.definition.examples


class Index(Variable):
    """A loop variable in `range(extent)`. Equal positions and extents are the same variable."""

    def __init__(self, position: int, extent: Size) -> None:
        self.position, self.extent = position, extent
        self.low, self.high = 0, max(0, high_of(extent) - 1)
        self.variables = frozenset({self})
        self.order = (1 + order_of(extent)[0], f"~{position:04}", order_of(extent)[2])

    def bounds(self, upper: bool) -> Iterable[Size]:
        return (self.extent - 1 if upper else 0,)

    def __repr__(self) -> str:
        return f"i{self.position}"


class Function(Atom):
    """An atom computed from other expressions."""

    def __init__(self, *operands: Size) -> None:
        self.operands = operands
        self.variables = variables_of(*operands)
        self.order = _combined_order(type(self).__name__, operands)
        self.low, self.high = self._range()

    def _range(self) -> tuple[int, int]:
        raise NotImplementedError

    @cached_property
    def examples(self) -> Examples:
        trials = zip(*map(_examples_of, self.operands), strict=True)
        return tuple(None if None in numbers else self._example(*numbers) for numbers in trials)

    def _example(self, *numbers: int) -> int | None:
        value = self.build(*numbers)
        assert isinstance(value, int)
        return value

    @staticmethod
    def build(*operands: Size) -> Size:
        """The simplified function of new operands."""
        raise NotImplementedError

    def _written(self) -> str:
        return f"{type(self).__name__.lower()}({', '.join(map(str, self.operands))})"


class Quotient(Function):
    """Division that rounds down. A divisor below 1 counts as 1: only empty tensors have one."""

    def _range(self) -> tuple[int, int]:
        dividend, divisor = self.operands
        divisors = (max(1, low_of(divisor)), max(1, high_of(divisor)))
        ends = [end // by for end in (low_of(dividend), high_of(dividend)) for by in divisors]
        return min(ends), max(ends)

    @staticmethod
    def build(*operands: Size) -> Size:
        return floor_divide(*operands)

    def _example(self, *numbers: int) -> int | None:
        dividend, divisor = numbers
        return dividend // divisor if divisor > 0 else None

    def _written(self) -> str:
        dividend, divisor = (f"({x})" if isinstance(x, Sum) else x for x in self.operands)
        return f"({dividend} // {divisor})"


class Min(Function):
    def _range(self) -> tuple[int, int]:
        return min(map(low_of, self.operands)), min(map(high_of, self.operands))

    def bounds(self, upper: bool) -> Iterable[Size]:
        return self.operands if upper else (self.low,)

    @staticmethod
    def build(*operands: Size) -> Size:
        return minimum(*operands)

    @cached_property
    def moving_sizes(self) -> frozenset[Size]:
        """The sizes that are broadcast together in `size`, if this is `clamp(size - 1, 0, 1)`.

        That expression is the stride of a broadcast index: 0 if `size` is 1, and otherwise 1.
        """
        match self.operands:
            case (1, Max(operands=(0, below))):
                return frozenset(_flattened(Broadcast, [below + 1]))
        return frozenset()


class Max(Function):
    def _range(self) -> tuple[int, int]:
        return max(map(low_of, self.operands)), max(map(high_of, self.operands))

    def bounds(self, upper: bool) -> Iterable[Size]:
        return (self.high,) if upper else self.operands

    @staticmethod
    def build(*operands: Size) -> Size:
        return maximum(*operands)


class Broadcast(Function):
    """The size that the operands broadcast to: the first that is not 1, or else 1.

    This differs from the maximum, since 0 with 1 gives 0.
    """

    def _range(self) -> tuple[int, int]:
        return min(map(low_of, self.operands)), max(map(high_of, self.operands))

    @staticmethod
    def build(*operands: Size) -> Size:
        sizes = _flattened(Broadcast, (size for size in operands if size != 1))
        for size in sizes:
            is_multiple = math.gcd(*(scale for _, scale in terms_of(size))) != 1  # as 0 and 2*n are
            if is_multiple or nonnegative(size - 2):
                return size
        return Broadcast(*sizes) if len(sizes) > 1 else sizes[0] if sizes else 1


class Horizon(Function):
    """The first of `length`, `rows` and `lead`, as the size of an axis that is only reduced over.

    It tells a scheduler that along the axis of size `rows`, row n has nothing but neutral terms
    after its first `n + lead`. That is so for the keys of causal attention.
    """

    def _range(self) -> tuple[int, int]:
        return low_of(self.operands[0]), high_of(self.operands[0])

    def bounds(self, upper: bool) -> Iterable[Size]:
        return self.operands[:1]

    @staticmethod
    def build(*operands: Size) -> Size:
        return operands[0] if isinstance(operands[0], int) else Horizon(*operands)

    def _written(self) -> str:
        return str(self.operands[0])


class Sum(Expression):
    """A polynomial that is neither a constant nor a lone atom. Built by `from_terms`."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        atoms = [atom for monomial, _ in terms for atom in monomial]
        self.variables = variables_of(*atoms)
        self.order = _combined_order("", [*atoms, *(coefficient for _, coefficient in terms)])
        self.low = self.high = 0
        for monomial, coefficient in terms:
            low = high = coefficient
            for atom in monomial:
                ends = low * atom.low, low * atom.high, high * atom.low, high * atom.high
                low, high = min(ends), max(ends)
            self.low += low
            self.high += high

    @property
    def terms(self) -> Terms:
        return self._terms

    @cached_property
    def examples(self) -> Examples:
        totals: list[int | None] = [0] * len(_TRIALS)
        for monomial, coefficient in self._terms:
            for trial, total in enumerate(totals):
                factors: list[Any] = [atom.examples[trial] for atom in monomial]
                if total is None or None in factors:
                    totals[trial] = None
                else:
                    totals[trial] = total + math.prod(factors, start=coefficient)
        return tuple(totals)

    def _written(self) -> str:
        text = ""
        for monomial, coefficient in sorted(self.terms, key=lambda t: (t[1] < 0, not t[0])):
            factors = [abs(coefficient)] if abs(coefficient) != 1 or not monomial else []
            text += " - " if coefficient < 0 else " + "
            text += "*".join(map(str, [*factors, *monomial]))
        return text[3:] if text.startswith(" + ") else "-" + text[3:]


def terms_of(size: Size) -> Terms:
    if isinstance(size, Expression):
        return size.terms
    return (((), size),) if size else ()


def low_of(size: Size) -> int:
    return size.low if isinstance(size, Expression) else size


def high_of(size: Size) -> int:
    return size.high if isinstance(size, Expression) else size


def _examples_of(size: Size) -> Examples:
    return size.examples if isinstance(size, Expression) else (size,) * len(_TRIALS)


def order_of(size: Size) -> tuple[int, str, int]:
    return size.order if isinstance(size, Expression) else (-1, "", size)


def variables_of(*sizes: Size) -> frozenset[Variable]:
    return frozenset().union(*[size.variables for size in sizes if isinstance(size, Expression)])


@remembered
def _add(size: Expression, other: Size, sign: int) -> Size:
    if other == 0:
        return size
    return from_terms([*size.terms, *[(x, sign * scale) for x, scale in terms_of(other)]])


@remembered
def _multiply(size: Expression, other: Size) -> Size:
    if isinstance(other, int):
        return _ordered_sum([(x, scale * other) for x, scale in size.terms if other])
    return from_terms(
        (_sorted(mine + theirs), factor * coefficient)
        for mine, factor in size.terms
        for theirs, coefficient in other.terms
    )


def from_terms(terms: Iterable[tuple[Monomial, int]]) -> Size:
    """The canonical sum of terms whose monomials are each sorted."""
    totals: dict[Monomial, int] = {}
    for monomial, coefficient in terms:
        totals[monomial] = totals.get(monomial, 0) + coefficient
    kept = [term for term in totals.items() if term[1]]
    if len(kept) > 1:
        kept.sort(key=lambda term: tuple(map(_order, term[0])))
    return _ordered_sum(kept)


def _ordered_sum(terms: list[tuple[Monomial, int]]) -> Size:
    """The sum of terms that are distinct, sorted and not zero."""
    if len(terms) != 1:
        return Sum(tuple(terms)) if terms else 0
    monomial, coefficient = terms[0]
    if not monomial:
        return coefficient
    return monomial[0] if coefficient == 1 and len(monomial) == 1 else Sum(tuple(terms))


def _sorted(atoms: Monomial) -> Monomial:
    if len(atoms) < 2:
        return atoms
    if len(steps := [x for x in atoms if type(x) is Min and x.moving_sizes]) > 1:
        # If a size is above 1, so is every broadcast that includes it, so the broadcast's 0-or-1
        # stride is redundant. Otherwise an index would gain a factor for every operator in a chain.
        implied = {x for x in steps if any(y.moving_sizes < x.moving_sizes for y in steps)}
        atoms = (*(x for x in atoms if x not in steps), *{*steps} - implied)
    return tuple(sorted(atoms, key=_order))


def _combined_order(name: str, parts: Iterable[Size]) -> tuple[int, str, int]:
    orders = [order_of(part) for part in parts]
    digest = hash(tuple([(int.from_bytes(text.encode()), number) for _, text, number in orders]))
    return 1 + max(orders)[0], name, digest


def _flattened(kind: type[Function], sizes: Iterable[Size]) -> list[Size]:
    parts = (part for size in sizes for part in (size.operands if type(size) is kind else (size,)))
    return sorted(set(parts), key=order_of)


# Proofs

_PROOF_STEPS = 48


def nonnegative(size: Size) -> bool:
    """Whether `size >= 0` is provable. False means "not known", not "negative"."""
    return size.is_nonnegative if isinstance(size, Expression) else size >= 0


def within(index: Size, extent: Size) -> bool:
    """Whether `0 <= index < extent` is provable."""
    return nonnegative(index) and nonnegative(extent - 1 - index)


def _prove_nonnegative(size: Size, steps: Iterator[int]) -> bool:
    """Replace the deepest atom by its worst-case bound until interval arithmetic can decide."""
    if low_of(size) >= 0:
        return True
    if high_of(size) < 0 or next(steps, None) is None:
        return False
    atom = max((atom for monomial, _ in terms_of(size) for atom in monomial), key=order_of)
    factor, rest = _factor_out(size, atom)
    upper = low_of(factor) < 0
    if upper and high_of(factor) > 0:
        return False
    worst_cases = [factor * bound for bound in atom.bounds(upper)]
    if isinstance(atom, Quotient):
        # divisor * (dividend // divisor) lies in (dividend - divisor, dividend].
        dividend, divisor = atom.operands
        product = dividend if upper else dividend - divisor + 1
        times, left_over = _divide_terms(factor, divisor)
        if left_over == 0:
            worst_cases.insert(0, times * product)
        elif _prove_nonnegative(factor * product + (rest + 1) * divisor - 1, steps):
            return True
    return any(_prove_nonnegative(worst + rest, steps) for worst in worst_cases)


def _factor_out(size: Size, atom: Atom) -> tuple[Size, Size]:
    """`factor` and `rest` such that `size` is `factor * atom + rest`."""
    having, others = [], []
    for monomial, coefficient in terms_of(size):
        if (reduced := _without(monomial, (atom,))) is None:
            others.append((monomial, coefficient))
        else:
            having.append((reduced, coefficient))
    return from_terms(having), from_terms(others)


@remembered
def stride_along(size: Size, variable: Variable) -> Size | None:
    """How much `size` grows with each step of `variable`, or None if that varies."""
    if isinstance(size, int) or variable not in size.variables:
        return 0
    factor = []
    for monomial, coefficient in size.terms:
        reduced = _without(monomial, (variable,))
        if any(variable in atom.variables for atom in (monomial if reduced is None else reduced)):
            return None
        if reduced is not None:
            factor.append((reduced, coefficient))
    return from_terms(factor)


# Simplifying constructors


@remembered
def minimum(*sizes: Size) -> Size:
    return _extreme(Min, sizes, lambda kept, other: nonnegative(other - kept))


@remembered
def maximum(*sizes: Size) -> Size:
    return _extreme(Max, sizes, lambda kept, other: nonnegative(kept - other))


def _extreme(
    kind: type[Function], sizes: Iterable[Size], beats: Callable[[Size, Size], bool]
) -> Size:
    kept: list[Size] = []
    for size in _flattened(kind, sizes):
        if not any(beats(other, size) for other in kept):
            kept = [*(other for other in kept if not beats(size, other)), size]
    return kind(*kept) if len(kept) > 1 else kept[0]


@remembered
def floor_divide(dividend: Size, divisor: Size) -> Size:
    """`dividend // divisor`, for a positive divisor."""
    if isinstance(divisor, int):
        if divisor <= 1:
            return dividend
        if isinstance(dividend, int):
            return dividend // divisor
    if within(dividend, divisor):
        return 0
    whole, rest = _divide_terms(dividend, divisor)
    if rest == 0 or within(rest, divisor):
        return whole
    if rest == -1 or within(-1 - rest, divisor):
        return whole - 1
    if isinstance(rest, Quotient):
        return whole + floor_divide(rest.operands[0], rest.operands[1] * divisor)
    # (g*x + y) // (g*d) is x // d when 0 <= y < g.
    for common in _common_factors(rest, divisor):
        coarse, fine = _divide_terms(rest, common)
        if fine == 0 or within(fine, common):
            return whole + floor_divide(coarse, _divide_terms(divisor, common)[0])
    return whole + Quotient(rest, divisor)


def _without(monomial: Monomial, factors: Monomial) -> Monomial | None:
    remaining = list(monomial)
    for factor in factors:
        if factor not in remaining:
            return None
        remaining.remove(factor)
    return tuple(remaining)


def _divide_terms(dividend: Size, divisor: Size) -> tuple[Size, Size]:
    """`whole` and `rest` such that `dividend` is `whole * divisor + rest`."""
    leading, scale = max(terms_of(divisor), key=lambda term: len(term[0]))
    whole: Size = from_terms(
        (reduced, coefficient // scale)
        for monomial, coefficient in terms_of(dividend)
        if (reduced := _without(monomial, leading)) is not None
        and (coefficient % scale == 0 or not monomial)
    )
    return whole, dividend - whole * divisor


def _common_factors(dividend: Size, divisor: Size) -> Iterator[Size]:
    if len(terms_of(divisor)) > 1:
        return
    ((atoms, scale),) = terms_of(divisor)
    for monomial, coefficient in terms_of(dividend):
        shared = tuple(atom for atom in dict.fromkeys(atoms) if atom in monomial)
        common = from_terms([(shared, math.gcd(scale, coefficient))])
        if monomial and common not in (1, divisor):
            yield common


def product(sizes: Iterable[Size]) -> Size:
    total: Size = 1
    for size in sizes:
        total = total * size
    return total
