"""AIPP with settings that come with each run. The code reads and checks them itself, so a C
program needs only to fill in their bytes."""

import functools
from collections.abc import Callable, Sequence

from ge._base.symbolic import Size
from ge._base.types import FLOAT32, INT32
from ge._compiler.loops.arithmetic import floor, where
from ge._compiler.loops.program import require
from ge._compiler.loops.tensor import Tensor, checked_index, compute
from ge._compiler.loops.values import Value, choose, guard, size_value
from ge._runtime.aipp import (
    HEADER_BYTES,
    LARGEST_SIDE,
    PICTURE_BYTES,
    WIDEST_PADDING,
    Header,
    InputFormat,
    Picture,
)
from ge.error import ShapeError
from ge.graph.types import numpy_type
from ge.ops.core.definition import Ints, operator
from ge.ops.cv.aipp import converted, delivered, expect_bytes


class _Settings:
    """The numbers in the bytes of dynamic AIPP's settings."""

    def __init__(self, data: Tensor, batch: Size) -> None:
        def word(offset: Size, count: int) -> Value:
            """Little-endian, and shifted to the top of an int32."""
            parts = [data[offset + k].astype(INT32) << 8 * (4 - count + k) for k in range(count)]
            return sum(parts[1:], parts[0])

        def start(n: Size) -> Size:
            return HEADER_BYTES + PICTURE_BYTES * n

        self._header = compute([HEADER_BYTES // 2], lambda i: word(2 * i, 2) >> 16)
        self._halves = compute(
            [batch, PICTURE_BYTES // 2], lambda n, i: word(start(n) + 2 * i, 2) >> 16
        )
        self._floats = compute(
            [batch, Picture.CROP // 4], lambda n, i: word(start(n) + 4 * i, 4).bitcast(FLOAT32)
        )
        self.width, self.height = (self.shared(Header.SOURCE_SIZE, k) for k in range(2))
        self.is_planar = self.is_format(InputFormat.YUV420SP_U8)
        colours = where(self.is_format(InputFormat.XRGB8888_U8), _whole(4), 3)
        self.step = where(self.is_planar | self.is_format(InputFormat.YUV400_U8), 1, colours)
        area = self.width * self.height
        self.picture_bytes = where(self.is_planar, area + (area >> 1), area * self.step)

    def shared(self, field: Header, position: Size = 0) -> Value:
        return self._header[field // 2 + position]

    def is_format(self, form: InputFormat) -> Value:
        return self.shared(Header.FORMAT).equal(int(form))

    def switched(self, n: Size, field: Picture, otherwise: Sequence[Value | int]) -> list[Value]:
        """The four numbers that follow a switch, or `otherwise` if it is off."""
        is_on, *numbers = (self._halves[n, field // 2 + k] for k in range(5))
        return [where(is_on.equal(0), off, on) for on, off in zip(numbers, otherwise, strict=True)]

    def window(self, n: Size) -> list[Value]:
        return self.switched(n, Picture.CROP, [0, 0, self.width, self.height])

    def resizing(self, n: Size) -> list[Value]:
        """The width and the height before, and those after."""
        return self.switched(n, Picture.RESIZE, self.window(n)[2:] * 2)

    def padding(self, n: Size) -> list[Value]:
        return self.switched(n, Picture.PADDING, [0] * 4)

    def real(self, n: Size, field: Picture, channel: Size) -> Value:
        return self._floats[n, field // 4 + channel]


def _whole(size: Size) -> Value:
    return size_value(size, INT32)


def _table(rows: Size, row: Callable[[Size], Sequence[Value]]) -> Tensor:
    count = len(row(0))
    return compute([rows, count], lambda n, i: choose(i, range(count), row(n)))


def _least(*values: Value) -> Value:
    return functools.reduce(Value.minimum, values)


def _checked(given: _Settings, images: Tensor, sizes: Sequence[Size]) -> Size:
    """End the run unless the settings are whole, and turn the pictures into `sizes`.

    Gives a size that is negative if any picture is resized.
    """
    batch, rows, columns, channels = sizes
    width, height, form = given.width, given.height, given.shared(Header.FORMAT)
    has_colours = given.shared(Header.CONVERSION).not_equal(0) | (_whole(channels) > 1)
    lacks_colours = (given.is_format(InputFormat.YUV400_U8) & has_colours).astype(INT32)
    formats = _least(form - 1, len(InputFormat) - form)
    sides = _least(width - 1, height - 1, LARGEST_SIDE - width, LARGEST_SIDE - height)

    def margins(n: Size) -> dict[str, Value]:
        """Each is negative if its problem is there."""
        (left, top, *crop), pads, resizing = given.window(n), given.padding(n), given.resizing(n)
        made = resizing[2] + pads[2] + pads[3], resizing[3] + pads[0] + pads[1]
        is_odd = (width | height | left | top) & given.is_planar.astype(INT32)
        inside = _least(left, top, width - left - crop[0], height - top - crop[1])
        return {
            "no input format is set: call set_input_aipp": formats,
            f"the source's sides must be from 1 to {LARGEST_SIDE}": sides,
            "create_aipp was given too small a batch": given.shared(Header.COUNT) - _whole(n + 1),
            "a YUV420SP picture's sides, and the start of its crop, must be even": -is_odd,
            "a YUV400 picture has one channel, and no colours to convert": -lacks_colours,
            "the crop does not lie inside the picture": inside,
            "cropping and resizing must leave a pixel": _least(*crop, *resizing) - 1,
            "the size before resizing must be that of the crop": -_distance(resizing[:2], crop),
            f"padding must be from 0 to {WIDEST_PADDING}": _least(
                *pads, *(WIDEST_PADDING - each for each in pads)
            ),
            "in the end the picture must have the network's size": -_distance(
                made, [_whole(columns), _whole(rows)]
            ),
        }

    def facts(n: Size) -> list[Value]:
        change = _distance(given.resizing(n)[:2], given.resizing(n)[2:])
        return [*margins(n).values(), width, height, given.picture_bytes, -change]

    *found, across, down, size, unchanged = _table(batch, facts).reduce("minimum", [0]).sizes()
    for problem, margin in zip(margins(0), found, strict=True):
        known = "; the source is {} wide and {} high, and the network {} by {}"
        require(margin, problem + known, across, down, columns, rows)
    problem = "{} pictures of {} bytes do not fit an input of {}"
    require(images.size - batch * size, problem, batch, size, images.size)
    return unchanged


def _distance(one: Sequence[Value], other: Sequence[Value]) -> Value:
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


class _Samples:
    """Reads the pictures, in any format. A place is counted from the corner of the crop."""

    def __init__(self, images: Tensor, given: _Settings, batch: Size) -> None:
        width, height, step, is_planar = given.width, given.height, given.step, given.is_planar
        is_grey, has_filler = map(given.is_format, (InputFormat.YUV400_U8, InputFormat.XRGB8888_U8))

        # A sample's address is a sum of products, whose factors are the same for a whole channel.
        def factors(c: Size) -> list[Value]:
            channel, swaps = _whole(c), given.shared(Header.RBUV_SWAP).not_equal(0)
            skips = (has_filler & given.shared(Header.AX_SWAP).not_equal(0)).astype(INT32)
            packed = where(is_grey, 0, skips + where(swaps, 2 - channel, channel))
            is_chroma = is_planar & (channel > 0)
            chroma = width * height + where(swaps, 2 - channel, channel - 1)
            first = where(is_chroma, chroma, where(is_planar, 0, packed))
            return [first, is_chroma.astype(INT32), where(is_chroma, 2, step), width * step]

        def corner(n: Size) -> list[Value]:
            return [_whole(n) * given.picture_bytes, *given.window(n)[:2]]

        self._images, self._resizings = images, _table(batch, given.resizing)
        self._factors, self._corners = _table(3, factors), _table(batch, corner)

    def exact(self, n: Size, c: Size, x: Value, y: Value) -> Value:
        first, halving, across, down = (self._factors[c, k] for k in range(4))
        start, left, top = (self._corners[n, k] for k in range(3))
        offset = ((y + top) >> halving) * down + ((x + left) >> halving) * across
        # Within the padding any byte will do.
        index = (start + first + offset).maximum(0).minimum(_whole(self._images.size - 1))
        return self._images[checked_index(index, self._images.size)].astype(INT32)

    def resized(self, n: Size, c: Size, x: Value, y: Value) -> Value:
        """Bilinear between the pixels' centres, and rounded to a level."""
        (left, right, across), (upper, lower, down) = self._taps(n, 0, x), self._taps(n, 1, y)

        def between(first: Value, second: Value, share: Value) -> Value:
            return first.astype(FLOAT32) * (1 - share) + second.astype(FLOAT32) * share

        above, below = (
            between(self.exact(n, c, left, row), self.exact(n, c, right, row), across)
            for row in (upper, lower)
        )
        return (between(above, below, down) + 0.5).astype(INT32)

    def _taps(self, n: Size, axis: int, place: Value) -> tuple[Value, Value, Value]:
        """The two nearest places before resizing, and the share of the second."""
        before, after = (self._resizings[n, k + axis].astype(FLOAT32) for k in (0, 2))
        source = ((place.astype(FLOAT32) + 0.5) * (before / after) - 0.5).maximum(0)
        first, last = floor(source), before - 1
        nearest = (each.minimum(last).astype(INT32) for each in (first, first + 1))
        return next(nearest), next(nearest), source - first


@operator(ours=True)
def DynamicAipp(
    images: Tensor,
    settings: Tensor,
    like: Tensor | None,
    *,
    shape: Ints,
    padding_value: float = 0.0,
    data_format: str = "NCHW",
    dst_type: int = 0,
) -> Tensor:
    """StaticAipp whose settings come with each run, as bytes. `images` is a vector of bytes.

    `shape` is the result's, as [N, H, W, C]. If it has a -1, the empty `like` is [0, N, H, W, C].
    """
    expect_bytes(images, "images", 1)
    expect_bytes(settings, "settings", 1)
    if len(sizes := shape if like is None else like.shape[1:]) != 4 or sizes[3] not in (1, 3):
        raise ShapeError(f"the result must be [N, H, W, C] with 1 or 3 channels, not {[*sizes]}")
    batch, rows, columns, channels = sizes
    spare = settings.size - HEADER_BYTES - PICTURE_BYTES * batch
    require(spare, "settings has {} bytes, too few for {} pictures", settings.size, batch)
    given = _Settings(settings, batch)
    unchanged, samples = _checked(given, images, sizes), _Samples(images, given, batch)

    def conversion(c: Size) -> list[Value]:
        """A channel's row of the matrix, its output bias and its input bias."""
        is_on, is_planar = given.shared(Header.CONVERSION).not_equal(0), given.is_planar
        identity = [where(_whole(c).equal(k), _whole(256), 0) for k in range(3)]
        row = [given.shared(Header.CONVERSION, 1 + 3 * c + k) for k in range(3)]
        after, before = (given.shared(Header.CONVERSION, first + c) for first in (10, 13))
        biases = [where(is_on & ~is_planar, after, 0), where(is_on & is_planar, before, 0)]
        return [*(where(is_on, *pair) for pair in zip(row, identity, strict=True)), *biases]

    def frame(n: Size) -> list[Value]:
        """Where the picture starts within its padding, and its size there."""
        top, _, left, _ = given.padding(n)
        return [left, top, *given.resizing(n)[2:]]

    colours, frames = _table(3, conversion), _table(batch, frame)

    def element(n: Size, c: Size, y: Size, x: Size) -> Value:
        across, down = _whole(x) - frames[n, 0], _whole(y) - frames[n, 1]
        pixel = [
            guard(unchanged, samples.exact(n, k, across, down), samples.resized(n, k, across, down))
            - colours[k, 4]
            for k in range(3)
        ]
        level = converted(pixel, [colours[c, k] for k in range(3)], colours[c, 3])
        mean = given.real(n, Picture.MEAN, c) + given.real(n, Picture.MIN, c)
        value = (level.astype(FLOAT32) - mean) * given.real(n, Picture.VAR_RECI, c)
        is_inside = (across >= 0) & (across < frames[n, 2]) & (down >= 0) & (down < frames[n, 3])
        return where(is_inside, value, padding_value)

    pictures = compute([batch, channels, rows, columns], element)
    return delivered(pictures, numpy_type(dst_type), data_format)
