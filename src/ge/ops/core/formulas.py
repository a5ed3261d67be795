"""The bounds-checked `compute` and `reduce_over` that users' operators are written with.

An affine index that is not provably in range becomes a check on sizes, which costs the kernel
nothing. Any other is checked for each element, like an index that comes from data.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ge._base.symbolic import (
    Index,
    Shape,
    Size,
    Symbol,
    replace,
    stride_along,
    variables_of,
    within,
)
from ge._compiler.loops import tensor
from ge._compiler.loops.program import require
from ge._compiler.loops.stages import binding, indices_over
from ge._compiler.loops.tensor import Tensor, as_index, checked_index
from ge._compiler.loops.values import Guard, Source, Value, next_serial, rewrite, size_value, walk
from ge.error import GraphError
from ge.ops.ascir.addressing import require_inside
from ge.ops.ascir.sizes import representable
from ge.ops.ascir.views import View
from ge.ops.core.definition import expect_one_of

_POSITIONS_APART = 1024


def compute(shape: Sequence[Size], element: Callable[..., Value]) -> Tensor:
    """The tensor whose element at each index is `element(*index)`."""
    return reduce_over("add", shape, (), element)


def reduce_over(
    combiner: str, shape: Sequence[Size], extents: Sequence[Size], term: Callable[..., Value]
) -> Tensor:
    """The tensor whose element combines `term(*index, *inner)` over every `inner` in `extents`."""
    expect_one_of("combiner", combiner, ("add", "multiply", "maximum", "minimum"))
    space = tuple(representable(as_index(size)) for size in (*shape, *extents))
    for size in space:
        require(size, "size {} is negative", size)
    # Use fresh index variables, so that a `compute` nested in the formula cannot capture them.
    given = indices_over(space, (next_serial() + 1) * _POSITIONS_APART)
    if not isinstance(body := term(*given), Value):
        raise GraphError(f"a formula must give one element, such as x[i], not {body!r}")
    is_guarded = any(isinstance(value, Guard) for value in walk(body))

    def checked(index: Size, extent: Size, axis: int) -> Size:
        if within(representable(index), extent):
            return index
        if is_guarded or (strides := _strides(index, given)) is None:
            return checked_index(size_value(index), extent)
        start = replace(index, binding(given, (0,) * len(given)))
        require_inside(View((), space, strides), start, extent, f"its index along axis {axis}")
        return index

    def load(source: Source, indices: Shape) -> Value:
        return source[tuple(map(checked, indices, source.shape, range(len(indices))))]

    safe, rank = rewrite(body, load=load), len(shape)
    return tensor.reduce_over(
        combiner, space[:rank], space[rank:], lambda *at: rewrite(safe, binding(given, at))
    )


def _strides(index: Size, variables: Shape) -> Shape | None:
    """The stride of `index` along each variable, or None if it is not affine in them."""
    if not all(x in variables or isinstance(x, Symbol) for x in variables_of(index)):
        return None
    found = (stride_along(index, x) if isinstance(x, Index) else 0 for x in variables)
    strides = [x for x in found if x is not None and variables_of(x).isdisjoint(variables)]
    return tuple(strides) if len(strides) == len(variables) else None
