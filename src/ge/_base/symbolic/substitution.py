"""Puts sizes in the place of variables."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ge._base.symbolic.expression import (
    Atom,
    Function,
    Monomial,
    Size,
    Variable,
    from_terms,
    product,
    terms_of,
)
from ge._base.symbolic.interning import remembered


def substitute(size: Size, replace: Callable[[Variable], Size]) -> Size:
    """`size` with every variable replaced at once, simplified again."""
    return _substitute(size, replace, None)


def replace(size: Size, values: Mapping[Variable, Size]) -> Size:
    """`substitute` with a table; variables that it lacks stay."""
    if isinstance(size, int) or size.variables.isdisjoint(values):
        return size
    return _replace(size, *values.items())


@remembered
def _replace(size: Size, *pairs: tuple[Variable, Size]) -> Size:
    values = dict(pairs)
    return _substitute(size, lambda variable: values.get(variable, variable), frozenset(values))


def _substitute(
    size: Size, replace: Callable[[Variable], Size], only: frozenset[Variable] | None
) -> Size:
    done: dict[Atom, Size] = {}

    def visit_atom(atom: Atom) -> Size:
        if only is not None and only.isdisjoint(atom.variables):
            return atom
        if atom not in done:
            if isinstance(atom, Function):
                operands = tuple(map(visit, atom.operands))
                done[atom] = atom if operands == atom.operands else atom.build(*operands)
            else:
                assert isinstance(atom, Variable)
                done[atom] = replace(atom)
        return done[atom]

    def visit(part: Size) -> Size:
        if isinstance(part, int):
            return part
        if isinstance(part, Atom):
            return visit_atom(part)
        terms: list[tuple[Monomial, int]] = []
        for atoms, scale in part.terms:
            factors = tuple(map(visit_atom, atoms))
            terms += [(atoms, scale)] if factors == atoms else terms_of(product([scale, *factors]))
        return part if tuple(terms) == part.terms else from_terms(terms)

    return visit(size)
