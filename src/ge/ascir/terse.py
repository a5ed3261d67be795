"""Kernels as expressions. Axes are matched by name, and views are dense unless they are given.

    kernel = Kernel("softmax")
    row, column = kernel.axes(row="m", column="n")
    x = kernel.input("x", [row, column])
    weights = terse.Exp(x - x.max(column))
    kernel.output("y", weights / weights.sum(column))

Each elementwise operator is a function of this module, under its ASCIR name.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeAlias

from ge._base.symbolic import Size, Symbol
from ge.ascir import ops
from ge.ascir.axes import Axis
from ge.ascir.graphs import HintGraph
from ge.ascir.nodes import Node, Result
from ge.error import GraphError, ShapeError
from ge.graph import DataType, Graph
from ge.graph.checks import expect, expect_list
from ge.graph.types import DataTypeLike, expect_data_type
from ge.ops.ascir.definition import OPERATORS
from ge.ops.ascir.pointwise import ELEMENTWISE

Operand: TypeAlias = "Term | float"


class Kernel:
    """Builds `graph`, a `HintGraph`. Inputs and outputs are numbered in the order of the calls."""

    def __init__(self, name: str = "kernel") -> None:
        self.graph = HintGraph(name)

    def as_graph(self) -> Graph:
        return self.graph.as_graph()

    def size(self, name: str) -> Symbol:
        return self.graph.create_size(name)

    def axis(self, name: str, size: Size | str) -> Axis:
        """A text is the name of a size variable."""
        return self.graph.create_axis(name, self.size(size) if isinstance(size, str) else size)

    def axes(self, /, **sizes: Size | str) -> list[Axis]:
        return [self.axis(name, size) for name, size in sizes.items()]

    def buffer(
        self, name: str, axes: Sequence[Axis], dtype: DataTypeLike = DataType.DT_FLOAT
    ) -> Buffer:
        """A dense input, of which `load` reads any view."""
        node = ops.Data(name)
        node.attr.ir_attr.index, node.y.dtype, node.y.axis = self._count("Data"), dtype, axes
        self.graph.add(node)
        return Buffer(self, node.y)

    def input(
        self, name: str, axes: Sequence[Axis], dtype: DataTypeLike = DataType.DT_FLOAT
    ) -> Term:
        """All of a dense input."""
        return self.buffer(name, axes, dtype).load(axes)

    def output(
        self, name: str, value: Term, strides: Sequence[Size] | None = None, offset: Size = 0
    ) -> None:
        store = self.add("Store", [expect(value, Term, "value")], value.axes, offset=offset)
        store.result.strides = None if strides is None else list(strides)
        node = ops.Output(name)
        node.attr.ir_attr.index = self._count("Output")
        node.x = store.result

    def add(
        self, op: str, operands: Sequence[Term], axes: Sequence[Axis], /, **attributes: object
    ) -> Term:
        """Any operator with one result, which spans `axes`."""
        node = self.node(op, [x.result for x in operands], attributes)
        node.y.axis = axes
        node.y.size = [axis.size for axis in node.y.axis]
        return Term(self, node.y, node.y.axis)

    def node(self, op: str, operands: Sequence[Result], attributes: Mapping[str, object]) -> Node:
        number = len(self.graph.nodes)
        while (name := f"{op}_{number}") in self.graph.nodes:
            number += 1
        node: Node = getattr(ops, op)(name)
        given: Sequence[object] = [operands] if node.definition.takes_list else operands
        if len(given) != len(node.definition.ports):
            raise TypeError(f"{op} takes {len(node.definition.ports)} operands, not {len(given)}")
        for key, value in attributes.items():
            setattr(node.attr.ir_attr, key, value)
        for port, operand in zip(node.definition.ports, given, strict=True):
            setattr(node, port, operand)
        self.graph.add(node)
        return node

    def _count(self, op: str) -> int:
        return sum(node.type == op for node in self.graph.nodes.values())


class Buffer:
    def __init__(self, kernel: Kernel, result: Result) -> None:
        self.kernel, self.result = kernel, result

    def load(
        self, axes: Sequence[Axis], strides: Sequence[Size] | None = None, offset: Size = 0
    ) -> Term:
        """The elements at `offset + sum(index * stride)`. Its own axes have their own strides."""
        term = self.kernel.add("Load", [Term(self.kernel, self.result, ())], axes, offset=offset)
        term.result.strides = None if strides is None else list(strides)
        return term


def _binary(op: str, swapped: bool = False) -> Callable[[Term, Operand], Term]:
    return lambda self, other: apply(op, *((other, self) if swapped else (self, other)))


def _reduction(op: str) -> Callable[..., Term]:
    def reduce(self: Term, *axes: Axis) -> Term:
        """Over these axes, or over all. The result lacks them."""
        reduced = [self.axes[self._position(axis)] for axis in axes] or self.axes
        term = self.kernel.add(op, [self], self.axes)
        term.result.size = [1 if axis in reduced else axis.size for axis in self.axes]
        return Term(self.kernel, term.result, [axis for axis in self.axes if axis not in reduced])

    return reduce


class Term:
    """A value at each point of its axes. `==` stays identity: use `Eq`."""

    __array_ufunc__ = None  # so that a NumPy number on the left leaves the operator to us

    def __init__(self, kernel: Kernel, result: Result, axes: Sequence[Axis]) -> None:
        self.kernel, self.result, self.axes = kernel, result, tuple(axes)

    __add__, __radd__ = _binary("Add"), _binary("Add", True)
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", True)
    __mul__, __rmul__ = _binary("Mul"), _binary("Mul", True)
    __truediv__, __rtruediv__ = _binary("TrueDiv"), _binary("TrueDiv", True)
    __floordiv__, __rfloordiv__ = _binary("FloorDiv"), _binary("FloorDiv", True)
    __mod__, __rmod__ = _binary("Remainder"), _binary("Remainder", True)
    __pow__, __rpow__ = _binary("Pow"), _binary("Pow", True)
    __and__, __rand__ = _binary("BitwiseAnd"), _binary("BitwiseAnd", True)
    __or__, __ror__ = _binary("BitwiseOr"), _binary("BitwiseOr", True)
    __xor__, __rxor__ = _binary("BitwiseXor"), _binary("BitwiseXor", True)
    __lshift__, __rlshift__ = _binary("LShift"), _binary("LShift", True)
    __rshift__, __rrshift__ = _binary("RShift"), _binary("RShift", True)
    __lt__, __le__, __gt__, __ge__ = _binary("Lt"), _binary("Le"), _binary("Gt"), _binary("Ge")
    sum, prod, mean = _reduction("Sum"), _reduction("Prod"), _reduction("Mean")
    max, min, argmax = _reduction("Max"), _reduction("Min"), _reduction("ArgMax")

    def __neg__(self) -> Term:
        return apply("Neg", self)

    def __abs__(self) -> Term:
        return apply("Abs", self)

    def __bool__(self) -> bool:
        raise TypeError("a term has no value until the kernel runs: use Where")

    def __repr__(self) -> str:
        return f"<{self.result.node} over {list(self.axes)}>"

    def astype(self, dtype: DataTypeLike) -> Term:
        term = self.kernel.add("Cast", [self], self.axes)
        term.result.dtype = expect_data_type(dtype, "dtype")
        return term

    def transpose(self, *axes: Axis) -> Term:
        return self if axes == self.axes else self.kernel.add("Transpose", [self], axes)

    def broadcast(self, *axes: Axis) -> Term:
        """Over `axes`, which include its own in any order."""
        return self.kernel.add("Broadcast", [self._ordered_as(axes)], axes)

    def gather(self, axis: Axis, indices: Term, negative_index_support: bool = False) -> Term:
        """The axes of `indices` take the place of `axis`."""
        at, given = self._position(axis), expect(indices, Term, "indices")
        return self.kernel.add(
            "Gather",
            [self._exact(), given._exact()],
            [*self.axes[:at], *given.axes, *self.axes[at + 1 :]],
            axis=at,
            negative_index_support=negative_index_support,
        )

    def split(self, axis: Axis, pieces: Sequence[Axis]) -> list[Term]:
        """Cut along `axis`. Each piece has one of `pieces` in its place."""
        at, node = self._position(axis), self.kernel.node("Split", [self._exact().result], {})
        for port, piece in enumerate(expect_list(pieces, "pieces")):
            node.y[port].axis = [*self.axes[:at], piece, *self.axes[at + 1 :]]
        return [Term(self.kernel, result, result.axis) for result in node.y]

    def __matmul__(self, other: Term) -> Term:
        """The matrix product over the last two axes of each, by position."""
        if min(len(self.axes), len(expect(other, Term, "the right operand").axes)) < 2:
            raise ShapeError(f"{self} and {other} must each have at least 2 axes")
        batch = (self if len(self.axes) >= len(other.axes) else other).axes[:-2]
        axes = [*batch, self.axes[-2], other.axes[-1]]
        op = "BatchMatMul" if batch else "MatMul"
        return self.kernel.add(op, [self._exact(), other._exact()], axes)

    def _position(self, axis: Axis) -> int:
        if expect(axis, Axis, "an axis") not in self.axes:
            raise ShapeError(f"{self} has no axis {axis}")
        return self.axes.index(axis)

    def _ordered_as(self, axes: Sequence[Axis]) -> Term:
        own = [axis for axis in axes if axis in self.axes]
        return self.transpose(*own) if len(own) == len(self.axes) else self

    def _exact(self) -> Term:
        """Without the axes that a reduction left in its view, for operators that count axes."""
        is_exact = self.result.axis == list(self.axes)
        return self if is_exact else self.kernel.add("Transpose", [self], self.axes)


def apply(op: str, /, *operands: Operand, **attributes: object) -> Term:
    """An elementwise operator, over all the axes of its operands. A number takes their type."""
    terms = [operand for operand in operands if isinstance(operand, Term)]
    if not terms:
        raise TypeError(f"{op} needs a Term among its operands")
    kernel, widest_first = terms[0].kernel, sorted(terms, key=lambda term: -len(term.axes))
    axes = list(dict.fromkeys(axis for term in widest_first for axis in term.axes))
    given = [
        x._ordered_as(axes) if isinstance(x, Term) else kernel.add("Scalar", [], [], value=x)
        for x in operands
    ]
    return kernel.add(op, given, axes, **attributes)


def concat(pieces: Sequence[Term], axis: Axis) -> Term:
    """Join terms. `axis` takes the place at which their axes differ, or else add up to it."""
    terms = [expect(piece, Term, "each piece") for piece in expect_list(pieces, "pieces")]
    if len({len(term.axes) for term in terms}) != 1:
        raise ShapeError(f"concat needs pieces of one rank, not {terms}")
    columns = list(zip(*(term.axes for term in terms), strict=True))
    size = expect(axis, Axis, "axis").size
    places = [n for n, column in enumerate(columns) if len(set(column)) > 1] or [
        n for n, column in enumerate(columns) if sum(each.size for each in column) == size
    ]
    if len(places) != 1:
        raise GraphError(f"cannot tell which axis of {terms} becomes {axis}")
    axes = [axis if n == places[0] else own for n, own in enumerate(terms[0].axes)]
    return terms[0].kernel.add("Concat", [term._exact() for term in terms], axes)


def __getattr__(name: str) -> Callable[..., Term]:
    if name not in ELEMENTWISE:
        problem = "is not elementwise" if name in OPERATORS else "is not an ASCIR operator"
        raise AttributeError(f"{name} {problem}")
    return partial(apply, name)
