"""Fourier transforms and mel filters. A last axis of size 2 holds complex numbers.

They compute in float64, since the small terms of a spectrum are differences of large ones.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from ge._base.symbolic import Size, ceil_divide, is_negative, maximum, minimum
from ge._base.types import FLOAT64
from ge._compiler.loops.arithmetic import cos, expm1, floor, log1p, sin, where
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, compute, full, vector_of
from ge._compiler.loops.values import Value, guard, literal, size_value
from ge.error import ShapeError, UnsupportedError
from ge.graph import DataType
from ge.ops.arrays.joining import Pack
from ge.ops.arrays.padding import padded
from ge.ops.arrays.positions import positions
from ge.ops.core.definition import Float, operator
from ge.ops.maths.casts import Cast
from ge.ops.maths.matmul import BatchMatMul
from ge.ops.nn.layouts import expect_shape

_LONGEST_DIRECT = 32  # a longer transform is split into two shorter ones, if its length allows
_LONGEST_PRIME = 256  # that is transformed directly
_MOST_DOUBLINGS = 11


class _Complex(NamedTuple):
    real: Tensor
    imaginary: Tensor

    def each(self, change: Callable[[Tensor], Tensor]) -> _Complex:
        return _Complex(*map(change, self))

    def times(self, other: _Complex, multiply: Callable[[Tensor, Tensor], Tensor]) -> _Complex:
        (a, b), (c, d) = self, other
        return _Complex(multiply(a, c) - multiply(b, d), multiply(a, d) + multiply(b, c))


_Method = Callable[[_Complex, int], _Complex]


def _roots_of_unity(rows: Size, columns: Size, period: Size, sign: int) -> _Complex:
    """The matrix of `exp(sign * 2j * pi * row * column / period)`."""

    def angle(row: Size, column: Size) -> Value:
        turns = size_value(row * column % period, FLOAT64) / size_value(period, FLOAT64)
        return turns * (sign * 2 * math.pi)

    angles = compute([rows, columns], angle)
    return _Complex(cos(angles), sin(angles))


def _transform(x: _Complex, sign: int) -> _Complex:
    """The DFT along the last axis."""
    if not isinstance(length := x.real.shape[-1], int):
        return _by_convolution(x, sign)
    limit = math.isqrt(length) if length > _LONGEST_DIRECT else 1
    if (rows := next(n for n in range(limit, 0, -1) if n == 1 or length % n == 0)) > 1:
        return _in_two_steps(x, rows, length // rows, sign, _transform, _transform)
    return (_directly if length <= _LONGEST_PRIME else _by_convolution)(x, sign)


def _directly(x: _Complex, sign: int) -> _Complex:
    length = x.real.shape[-1]
    return x.times(_roots_of_unity(length, length, length, sign), BatchMatMul)


def _in_two_steps(
    x: _Complex, rows: Size, columns: Size, sign: int, down: _Method, across: _Method
) -> _Complex:
    """Cooley and Tukey's method, for a length of `rows * columns`."""
    *outer, length = x.real.shape

    def swapped(part: Tensor) -> Tensor:
        return part.transpose([*range(len(outer)), -1, -2])

    x = down(x.each(lambda part: swapped(part.reshape([*outer, rows, columns]))), sign)
    x = x.times(_roots_of_unity(columns, rows, length, sign), Tensor.__mul__)
    x = across(x.each(swapped), sign)
    return x.each(lambda part: swapped(part).reshape([*outer, length]))


def _by_convolution(x: _Complex, sign: int) -> _Complex:
    """Bluestein's method: any DFT is a convolution with a chirp, and that may have any length that
    is large enough. This one has three factors that are about equal."""
    needed = maximum(2 * (length := x.real.shape[-1]) - 1, 1)
    doublings = (2**n * is_negative(4 * 8**n - needed) for n in range(_MOST_DOUBLINGS))
    side = minimum(1 + sum(doublings), needed)
    rest = ceil_divide(needed, side * side)
    size = side * side * rest

    def transform(signal: _Complex, direction: int) -> _Complex:
        def across(part: _Complex, direction: int) -> _Complex:
            return _in_two_steps(part, side, rest, direction, _directly, _directly)

        return _in_two_steps(signal, side, side * rest, direction, _directly, across)

    def chirp(count: Size, distance: Callable[[Size], Size], direction: int) -> _Complex:
        def angle(k: Size) -> Value:
            half_turns = size_value(distance(k) * distance(k) % (2 * length), FLOAT64)
            return half_turns / size_value(length, FLOAT64) * (direction * math.pi)

        angles = compute([count], angle)
        return _Complex(cos(angles), sin(angles))

    forth = chirp(length, lambda k: k, sign)
    padded = x.times(forth, Tensor.__mul__).each(lambda part: _resized(part, size))
    back = chirp(size, lambda k: minimum(k, size - k), -sign).each(lambda part: part.unsqueeze([0]))
    response = transform(back, -1).each(lambda part: part.squeeze([0]))
    sums = transform(transform(padded, -1).times(response, Tensor.__mul__), 1)
    scale = full((), size_value(size, FLOAT64))
    return sums.each(lambda part: _resized(part, length) / scale).times(forth, Tensor.__mul__)


def _resized(x: Tensor, length: Size) -> Tensor:
    """Cut, or padded with zeros, along the last axis."""
    *outer, held = x.shape
    zero = literal(0, x.dtype)
    return compute([*outer, length], lambda *at: guard(held - 1 - at[-1], x[at], zero))


def _mirrored(half: Tensor, length: Size, sign: int) -> Tensor:
    """Extend the first half of a real signal's spectrum by conjugate symmetry.

    `sign` is 1 for the real part and -1 for the imaginary part.
    """
    half = _resized(half, length // 2 + 1)

    def element(*at: Size) -> Value:
        return guard(length // 2 - at[-1], half[at], half[(*at[:-1], length - at[-1])] * sign)

    return compute([*half.shape[:-1], length], element)


def _parts(x: Tensor) -> _Complex:
    if (count := vector_of([x.shape[x.axis(-1)]]).integer()) not in (1, 2):
        raise ShapeError(f"the last axis must have size 1 or 2, not {count}")
    wide, shape = x.astype(FLOAT64), x.shape[:-1]
    parts = [compute(shape, lambda *at, n=n: wide[(*at, n)]) for n in range(count)]
    return _Complex(parts[0], parts[1] if count == 2 else full(shape, literal(0, FLOAT64)))


def _positive(x: Tensor, name: str) -> Size:
    (size,) = x.scalar().sizes()
    require(size - 1, f"{name} must be positive, not {{}}", size)
    return maximum(size, 1)


def _spectrum(x: _Complex, onesided: bool) -> _Complex:
    length = x.real.shape[-1]
    require(length - 1, "the signal is empty")
    return _transform(x, -1).each(
        lambda part: _resized(part, length // 2 + 1 if onesided else length)
    )


@operator(ours=True)
def DFT(
    x: Float, length: Tensor | None, axis: Tensor, *, inverse: bool = False, onesided: bool = False
) -> Float:
    """The discrete Fourier transform along `axis`, of a signal that is cut or padded to `length`.

    The last axis is 1 for real and 2 for complex numbers. With `onesided`, the spectrum is only its
    first half, and its inverse is real.
    """
    if (position := x.axis(axis.integer())) == x.rank - 1:
        raise ShapeError("the last axis holds the parts of a number, so it cannot be transformed")
    order = [*range(position), *range(position + 1, x.rank - 1), position]
    signal, held = _parts(x).each(lambda part: part.transpose(order)), x.shape[position]
    is_half = inverse and onesided
    size = maximum(2 * held - 2, 0) if is_half else held
    size = size if length is None else _positive(length, "length")
    if is_half:
        signal = _Complex(_mirrored(signal.real, size, 1), _mirrored(signal.imaginary, size, -1))
    signal = signal.each(lambda part: _resized(part, size))
    if inverse:
        require(size - 1, "the signal is empty")
        result = _transform(signal, 1).each(lambda part: part / full((), size_value(size, FLOAT64)))
    else:
        result = _spectrum(signal, onesided)
    parts = result.each(lambda part: part.transpose([order.index(a) for a in range(len(order))]))
    return Pack(list(parts[: 1 if is_half else 2]), axis=-1).astype(x.dtype)


@operator(ours=True)
def ShortTimeDFT(
    x: Float, step: Tensor, window: Float | None, length: Tensor | None, *, onesided: bool = True
) -> Float:
    """The DFT of each frame of `length` samples times `window`, with one frame every `step`.

    `x` is (batch, sample, 1 or 2), and the result (batch, frame, frequency, 2). A real
    signal may also be (batch, sample).
    """
    x = x.unsqueeze([2]) if x.rank == 2 else x
    if x.rank != 3 or (window is not None and window.rank != 1):
        raise ShapeError("the signal must have rank 2 or 3, and the window rank 1")
    (batch, samples, _), stride = x.shape, _positive(step, "step")
    size = samples if length is None else _positive(length, "length")
    if window is not None and length is not None:
        require_equal(window.size, size, "the window has {} samples but a frame has {}")
    size = size if window is None else window.size
    require(samples - size, "the signal has {} samples but a frame has {}", samples, size)
    shape = [batch, maximum(samples - size, 0) // stride + 1, size]

    def frames(part: Tensor) -> Tensor:
        framed = compute(shape, lambda b, frame, i: part[b, frame * stride + i])
        return framed if window is None else framed * window.astype(FLOAT64)

    return Pack(list(_spectrum(_parts(x).each(frames), onesided)), axis=-1).astype(x.dtype)


@operator()
def STFT(
    x: Float,
    window: Float | None,
    *,
    hop_length: int = 0,
    win_length: int = 0,
    normalized: bool = False,
    onesided: bool = True,
    return_complex: bool = True,
    n_fft: int,
) -> Float:
    """PyTorch's `stft` of a real signal, without centring: ([batch,] frequency, frame, 2).

    `hop_length` is by default a quarter of `n_fft`. A shorter window lies in the middle of the
    frame. There are no complex types, so `return_complex` must be false.
    """
    if return_complex:
        raise UnsupportedError("complex types are not supported: set return_complex to false")
    length = win_length or n_fft
    if x.rank not in (1, 2) or not 0 < length <= n_fft:
        raise ShapeError("x must have rank 1 or 2, and win_length must be from 1 to n_fft")
    window = full([length], literal(1, x.dtype)) if window is None else window
    before = (n_fft - length) // 2
    sides = {0: (before, n_fft - length - before)}
    window = padded(expect_shape(window, "window", length), sides, literal(0, x.dtype))
    batch, step = x.unsqueeze(range(2 - x.rank)), vector_of([hop_length or n_fft // 4])
    y = ShortTimeDFT(batch, step, window, None, onesided=onesided).transpose([0, 2, 1, 3])
    return (y * n_fft**-0.5 if normalized else y).squeeze(range(2 - x.rank))


@operator(ours=True)
def MelWeightMatrix(
    bands: Tensor,
    length: Tensor,
    sample_rate: Tensor,
    lowest: Tensor,
    highest: Tensor,
    *,
    dtype: DataType = DataType.DT_FLOAT,
) -> Tensor:
    """Triangular filters that are evenly spaced in mels, from `lowest` to `highest` hertz.

    It has a row for each frequency of a one-sided DFT of `length`, and a column for each band.
    """
    (count,), size = bands.scalar().extents(), _positive(length, "length")
    low, high = (log1p(x.scalar().astype(FLOAT64) / 700) for x in (lowest, highest))
    step = (high - low) / full((), size_value(count + 2, FLOAT64))
    points, rate = (x.scalar().astype(FLOAT64) for x in (length, sample_rate))
    start, peak, end = (
        floor((points + 1) * (expm1((positions(count, 0, FLOAT64) + n) * step + low) * 700) / rate)
        for n in range(3)
    )
    row = positions(size // 2 + 1, 1, FLOAT64)
    slope = where(row < peak, (row - start) / (peak - start), (end - row) / (end - peak))
    weights = where(row.equal(peak), 1, where((row > start) & (row < end), slope, 0))
    return Cast(weights, dst_type=dtype)
