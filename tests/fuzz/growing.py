"""Building a case at random. Each node is evaluated as it is added, so that the next one fits.

Most inputs are small whole numbers, whose sums are exact in any order. A tensor that is not exact
carries the size of its roundings, and nothing discontinuous is applied to it.
"""

import contextlib
import itertools
import math
import random
from enum import Enum, auto

import ml_dtypes
import numpy as np
from fences import HOST_TARGETS
from onnx import helper

from fuzz import peer
from fuzz.cases import GE_DOMAIN, QUIRKS, Case, Node, Tensor, expose, is_float, is_static
from fuzz.interpreter import MOST_ELEMENTS, TooLarge, interpret
from ge.error import GeError

BOOL, INT32, INT64, FLOAT32 = map(np.dtype, ("bool", "int32", "int64", "float32"))
FLOATS = [*[FLOAT32] * 12, *map(np.dtype, ("float64", "float64", "float16", ml_dtypes.bfloat16))]
TYPES = [*FLOATS, INT32, INT64, *(np.dtype(f"{kind}{n}") for kind in "iu" for n in (1, 2, 4, 8))]
ROUNDING = {"float64": 1e-15, "float32": 1.2e-7, "float16": 1.2e-4, "bfloat16": 1e-3}

SMALL = [1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9]
VECTOR = [12, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 100, 128]
LARGE = [130, 192, 256, 257, 384, 513, 600, 1024, 1100, 4100, 20000]
MIXES_OF_SIZES = [
    [SMALL],
    [SMALL, SMALL, VECTOR[:8]],
    [SMALL, VECTOR],
    [SMALL, VECTOR, [0, 1, 1, 2, 17]],
    [SMALL, [0, 1, 1, 2, 16]],
    [SMALL, VECTOR, LARGE],
    [VECTOR, LARGE[:7]],
]


class Kind(Enum):
    """What an operator does to rounding errors."""

    MOVES = auto()  # adds none
    SUMS = auto()  # adds none to small, round numbers
    ROUNDS = auto()
    JUMPS = auto()  # is discontinuous, so its operands must be exact


class Unsuitable(Exception):
    """The step does not fit the tensors that were drawn for it."""


class Refused(Exception):
    """A node that onnxruntime runs could not be lowered."""


def need(condition):
    if not condition:
        raise Unsuitable


def most_elements(shape):
    return max(map(math.prod, zip(*shape, strict=True)), default=1)


def finite_part(array):
    array = array.astype(np.float64)
    return array[np.isfinite(array)]


def is_round(arrays, limit):
    parts = map(finite_part, arrays)
    return all(abs(x).max(initial=0) <= limit and (x * 4 == np.rint(x * 4)).all() for x in parts)


class Grower(random.Random):
    """With one call all sizes are static. With three, those that differ are symbols."""

    def __init__(self, seed):
        super().__init__(seed)
        self.numbers, self.names = np.random.default_rng(seed), itertools.count()
        self.calls, self.dtype = self.choice([1, 3]), self.choice(TYPES)
        self.pools = self.choice(MIXES_OF_SIZES)
        self.flavour = self.choice(["whole", "whole", "whole", "real", "wild"])
        self.options = {
            "target": self.choice(HOST_TARGETS),
            "winograd": self.random() < 0.9,
            "fusion": self.random() < 0.95,
        }
        self.nodes, self.tensors, self.steps, self.depth = [], [], [], 0
        self.axes = [self.new_axis() for _ in range(4)]
        first = self.choices(self.axes, k=self.choice([1, 2, 2, 2, 3, 3, 4]))
        while most_elements(first) > MOST_ELEMENTS // 4:
            first.pop()
        self.tensors.append(self.fed(self.arrays(first, self.dtype)))

    def grow(self, count):
        goal = len(self.nodes) + count
        for _ in range(10 * count):
            if len(self.nodes) < goal:
                with contextlib.suppress(Unsuitable):
                    self.choice(self.steps)(self)

    def finish(self):
        """Every result that nothing reads is an output, and so are a few other tensors."""
        read = {x for node in self.nodes for x in node.inputs}
        outputs = [x for node in self.nodes for x in node.outputs if x not in read]
        outputs += self.choices(self.tensors, k=self.choice([0, 0, 1, 2]) or not outputs)
        apart = self.choice(["", "", "", "end", "end", "start"])
        options = self.options | {"streams": not apart}
        quirks = {quirk for quirk in QUIRKS if self.coin(0.15)}
        outputs, calls = [*dict.fromkeys(outputs)], [*range(self.calls)]
        return Case(self.nodes, outputs, calls, options, apart, quirks)

    # Leaves

    def coin(self, chance=0.5):
        return int(self.random() < chance)

    def same(self, size):
        return (size,) * self.calls

    def new_axis(self, pool=None):
        sizes = tuple(self.choice(pool or self.choice(self.pools)) for _ in range(self.calls))
        return sizes if self.coin() else self.same(sizes[0])

    def static_axis(self, most=10**6):
        return self.same(min(self.new_axis()[0], most) or 1)

    def arrays(self, shape, dtype, below=None):
        need(most_elements(shape) <= MOST_ELEMENTS)
        shapes = [[sizes[call] for sizes in shape] for call in range(self.calls)]
        if below:
            need(min(below))
            pairs = zip(below, shapes, strict=True)
            return [self.numbers.integers(0, n, shape).astype(dtype) for n, shape in pairs]
        return [self._values(shape, dtype) for shape in shapes]

    def _values(self, shape, dtype):
        low, high = {"b": (0, 2), "u": (0, 5)}.get(dtype.kind, (-3, 4))
        array = np.array(self.numbers.integers(low, high, shape)).astype(dtype)
        if self.flavour == "real" and is_float(dtype):
            return np.array(self.numbers.standard_normal(shape)).astype(dtype)
        if self.flavour == "wild" and dtype != BOOL and array.size:
            if is_float(dtype):
                odd = [np.nan, np.inf, -np.inf, -0.0, 0.5, -2.5]
            else:
                odd = [(ends := np.iinfo(dtype)).min, ends.max, ends.max // 2 + 1, ends.max - 1]
            for _ in range(self.choice([0, 1, 2, 6])):
                array.reshape(-1)[self.randrange(array.size)] = self.choice(odd)
        return array

    def leaf(self, shape, dtype, below=None, constant=0.35):
        """A new input, or perhaps a constant. `below` gives the bound of indices in each call."""
        arrays = self.arrays(shape, dtype, below)
        if all(map(is_static, shape)) and self.coin(constant):
            return self.constant(arrays[below.index(min(below)) if below else 0], dtype)
        return self.fed(arrays)

    def constant(self, values, dtype=INT64):
        return self.tensor([np.array(values).astype(dtype)] * self.calls, is_constant=True)

    def fed(self, values, dtype=None):
        return self.tensor([np.array(each, dtype) for each in values])

    def given(self, values, dtype=INT64):
        """These values, one for each call: as a constant if that can be, or else as an input."""
        is_fixed = all(np.array_equal(each, values[0]) for each in values) and self.coin(0.8)
        return self.constant(values[0], dtype) if is_fixed else self.fed(values, dtype)

    def tensor(self, arrays, **details):
        return Tensor(f"t{next(self.names)}", arrays, **details)

    # Operands

    def pick(self, suits=lambda x: True):
        """Mostly the latest tensor, so that chains grow, but sometimes an older one."""
        need(candidates := list(filter(suits, self.tensors)))
        return candidates[-1] if self.coin(0.6) else self.choice(candidates)

    def number(self, rank=0, suits=lambda x: True):
        return self.pick(lambda x: x.dtype != BOOL and x.rank >= rank and suits(x))

    def real(self, rank=0, suits=lambda x: True):
        return self.number(rank, lambda x: is_float(x.dtype) and suits(x))

    def axis_of(self, x):
        return self.choice([x.rank - 1, self.randrange(x.rank)])

    def shaped(self, shape, suits=lambda x: True):
        """A float tensor that suits and has as many axes as `shape`; or a new one of `shape`."""
        with contextlib.suppress(Unsuitable):
            return self.real(0, lambda x: x.rank == len(shape) and suits(x))
        self.tensors.append(self.fed(self.arrays(shape, self.choice(FLOATS))))
        return self.tensors[-1]

    def partner(self, x, dtype=None):
        """A tensor that broadcasts with `x`."""
        dtype = dtype or x.dtype

        def fits(other):
            axes = zip(x.shape[::-1], other.shape[::-1], strict=False)
            pairs = (pair for ours, theirs in axes for pair in zip(ours, theirs, strict=True))
            return other.dtype == dtype and all(a == b or 1 in (a, b) for a, b in pairs)

        if (known := list(filter(fits, self.tensors))) and self.coin(0.6):
            return self.choice(known)
        shape = []
        for sizes in x.shape[self.choice([0, self.randint(0, x.rank)]) :]:
            sometimes = tuple(self.choice([n, 1]) for n in sizes)
            wider = self.choice(self.axes) if set(sizes) == {1} else sizes
            shape.append(self.choice([sizes, sizes, wider, self.same(1), sometimes]))
        return self.leaf(shape, dtype)

    # Nodes

    def apply(
        self,
        op_type,
        operands,
        kind=Kind.MOVES,
        results=1,
        captured=(),
        is_last=False,
        **attributes,
    ):
        """Add an ONNX operator. An operand is a tensor, None, or the values of a constant.

        Nothing reads a result that `is_last`, so it may be huge, or have a rank for each call.
        """
        need(not (is_last and self.depth))
        operands = [x if isinstance(x, Tensor | None) else self.constant(x) for x in operands]
        inputs = [*filter(None, operands), *captured]
        need(kind is not Kind.JUMPS or not any(x.error for x in inputs))
        outputs = [self.tensor([]) for _ in range(results)]
        names = [x.name if x else "" for x in operands], [x.name for x in outputs]
        node = Node(helper.make_node(op_type, *names, **attributes), inputs, outputs)
        for call in range(self.calls):
            for tensor, array in zip(outputs, self._evaluated(node, call), strict=True):
                tensor.arrays.append(array)
        for tensor in outputs:
            need(is_last or (tensor.rank <= 5 and len({x.ndim for x in tensor.arrays}) == 1))
            if is_float(tensor.dtype):
                need(
                    is_last
                    or all(abs(finite_part(x)).max(initial=0) < 30_000 for x in tensor.arrays)
                )
                tensor.error = self._error(kind, inputs, tensor)
        node.is_portable = peer.is_portable(node)
        self.nodes.append(node)
        self.tensors += [] if is_last else reversed(outputs)
        return outputs[0] if results == 1 else outputs

    def apply_ge(self, name, operands, kind=Kind.MOVES, results=1, **arguments):
        """Add one of GE's operators by its ES function."""
        expose(name)
        return self.apply(
            name, operands, kind, results, domain=GE_DOMAIN, arguments=repr(arguments)
        )

    def _evaluated(self, node, call):
        try:
            return evaluate_node(node, {x: x.arrays[call] for x in node.inputs})
        except TooLarge:
            raise Unsuitable from None
        except GeError as error:
            if peer.accepts(node, call):
                case = Case([node], [], [call])
                raise Refused(f"{error}\n{case}") from None
            raise Unsuitable from None

    @staticmethod
    def _error(kind, inputs, result):
        inherited, own = max(x.error for x in inputs), ROUNDING[result.dtype.name]
        if kind is Kind.MOVES and all(x.dtype == result.dtype for x in inputs if x.error):
            return inherited
        if kind is Kind.JUMPS and result.dtype.itemsize > 2:
            return 0
        limit = {"float16": 2**8, "bfloat16": 2**5}.get(result.dtype.name, 2**14)
        is_exact = kind is not Kind.ROUNDS and not inherited
        if is_exact and all(is_round(x.arrays, limit) for x in [*inputs, result]):
            return 0
        return max(inherited, own)


def evaluate_node(node, values):
    """The results of one node by itself, with static shapes, and with only its small constants."""
    twins = {
        x: Tensor(x.name, [array], is_constant=x.is_constant and array.size < 9)
        for x, array in values.items()
    }
    alone = Case([Node(node.proto, [*twins.values()], node.outputs)], node.outputs, [0])
    return interpret(alone.graph(), [x.arrays[0] for x in alone.inputs])
