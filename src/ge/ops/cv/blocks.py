"""Operators that move blocks of an image into its channels or its batch, and back."""

from ge._base.symbolic import Size, flatten_index, maximum, product, unflatten_index
from ge._compiler.loops.program import require
from ge._compiler.loops.tensor import Tensor, compute
from ge._compiler.loops.values import Value, literal
from ge.error import ShapeError
from ge.ops.arrays.padding import Sides, padded, sides_of
from ge.ops.core.definition import Same, expect_one_of, operator
from ge.ops.nn.layouts import channels_back, image, labelled


def _blocks_in(size: Size, block: Size) -> Size:
    require(block - 1, "a block has size {}", block)
    require(-(size % block), "size {} is not a multiple of {}", size, block)
    return size // block


def _orders(mode: str) -> tuple[list[int], list[int]]:
    """The permutation from [N, H, block, W, block, C] to that of `mode`, and its inverse."""
    expect_one_of("mode", mode, ("DCR", "CRD"))
    order = [0, 1, 3, 2, 4, 5] if mode == "DCR" else [0, 1, 3, 5, 2, 4]
    return order, [order.index(axis) for axis in range(6)]


@operator()
def DepthToSpace(x: Same, *, block_size: int, mode: str = "DCR", data_format: str = "NHWC") -> Same:
    """Spreads channels over square blocks. The new channel varies fastest in DCR, least in CRD."""
    x, (order, inverse) = image(x, data_format), _orders(mode)
    batch, height, width, depth = x.shape
    require(block_size - 1, "a block has size {}", block_size)
    channels = _blocks_in(depth, block_size**2)
    split = [batch, height, block_size, width, block_size, channels]
    y = x.reshape([split[axis] for axis in order]).transpose(inverse)
    shape = [batch, height * block_size, width * block_size, channels]
    return channels_back(y.reshape(shape), data_format)


@operator(ours=True)
def SpaceToDepthV2(
    x: Same, *, block_size: int, mode: str = "DCR", data_format: str = "NHWC"
) -> Same:
    """The inverse of DepthToSpace, in either `mode`."""
    x, (order, _) = image(x, data_format), _orders(mode)
    batch, *sizes, channels = x.shape
    height, width = (_blocks_in(size, block_size) for size in sizes)
    y = x.reshape([batch, height, block_size, width, block_size, channels]).transpose(order)
    return channels_back(y.reshape([batch, height, width, channels * block_size**2]), data_format)


@operator()
def SpaceToDepth(x: Same, *, block_size: int, data_format: str = "NHWC") -> Same:
    """Moves each square block into the channels: the inverse of DepthToSpace in mode DCR."""
    return SpaceToDepthV2(x, block_size=block_size, data_format=data_format)


def _blocks_and_sides(x: Tensor, block_shape: Tensor, amounts: Tensor) -> tuple[list[Size], Sides]:
    """The block for every axis after the batch, and the margins of those that are listed."""
    blocks = block_shape.extents()
    first = 2 if x.format.startswith("NC") and len(blocks) <= x.rank - 2 else 1
    if (rest := x.rank - first - len(blocks)) < 0:
        raise ShapeError(f"block_shape has {len(blocks)} entries but x has rank {x.rank}")
    for block in blocks:
        require(block - 1, "a block has size {}", block)
    sides = sides_of(amounts.extents(), range(first, first + len(blocks)))
    return [*[1] * (first - 1), *blocks, *[1] * rest], sides


@operator()
def SpaceToBatchND(x: Same, block_shape: Tensor, paddings: Tensor) -> Same:
    """Pads with zeros, then makes a batch of each position in a block, as in TensorFlow.

    The blocks cover the axes after N, or after C if the format of `x` starts with NC.
    """
    blocks, sides = _blocks_and_sides(x, block_shape, paddings)
    x, layout = padded(x, sides, literal(0, x.dtype)), x.format

    def element(position: Size, n: Size, *at: Size) -> Value:
        axes = zip(at, blocks, unflatten_index(position, blocks), strict=True)
        return x[(n, *(i * block + offset for i, block, offset in axes))]

    sizes = list(map(_blocks_in, x.shape[1:], blocks))
    y = compute([product(blocks), x.shape[0], *sizes], element)
    return labelled(y.reshape([product(y.shape[:2]), *sizes]), layout)


@operator()
def BatchToSpaceND(x: Same, block_shape: Tensor, crops: Tensor) -> Same:
    """The inverse of SpaceToBatchND: `crops` removes what its `paddings` added."""
    blocks, sides = _blocks_and_sides(x, block_shape, crops)
    batch = _blocks_in(x.shape[0], product(blocks))
    margins = [sides.get(axis, (0, 0)) for axis in range(1, x.rank)]
    sizes = [n * b - sum(pair) for n, b, pair in zip(x.shape[1:], blocks, margins, strict=True)]
    for size in sizes:
        require(size, "the crops leave a size of {}", size)

    def element(n: Size, *at: Size) -> Value:
        axes = [(i + pair[0], block) for i, pair, block in zip(at, margins, blocks, strict=True)]
        position = flatten_index([i % block for i, block in axes], blocks)
        return x[(position * batch + n, *(i // block for i, block in axes))]

    return labelled(compute([batch, *(maximum(size, 0) for size in sizes)], element), x.format)
