"""A tensor with some runs of elements replaced: what scatters and appends have in common."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ge._base.symbolic import Size, product, unflatten_index
from ge._compiler.loops.procedures import Memory, Procedure, Script
from ge._compiler.loops.program import current_program
from ge._compiler.loops.tensor import Tensor, checked_index, compute
from ge._compiler.loops.values import Value

COMBINERS: dict[str, Callable[[Value, Value], Value]] = {
    "none": lambda old, new: new,
    "add": Value.__add__,
    "mul": Value.__mul__,
    "max": Value.maximum,
    "min": Value.minimum,
}


@dataclass(frozen=True, eq=False)
class Patch(Script):
    """Its arguments are the places, the rows, and then the tensor.

    In place, the third is instead what the rows replace, which a failed run puts back.
    """

    combiner: str
    writes_input: bool

    @property
    def is_in_place(self) -> bool:
        return self.writes_input


def patched(x: Tensor, places: Tensor, rows: Tensor, combiner: str = "none") -> Tensor:
    """`x` with each of the `rows` in turn combined into it, from the element at its place on."""
    code = Procedure("scatter")
    y = code.output(x.shape, x.dtype)
    with code.loop(x.size, independent=True) as position:
        at = unflatten_index(position, x.shape)
        y[at] = x[at]
    return _finished(code, y, places, rows, x, combiner, x.size)


def overwritten(x: Tensor, places: Tensor, rows: Tensor, combiner: str, at_risk: Size) -> Tensor:
    """As `patched`, in the memory of the input `x`. Of each row, the first `at_risk` elements
    replace some that the caller may still want."""
    code, width = Procedure("update"), product(rows.shape[1:])
    (y := code.output(x.shape, x.dtype)).is_given = True

    def old(n: Size, k: Size) -> Value:
        return x[unflatten_index(checked_index(places[n], x.size - width + 1) + k, x.shape)]

    return _finished(code, y, places, rows, compute([rows.shape[0], at_risk], old), combiner, 0)


def _finished(
    code: Procedure,
    y: Memory,
    places: Tensor,
    rows: Tensor,
    third: Tensor,
    combiner: str,
    steps: Size,
) -> Tensor:
    count, width, size = rows.shape[0], product(rows.shape[1:]), Tensor(y).size
    with code.loop(count) as n:
        start = checked_index(code.keep(places[n]), size - width + 1)
        with code.loop(width, independent=True) as k:
            at = unflatten_index(start + k, y.shape)
            y[at] = COMBINERS[combiner](y[at], rows[n, *unflatten_index(k, rows.shape[1:])])
    script, arguments = code.script(
        (steps + rows.size) // 8, [places.source, rows.source, third.source]
    )
    patch = Patch(**vars(script), combiner=combiner, writes_input=y.is_given)
    return Tensor(current_program().call(patch, arguments)[0])
