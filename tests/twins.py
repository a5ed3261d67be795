"""Building a graph at random, with the value that NumPy gives for each of its tensors.

Inputs are small whole numbers, so most results are exact in any order of summation. Where they
are not, a tensor carries a bound on its error, and nothing discontinuous is applied to it.
"""

import contextlib
import math
import random
from dataclasses import dataclass

import ml_dtypes
import numpy as np
from fences import HOST_TARGETS

from ge.es import GraphBuilder, TensorHolder
from ge.es import all as es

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


class TwinGraph(random.Random):
    """With one call all sizes are static. With three, those that differ are symbols."""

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
        self.tensors.append(self.leaf(first, self.dtype))

    def grow(self, steps, count):
        while len(self.tensors) <= count:
            with contextlib.suppress(Unsuitable):
                self.choice(steps)(self)

    def finish(self):
        """Every tensor that nothing reads is an output, and so are a few that are read."""
        self.outputs = [*self.unread, *self.sample(self.tensors, self.choice([0, 0, 1, 2]))]
        self.lines.append(f"outputs = {self.outputs}")
        self.graph = self.builder.build_and_reset([x.holder for x in self.outputs])

    def new_axis(self):
        if self.random() < 0.5:
            return (self.choice(self.choice(self.pools)),) * self.calls
        return tuple(self.choice(self.choice(self.pools)) for _ in range(self.calls))

    def leaf(self, shape, dtype, below=None):
        """A new input, or perhaps a constant. `below` gives the bound of indices in each call."""
        need(most_elements(shape) <= MOST_ELEMENTS)
        unsigned = dtype in ("bool", "uint8")
        bounds = [(0, n) for n in below] if below else [(0, 2) if unsigned else (-3, 4)] * 3
        arrays = [
            self.numbers.integers(*bounds[call], [sizes[call] for sizes in shape])
            for call in range(self.calls)
        ]
        if all(map(is_static, shape)) and self.random() < 0.35:
            return self.constant(arrays[below.index(min(below)) if below else 0], dtype)
        return self.fed(arrays, dtype)

    def constant(self, array, dtype):
        holder = self.builder.create_const(np.asarray(array).astype(numpy_type(dtype)))
        return self._source(holder, [array] * self.calls, dtype, list(np.shape(array)))

    def fed(self, arrays, dtype):
        """An input with these values."""
        shape = zip(*map(np.shape, arrays), strict=True)
        declared = [n[0] if is_static(n) else "n_" + "_".join(map(str, n)) for n in shape]
        index, data_type = len(self.inputs), numpy_type(dtype)
        holder = self.builder.create_input(index, data_type=data_type, shape=declared)
        self.inputs.append(self._source(holder, arrays, dtype, declared))
        return self.inputs[-1]

    def _source(self, holder, arrays, dtype, shape):
        name = f"t{len(self.lines)}"
        values = (
            f"  # {[np.asarray(x).tolist() for x in arrays]}"
            if max(map(np.size, arrays)) < 9
            else ""
        )
        self.lines.append(f"{name} = {holder.node.type}({dtype}, {shape}){values}")
        return Twin(name, holder, dtype, [np.asarray(x).astype(twin_type(dtype)) for x in arrays])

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
