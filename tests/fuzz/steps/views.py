"""Operators that rearrange, cut, join and pad, and arithmetic on shapes."""

import math

import numpy as np
from onnx import numpy_helper

from fuzz.growing import Kind, need


def source(g):
    """Starts another branch, which is folded for as long as it stays constant."""
    g.tensors.append(g.leaf(g.choices(g.axes, k=g.randint(0, 3)), g.dtype))


def transpose(g):
    x = g.pick(lambda x: x.rank > 1)
    g.apply("Transpose", [x], perm=g.sample(range(x.rank), x.rank))


def shape_of(g, x):
    """As the compiler can follow it, or now and then as data."""
    if g.coin(0.15):
        return g.fed([array.shape for array in x.arrays], np.int64)
    g.apply("Shape", [x])
    return g.tensors.pop()


def reshape(g):
    """Merge the last axes, and perhaps take the result apart in another way."""
    x = g.pick(lambda x: x.rank)
    first = g.randrange(x.rank)
    totals = [math.prod(array.shape[first:]) for array in x.arrays]
    factor = g.choice([n for n in range(1, 65) if all(total % n == 0 for total in totals)])
    g.apply("Reshape", [x, [0] * first + g.choice([[-1], [factor, -1], [-1, factor]])])


def reshape_like(g):
    x = g.pick()
    sizes = [array.size for array in x.arrays]
    like = g.choice([y for y in g.tensors if [array.size for array in y.arrays] == sizes])
    need(like.rank)
    g.apply("Reshape", [x, shape_of(g, like)], allowzero=1)


def flatten(g):
    x = g.pick(lambda x: x.rank)
    g.apply("Flatten", [x], axis=g.randint(0, x.rank))


def squeeze(g):
    x = g.pick()
    if g.coin(0.4) and any(1 in sizes for sizes in x.shape):
        g.apply("Squeeze", [x], is_last=len({np.squeeze(each).ndim for each in x.arrays}) > 1)
    elif ones := [axis for axis, sizes in enumerate(x.shape) if set(sizes) == {1}]:
        g.apply("Squeeze", [x, [g.choice(ones)]])
    else:
        g.apply("Unsqueeze", [x, [g.randint(0, x.rank)]])


def tile(g):
    x = g.pick(lambda x: x.rank)
    counts = [[g.choice([1, 1, 1, 2, 3, 5]) for _ in x.shape] for _ in x.arrays]
    g.apply("Tile", [x, g.given(counts if g.coin(0.2) else counts[:1] * g.calls)])


def expand(g):
    x = g.pick()
    like = g.partner(x)
    need(like.rank)
    g.apply("Expand", [x, shape_of(g, like)])


def fill(g):
    x = g.pick(lambda x: x.rank)
    value = numpy_helper.from_array(np.array([g.choice([0, 1, 3])]).astype(x.dtype))
    g.apply("ConstantOfShape", [shape_of(g, x)], value=value)


def positions(g):
    """Numbers that the compiler knows as formulas of sizes and indices."""
    x = g.pick(lambda x: x.rank)
    size = g.apply("Gather", [shape_of(g, x), g.axis_of(x)])
    if g.coin(0.4):
        size = g.apply(g.choice(["Add", "Sub", "Mul", "Div", "Mod"]), [size, g.choice([2, 3, -2])])
    if g.coin(0.7):
        ends = [g.choice([0, 0, -2, 3]), size]
        g.apply("Range", g.choice([[*ends, g.choice([1, 1, 2])], [*ends[::-1], -1]]))


def cut(g):
    """The bounds are sometimes data, and so then are the sizes."""
    x = g.pick(lambda x: x.rank)
    axes = g.sample(range(x.rank), g.randint(1, min(2, x.rank)))
    steps = [g.choice([1, 1, 1, 2, 3, -1, -2]) for _ in axes]

    def bounds(axis, step):
        half = max(x.shape[axis]) // 2
        begin, end = g.choice([0, 0, 1, 2, half, -half, -3]), g.choice([2**40, 2**40, -1, half + 2])
        if step > 0:
            return begin, end
        return g.choice([end, end, -half, -4 * half - 3]), g.choice(
            [-(2**40), -(2**40), 0, 2**63 - 1]
        )

    drawn = [[*zip(*map(bounds, axes, steps), strict=True)] for _ in x.arrays]
    begins, ends = zip(*(drawn if g.coin(0.2) else drawn[:1] * g.calls), strict=True)
    g.apply("Slice", [x, g.given(begins), g.given(ends), axes, steps])


def masked_cut(g):
    x = g.pick(lambda x: x.rank)
    count = g.randint(1, x.rank)
    bounds = [g.choices(each, k=count) for each in ([0, 1, -1], [2, 5, -1, 100], [1, 1, 2, -1])]
    names = ["begin_mask", "end_mask", *g.sample(["new_axis_mask", "shrink_axis_mask"], g.coin())]
    g.apply_ge("StridedSlice", [x, *bounds], **{name: g.randrange(2**count) for name in names})


def split(g):
    x = g.pick(lambda x: x.rank)
    axis = g.axis_of(x)
    if g.coin():
        g.apply("Split", [x], results=2, axis=axis, num_outputs=2)
    else:
        sizes = g.given([[n // 3, n - n // 3] for n in x.shape[axis]])
        g.apply("Split", [x, sizes], results=2, axis=axis)


def concat(g):
    x = g.pick(lambda x: x.rank)
    axis, pieces = g.axis_of(x), [x]

    def others(tensor):
        return tensor.dtype, tensor.rank, tensor.shape[:axis], tensor.shape[axis + 1 :]

    for _ in range(g.randint(1, 3)):
        if g.coin():
            pieces.append(g.choice([y for y in g.tensors if others(y) == others(x)]))
        else:
            pieces.append(g.leaf([*x.shape[:axis], g.new_axis(), *x.shape[axis + 1 :]], x.dtype))
    g.apply("Concat", g.sample(pieces, len(pieces)), axis=axis)


def pad(g):
    x = g.number(1)
    mode = g.choice(["constant", "constant", "constant", "reflect", "edge", "wrap"])
    amounts = [0, 0, 0, 1, 2, 5, 16, -1] if mode == "constant" else [0, 0, 1, 2]
    pads = [min(g.choice(amounts), min(n) - 1 if mode != "constant" else 16) for n in 2 * x.shape]
    need(mode == "constant" or min(pads) >= 0)
    g.apply("Pad", [x, g.given([pads] * g.calls), g.constant(2, x.dtype)], Kind.MOVES, mode=mode)


def triangle(g):
    x = g.pick(lambda x: x.rank > 1)
    g.apply("Trilu", [x, g.given([g.choice([0, 1, -2, 17])] * g.calls)], upper=g.coin())


def reverse(g):
    x = g.pick(lambda x: x.rank)
    g.apply_ge("ReverseV2", [x, g.sample(range(x.rank), g.randint(1, x.rank))])


STEPS = [
    source, transpose, transpose, transpose, reshape, reshape, reshape_like, flatten, squeeze, tile,
    expand, fill, positions, cut, cut, masked_cut, split, concat, concat, pad, pad, triangle,
    reverse,
]  # fmt: skip
