"""TensorFlow's views, padding and indexing."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ge._base.symbolic import Size, is_negative, maximum, nonnegative, product
from ge._base.types import INT64
from ge._compiler.loops.checks import check
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, full
from ge._compiler.loops.values import size_value
from ge.error import ShapeError
from ge.ops.arrays import gathering, padding, positions, scattering, slicing, views
from ge.ops.core.definition import Ints
from ge.ops.cv import blocks
from ge.ops.tensorflow.common import as_tensorflow


@as_tensorflow(views.Reshape)
def reshape(x: Tensor, shape: Tensor, **attributes: Any) -> Tensor:
    """Beside a size of 0, a -1 is what the sizes other than 0 make it. So a batch may be empty."""
    sizes = shape.sizes()
    known = [size for size in sizes if size != -1]
    is_plain = len(known) == len(sizes) - 1 and all(map(nonnegative, known))
    if is_plain and (missing := _missing_size(x.shape, known)) is not None:
        return x.reshape([missing if size == -1 else size for size in sizes])
    return views.Reshape(x, shape, **attributes)


def _missing_size(old: Sequence[Size], known: Sequence[Size]) -> Size | None:
    """None if no size can be 0, or if nothing tells which."""
    if 0 in known:
        return product(maximum(n, 1) for n in old) // product(maximum(n, 1) for n in known)
    shared = Counter[Size](n for n in old if not isinstance(n, int)) & Counter(known)
    total, divisor = (product((Counter(each) - shared).elements()) for each in (old, known))
    if not shared or not isinstance(divisor, int):
        return None
    require(maximum(total, product(shared)) - 1, "a -1 beside a size of 0 is ambiguous")
    return total // divisor


@as_tensorflow(views.Squeeze)
def squeeze(x: Tensor, *, axis: Ints) -> Tensor:
    return views.Squeeze(x, axis=sorted(set(map(x.axis, axis))))


@as_tensorflow(slicing.SplitV)
def split(x: Tensor, size_splits: Tensor, split_dim: Tensor, *, num_split: int) -> list[Tensor]:
    require(1 - sum(map(is_negative, size_splits.sizes())), "size_splits has more than one -1")
    return slicing.SplitV(x, size_splits, split_dim, num_split=num_split)


@as_tensorflow(slicing.StridedSlice)
def strided_slice(x: Tensor, begin: Tensor, end: Tensor, strides: Tensor, **masks: int) -> Tensor:
    single = masks["shrink_axis_mask"] & ~masks["ellipsis_mask"] & ~masks["new_axis_mask"]
    for entry, stride in enumerate(strides.integers()):
        if single >> entry & 1 and stride < 1:
            raise ShapeError(f"entry {entry} is one index, so it cannot have stride {stride}")
    return slicing.StridedSlice(x, begin, end, strides, **masks)


def _pairs(amounts: Tensor) -> Tensor:
    require_equal(amounts.shape[amounts.axis(-1)], 2, "the margins have {} columns instead of {}")
    return amounts


@as_tensorflow(padding.Pad)
def pad(x: Tensor, paddings: Tensor) -> Tensor:
    return padding.Pad(x, _pairs(paddings))


@as_tensorflow(padding.PadV2)
def pad_with(x: Tensor, paddings: Tensor, value: Tensor) -> Tensor:
    return padding.PadV2(x, _pairs(paddings), value)


@as_tensorflow(padding.MirrorPad)
def mirror(x: Tensor, paddings: Tensor, *, mode: str) -> Tensor:
    """There is one mirror image at most."""
    for axis, pair in padding.sides_of(_pairs(paddings).extents(), range(x.rank)).items():
        room = x.shape[axis] - (mode == "REFLECT")
        problem = f"axis {axis} of size {{}} is too short for pads of {{}} and {{}} in mode {mode}"
        require(room - maximum(*pair), problem, x.shape[axis], *pair)
    return padding.MirrorPad(x, paddings, mode=mode)


@as_tensorflow(blocks.SpaceToBatchND)
def space_to_batch(x: Tensor, block_shape: Tensor, paddings: Tensor) -> Tensor:
    return blocks.SpaceToBatchND(x, block_shape, _pairs(paddings))


@as_tensorflow(blocks.BatchToSpaceND)
def batch_to_space(x: Tensor, block_shape: Tensor, crops: Tensor) -> Tensor:
    return blocks.BatchToSpaceND(x, block_shape, _pairs(crops))


@as_tensorflow(positions.Trilu, "MatrixBandPart")
def band(x: Tensor, diagonal: Tensor, *, upper: int) -> Tensor:
    y, (edge,) = positions.Trilu(x, diagonal, upper=upper), diagonal.sizes()
    count, size = (-edge, x.shape[-2]) if upper else (edge, x.shape[-1])
    require(size - count, "a band of {} diagonals does not fit size {}", count, size)
    return y


def _require_elements(x: Tensor, indices: Tensor) -> None:
    require(maximum(x.size - 1, -product(indices.shape[:-1])), "it indexes an empty tensor")


@as_tensorflow(gathering.GatherNd)
def gather_slices(x: Tensor, indices: Tensor, **attributes: Any) -> Tensor:
    _require_elements(x, indices)
    return gathering.GatherNd(x, indices, **attributes)


@as_tensorflow(scattering.TensorScatterUpdate)
def replace_slices(x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    _require_elements(x, indices)
    return scattering.TensorScatterUpdate(x, indices, updates)


@as_tensorflow(scattering.ScatterNd)
def scatter_slices(indices: Tensor, x: Tensor, shape: Tensor) -> Tensor:
    _require_elements(y := scattering.ScatterNd(indices, x, shape), indices)
    return y


@as_tensorflow(gathering.ReverseSequence)
def reverse_sequence(x: Tensor, lengths: Tensor, *, seq_dim: int, batch_dim: int) -> Tensor:
    if min(seq_dim, batch_dim) < 0:
        raise ShapeError(f"seq_dim is {seq_dim} and batch_dim {batch_dim}: neither may be negative")
    y = gathering.ReverseSequence(x, lengths, seq_dim=seq_dim, batch_dim=batch_dim)
    longest = full((), size_value(x.shape[seq_dim]))
    check((lengths >= 0) & (lengths.astype(INT64) <= longest), "a length does not fit seq_dim")
    return y
