"""ASCIR operators that broadcast, transpose, join, split, reduce or multiply matrices.

None has an axis attribute: the axis is found by comparing the views of operand and result.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate

from ge._base.symbolic import Shape, Size
from ge._base.types import BOOL, INT32, INT64, NUMBERS, DType, promote
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor, full
from ge._compiler.loops.values import literal
from ge.error import GraphError, ShapeError
from ge.graph.types import data_type_of
from ge.ops.arrays.joining import concatenate
from ge.ops.arrays.searching import ArgExtreme
from ge.ops.arrays.slicing import Span, take_spans
from ge.ops.ascir.definition import OPERATORS, KernelOperator, Site, kernel_operator
from ge.ops.ascir.memory import data_type
from ge.ops.ascir.pointwise import of_one_type, settled
from ge.ops.ascir.views import Tile, View, listed
from ge.ops.maths.matmul import product, refuse_offsets


@kernel_operator()
def Broadcast(site: Site, x: Tile) -> Tile:
    x = settled(x, data_type(site.declared.dtype))
    site.result_type(x.narrow.dtype)
    return x.widened(site.view(), "x")


@kernel_operator()
def Transpose(site: Site, x: Tile) -> Tile:
    site.result_type(x.narrow.dtype)
    if site.declared.axes is None:
        raise GraphError("it needs the axes of its view, which give the new order")
    view = site.view(x.extents)
    return x.along(view.axes, "x", reorders=True).fitted(view, "x")


def _with(view: View, axis: int, size: Size) -> View:
    return view._replace(repeats=(*view.repeats[:axis], size, *view.repeats[axis + 1 :]))


def _joining_axis(whole: Shape, pieces: Sequence[Shape]) -> int:
    """The axis along which the pieces add up to the whole."""
    if not whole or any(len(piece) != len(whole) for piece in pieces):
        ranks = ", ".join(str(len(shape)) for shape in (whole, *pieces))
        raise ShapeError(f"the whole and its pieces must have one rank above 0, not {ranks}")
    columns = list(zip(*pieces, strict=True))
    adding_up = [axis for axis, size in enumerate(whole) if sum(columns[axis]) == size]
    differing = [axis for axis, size in enumerate(whole) if set(columns[axis]) != {size}]
    candidates = [axis for axis in differing if axis in adding_up] or differing
    if len(candidates) > 1:
        shapes = ", ".join(map(listed, pieces))
        raise ShapeError(f"the pieces {shapes} differ from {listed(whole)} along several axes")
    axis = (candidates or adding_up or [len(whole) - 1])[-1]
    require_equal(sum(columns[axis]), whole[axis], "the pieces add up to {}, but the whole is {}")
    return axis


@kernel_operator()
def Concat(site: Site, x: list[Tile]) -> Tile:
    x = of_one_type(x)
    site.result_type(x[0].narrow.dtype)
    view = site.view(x[0].extents if site.declared.axes is None else {})
    axis = _joining_axis(view.repeats, [piece.repeats for piece in x])
    pieces = [
        _piece(piece, _with(view, axis, piece.repeats[axis]), axis, f"x[{n}]").whole
        for n, piece in enumerate(x)
    ]
    joined = concatenate(pieces, axis)
    return Tile(joined, view.axes, joined.shape).fitted(view, "the result")


def _piece(tile: Tile, view: View, axis: int, port: str) -> Tile:
    """Fit a piece to `view`. The two may use different names for the joining axis."""
    renamed = (*tile.axes[:axis], view.axes[axis], *tile.axes[axis + 1 :])
    if renamed != view.axes:
        raise ShapeError(f"{port} has the axes {listed(tile.axes)}, not {listed(view.axes)}")
    return tile.fitted(view, port)


@kernel_operator()
def Split(site: Site, x: Tile) -> list[Tile]:
    views = [
        site.view(x.extents if declared.axes is None else {}, port)
        for port, declared in enumerate(site.node.results)
    ]
    axis = _joining_axis(x.repeats, [view.repeats for view in views])
    starts = accumulate((view.repeats[axis] for view in views), initial=0)
    pieces = []
    for port, (view, start) in enumerate(zip(views, starts, strict=False)):
        site.result_type(x.narrow.dtype, port=port)
        part = take_spans(x.whole, {axis: Span(start, view.repeats[axis])})
        pieces.append(_piece(Tile(part, x.axes, part.shape), view, axis, "x"))
    return pieces


def _reducing(site: Site, x: Tile) -> tuple[Tensor, list[int], View]:
    """The operand, the axes whose repeat drops to 1, and the result's view."""
    if site.declared.repeats is None:
        raise GraphError("it needs the sizes of its view: a 1 marks each axis to reduce")
    view = site.view(x.extents)
    x = x.along(view.axes, "x")
    reduced = [axis for axis, n in enumerate(view.repeats) if n == 1 and x.repeats[axis] != 1]
    before = view
    for axis in reduced:
        before = _with(before, axis, x.repeats[axis])
    return x.fitted(before, "x").whole, reduced, view


def _reduction(
    function: Callable[[Tensor, list[int]], Tensor], allowed: frozenset[DType], site: Site, x: Tile
) -> Tile:
    (x,) = of_one_type([x], allowed)
    site.result_type(x.narrow.dtype)
    operand, reduced, view = _reducing(site, x)
    return Tile(function(operand, reduced), view.axes, view.repeats)


def _combining(combiner: str) -> Callable[[Tensor, list[int]], Tensor]:
    return lambda x, axes: x.reduce(combiner, axes, keepdims=True)


for _name, _function, _allowed in (
    ("Sum", _combining("add"), NUMBERS),
    ("Prod", _combining("multiply"), NUMBERS),
    ("Max", _combining("maximum"), NUMBERS | {BOOL}),
    ("Min", _combining("minimum"), NUMBERS | {BOOL}),
    ("Mean", partial(Tensor.mean, keepdims=True), NUMBERS),
):
    OPERATORS[_name] = KernelOperator(partial(_reduction, _function, _allowed), ("x",), {})


@kernel_operator()
def ArgMax(site: Site, x: Tile) -> Tile:
    dtype = site.result_type(INT64, INT32)
    operand, reduced, view = _reducing(site, *of_one_type([x], NUMBERS | {BOOL}))
    if len(reduced) > 1:
        raise ShapeError(f"it reduces one axis, not {listed([view.axes[n] for n in reduced])}")
    if not reduced:  # the axis has one element
        return Tile(full(view.repeats, literal(0, dtype)), view.axes, view.repeats)
    index, _ = ArgExtreme(operand, axis=reduced[0], keep_dims=True, dtype=data_type_of(dtype))
    return Tile(index, view.axes, view.repeats)


def _multiplied(site: Site, x1: Tile, x2: Tile, flags: dict[str, bool], has_relu: bool) -> Tile:
    x1, x2 = of_one_type([x1, x2], NUMBERS)
    dtype = x1.narrow.dtype if site.declared.dtype is None else site.declared.dtype
    wide = promote(x1.narrow.dtype, dtype)
    left, right = (x.whole if x.narrow.dtype == wide else x.whole.astype(wide) for x in (x1, x2))
    result = product(left, right, flags)
    result = result.maximum(0) if has_relu else result
    swaps_left, swaps_right = flags.values()
    batch = max(x1.axes, x2.axes, key=len)[:-2]
    axes = (*batch, x1.axes[-1 if swaps_left else -2], x2.axes[-2 if swaps_right else -1])
    tile = Tile(result if wide == dtype else result.astype(dtype), axes, result.shape)
    return tile.fitted(site.view(tile.extents), "the product")


@kernel_operator()
def MatMul(
    site: Site,
    x1: Tile,
    x2: Tile,
    *,
    transpose_x1: bool = False,
    transpose_x2: bool = False,
    has_relu: bool = False,
    enable_hf32: bool = False,  # ignored: it only permits lower precision
    offset_x: int = 0,
) -> Tile:
    refuse_offsets(None, offset_x)
    if (ranks := (len(x1.axes), len(x2.axes))) != (2, 2):
        raise ShapeError("its operands must have 2 axes each, not {} and {}".format(*ranks))
    flags = {"transpose_x1": transpose_x1, "transpose_x2": transpose_x2}
    return _multiplied(site, x1, x2, flags, has_relu)


@kernel_operator()
def BatchMatMul(
    site: Site,
    x1: Tile,
    x2: Tile,
    *,
    adj_x1: bool = False,
    adj_x2: bool = False,
    has_relu: bool = False,
    enable_hf32: bool = False,
    offset_x: int = 0,
) -> Tile:
    refuse_offsets(None, offset_x)
    if min(ranks := (len(x1.axes), len(x2.axes))) < 2:
        raise ShapeError("its operands must have at least 2 axes, not {} and {}".format(*ranks))
    return _multiplied(site, x1, x2, {"adj_x1": adj_x1, "adj_x2": adj_x2}, has_relu)
