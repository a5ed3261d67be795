"""Seeded random graphs, compared with NumPy.

`python tests/random_graphs.py FIRST STOP [DEVICE]` checks those seeds, and prints what fails.
To add an operator, write a function of a `TwinGraph` and list it in `STEPS`.
"""

import itertools
import math
import os
import signal
import sys
import traceback

import numpy as np
from fences import run_fenced
from scipy import special
from twins import (
    MOST_ELEMENTS,
    ROUNDING,
    TYPES,
    WHOLE_UP_TO,
    TwinGraph,
    most_elements,
    need,
    numpy_type,
)

import ge
from ge.graph.types import data_type_of

MOST_SECONDS = 30


def broadcast_size(*tensors):
    calls = zip(*(x.arrays for x in tensors), strict=True)
    try:
        return max(math.prod(np.broadcast_shapes(*(x.shape for x in each))) for each in calls)
    except ValueError:
        return math.inf


def unary(g):
    x = g.number()
    name, reference = g.choice(
        [("Neg", np.negative), ("Abs", np.abs), ("Relu", lambda x: np.maximum(x, 0))]
    )
    g.apply(name, [x], reference)


def smooth(g):
    x = g.pick(lambda x: x.dtype in WHOLE_UP_TO)
    name, reference = g.choice(
        [("Tanh", np.tanh), ("Erf", special.erf), ("Sigmoid", special.expit)]
    )
    g.apply(name, [x], reference, error=2 * x.error + ROUNDING)


def binary(g):
    x = g.number()
    x, y = g.sample([x, g.partner(x)], 2)
    need(broadcast_size(x, y) <= MOST_ELEMENTS)
    name = g.choice(["Add", "Sub", "Mul", "Maximum", "Minimum"])
    reference = getattr(np, {"Sub": "subtract", "Mul": "multiply"}.get(name, name.lower()))
    scales = (y.magnitude, x.magnitude) if name == "Mul" else (1, 1)
    g.apply(name, [x, y], reference, error=x.error * scales[0] + y.error * scales[1])


def compare(g):
    x = g.pick(lambda x: not x.error)
    y = g.partner(x)
    need(not y.error and broadcast_size(x, y) <= MOST_ELEMENTS)
    name, reference = g.choice([("Less", np.less), ("Equal", np.equal)])
    g.apply(name, [x, y], reference, "bool")


def select(g):
    x = g.pick()
    operands = [g.partner(x, "bool"), x, g.partner(x)]
    need(broadcast_size(*operands) <= MOST_ELEMENTS)
    g.apply("SelectV2", operands, np.where, x.dtype)


def cast(g):
    x, dtype = g.pick(lambda x: not x.error), g.choice([*TYPES, "bool", *[g.dtype] * 10])
    saturates = x.dtype in WHOLE_UP_TO and numpy_type(dtype).kind in "iu"
    bounds = (np.iinfo(dtype).min, np.iinfo(dtype).max) if saturates else None
    reference = (lambda x: np.clip(x, *map(float, bounds))) if saturates else lambda x: x
    g.apply("Cast", [x], reference, dtype, dst_type=int(data_type_of(numpy_type(dtype))))


def transpose(g):
    x = g.pick(lambda x: x.rank > 1)
    order = g.sample(range(x.rank), x.rank)
    g.apply("Transpose", [x, order], lambda x: x.transpose(order))


def reshape(g):
    """Merge some neighbouring axes, and perhaps take the result apart in another way."""
    x = g.pick(lambda x: x.rank)
    first = g.randrange(x.rank)
    stop = g.randint(first + 1, x.rank)
    totals = [math.prod(array.shape[first:stop]) for array in x.arrays]
    factor = g.choice([n for n in range(1, 65) if all(total % n == 0 for total in totals)])
    sizes = g.choice([[-1], [factor, -1], [-1, factor]])

    def reference(x):
        rest = math.prod(x.shape[first:stop]) // math.prod(n for n in sizes if n > 0)
        return x.reshape(*x.shape[:first], *(n if n > 0 else rest for n in sizes), *x.shape[stop:])

    g.apply("Reshape", [x, sizes], reference, axis=first, num_axes=stop - first)


def reshape_like(g):
    x = g.pick()
    sizes = [array.size for array in x.arrays]
    like = g.choice([y for y in g.tensors if [array.size for array in y.arrays] == sizes])
    need(like.rank)
    g.apply("Reshape", [x, shape_of(g, like)], np.reshape)


def shape_of(g, x):
    """As the compiler can follow it, or now and then as data."""
    if g.random() < 0.15:
        return g.fed([array.shape for array in x.arrays], "int32")
    g.apply("Shape", [x], np.shape, "int32", 0)
    return g.tensors.pop()


def unsqueeze(g):
    x = g.pick()
    axis = g.randint(0, x.rank)
    g.apply("Unsqueeze", [x], lambda x: np.expand_dims(x, axis), axes=[axis])


def tile(g):
    x, axis = g.with_axis()
    counts = [g.choice([2, 3, 5]) if each == axis else 1 for each in range(x.rank)]
    g.apply("Tile", [x, counts], lambda x: np.tile(x, counts))


def expand(g):
    x = g.pick()
    like = g.partner(x)
    need(like.rank and broadcast_size(x, like) <= MOST_ELEMENTS)
    shape = shape_of(g, like)
    g.apply("Expand", [x, shape], lambda x, shape: x * np.ones(shape, x.dtype))


def source(g):
    """Starts another branch, which is folded for as long as it stays constant."""
    g.tensors.append(x := g.leaf(g.choices(g.axes, k=g.randint(0, 3)), g.dtype))
    g.unread[x] = None


def positions(g):
    """Numbers that the compiler knows as formulas of sizes and indices."""
    x, axis = g.with_axis()
    size = g.apply("GatherV2", [shape_of(g, x), axis, 0], lambda shape: shape[axis])
    if g.random() < 0.7:
        start, step = g.choice([0, 0, -2, 3]), g.choice([1, 1, 2])
        g.apply("Range", [start, size, step], lambda size: np.arange(start, size, step))


def fed_block(g):
    """A slice whose bounds, and so whose sizes, are data."""
    x = g.pick(lambda x: x.rank)
    offsets = [[g.choice([0, 0, n // 3]) for n in array.shape] for array in x.arrays]
    sizes = [
        [
            g.choice([n - first, n - first, n // 2])
            for n, first in zip(array.shape, own, strict=True)
        ]
        for array, own in zip(x.arrays, offsets, strict=True)
    ]

    def reference(x, offsets, sizes):
        return x[tuple(map(slice, offsets, offsets + sizes))]

    g.apply("Slice", [x, g.fed(offsets, "int64"), g.fed(sizes, "int32")], reference)


def strided_slice(g):
    x = g.pick(lambda x: x.rank)
    axes = g.sample(range(x.rank), g.randint(1, min(2, x.rank)))
    cuts = {}
    for axis in axes:
        half, step = max(x.shape[axis]) // 2, g.choice([1, 1, 1, 2, 3, -1, -2])
        begin, end = g.choice([0, 0, 1, 2, half, -half, -3]), g.choice([2**40, 2**40, -1, half + 2])
        cuts[axis] = slice(begin, end, step) if step > 0 else slice(end, -(2**40), step)
    bounds = [[getattr(cuts[axis], name) for axis in axes] for name in ("start", "stop", "step")]
    key = tuple(cuts.get(axis, slice(None)) for axis in range(x.rank))
    g.apply("StridedSliceV2", [x, *bounds[:2], axes, bounds[2]], lambda x: x[key])


def concat(g):
    x, axis = g.with_axis()

    def others(tensor):
        return tensor.dtype, tensor.rank, tensor.shape[:axis], tensor.shape[axis + 1 :]

    pieces = [x]
    for _ in range(g.randint(1, 3)):
        if g.random() < 0.5:
            pieces.append(g.choice([y for y in g.tensors if others(y) == others(x)]))
        else:
            pieces.append(g.leaf([*x.shape[:axis], g.new_axis(), *x.shape[axis + 1 :]], x.dtype))
    g.shuffle(pieces)
    g.apply("ConcatV2", [pieces, axis], lambda *arrays: np.concatenate(arrays, axis))


def pad(g):
    x = g.number(rank=1)
    amounts = [[g.choice([0, 0, 0, 1, 2, 5, 16]) for _ in range(2)] for _ in range(x.rank)]
    g.apply("PadV2", [x, amounts, 2], lambda x: np.pad(x, amounts, constant_values=2))


def gather(g):
    x, axis = g.with_axis()
    need(min(sizes := x.shape[axis]))
    dtype = g.choice(["int32", "int64"])
    if g.random() < 0.3:
        at = g.leaf([*x.shape[:axis], g.new_axis(), *x.shape[axis + 1 :]], dtype, below=sizes)
        g.apply("GatherElements", [x, at], lambda x, i: np.take_along_axis(x, i, axis), dim=axis)
        return
    shape = g.choices(g.axes, k=g.choice([0, 1, 1, 2]))
    need(most_elements([*x.shape[:axis], *shape, *x.shape[axis + 1 :]]) <= MOST_ELEMENTS)
    g.apply("GatherV2", [x, g.leaf(shape, dtype, below=sizes), axis], lambda x, i: x.take(i, axis))


def computed_gather(g):
    x, axis = g.with_axis()
    at = g.pick(lambda at: at.dtype.startswith("int") and at.magnitude < min(x.shape[axis]))
    need(most_elements([*x.shape[:axis], *at.shape, *x.shape[axis + 1 :]]) <= MOST_ELEMENTS)
    g.apply("GatherV2", [x, at, axis], lambda x, i: x.take(i, axis), negative_index_support=True)


def indices(g):
    g.tensors.append(x := g.leaf(g.choices(g.axes, k=g.randint(1, 2)), "int32"))
    g.unread[x] = None
    g.choice([pad, concat, strided_slice, unary, reshape, computed_gather])(g)
    computed_gather(g)


def sum_error(dtype, terms, magnitude, error):
    if dtype not in WHOLE_UP_TO or (not error and terms * magnitude <= WHOLE_UP_TO["float32"]):
        return 0
    return terms * (error + ROUNDING * magnitude)


def reduce(g):
    x, axis = g.with_axis()
    axes = sorted({axis, *g.sample(range(x.rank), g.choice([0, 0, 1, x.rank]))})
    terms = [math.prod(array.shape[axis] for axis in axes) for array in x.arrays]
    keep = g.random() < 0.6
    name, reference, error = g.choice(
        [("ReduceMax", np.max, x.error), ("ReduceMin", np.min, x.error)]
        + [("ReduceSum", np.sum, sum_error(x.dtype, max(terms), x.magnitude, x.error))] * 3
    )
    need(x.dtype != "bool" if name == "ReduceSum" else min(terms))
    g.apply(
        name,
        [x, axes],
        lambda x: reference(x, tuple(axes), keepdims=keep),
        error=error,
        keep_dims=keep,
    )


def softmax(g):
    x, axis = g.with_axis(lambda x: x.dtype in WHOLE_UP_TO)

    def reference(x):
        return special.softmax(x, axis) if x.size else x

    g.apply("SoftmaxV2", [x], reference, error=2 * x.error + ROUNDING, axes=[axis])


def matmul(g):
    x, swaps = g.number(rank=2), [g.random() < 0.25, g.random() < 0.3]
    side = g.choice([0, 0, 1])  # which operand `x` is

    def depth(tensor, side):
        return tensor.shape[-1 if swaps[side] == side else -2]

    def fits(y):
        alike = y.dtype == x.dtype and y.rank > 1 and y.shape[:-2] in ([], x.shape[:-2])
        return alike and depth(y, 1 - side) == depth(x, side)

    if (known := list(filter(fits, g.tensors))) and g.random() < 0.5:
        y = g.choice(known)
    else:
        batch = [g.choice([n, n, (1,) * g.calls]) for n in x.shape[g.randint(0, x.rank - 2) : -2]]
        matrix = [g.choice([*g.axes, g.new_axis()]), depth(x, side)]
        y = g.leaf(batch + (matrix if swaps[1 - side] == 1 - side else matrix[::-1]), x.dtype)
    free = [t.shape[-2 if swaps[s] == s else -1] for t, s in ((x, side), (y, 1 - side))]
    need(most_elements([*x.shape[:-2], *free]) <= MOST_ELEMENTS)
    need(most_elements([*x.shape, free[1]]) <= 100 * MOST_ELEMENTS)

    def reference(*arrays):
        return np.matmul(*(a.mT if swap else a for a, swap in zip(arrays, swaps, strict=True)))

    error = x.error * y.magnitude + y.error * x.magnitude
    error = sum_error(x.dtype, max(depth(x, side)), x.magnitude * y.magnitude, error)
    operands = [y, x] if side else [x, y]
    g.apply("BatchMatMul", operands, reference, error=error, adj_x1=swaps[0], adj_x2=swaps[1])


STEPS = [
    unary, smooth, binary, binary, binary, compare, select, cast, transpose, transpose, reshape,
    reshape, reshape_like, unsqueeze, tile, strided_slice, strided_slice, concat, pad, gather,
    reduce, reduce, softmax, matmul, matmul, expand, source, positions, fed_block, computed_gather,
    indices,
]  # fmt: skip
NETWORK_STEPS = [binary, binary, smooth, reduce, softmax, matmul, matmul, transpose, reshape]


def random_graph(seed):
    g = TwinGraph(seed)
    favourites = g.choice([g.sample(STEPS, 4), g.sample(STEPS, 6), NETWORK_STEPS])
    g.grow(STEPS + 6 * favourites, g.randint(2, 16))
    g.finish()
    return g


def check(g, device="cpu"):
    """Compile once, and compare every output of every call."""
    model = ge.compile(g.graph, None, 3, device, {"target": g.target})
    for call, at_end in itertools.product(range(g.calls), (True, False)[device != "cpu" :]):
        feeds = [x.arrays[call].astype(numpy_type(x.dtype)) for x in g.inputs]
        for got, twin in zip(run_fenced(model, feeds, at_end), g.outputs, strict=True):
            want, where = twin.arrays[call], f"{twin} in call {call}"
            assert (got.shape, got.dtype.name) == (want.shape, twin.dtype), where
            if twin.error:
                tolerances = 1 / WHOLE_UP_TO[twin.dtype], twin.error
                np.testing.assert_allclose(got.astype(float), want, *tolerances, err_msg=where)
            else:
                np.testing.assert_array_equal(got.astype(want.dtype), want, where)


def passes_alone(g, device):
    """Check in a child process, so that a crash or a hang ends only that."""
    if (child := os.fork()) == 0:
        signal.alarm(MOST_SECONDS)
        try:
            check(g, device)
        except Exception:
            print(traceback.format_exc(-4), flush=True)
            os._exit(1)
        os._exit(0)
    if (code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) < 0:
        print(signal.strsignal(-code))
    return code == 0


if __name__ == "__main__":
    first, stop, device, *_ = [*sys.argv[1:], "cpu"]
    check(random_graph(0), device)  # loads the compiler once for all children
    failures = 0
    for seed in range(int(first), int(stop)):
        if not passes_alone(graph := random_graph(seed), device):
            print(f"Seed {seed} failed:", *graph.lines, "", sep="\n", flush=True)
            failures += 1
    sys.exit(f"{failures} failed" if failures else 0)
