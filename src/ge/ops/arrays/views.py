"""Operators that rearrange elements without computing: each is a substitution of indices."""

from collections.abc import Sequence

from ge._base.symbolic import Size, equality, is_negative, low_of, maximum, minimum, product
from ge._compiler.loops.broadcasting import broadcast_index
from ge._compiler.loops.decisions import decide
from ge._compiler.loops.program import require
from ge._compiler.loops.tensor import Tensor, compute, vector_of
from ge._compiler.loops.values import Value
from ge.error import ShapeError
from ge.ops.core.definition import Ints, Same, operator


def _with_inferred_size(sizes: Sequence[Size], total: Size) -> list[Size]:
    """Replace a -1, wherever it turns out to be, by the size that makes up `total`."""
    open_sizes = [is_negative(size) for size in sizes]
    if all(is_open == 0 for is_open in open_sizes):
        return list(sizes)
    for size in sizes:
        require(size + 1, "size {} is negative", size)
    require(1 - sum(open_sizes), "the shape has more than one -1")
    known = product(map(maximum, sizes, open_sizes))
    require(known - sum(open_sizes), "a -1 beside a size of 0 is ambiguous")
    if known == 0:
        return [maximum(size, 0) for size in sizes]
    if 1 in open_sizes:
        require(-(total % known), "cannot divide {} elements into rows of {}", total, known)
    pairs = zip(sizes, open_sizes, strict=True)
    return [maximum(size, total // known * is_open) for size, is_open in pairs]


@operator()
def Reshape(x: Same, shape: Tensor, *, axis: int = 0, num_axes: int = -1) -> Same:
    """The same elements in `shape`, where one size may be -1.

    `shape` replaces `num_axes` axes starting at `axis`; by default, all of them.
    """
    first = x.axis(axis, extra=1)
    last = x.rank if num_axes == -1 else first + num_axes
    if not first <= last <= x.rank:
        raise ShapeError(f"{num_axes} axes from axis {axis} do not fit rank {x.rank}")
    sizes = _with_inferred_size(shape.sizes(), product(x.shape[first:last]))
    return x.reshape([*x.shape[:first], *sizes, *x.shape[last:]])


@operator(ours=True)
def ReshapeCopyingZeros(x: Same, shape: Tensor) -> Same:
    """Reshape in which a size of 0 stands for the size that `x` has there, as in ONNX."""
    sizes = shape.sizes()
    for axis, (size, own) in enumerate(zip(sizes, x.shape, strict=False)):
        # A size taken from another tensor's shape is used as it is, even when it is 0.
        if size == 0 or low_of(size) < 0:
            sizes[axis] = size + own * (1 - is_negative(equality(size, 0)))
    return x.reshape(_with_inferred_size(sizes, x.size))


@operator()
def Flatten(x: Same, *, axis: int = 1) -> Same:
    """A matrix whose rows are the axes before `axis`."""
    split = axis if axis == x.rank else x.axis(axis)
    return x.reshape([product(x.shape[:split]), product(x.shape[split:])])


@operator()
def FlattenV2(x: Same, *, axis: int = 1, end_axis: int = -1) -> Same:
    """Merges the axes from `axis` to `end_axis`, both included."""
    x = x if x.rank else x.unsqueeze([0])
    first, stop = x.axis(axis), x.axis(end_axis) + 1
    if first >= stop:
        raise ShapeError(f"axis {axis} comes after end_axis {end_axis}")
    return x.reshape([*x.shape[:first], product(x.shape[first:stop]), *x.shape[stop:]])


@operator()
def Squeeze(x: Same, *, axis: Ints = ()) -> Same:
    """Removes the listed axes, which must have size 1; with none listed, all of size 1."""
    if axis:
        return x.squeeze(axis)
    problem = "no axes are listed, so its rank depends on whether a symbolic size is 1"
    differs = (decide(is_negative(equality(size, 1)), problem, usual=1) for size in x.shape)
    return x.squeeze([position for position, is_kept in enumerate(differs) if not is_kept])


@operator()
def SqueezeV3(x: Same, axes: Tensor | None) -> Same:
    """Squeeze with its axes as an input."""
    return Squeeze(x, axis=() if axes is None else axes.integers())


@operator()
def Unsqueeze(x: Same, *, axes: Ints = ()) -> Same:
    """Inserts axes of size 1, which are at `axes` in the result."""
    return x.unsqueeze(axes)


@operator()
def UnsqueezeV3(x: Same, axes: Tensor) -> Same:
    """Unsqueeze with its axes as an input."""
    return x.unsqueeze(axes.integers())


@operator()
def ExpandDims(x: Same, axis: Tensor) -> Same:
    """Inserts one axis of size 1."""
    return x.unsqueeze([axis.integer()])


@operator()
def Transpose(x: Same, perm: Tensor) -> Same:
    """Reorders axes: axis i of the result is axis `perm[i]` of `x`."""
    return x.transpose(perm.integers())


@operator()
def TransposeD(x: Same, *, perm: Ints) -> Same:
    """Transpose with its permutation as an attribute."""
    return x.transpose(perm)


@operator()
def Permute(x: Same, *, order: Ints = (0,)) -> Same:
    """TransposeD in which the axes that `order` leaves out follow the others, as in Caffe."""
    listed = x.axes(order)
    return x.transpose([*listed, *(axis for axis in range(x.rank) if axis not in listed)])


@operator(ours=True)
def ReverseAxes(x: Same) -> Same:
    """Transpose that reverses the order of the axes, whatever the rank."""
    return x.transpose(range(x.rank)[::-1])


@operator(ours=True)
def MoveAxis(x: Same, *, source: int, destination: int) -> Same:
    """Transpose that moves one axis and keeps the order of the others, whatever the rank."""
    return x.move_axis(source, destination)


@operator(ours=True)
def AlignFromAxis(x: Same, other: Tensor, *, axis: int) -> Same:
    """Appends axes of size 1 to `x`, so that it broadcasts against `other` from `axis` on."""
    if x.size == 1:
        return x.scalar()
    missing = other.rank - other.axis(axis) - x.rank
    if missing < 0:
        raise ShapeError(f"{x.rank} axes from axis {axis} do not fit rank {other.rank}")
    return x.unsqueeze(range(x.rank, x.rank + missing))


@operator(ours=True)
def Unfold(x: Same, *, axis: int, size: int, step: int = 1) -> Same:
    """The windows of `size` that start at every `step` of `axis`. A new last axis runs in each."""
    if min(size, step) < 1:
        raise ShapeError(f"size {size} and step {step} must be positive")
    length = x.shape[axis := x.axis(axis)]
    require(length - size, "a window of {} does not fit size {}", size, length)
    count = maximum(length - size, 0) // step + 1
    return compute(
        [*x.shape[:axis], count, *x.shape[axis + 1 :], size],
        lambda *at: x[(*at[:axis], at[axis] * step + at[-1], *at[axis + 1 : -1])],
    )


@operator()
def ReverseV2(x: Same, axis: Tensor) -> Same:
    """Reverses the order of the elements along each axis that `axis` lists."""
    axes = x.axes(axis.integers())
    return compute(
        x.shape, lambda *at: x[[x.shape[a] - 1 - i if a in axes else i for a, i in enumerate(at)]]
    )


@operator()
def Expand(x: Same, shape: Tensor) -> Same:
    """Broadcasts `x` and `shape` against each other."""
    return x.broadcast(shape.extents())


@operator()
def BroadcastTo(x: Same, shape: Tensor) -> Same:
    """Broadcasts `x` to exactly `shape`."""
    return broadcast_to(x, shape.extents())


def broadcast_to(x: Tensor, sizes: Sequence[Size]) -> Tensor:
    if len(sizes) < x.rank:
        raise ShapeError(f"cannot broadcast rank {x.rank} to rank {len(sizes)}")
    for size, wanted in zip(x.shape[::-1], sizes[::-1], strict=False):
        fits = maximum(equality(size, wanted), equality(size, 1))
        require(fits, "cannot broadcast size {} to {}", size, wanted)
    return compute(sizes, lambda *at: x[broadcast_index(at, tuple(sizes), x.shape)])


@operator(ours=True)
def StridedView(x: Same, sizes: Tensor, strides: Tensor, offset: Tensor) -> Same:
    """PyTorch's `as_strided` of the last axis, which becomes axes of `sizes`. Element `i` of
    those is the one at `offset + sum(i * strides)`."""
    shape, steps, (start,) = sizes.extents(), strides.extents(), offset.scalar().sizes()
    if len(shape) != len(steps):
        raise ShapeError(f"there are {len(shape)} sizes but {len(steps)} strides")
    outer, length = x.shape[: x.axis(-1)], x.shape[-1]
    last = start + sum((size - 1) * step for size, step in zip(shape, steps, strict=True))
    is_empty = -product(shape)
    problem = "elements {} to {} do not lie within size {}"
    require(maximum(minimum(start, length - 1 - last), is_empty), problem, start, last, length)

    def element(*at: Size) -> Value:
        moves = (i * step for i, step in zip(at[len(outer) :], steps, strict=True))
        return x[(*at[: len(outer)], start + sum(moves))]

    return compute([*outer, *shape], element)


@operator()
def AsStrided(x: Same, size: Tensor, stride: Tensor, storage_offset: Tensor) -> Same:
    """PyTorch's `as_strided` of the elements of `x` in row-major order."""
    return StridedView(x.reshape([x.size]), size, stride, storage_offset)


@operator()
def Tile(x: Same, multiples: Tensor) -> Same:
    """Repeats `x` along each axis."""
    counts = multiples.extents()
    if len(counts) != x.rank:
        raise ShapeError(f"{len(counts)} multiples were given for rank {x.rank}")
    shape = [size * count for size, count in zip(x.shape, counts, strict=True)]
    return compute(shape, lambda *at: x[[i % n for i, n in zip(at, x.shape, strict=True)]])


@operator()
def TileD(x: Same, *, multiples: Ints) -> Same:
    """Tile with its multiples as an attribute."""
    return Tile(x, vector_of(multiples))
