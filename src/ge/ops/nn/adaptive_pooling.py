"""PyTorch's adaptive pools, whose windows follow from the sizes of the image and of the result."""

from collections.abc import Callable

from ge._base.symbolic import Size, ceil_divide, clamp, minimum
from ge._base.types import working_type
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.program import require
from ge._compiler.loops.tensor import Tensor, compute, reduce_over
from ge._compiler.loops.values import Value, guard, literal, size_value
from ge.error import ShapeError
from ge.ops.core.definition import Float, Ints, Number, operator
from ge.ops.nn.layouts import channels_back, channels_last, expect_rank
from ge.ops.nn.windows import per_axis


class _Windows:
    """`x` is NCHW unless it has a format. It may lack the axis N."""

    def __init__(self, x: Tensor, output_size: Ints) -> None:
        self._layout, self._is_batch = x.format, x.rank != 3
        expect_rank(x := x if self._is_batch else x.unsqueeze([0]), 4)
        if len(output_size) not in (1, 2):
            raise ShapeError(f"output_size has {len(output_size)} entries instead of 1 or 2")
        self.counts = per_axis("output_size", [output_size[0], output_size[-1]], 2)
        self.pixels = channels_last(x, self._layout)
        self.sizes = self.pixels.shape[1:3]

    def bounds(self, *window: Size) -> tuple[list[Size], list[Size]]:
        """Where a window starts, and how long it is."""
        axes = list(zip(window, self.sizes, self.counts, strict=True))
        starts = [i * size // count for i, size, count in axes]
        stops = [ceil_divide((i + 1) * size, count) for i, size, count in axes]
        return starts, [stop - start for start, stop in zip(starts, stops, strict=True)]

    def reduce(self, combiner: str, term: Callable[..., Value]) -> Tensor:
        """`term` takes (n, row, column, c, down, across), for the taps of the longest window."""
        pairs = zip(self.sizes, self.counts, strict=True)
        longest = [size // count + 2 * clamp(size % count, 0, 1) for size, count in pairs]
        batch, *_, channels = self.pixels.shape
        return reduce_over(combiner, [batch, *self.counts, channels], longest, term)

    def restored(self, y: Tensor) -> Tensor:
        y = channels_back(y, self._layout)
        return y if self._is_batch else y.squeeze([0])


@operator()
def AdaptiveAvgPool2d(x: Float, *, output_size: Ints) -> Float:
    """The means of `output_size` windows that cover the image, as in PyTorch.

    `x` is NCHW unless it has a format. It may lack the axis N.
    """
    windows = _Windows(x, output_size)

    def term(n: Size, row: Size, column: Size, c: Size, down: Size, across: Size) -> Value:
        (top, left), (height, width) = windows.bounds(row, column)
        value, zero = windows.pixels[n, top + down, left + across, c], literal(0, x.dtype)
        return guard(height - 1 - down, guard(width - 1 - across, value, zero), zero)

    def mean(*at: Size) -> Value:
        _, (height, width) = windows.bounds(*at[1:3])
        return totals[at] / size_value(height * width, working_type(x.dtype))

    totals = windows.reduce("add", term)
    return windows.restored(compute(totals.shape, mean))


@operator(outputs="y argmax")
def AdaptiveMaxPool2d(x: Number, *, output_size: Ints) -> tuple[Number, Tensor]:
    """The maxima of AdaptiveAvgPool2d's windows, and their `row * width + column` as int64."""
    windows = _Windows(x, output_size)
    require(minimum(*windows.sizes) - 1, "the image is empty")

    def pixel(n: Size, row: Size, column: Size, c: Size, down: Size, across: Size) -> list[Size]:
        """A tap beyond a short window repeats its last pixel."""
        (top, left), (height, width) = windows.bounds(row, column)
        return [n, top + minimum(down, height - 1), left + minimum(across, width - 1), c]

    def candidate(*at: Size) -> Value:
        """As in PyTorch, the first maximum wins or else the last NaN, whose place is negated."""
        value, (_, row, column, _) = windows.pixels[pixel(*at)], pixel(*at)
        place, area = row * windows.sizes[1] + column, windows.sizes[0] * windows.sizes[1]
        found = where(value.equal(largest[at[:4]]), size_value(place), size_value(area))
        return where(value.not_equal(value), size_value(-1 - place), found)

    largest = windows.reduce("maximum", lambda *at: windows.pixels[pixel(*at)])
    places = windows.reduce("minimum", candidate)
    return windows.restored(largest), windows.restored(places.maximum(-1 - places))
