"""TensorFlow's image resizing, with its float32 rounding of coordinates, which picks the pixels."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ge._base.symbolic import Size, equality, high_of, maximum, minimum
from ge._base.types import FLOAT32, FLOAT64, FLOATS
from ge._compiler.loops.arithmetic import ceil, floor, round_to_even
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, compute, full, gathered
from ge._compiler.loops.values import Value, guard, size_value
from ge.error import GraphError, UnsupportedError
from ge.graph import DataType
from ge.graph.types import numpy_type
from ge.ops.core.definition import Number, Same, operator
from ge.ops.cv.interpolation import clamped_indices, counting
from ge.ops.nn.layouts import IMAGE_LAYOUTS, expect_rank, labelled, layout_of

_EXACT_LENGTH = 2**20  # below it, rounding moves no pixel's centre across an edge


class _Axis(NamedTuple):
    position: int
    size: Size
    length: Size
    aligns_corners: bool
    is_centred: bool

    def places(self) -> Tensor:
        """Where the start or the centre of each new pixel lies in the source."""
        size, length = self.size, self.length
        if self.aligns_corners:
            size, length = size - 1, length - 1
        old, new = (_round32(full((), size_value(n, FLOAT64))) for n in (size, maximum(length, 1)))
        steps = _round32(counting(self.length, old))
        return _round32((_round32(steps + 0.5) if self.is_centred else steps) * _round32(old / new))

    def whole_factor(self) -> int | None:
        """The integer scale factor, if it is known and rounding cannot change the pixels read."""
        factor = self.length // self.size if self.size != 0 else 0
        if not isinstance(factor, int) or factor < 1 or factor * self.size != self.length:
            return None
        is_exact = self.is_centred and high_of(self.length) < _EXACT_LENGTH
        is_exact |= factor.bit_count() == 1
        return factor if factor == 1 or (is_exact and not self.aligns_corners) else None

    def mapped(
        self, x: Tensor, element: Callable[[Size, Callable[[Size], Value]], Value]
    ) -> Tensor:
        """Resize this axis. `element` takes a new index and a function that reads old ones."""
        axis = self.position

        def at_index(*at: Size) -> Value:
            return element(at[axis], lambda i: x[(*at[:axis], i, *at[axis + 1 :])])

        return compute([*x.shape[:axis], self.length, *x.shape[axis + 1 :]], at_index)


def _round32(x: Tensor) -> Tensor:
    """Round to float32 but keep as float64, so that steps cannot fuse into a multiply-add."""
    return x.astype(FLOAT32).astype(FLOAT64)


def _axes(
    x: Tensor, size: Tensor, scales: Sequence[float], corners: bool, centres: bool
) -> list[_Axis]:
    """The two axes to resize, with the width first as in TensorFlow."""
    if corners and centres:
        raise GraphError("align_corners and half_pixel_centers exclude each other")
    if any(scales):
        raise UnsupportedError("scales other than 0 are not supported: size decides the scale")
    expect_rank(x, 4)
    require_equal(len(lengths := size.extents()), 2, "size has {} entries instead of {}")
    first = layout_of(x, IMAGE_LAYOUTS, "NHWC").index("H")
    axes = [
        _Axis(axis, x.shape[axis], n, corners, centres) for axis, n in enumerate(lengths, first)
    ]
    for axis in axes:
        problem = f"axis {axis.position} is empty, so it cannot be resized to {{}}"
        require(axis.size - minimum(axis.length, 1), problem, axis.length)
    return axes[::-1]


def _nearest(x: Tensor, axis: _Axis) -> Tensor:
    if factor := axis.whole_factor():
        return axis.mapped(x, lambda i, read: read(i // factor))
    places = axis.places() + 0.5 if axis.aligns_corners else axis.places()
    indices = clamped_indices(floor(places), axis.size)
    return axis.mapped(x, lambda i, read: gathered(indices[i], axis.size, False, read))


def _linear(x: Tensor, axis: _Axis, unchanged: Size) -> Tensor:
    """Interpolate along one axis, or copy if `unchanged >= 0`: the whole image keeps its size."""
    places = axis.places() - 0.5 if axis.is_centred else axis.places()
    shares = (places - floor(places)).astype(x.dtype)
    neighbours = [clamped_indices(rounding(places), axis.size) for rounding in (floor, ceil)]

    def element(i: Size, read: Callable[[Size], Value]) -> Value:
        before, after = (gathered(each[i], axis.size, False, read) for each in neighbours)
        return guard(unchanged, before, before + (after - before) * shares[i])

    return axis.mapped(x, element)


@operator()
def ResizeBilinearV2(
    x: Number,
    size: Tensor,
    *,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
    dtype: DataType = DataType.DT_FLOAT,
    scales: Sequence[float] = (0.0, 0.0),
) -> Tensor:
    """TensorFlow's ResizeBilinear to `size`, in `dtype`. `x` is NHWC unless it has a format."""
    axes, result = _axes(x, size, scales, align_corners, half_pixel_centers), numpy_type(dtype)
    is_wide = result == FLOAT64 or (result not in FLOATS and x.dtype.itemsize >= 4)
    y = x.astype(FLOAT64 if is_wide else FLOAT32)
    if (unchanged := minimum(*(equality(each.size, each.length) for each in axes))) != 0:
        for axis in axes:
            y = _linear(y, axis, unchanged)
    return labelled((y if result in FLOATS else round_to_even(y)).astype(result), x.format)


@operator()
def ResizeNearestNeighborV2(
    x: Same,
    size: Tensor,
    *,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
    scales: Sequence[float] = (0.0, 0.0),
) -> Same:
    """TensorFlow's ResizeNearestNeighbor to `size`. `x` is NHWC unless it has a format."""
    y = x
    for axis in _axes(x, size, scales, align_corners, half_pixel_centers):
        y = _nearest(y, axis)
    return labelled(y, x.format)
