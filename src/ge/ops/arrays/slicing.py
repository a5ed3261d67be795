"""Operators that take parts of a tensor."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ge._base.symbolic import (
    LARGEST_SIZE,
    Size,
    ceil_divide,
    clamp,
    equality,
    is_negative,
    maximum,
    minimum,
)
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.stages import Measured
from ge._compiler.loops.tensor import Tensor, compute, constant
from ge.error import ShapeError
from ge.ops.core.definition import Ints, OutputCount, Same, operator


class Span(NamedTuple):
    """The indices `start + step * i` for `i` in `range(length)`."""

    start: Size
    length: Size
    step: int = 1


def take_spans(x: Tensor, spans: dict[int, Span]) -> Tensor:
    """`x` cut down along the axes that `spans` names."""
    whole = [spans.get(axis, Span(0, size)) for axis, size in enumerate(x.shape)]
    return compute(
        [span.length for span in whole],
        lambda *at: x[[span.start + span.step * i for span, i in zip(whole, at, strict=True)]],
    )


def _wrapped(index: Size, size: Size) -> Size:
    return index + size * is_negative(index)


def _python_span(size: Size, begin: Size | None, end: Size | None, step: int) -> Span:
    """What `[begin:end:step]` selects from `size` elements."""
    if step == 0:
        raise ShapeError("a stride is 0")
    low, high = (0, size) if step > 0 else (-1, size - 1)
    start, stop = (low, high) if step > 0 else (high, low)
    start = start if begin is None else _wrapped(begin, size)
    stop = stop if end is None else _wrapped(end, size)
    # Each bound is clamped on one side only, since past the other the slice is empty anyway. That
    # keeps formulas short, and gives `x[1:]` and `x[:-1]` the same size.
    lower, upper = (start, stop) if step > 0 else (stop, start)
    distance = minimum(*(last - first for first in (lower, low) for last in (upper, high)))
    start = maximum(start, low) if step > 0 else minimum(start, high)
    return Span(start, maximum(ceil_divide(distance, abs(step)), 0), step)


def _strided(
    x: Tensor,
    entries: Sequence[Sequence[Size]],
    strides: Sequence[int],
    masks: Sequence[int],
    axes: Sequence[int] | None = None,
) -> Tensor:
    """TensorFlow's strided slice. Bit i of each mask applies to entry i."""
    begin, end = entries
    if not len(begin) == len(end) == len(strides) == len(begin if axes is None else axes):
        raise ShapeError("begin, end, strides and axes differ in length")
    bits = [[bool(mask >> entry & 1) for mask in masks] for entry in range(len(begin))]
    consumed = sum(not (ellipsis or new) for _, _, ellipsis, new, _ in bits)
    if consumed > x.rank or sum(ellipsis for _, _, ellipsis, _, _ in bits) > 1:
        raise ShapeError(f"{len(begin)} indices do not fit rank {x.rank}")
    spans: dict[int, Span] = {}
    removed: list[int] = []
    added: list[int] = []
    axis = 0
    for entry, (open_begin, open_end, ellipsis, new, shrink) in enumerate(bits):
        if ellipsis:
            axis += x.rank - consumed
            continue
        if new:
            added.append(axis + len(added) - len(removed))
            continue
        axis = axis if axes is None else axes[entry]
        size = x.shape[axis]
        if shrink:
            inside = minimum(begin[entry] + size, size - 1 - begin[entry])
            require(inside, "index {} is out of range for size {}", begin[entry], size)
            spans[axis] = Span(_wrapped(begin[entry], size), 1)
            removed.append(axis)
        else:
            first, stop = None if open_begin else begin[entry], None if open_end else end[entry]
            spans[axis] = _python_span(size, first, stop, strides[entry])
        axis += 1
    return take_spans(x, spans).squeeze(removed).unsqueeze(added)


@operator()
def StridedSlice(
    x: Same,
    begin: Tensor,
    end: Tensor,
    strides: Tensor,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Same:
    """`x[begin:end:strides]` on the leading axes, with TensorFlow's masks."""
    masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    return _strided(x, (begin.sizes(), end.sizes()), strides.integers(), masks)


@operator()
def StridedSliceD(
    x: Same,
    *,
    begin: Ints,
    end: Ints,
    strides: Ints,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Same:
    """StridedSlice with its bounds as attributes."""
    masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    return _strided(x, (begin, end), strides, masks)


@operator()
def StridedSliceV2(
    x: Same,
    begin: Tensor,
    end: Tensor,
    axes: Tensor | None,
    strides: Tensor | None,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Same:
    """StridedSlice on the listed `axes`, with strides of 1 by default."""
    if axes is not None and (ellipsis_mask or new_axis_mask):
        raise ShapeError("axes cannot be combined with ellipsis_mask or new_axis_mask")
    masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    entries = begin.sizes(), end.sizes()
    steps = [1] * len(entries[0]) if strides is None else strides.integers()
    return _strided(x, entries, steps, masks, None if axes is None else x.axes(axes.integers()))


@operator(ours=True)
def ClampedSlice(x: Same, begin: Tensor, end: Tensor, axes: Tensor | None, strides: Tensor) -> Same:
    """ONNX's Slice. It differs from StridedSliceV2 only where a stride is negative.

    There a `begin` before the first element is moved to it, and an `end` that is the greatest
    int32 or int64 runs to the first element, as in onnxruntime.
    """
    begins, ends, steps = begin.sizes(), end.sizes(), strides.integers()
    chosen = x.axes(range(len(begins)) if axes is None else axes.integers())
    for entry, (axis, step, _, last) in enumerate(zip(chosen, steps, begins, ends, strict=False)):
        if step < 0:
            size = x.shape[axis]
            begins[entry] = maximum(begins[entry], -size)
            ends[entry] = last - (last + size + 1) * _is_greatest(last)
    return _strided(x, (begins, ends), steps, [0] * 5, chosen)


def _is_greatest(bound: Size) -> Size:
    """1 if `bound` is the largest int32 or int64, else 0.

    Only a constant or a value read from data can be, and those are clamped to `LARGEST_SIZE`.
    """
    if not isinstance(bound, int | Measured):
        return 0
    return 1 - is_negative(maximum(equality(bound, 2**31 - 1), bound - LARGEST_SIZE))


def _block(x: Tensor, offsets: Sequence[Size], lengths: Sequence[Size]) -> Tensor:
    if not len(offsets) == len(lengths) == x.rank:
        raise ShapeError(f"offsets and size must each have {x.rank} entries")
    spans = {}
    for axis, (offset, length, size) in enumerate(zip(offsets, lengths, x.shape, strict=True)):
        taken = maximum(length, (size - offset) * is_negative(length), 0)
        inside = minimum(offset, length + 1, size - offset - taken)
        require(inside, "{} elements from offset {} do not fit size {}", length, offset, size)
        spans[axis] = Span(offset, taken)
    return take_spans(x, spans)


@operator()
def Slice(x: Same, offsets: Tensor, size: Tensor) -> Same:
    """The block of `size` that starts at `offsets`. A size of -1 runs to the end."""
    return _block(x, offsets.sizes(), size.sizes())


@operator()
def SliceD(x: Same, *, offsets: Ints, size: Ints) -> Same:
    """Slice with its bounds as attributes."""
    return _block(x, offsets, size)


def _pieces(x: Tensor, axis: int, lengths: Iterable[Size]) -> list[Tensor]:
    lengths = list(lengths)
    require_equal(sum(lengths), x.shape[axis], "the pieces add up to {} but the axis has size {}")
    pairs = zip(accumulate(lengths, initial=0), lengths, strict=False)
    return [take_spans(x, {axis: Span(start, length)}) for start, length in pairs]


@operator(outputs="*y")
def SplitD(x: Same, *, split_dim: int, num_split: OutputCount) -> list[Same]:
    """Split with its axis as an attribute."""
    size = x.shape[axis := x.axis(split_dim)]
    if num_split < 1:
        raise ShapeError(f"cannot split into {num_split} pieces")
    require(-(size % num_split), "size {} is not a multiple of {}", size, num_split)
    return _pieces(x, axis, [size // num_split] * num_split)


@operator(outputs="*y")
def Split(split_dim: Tensor, x: Same, *, num_split: OutputCount) -> list[Same]:
    """Cuts `x` into equal pieces along `split_dim`."""
    return SplitD(x, split_dim=split_dim.integer(), num_split=num_split)


@operator(outputs="*y")
def SplitV(
    x: Same, size_splits: Tensor, split_dim: Tensor, *, num_split: OutputCount
) -> list[Same]:
    """Cuts `x` into pieces of the given sizes, of which one may be -1."""
    axis, sizes = x.axis(split_dim.integer()), size_splits.sizes()
    for size in sizes:
        require(size + 1, "size {} is negative", size)
    rest = maximum(x.shape[axis] - sum(maximum(size, 0) for size in sizes), 0)
    return _pieces(x, axis, (maximum(size, rest * is_negative(size)) for size in sizes))


@operator(outputs="*y")
def SplitVD(x: Same, *, size_splits: Ints, split_dim: int, num_split: OutputCount) -> list[Same]:
    """SplitV with its sizes and its axis as attributes."""
    sizes, axis = (constant(np.array(each, np.int64)) for each in (size_splits, split_dim))
    return SplitV(x, sizes, axis, num_split=num_split)


@operator(outputs="*y", ours=True)
def Chunk(x: Same, *, axis: int = 0, count: OutputCount) -> list[Same]:
    """Cuts `x` into `count` equal pieces, of which the last may be shorter."""
    size = x.shape[axis := x.axis(axis)]
    length = ceil_divide(size, count)
    return _pieces(x, axis, (clamp(size - length * piece, 0, length) for piece in range(count)))


@operator(outputs="*y")
def Unpack(x: Same, *, num: OutputCount, axis: int = 0) -> list[Same]:
    """The `num` slices of `x` along `axis`, without that axis."""
    return [piece.squeeze([axis]) for piece in _pieces(x, x.axis(axis), [1] * num)]
