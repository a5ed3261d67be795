"""Binding a kernel's size variables to the sizes of the enclosing program."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ge._base.symbolic import (
    Function,
    Quotient,
    Shape,
    Size,
    Symbol,
    Variable,
    floor_divide,
    maximum,
    nonnegative,
    product,
    replace,
    stride_along,
    substitute,
    terms_of,
    variables_of,
)
from ge._compiler.loops.program import current_program, require
from ge._compiler.loops.stages import Measured
from ge.error import ShapeError
from ge.ops.ascir.views import View

_UNUSED = -1  # the default of a size that a call may state, but that nothing reads
_LARGEST_FACTOR = 2**56


def paired(declared: Shape, given: Shape) -> list[tuple[Size, Size]]:
    """The sizes that must be equal for a tensor of shape `given` to be a `declared` buffer."""
    if len(declared) != len(given):
        declared, given = (tuple(n for n in shape if n != 1) for shape in (declared, given))
    if len(declared) != len(given):
        return [(product(declared), product(given))]
    return list(zip(declared, given, strict=True))


class Sizes:
    """Resolves size variables: from an operand's shape if possible, or else from the caller."""

    def __init__(self, buffers: Sequence[tuple[View, Shape]]) -> None:
        """Takes the view of each Data, with the shape of the tensor that it is given."""
        self._values: dict[Variable, Size] = {}
        equations = [x for view, own in buffers if view.is_dense for x in paired(view.repeats, own)]
        for own, given in equations:
            if isinstance(own, Symbol):
                self._values.setdefault(own, given)
        equations += [(view.span, product(own)) for view, own in buffers if not view.is_dense]
        while any(self._solve(own, given) for own, given in equations):
            pass

    def __call__(self, size: Size) -> Size:
        # Range analysis assumes that divisors are positive, so check that they are.
        for divisor in (substitute(each, self._value) for each in _divisors(size)):
            require(divisor - 1, "a size is divided by {}", divisor)
        return representable(substitute(size, self._value))

    def accept(self, names: Iterable[str]) -> None:
        """Let the caller pass values for size variables that the kernel turned out not to need."""
        for symbol in map(Symbol, names):
            if symbol not in self._values:
                current_program().open_sizes.setdefault(symbol, _UNUSED)

    def _value(self, variable: Variable) -> Size:
        if variable not in self._values:
            self._open(variable, None)
        return self._values[variable]

    def _solve(self, own: Size, given: Size) -> bool:
        """Solve `own == given` if it is linear in a single unknown. Returns whether it did.

        The division rounds down, and the Data node's shape check rejects any remainder.
        """
        if len(unknowns := variables_of(own) - self._values.keys()) != 1:
            return False
        (unknown,) = unknowns
        if (slope := stride_along(own, unknown)) is None or not nonnegative(slope):
            return False
        rest = self(replace(own, {unknown: 0}))
        self._open(unknown, maximum(0, floor_divide(given - rest, self(slope))))
        return True

    def _open(self, symbol: Variable, default: Size | None) -> None:
        assert isinstance(symbol, Symbol)
        table = current_program().open_sizes
        earlier = table.get(symbol, _UNUSED)
        if default is not None and (
            isinstance(default, int)
            or any(isinstance(variable, Measured) for variable in default.variables)
            # The same kernel was already applied to another tensor.
            or earlier not in (_UNUSED, None, default)
        ):
            self._values[symbol] = default
            return
        if earlier == _UNUSED:
            table.pop(symbol, None)  # a default must come after the sizes that it reads
            table[symbol] = default
        self._values[symbol] = symbol


def _divisors(size: Size) -> Iterator[Size]:
    for atom in (atom for atoms, _ in terms_of(size) for atom in atoms):
        for operand in atom.operands if isinstance(atom, Function) else ():
            yield from _divisors(operand)
        if isinstance(atom, Quotient):
            yield atom.operands[1]


def representable(size: Size) -> Size:
    """Refuse huge coefficients: generated code checks products for overflow, but not constants."""
    if any(abs(scale) > _LARGEST_FACTOR for _, scale in terms_of(size)):
        raise ShapeError(f"size {size} is too large to address")
    return size
