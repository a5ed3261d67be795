"""Strided reads and writes as formulas, with bounds checks where bounds cannot be proved.

A margin is a size that is nonnegative exactly when a condition holds.
"""

from __future__ import annotations

from collections.abc import Sequence

from ge._base.symbolic import (
    Shape,
    Size,
    Symbol,
    Variable,
    estimate,
    floor_divide,
    maximum,
    minimum,
    nonnegative,
    replace,
    terms_of,
    unflatten_index,
)
from ge._compiler.loops.program import require
from ge._compiler.loops.tensor import Tensor, compute
from ge._compiler.loops.values import Value, guard
from ge.error import ShapeError
from ge.ops.ascir.sizes import representable
from ge.ops.ascir.views import View


def _holds_unless_empty(margin: Size, repeats: Shape) -> bool:
    """Whether `margin >= 0` can be proved, assuming that the view is not empty."""
    factors = (terms[0][0] for terms in map(terms_of, repeats) if len(terms) == 1)
    raised: dict[Variable, Size] = {
        atom: atom + 1 for atoms in factors for atom in atoms if isinstance(atom, Symbol)
    }
    return 0 in repeats or nonnegative(replace(margin, raised))


def _require(margin: Size, repeats: Shape, problem: str, *values: Size) -> None:
    """Require `margin >= 0` unless the view is empty, since an empty view accesses nothing."""
    if not _holds_unless_empty(representable(margin), repeats):
        if _holds_unless_empty(-1 - margin, repeats):
            raise ShapeError(problem.format(*values))
        require(maximum(margin, -minimum(1, *repeats)), problem, *values)


def ends(view: View, offset: Size) -> tuple[Size, Size]:
    """The lowest and the highest position that a view reaches, unless it is empty."""
    steps = list(zip(view.repeats, view.strides, strict=True))
    lowest = offset + sum((n - 1) * minimum(stride, 0) for n, stride in steps)
    return lowest, offset + sum((n - 1) * maximum(stride, 0) for n, stride in steps)


def require_inside(view: View, offset: Size, length: Size | None, subject: str = "it") -> None:
    lowest, highest = ends(view, offset)
    _require(lowest, view.repeats, f"{subject} reaches element {{}}, before its buffer", lowest)
    if length is not None:
        problem = f"{subject} reaches element {{}} of a buffer of {{}} elements"
        _require(length - 1 - highest, view.repeats, problem, highest, length)


def read(buffer: Tensor, view: View, offset: Size) -> Tensor:
    """The elements of a view, with extent 1 along an axis of stride 0."""
    if offset == 0 and view.is_dense and view.repeats == buffer.shape:
        return buffer
    require_inside(view, offset, buffer.size)
    # An axis that may be empty keeps its size, since an empty view must read no element.
    steps = zip(view.repeats, view.strides, strict=True)
    shape = [1 if stride == 0 and nonnegative(n - 1) else n for n, stride in steps]
    return compute(
        shape, lambda *at: buffer[unflatten_index(offset + view.position(at), buffer.shape)]
    )


def _outermost_first(view: View) -> list[int]:
    moving = [axis for axis, n in enumerate(view.repeats) if n != 1]
    return sorted(moving, key=lambda axis: -abs(estimate(view.strides[axis])))


def _steps(view: View) -> list[tuple[int, bool, Size, Size]]:
    """Each axis, outermost first: (axis, runs backwards, absolute stride, span of inner axes)."""
    steps: list[tuple[int, bool, Size, Size]] = []
    span: Size = 1
    for axis in reversed(_outermost_first(view)):
        backwards = estimate(view.strides[axis]) < 0
        stride = -view.strides[axis] if backwards else view.strides[axis]
        steps.insert(0, (axis, backwards, stride, span))
        span += (view.repeats[axis] - 1) * stride
    return steps


def require_nested(view: View) -> None:
    """Each stride must step over all of the axes inside it, so no element is written twice."""
    for axis, _, stride, span in _steps(view):
        problem = (
            f"its writes overlap or interleave: the stride along {view.axes[axis]} is {{}}, "
            "but must be at least {}"
        )
        # An axis of one element takes no step, whatever its stride.
        _require(stride - span, (*view.repeats, view.repeats[axis] - 1), problem, stride, span)


def written(x: Tensor, view: View, offset: Size, position: Size, otherwise: Value) -> Value:
    """The element at `position` of a buffer, after a nested view has been written into it."""
    steps, at = _steps(view), list[Size]([0] * x.rank)
    first = offset - sum((view.repeats[a] - 1) * stride for a, back, stride, _ in steps if back)
    rest = position - first
    margins = [minimum(1, *view.repeats) - 1, rest]
    for axis, backwards, stride, span in steps:
        last = view.repeats[axis] - 1
        if _holds_unless_empty(minimum(stride - span, stride - 1), view.repeats):
            index = floor_divide(rest, stride)
        else:  # the stride is arbitrary if the axis turns out to have one element
            index = minimum(floor_divide(rest, maximum(stride, 1)), last)
        margins.append(last - index)
        at[axis], rest = last - index if backwards else index, rest - index * stride
    return _guarded([*margins, -rest], x[at], otherwise)


def _guarded(margins: Sequence[Size], then: Value, otherwise: Value) -> Value:
    for margin in reversed(margins):
        then = guard(margin, then, otherwise)
    return then
