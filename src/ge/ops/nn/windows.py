"""The geometry of the sliding windows of convolutions and pools. Tensors are [N, *spatial, C]."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ge._base.symbolic import Size, ceil_divide, maximum, minimum
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, reduce_over
from ge._compiler.loops.values import Value, guard, literal
from ge.error import ShapeError
from ge.ops.arrays.padding import inside, padded
from ge.ops.core.definition import Ints, expect_one_of

AUTO_PADS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
OPEN_PAD = -1
"""In an imported node's `pads`: it follows from `auto_pad` or `padding`, once sizes are known."""


class Slide(NamedTuple):
    """`windows` windows of `taps` elements each, along one axis of `size` elements."""

    size: Size
    taps: Size
    stride: int
    dilation: int
    before: Size
    after: Size
    windows: Size = 0
    overhang: Size = 0  # how far the last window runs past the padding

    @property
    def span(self) -> Size:
        return (self.taps - 1) * self.dilation + 1

    def offset(self, window: Size, tap: Size) -> Size:
        """Where a tap lies, counted from the start of the padding."""
        return window * self.stride + tap * self.dilation


class Sliding(NamedTuple):
    """How windows move, in ONNX's terms. An empty list stands for the default on every axis."""

    strides: Ints = ()
    pads: Ints = ()  # every start, then every end
    dilations: Ints = ()
    auto_pad: str = "NOTSET"
    ceil_mode: bool = False

    def over(self, sizes: Sequence[Size], kernel: Sequence[Size]) -> list[Slide]:
        return [self._placed(slide) for slide in self.unplaced(sizes, kernel)]

    def unplaced(self, sizes: Sequence[Size], kernel: Sequence[Size]) -> list[Slide]:
        """The checked attributes by axis, with the pads as given and no windows yet."""
        expect_one_of("auto_pad", self.auto_pad, AUTO_PADS)
        rank = len(sizes)
        if len(kernel) != rank or rank == 0:
            raise ShapeError(f"the kernel has {len(kernel)} axes but x has {rank} spatial axes")
        for taps in kernel:
            require(taps - 1, "the kernel has size {}", taps)
        strides = per_axis("strides", self.strides, rank)
        dilations = per_axis("dilations", self.dilations, rank)
        pads = per_axis("pads", self.pads if self.auto_pad == "NOTSET" else (), 2 * rank, least=0)
        columns = sizes, kernel, strides, dilations, pads[:rank], pads[rank:]
        return [Slide(*row) for row in zip(*columns, strict=True)]

    def _placed(self, slide: Slide) -> Slide:
        size, stride, span = slide.size, slide.stride, slide.span
        if self.auto_pad.startswith("SAME"):
            count = ceil_divide(size, stride)
            total = maximum((count - 1) * stride + span - size, 0)
            before = first_half(total, self.auto_pad)
            return slide._replace(before=before, after=total - before, windows=count)
        length = size + slide.before + slide.after
        count = (length - span) // stride + 1
        if self.ceil_mode:
            # One more window may hang over the end, unless it would start in the padding.
            starts = ceil_divide(size + slide.before, stride)
            count = minimum(ceil_divide(length - span, stride) + 1, maximum(starts, count))
            slide = slide._replace(overhang=maximum((count - 1) * stride + span - length, 0))
        require(count, "a window of {} does not fit a padded size of {}", span, length)
        return slide._replace(windows=maximum(count, 0))


def first_half(total: Size, auto_pad: str) -> Size:
    """The part of some padding that goes before. SAME_UPPER puts an odd element after."""
    return total // 2 if auto_pad == "SAME_UPPER" else total - total // 2


def per_axis(name: str, values: Ints, count: int, least: int = 1) -> Ints:
    if values and len(values) != count:
        raise ShapeError(f"{name} has {len(values)} entries instead of {count}")
    if not all(least <= value < 2**31 for value in values):
        raise ShapeError(f"{name} {list(values)} must be at least {least}, and below 2**31")
    return values or [least] * count


def spatial_entries(name: str, values: Ints, layout: str, least: int = 1) -> Ints:
    """The spatial entries of a per-axis list such as strides. GE has `least` at N and C."""
    entries = dict(zip(layout, per_axis(name, values, len(layout), least), strict=True))
    if (entries.pop("N"), entries.pop("C")) != (least, least):
        raise ShapeError(f"{name} {list(values)} must be {least} on the axes N and C of {layout}")
    return list(entries.values())


def parsed_padding(auto_pad: str, padding: str) -> str:
    """As one of `AUTO_PADS`, what the attribute of GE's ONNX or TensorFlow parser says."""
    expect_one_of("auto_pad", auto_pad, ("", *AUTO_PADS))
    modes = {"SAME": "SAME_UPPER", "VALID": "VALID", "EXPLICIT": "NOTSET", "": auto_pad or "NOTSET"}
    expect_one_of("padding", padding, modes)
    return modes[padding]


def sliding_in(
    layout: str, strides: Ints, pads: Ints, dilations: Ints = (), auto_pad: str = "NOTSET"
) -> Sliding:
    """A `Sliding` from GE's attributes, in which `pads` has a pair for each spatial axis."""
    if auto_pad == "NOTSET" and set(pads) == {OPEN_PAD}:
        raise ShapeError("pads of -1 stand for the attribute auto_pad or padding, which is missing")
    pads = per_axis("pads", pads if auto_pad == "NOTSET" else (), 2 * (len(layout) - 2), least=0)
    return Sliding(
        spatial_entries("strides", strides, layout),
        [*pads[::2], *pads[1::2]],
        spatial_entries("dilations", dilations, layout),
        auto_pad,
    )


def expect_kernel(kernel_shape: Ints, kernel: Sequence[Size]) -> None:
    """Check ONNX's optional `kernel_shape` attribute against the filter's sizes."""
    if kernel_shape:
        per_axis("kernel_shape", kernel_shape, len(kernel))
        for given, size in zip(kernel_shape, kernel, strict=True):
            require_equal(given, size, "kernel_shape has {} where the filter has {}")


def offsets(slides: Sequence[Slide], windows: Sequence[Size], taps: Sequence[Size]) -> list[Size]:
    return [slide.offset(*at) for slide, *at in zip(slides, windows, taps, strict=True)]


def with_margins(x: Tensor, slides: Sequence[Slide], filler: Value) -> Tensor:
    """`x` padded so that `offsets` may index it without a guard."""
    sides = [(slide.before, slide.after + slide.overhang) for slide in slides]
    return padded(x, dict(enumerate(sides, 1)), filler)


def overlap_add(
    slides: Sequence[Slide],
    batch: Size,
    channels: Sequence[Size],
    element: Callable[[Size, list[Size], list[Size], Sequence[Size]], Value],
) -> Tensor:
    """Col2im: sum overlapping windows into a tensor of [batch, *spatial, *channels].

    `element(n, window, tap, channel)` is what one tap of one window holds.
    """
    rank = len(slides)
    counts, kernel = [slide.windows for slide in slides], [slide.taps for slide in slides]

    def term(n: Size, *at: Size) -> Value:
        found = list(map(_covering, slides, at[:rank], at[-rank:]))
        window, tap, misses = (list(each) for each in zip(*found, strict=True))
        value = element(n, window, tap, at[rank:-rank])
        zero = literal(0, value.dtype)
        value = inside([*window, *tap], [*counts, *kernel], value, zero)
        return guard(-sum(misses), value, zero)

    turns = [ceil_divide(s.taps, s.stride // math.gcd(s.stride, s.dilation)) for s in slides]
    return reduce_over("add", [batch, *(s.size for s in slides), *channels], turns, term)


def _covering(slide: Slide, position: Size, turn: Size) -> tuple[Size, Size, Size]:
    """Solution number `turn` of `offset(window, tap) == position + before`.

    Returns the window, the tap, and a remainder that is 0 only if the equation has solutions.
    """
    offset, common = position + slide.before, math.gcd(slide.stride, slide.dilation)
    period, step = slide.stride // common, slide.dilation // common
    first = offset // common * pow(step, -1, period) % period
    window = (offset // common - first * step) // period - turn * step
    return window, first + turn * period, offset % common
