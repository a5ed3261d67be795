"""Operators that extend a tensor past its edges."""

from collections.abc import Callable, Mapping, Sequence

from ge._base.symbolic import Size, clamp, maximum, minimum, nonnegative
from ge._compiler.loops.program import require
from ge._compiler.loops.tensor import Tensor, compute, vector_of
from ge._compiler.loops.values import Value, guard, literal
from ge.error import ShapeError
from ge.ops.arrays.slicing import Span, take_spans
from ge.ops.core.definition import Same, expect_one_of, operator
from ge.ops.nn.layouts import labelled

Sides = Mapping[int, tuple[Size, Size]]
"""By axis, how many elements to add before and after."""


def inside(indices: Sequence[Size], sizes: Sequence[Size], then: Value, otherwise: Value) -> Value:
    """`then` where every index is within its size."""
    for index, size in zip(indices[::-1], sizes[::-1], strict=True):
        then = guard(index, guard(size - 1 - index, then, otherwise), otherwise)
    return then


def _extended(x: Tensor, sides: Sides, element: Callable[[list[Size]], Value]) -> Tensor:
    """The padded tensor. `element` takes indices into `x`, which may be out of bounds."""
    amounts = [sides.get(axis, (0, 0)) for axis in range(x.rank)]
    shape = [size + sum(pair) for size, pair in zip(x.shape, amounts, strict=True)]
    return compute(
        [maximum(size, 0) for size in shape],
        lambda *at: element([i - before for i, (before, _) in zip(at, amounts, strict=True)]),
    )


def padded(x: Tensor, sides: Sides, filler: Value) -> Tensor:
    """`x` padded with `filler`. A negative amount crops."""
    return _extended(x, sides, lambda at: inside(at, x.shape, x[at], filler))


def _mirrored(index: Size, size: Size, repeats: int, is_near: bool) -> Size:
    """Reflect an index into `range(size)`.

    `repeats` is 1 if the reflection repeats the edge element. `is_near` promises that one
    reflection is enough, which avoids a modulo.
    """
    period = 2 * (size - 1 + repeats)
    turn = maximum(index, -repeats - index) if is_near else index % maximum(period, 1)
    return minimum(turn, period - repeats - turn)


def _padded_with_itself(x: Tensor, sides: Sides, mode: str) -> Tensor:
    """Pad `x` with its own elements, as `mode` says. Negative amounts crop first."""
    spans = {}
    for axis, (before, after) in sides.items():
        left = x.shape[axis] + minimum(before, 0) + minimum(after, 0)
        needed = clamp(maximum(before, after), 0, 1)
        require(left - needed, f"axis {axis} has no elements to pad with in mode {mode}")
        spans[axis] = Span(maximum(-before, 0), maximum(left, 0))
    x = take_spans(x, spans)
    sides = {axis: (maximum(pair[0], 0), maximum(pair[1], 0)) for axis, pair in sides.items()}

    def source(axis: int, index: Size) -> Size:
        size, reach = x.shape[axis], maximum(*sides.get(axis, (0, 0)))
        if reach == 0:
            return index
        if mode == "edge":
            return clamp(index, 0, size - 1)
        if mode == "circular":
            return index % size
        return _mirrored(index, size, int(mode == "symmetric"), nonnegative(size - 1 - reach))

    return _extended(x, sides, lambda at: x[[source(axis, i) for axis, i in enumerate(at)]])


def _pad(x: Tensor, sides: Sides, value: Tensor | None, mode: str = "constant") -> Tensor:
    expect_one_of("mode", mode, ("constant", "reflect", "edge", "symmetric", "circular"))
    for axis, pair in sides.items():
        problem = f"pads of {{}} and {{}} remove more than the {{}} elements of axis {axis}"
        require(x.shape[axis] + sum(pair), problem, *pair, x.shape[axis])
    if mode != "constant":
        return labelled(_padded_with_itself(x, sides, mode), x.format)
    filler = literal(0, x.dtype) if value is None else value.scalar()[()]
    return labelled(padded(x, sides, filler), x.format)


def sides_of(amounts: Sequence[Size], axes: Sequence[int], in_pairs: bool = True) -> Sides:
    """`amounts` has a pair for each axis, or else every start and then every end."""
    count = len(axes)
    if len(amounts) != 2 * count:
        raise ShapeError(f"{len(amounts)} amounts were given, but {count} axes need two each")
    ends = (amounts[::2], amounts[1::2]) if in_pairs else (amounts[:count], amounts[count:])
    return {axis: (before, after) for axis, before, after in zip(axes, *ends, strict=True)}


@operator()
def Pad(x: Same, paddings: Tensor) -> Same:
    """Adds zeros. `paddings` has a row (before, after) for each axis."""
    return _pad(x, sides_of(paddings.extents(), range(x.rank)), None)


@operator()
def PadD(x: Same, *, paddings: Sequence[Sequence[int]]) -> Same:
    """Pad with its paddings as an attribute."""
    if any(len(pair) != 2 for pair in paddings):
        raise ShapeError(f"paddings needs a pair for each axis, not {list(paddings)}")
    return Pad(x, vector_of([amount for pair in paddings for amount in pair]))


@operator()
def PadV2(x: Same, paddings: Tensor, constant_values: Same) -> Same:
    """Pad with the scalar `constant_values` in place of zeros."""
    return _pad(x, sides_of(paddings.extents(), range(x.rank)), constant_values)


@operator()
def PadV3(
    x: Same,
    paddings: Tensor,
    constant_values: Same | None,
    *,
    mode: str = "constant",
    paddings_contiguous: bool = True,
) -> Same:
    """Pads in `mode` constant, reflect, edge, symmetric or circular. Negative amounts crop.

    `paddings` has a pair for each axis if `paddings_contiguous`; else all starts, then all ends.
    """
    sides = sides_of(paddings.sizes(), range(x.rank), paddings_contiguous)
    return _pad(x, sides, constant_values, mode)


@operator(ours=True)
def PadAxes(
    x: Same, paddings: Tensor, constant_values: Same | None, axes: Tensor, *, mode: str = "constant"
) -> Same:
    """PadV3 on the listed `axes`. `paddings` has all starts, then all ends."""
    sides = sides_of(paddings.sizes(), x.axes(axes.integers()), in_pairs=False)
    return _pad(x, sides, constant_values, mode)


@operator()
def MirrorPad(x: Same, paddings: Tensor, *, mode: str) -> Same:
    """Pads with a mirror image, which repeats the edge in `mode` SYMMETRIC and not in REFLECT."""
    expect_one_of("mode", mode, ("REFLECT", "SYMMETRIC"))
    return _pad(x, sides_of(paddings.extents(), range(x.rank)), None, mode.lower())
