"""ASCIR's strided views, and its tiles: tensors with named axes that a kernel computes with.

`repeats` is ASCIR's word for a shape.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ge._base.symbolic import Shape, Size, dense_strides, minimum
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor, compute
from ge.error import GraphError, ShapeError
from ge.ops.ascir.kernels import Declared


class View(NamedTuple):
    axes: tuple[str, ...]
    repeats: Shape
    strides: Shape

    @property
    def is_dense(self) -> bool:
        """Whether its buffer is row-major, of shape `repeats`. Any other is flat."""
        steps = zip(self.repeats, self.strides, dense_strides(self.repeats), strict=True)
        return 0 in self.repeats or all(n == 1 or own == dense for n, own, dense in steps)

    @property
    def span(self) -> Size:
        """The distance from its first element to just after its last. Not valid if it is empty."""
        return self.position([n - 1 for n in self.repeats]) + 1

    @property
    def buffer_shape(self) -> Shape:
        return self.repeats if self.is_dense else (self.span * minimum(1, *self.repeats),)

    def position(self, at: Sequence[Size]) -> Size:
        return sum(index * stride for index, stride in zip(at, self.strides, strict=True))


def completed(declared: Declared, extents: Mapping[str, Size], usual: Mapping[str, Size]) -> View:
    """The view, with the axes and repeats of `usual` and dense strides where it gives none."""
    axes = tuple(usual) if declared.axes is None else declared.axes
    if unknown := [axis for axis in axes if axis not in extents]:
        raise GraphError(f"the graph has no axis {unknown[0]}")
    if len(set(axes)) < len(axes):
        raise ShapeError(f"its view {listed(axes)} names an axis twice")
    repeats, strides = declared.repeats, declared.strides
    repeats = tuple(usual.get(x, extents[x]) for x in axes) if repeats is None else repeats
    strides = dense_strides(repeats) if strides is None else strides
    for name, sizes in (("sizes", repeats), ("strides", strides)):
        if len(sizes) != len(axes):
            raise ShapeError(f"its view has the axes {listed(axes)} but {len(sizes)} {name}")
    return View(axes, repeats, strides)


def listed(items: Sequence[object]) -> str:
    return f"[{', '.join(map(str, items))}]"


@dataclass(frozen=True)
class Tile:
    """A tensor with named axes. `narrow` has size 1 on broadcast axes, so no work is repeated."""

    narrow: Tensor
    axes: tuple[str, ...]
    repeats: Shape
    digits: str | None = None  # the text of an untyped Scalar, typed by the other operands

    @property
    def extents(self) -> dict[str, Size]:
        return dict(zip(self.axes, self.repeats, strict=True))

    @property
    def whole(self) -> Tensor:
        return compute(self.repeats, lambda *at: self.narrow[at])

    def along(self, axes: Sequence[str], port: str, reorders: bool = False) -> Tile:
        """This tile on `axes`. Only axes of size 1 may be added or dropped."""
        own = [axis for axis, n in self.extents.items() if n != 1]
        if own != (kept := [axis for axis in axes if axis in own]):
            is_permuted = len(own) == len(kept)
            if not (is_permuted and reorders):
                problem = f"{port} has the axes {listed(self.axes)}, but its view {listed(axes)}"
                error = ShapeError(problem)
                if is_permuted:
                    error.add_note("hint: only a Transpose reorders axes")
                raise error
        held = dict(zip(self.axes, self.narrow.shape, strict=True))

        narrow = compute(
            [held.get(axis, 1) for axis in axes],
            lambda *at: self.narrow[[at[axes.index(x)] if x in own else 0 for x in self.axes]],
        )
        return Tile(narrow, tuple(axes), tuple(self.extents.get(axis, 1) for axis in axes))

    def fitted(self, view: View, port: str, widens: bool = False) -> Tile:
        """This tile with the view's sizes, which must match. `widens` allows broadcasting."""
        if len(self.repeats) != len(view.repeats):
            problem = f"{port} has the sizes {listed(self.repeats)}"
            raise ShapeError(f"{problem}, but its view {listed(view.repeats)}")
        for axis, own, wanted in zip(view.axes, self.repeats, view.repeats, strict=True):
            if not (widens and own == 1):
                require_equal(own, wanted, f"{port} has size {{}} along {axis}, but its view {{}}")
        pairs = zip(self.narrow.shape, view.repeats, strict=True)
        shape = [1 if held == 1 else wanted for held, wanted in pairs]
        return Tile(compute(shape, lambda *at: self.narrow[at]), view.axes, view.repeats)

    def widened(self, view: View, port: str) -> Tile:
        return self.along(view.axes, port).fitted(view, port, widens=True)


def common_extents(tiles: Sequence[Tile]) -> dict[str, Size]:
    """The axes and sizes that the tiles broadcast to."""
    extents: dict[str, Size] = {}
    for tile in sorted(tiles, key=lambda tile: -len(tile.axes)):
        extents |= {axis: n for axis, n in tile.extents.items() if extents.get(axis, 1) == 1}
    return extents
