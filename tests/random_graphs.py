"""Seeded random graphs, each with the answers that NumPy gives step by step.

`python tests/random_graphs.py FIRST STOP` checks those seeds, and prints each graph that fails.

Inputs are small whole numbers, so most results are exact in any order of summation. Where they
are not, a tensor carries a bound on its error, and nothing discontinuous is applied to it.
To add an operator, write a function of a `RandomGraph` and list it in `STEPS`.
"""

import itertools
import math
import os
import random
import sys
import traceback
from dataclasses import dataclass

import ml_dtypes
import numpy as np
from fences import HOST_TARGETS, run_fenced
from scipy import special

import ge
from ge.es import GraphBuilder, TensorHolder
from ge.es import all as es
from ge.graph.types import data_type_of

# The floats, each with the magnitude up to which it holds every whole number.
WHOLE_UP_TO = {"float32": 2**23, "float64": 2**40, "float16": 2**11, "bfloat16": 2**8}
TYPES = ["float32"] * 10 + [*WHOLE_UP_TO, "int64", "int32", "int32", "int16", "int8", "uint8"]
SMALL_SIZES = [1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9]
VECTOR_SIZES = [12, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 100, 128]
LARGE_SIZES = [130, 192, 256, 257, 384, 513, 600, 1024, 1100, 4100, 20000]
MIXES_OF_SIZES = [
    [SMALL_SIZES, VECTOR_SIZES],
    [SMALL_SIZES, VECTOR_SIZES, [0, 1, 1, 2, 17]],
    [SMALL_SIZES, VECTOR_SIZES, LARGE_SIZES],
    [VECTOR_SIZES, LARGE_SIZES[:7]],
    [VECTOR_SIZES, VECTOR_SIZES, LARGE_SIZES, LARGE_SIZES, [0, 1, 2, 3]],
]
MOST_ELEMENTS = 600_000
ROUNDING = 2e-6


class Unsuitable(Exception):
    """The step does not fit the tensors that were drawn for it."""


def need(condition):
    if not condition:
        raise Unsuitable


def numpy_type(name):
    return np.dtype(getattr(ml_dtypes, name, name))


def twin_type(name):
    return np.dtype("float64" if name in WHOLE_UP_TO else name)


@dataclass(eq=False)
class Twin:
    """A tensor of the graph, and its value in each call."""

    name: str
    holder: TensorHolder
    dtype: str
    arrays: list
    error: float = 0.0

    @property
    def shape(self):
        """For each axis, its size in each call."""
        return list(zip(*(array.shape for array in self.arrays), strict=True))

    @property
    def rank(self):
        return self.arrays[0].ndim

    @property
    def magnitude(self):
        return max(float(np.abs(x.astype(float)).max(initial=0)) for x in self.arrays)

    def __repr__(self):
        return self.name


def is_static(sizes):
    return len(set(sizes)) == 1


def most_elements(shape):
    return max(map(math.prod, zip(*shape, strict=True)), default=1)


def twins_in(arguments):
    nested = (each if isinstance(each, list) else [each] for each in arguments)
    return [x for group in nested for x in group if isinstance(x, Twin)]


def holders(argument):
    if isinstance(argument, list):
        return list(map(holders, argument))
    return argument.holder if isinstance(argument, Twin) else argument


class RandomGraph(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.calls = self.choice([1, 3])
        self.dtype, self.target = self.choice(TYPES), self.choice(HOST_TARGETS)
        self.pools = self.choice(MIXES_OF_SIZES)
        self.builder, self.lines = GraphBuilder(), [f"# {self.target}"]
        self.inputs, self.tensors, self.unread = [], [], {}
        self.axes = [self.new_axis() for _ in range(4)]
        first = self.choices(self.axes, k=self.choice([1, 2, 2, 2, 3, 3, 4]))
        while most_elements(first) > MOST_ELEMENTS:
            first.pop()
        self.tensors.append(self.leaf(first, self.dtype, constant=False))
        favourites = self.choice([self.sample(STEPS, 4), NETWORK_STEPS]) * 6 + STEPS
        wanted = self.randint(2, 14)
        while len(self.tensors) <= wanted:
            try:
                self.choice(favourites)(self)
            except Unsuitable:
                continue
        shared = self.sample(self.tensors, self.choice([0, 0, 1, 2]))
        self.outputs = [*self.unread, *shared]
        self.lines.append(f"outputs = {self.outputs}")
        self.graph = self.builder.build_and_reset([x.holder for x in self.outputs])

    def new_axis(self):
        if self.random() < 0.5:
            return (self.choice(self.choice(self.pools)),) * self.calls
        return tuple(self.choice(self.choice(self.pools)) for _ in range(self.calls))

    def leaf(self, shape, dtype, constant=True, below=None):
        """A new input, or perhaps a constant. `below` gives the bound of indices in each call."""
        need(most_elements(shape) <= MOST_ELEMENTS)
        unsigned = dtype in ("bool", "uint8")
        bounds = [(0, n) for n in below] if below else [(0, 2) if unsigned else (-3, 4)] * 3
        arrays = [
            self.numbers.integers(*bounds[call], [sizes[call] for sizes in shape])
            for call in range(self.calls)
        ]
        name = f"t{len(self.lines)}"
        declared = [n[0] if is_static(n) else "n_" + "_".join(map(str, n)) for n in shape]
        if constant and all(map(is_static, shape)) and self.random() < 0.4:
            arrays = [arrays[below.index(min(below)) if below else 0]] * self.calls
            holder = self.builder.create_const(np.asarray(arrays[0]).astype(numpy_type(dtype)))
        else:
            index, data_type = len(self.inputs), numpy_type(dtype)
            holder = self.builder.create_input(index, data_type=data_type, shape=declared)
        self.lines.append(f"{name} = {holder.node.type}({dtype}, {declared})")
        twin = Twin(name, holder, dtype, [np.asarray(x).astype(twin_type(dtype)) for x in arrays])
        self.inputs += [twin] * (holder.node.type == "Data")
        return twin

    def pick(self, suits=lambda x: True):
        """Mostly the latest tensor, so that chains grow, but sometimes an older one."""
        need(candidates := list(filter(suits, self.tensors)))
        return candidates[-1] if self.random() < 0.6 else self.choice(candidates)

    def number(self, rank=0):
        return self.pick(lambda x: x.dtype != "bool" and x.rank >= rank)

    def with_axis(self, suits=lambda x: True):
        x = self.pick(lambda x: x.rank and suits(x))
        return x, self.choice([x.rank - 1, self.randrange(x.rank)])

    def partner(self, x, dtype=None):
        """A tensor that broadcasts with `x`."""
        dtype = dtype or x.dtype

        def fits(other):
            axes = zip(x.shape[::-1], other.shape[::-1], strict=False)
            pairs = (pair for ours, theirs in axes for pair in zip(ours, theirs, strict=True))
            return other.dtype == dtype and all(a == b or 1 in (a, b) for a, b in pairs)

        if (known := list(filter(fits, self.tensors))) and self.random() < 0.6:
            return self.choice(known)
        shape = []
        for sizes in x.shape[self.choice([0, self.randint(0, x.rank)]) :]:
            sometimes = tuple(self.choice([n, 1]) for n in sizes)
            wider = self.choice(self.axes) if set(sizes) == {1} else sizes
            shape.append(self.choice([sizes, sizes, wider, (1,) * self.calls, sometimes]))
        return self.leaf(shape, dtype)

    def apply(self, name, arguments, reference, dtype=None, error=None, **attributes):
        """Add an operator. `reference` takes the arrays of the tensors among `arguments`."""
        operands = twins_in(arguments)
        dtype = dtype or operands[0].dtype
        error = max(x.error for x in operands) if error is None else error
        calls = zip(*(x.arrays for x in operands), strict=True)
        with np.errstate(all="ignore"):
            arrays = [np.asarray(reference(*each)).astype(twin_type(dtype)) for each in calls]
        need(arrays[0].ndim <= 5 and max(x.size for x in arrays) <= MOST_ELEMENTS)
        twin = Twin(f"t{len(self.lines)}", None, dtype, arrays)
        if dtype in WHOLE_UP_TO:
            need(twin.magnitude <= WHOLE_UP_TO[dtype] and error <= 0.01 * max(1, twin.magnitude))
            twin.error = error and error + ROUNDING * twin.magnitude
        twin.holder = getattr(es, name)(*map(holders, arguments), **attributes)
        texts = [*map(repr, arguments), *(f"{key}={x!r}" for key, x in attributes.items())]
        self.lines.append(f"{twin} = {name}({', '.join(texts)})  # {[x.shape for x in arrays]}")
        self.tensors.append(twin)
        self.unread = {x: None for x in [*self.unread, twin] if x not in operands}
        return twin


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
    shape = g.apply("Shape", [like], np.shape, "int32", 0)
    g.tensors.pop()
    g.apply("Reshape", [x, shape], np.reshape)


def unsqueeze(g):
    x = g.pick()
    axis = g.randint(0, x.rank)
    g.apply("Unsqueeze", [x], lambda x: np.expand_dims(x, axis), axes=[axis])


def tile(g):
    x, axis = g.with_axis()
    counts = [g.choice([2, 3, 5]) if each == axis else 1 for each in range(x.rank)]
    g.apply("Tile", [x, counts], lambda x: np.tile(x, counts))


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
    reduce, reduce, softmax, matmul, matmul,
]  # fmt: skip
NETWORK_STEPS = [binary, binary, smooth, reduce, softmax, matmul, matmul, transpose]


def check(g):
    """Compile a `RandomGraph` once, and compare every output of every call."""
    model = ge.compile(g.graph, threads=3, options={"target": g.target})
    for call, at_end in itertools.product(range(g.calls), (True, False)):
        feeds = [x.arrays[call].astype(numpy_type(x.dtype)) for x in g.inputs]
        for got, twin in zip(run_fenced(model, feeds, at_end), g.outputs, strict=True):
            want, where = twin.arrays[call], f"{twin} in call {call}"
            assert (got.shape, got.dtype.name) == (want.shape, twin.dtype), where
            if twin.error:
                tolerances = 1 / WHOLE_UP_TO[twin.dtype], twin.error
                np.testing.assert_allclose(got.astype(float), want, *tolerances, err_msg=where)
            else:
                np.testing.assert_array_equal(got.astype(want.dtype), want, where)


def passes_alone(g):
    """Check in a child process, so that a crash ends only that."""
    if (child := os.fork()) == 0:
        try:
            check(g)
        except Exception:
            print(traceback.format_exc(-4), flush=True)
            os._exit(1)
        os._exit(0)
    return os.waitpid(child, 0)[1] == 0


if __name__ == "__main__":
    check(RandomGraph(0))  # loads the compiler once for all children
    failures = 0
    for seed in range(*map(int, sys.argv[1:])):
        if not passes_alone(graph := RandomGraph(seed)):
            print(f"Seed {seed} failed:", *graph.lines, "", sep="\n", flush=True)
            failures += 1
    sys.exit(f"{failures} failed" if failures else 0)
