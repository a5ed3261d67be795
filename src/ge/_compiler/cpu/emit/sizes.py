"""Code for integer expressions."""

from __future__ import annotations

from collections.abc import Callable, MutableMapping
from functools import reduce

from ge._base import symbolic
from ge._base.symbolic import Atom, Shape, Size, Symbol, Variable, nonnegative
from ge._compiler.cpu.builder import Function
from ge._compiler.cpu.registers import Register
from ge._compiler.cpu.schedule.steps import Local
from ge._compiler.loops.arithmetic import where


class Sizes:
    """Emits each integer expression once. A register in `known` must dominate every later use."""

    def __init__(
        self,
        function: Function,
        given: Callable[[Atom], Register],
        known: MutableMapping[Size, Register] | None = None,
    ) -> None:
        self.function, self.given = function, given
        self.known = {} if known is None else known

    def __call__(self, size: Size) -> Register:
        if isinstance(size, int):
            return self.function.constant(size)
        if size not in self.known:
            self.known[size] = self._compute(size)
        return self.known[size]

    def is_given(self, atom: Atom) -> bool:
        """A kernel is given whatever is the same for all its tiles. The entry point computes that
        once for all kernels, and layers that differ only in such sizes get the same code."""
        return isinstance(atom, Variable) or all(
            isinstance(x, Symbol) and not isinstance(x, Local) for x in atom.variables
        )

    def multiply(self, left: Register, right: Register) -> Register:
        return left * right

    def _compute(self, size: symbolic.Expression) -> Register:
        if isinstance(size, Atom) and self.is_given(size):
            return self.given(size)
        if isinstance(size, symbolic.Derived):
            return self(size.definition)
        if isinstance(size, symbolic.Quotient):
            return self._quotient(*size.operands)
        if isinstance(size, symbolic.Function):
            return reduce(_FUNCTIONS[type(size)], map(self, size.operands))
        terms = []
        for atoms, scale in size.terms:
            factors: Shape = (*atoms, scale) if scale != 1 or not atoms else atoms
            terms.append(reduce(self.multiply, map(self, factors)))
        # Scalars first: fewer additions are then done in vectors.
        return reduce(Register.__add__, sorted(terms, key=lambda term: term.lanes))

    def _quotient(self, dividend: Size, divisor: Size) -> Register:
        above, below = self(dividend), self(divisor)
        below = below if isinstance(divisor, int) else below.maximum(1)
        if nonnegative(dividend):
            return above // below
        sign = above >> 63
        return ((above ^ sign) // below) ^ sign


_FUNCTIONS: dict[type, Callable[[Register, Register], Register]] = {
    symbolic.Min: Register.minimum,
    symbolic.Max: Register.maximum,
    symbolic.Horizon: lambda length, _: length,
    symbolic.Broadcast: lambda first, second: where(first.equal(1), second, first),
}
