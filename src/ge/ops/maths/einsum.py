"""Einstein summation, as a chain of matrix products."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from ge._base.symbolic import Size, estimate, product
from ge._compiler.loops.broadcasting import broadcast_index, broadcast_shapes
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor, compute, reduce_over
from ge._compiler.loops.values import Value
from ge.error import GraphError, ShapeError
from ge.ops.core.definition import InputCount, Number, operator

_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")


class _Factor(NamedTuple):
    tensor: Tensor
    labels: list[str]  # one for each axis, and none twice

    def arranged(self, labels: Sequence[str]) -> Tensor:
        return self.tensor.transpose([self.labels.index(label) for label in labels])

    def summed_to(self, kept: set[str]) -> _Factor:
        axes = [axis for axis, label in enumerate(self.labels) if label not in kept]
        return _Factor(self.tensor.sum(axes), [x for x in self.labels if x in kept])


@operator()
def Einsum(x: list[Number], *, equation: str, N: InputCount) -> Number:
    """NumPy's `einsum`. Operands are multiplied in pairs, the smallest product first.

    As in PyTorch, an ellipsis that the result leaves out is summed over.
    """
    terms, result = _parse(equation, x)
    sizes = _label_sizes(terms, x)
    factors = [_factor(tensor, term, sizes) for tensor, term in zip(x, terms, strict=True)]

    def needed_after(pair: tuple[int, int]) -> set[str]:
        others = (each.labels for place, each in enumerate(factors) if place not in pair)
        return set(result).union(*others) & {*factors[pair[0]].labels, *factors[pair[1]].labels}

    while len(factors) > 1:
        pairs = combinations(range(len(factors)), 2)
        pair = min(
            pairs, key=lambda two: estimate(product(map(sizes.__getitem__, needed_after(two))))
        )
        kept, right, left = needed_after(pair), factors.pop(pair[1]), factors.pop(pair[0])
        # The result's last axis should be the columns, so that nothing is transposed afterwards.
        if result and result[-1] not in right.labels:
            left, right = right, left
        factors.append(_contract(left, right, kept, sizes))
    return factors[0].summed_to(set(result)).arranged(result)


def _parse(equation: str, operands: Sequence[Tensor]) -> tuple[list[list[str]], list[str]]:
    """The labels of each operand and of the result. Axes under an ellipsis are "-1", "-2"..."""
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    if len(texts := inputs.split(",")) != len(operands):
        raise GraphError(f'"{equation}" has {len(texts)} operands but x has {len(operands)}')

    def labels(text: str, unnamed: int) -> list[str]:
        if not (match := _TERM.fullmatch(text)):
            raise GraphError(f'"{text}" in "{equation}" is not letters with at most one "..."')
        return [*match[1], *map(str, range(-unnamed, 0) if match[2] else ()), *match[3]]

    counts = [x.rank - len(labels(text, 0)) for text, x in zip(texts, operands, strict=True)]
    terms = list(map(labels, texts, counts))
    for text, term, x in zip(texts, terms, operands, strict=True):
        if len(term) != x.rank:
            raise ShapeError(f'"{text}" does not fit an operand of rank {x.rank}')
    if not arrow:
        output = "..." + "".join(sorted(c for c in inputs if c.isalpha() and inputs.count(c) == 1))
    result = labels(output, max(counts))
    if len(set(result).intersection(set().union(*terms))) < len(result):
        raise GraphError(f'the result of "{equation}" repeats a label, or has one of its own')
    return terms, result


def _label_sizes(terms: Sequence[list[str]], operands: Sequence[Tensor]) -> dict[str, Size]:
    """Operands broadcast against each other, but the axes of a diagonal must be equal."""
    sizes: dict[str, Size] = {}
    for term, x in zip(terms, operands, strict=True):
        for label, size in zip(term, x.shape, strict=True):
            require_equal(x.shape[term.index(label)], size, f'"{label}" has sizes {{}} and {{}}')
        for label in term:
            (sizes[label],) = broadcast_shapes(
                (sizes.get(label, 1),), (x.shape[term.index(label)],)
            )
    return sizes


def _factor(x: Tensor, term: list[str], sizes: dict[str, Size]) -> _Factor:
    labels, full = list(dict.fromkeys(term)), tuple(sizes[label] for label in term)

    def element(*at: Size) -> Value:
        return x[broadcast_index(tuple(at[labels.index(each)] for each in term), full, x.shape)]

    return _Factor(compute([sizes[label] for label in labels], element), labels)


def _contract(left: _Factor, right: _Factor, kept: set[str], sizes: dict[str, Size]) -> _Factor:
    """Contract two factors as a batched matrix product, with the summed axes flattened into one."""
    left, right = left.summed_to(kept | {*right.labels}), right.summed_to(kept | {*left.labels})
    summed = [label for label in left.labels if label not in kept]
    batch = [label for label in left.labels if label in kept and label in right.labels]
    rows = [label for label in left.labels if label not in right.labels]
    columns = [label for label in right.labels if label not in left.labels]
    depth, labels = product(sizes[label] for label in summed), [*batch, *rows, *columns]
    first, second = (
        factor.arranged([*outer, *summed]).reshape([*(sizes[label] for label in outer), depth])
        for factor, outer in ((left, batch + rows), (right, batch + columns))
    )

    def term(*at: Size) -> Value:
        split = len(batch + rows)
        return first[(*at[:split], at[-1])] * second[(*at[: len(batch)], *at[split:])]

    return _Factor(reduce_over("add", [sizes[label] for label in labels], [depth], term), labels)
