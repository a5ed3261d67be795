"""The tensors that operator definitions compute with. Each operation adds a stage."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Self

import numpy as np

from ge._base.limits import LARGEST_RANK
from ge._base.symbolic import (
    Expression,
    Index,
    Size,
    flatten_index,
    maximum,
    minimum,
    product,
    unflatten_index,
    variables_of,
)
from ge._base.types import INT64, INTEGERS, Array, DType, working_type
from ge._compiler.loops.arithmetic import Arithmetic
from ge._compiler.loops.broadcasting import broadcast_index, broadcast_shapes
from ge._compiler.loops.folding import SMALL
from ge._compiler.loops.program import current_program, require, require_equal
from ge._compiler.loops.stages import Constant, Input, Reduction, Stage, indices_over
from ge._compiler.loops.values import Source, Value, as_size, choose, literal, lookup, size_value
from ge.error import DataTypeError, GeError, GraphError, ShapeError


class NotConstantError(GeError):
    """Something that decides the code itself, such as an axis, is not known while compiling."""

    def __init__(self, message: str, inputs: Iterable[Input] = (), size: Size = 0) -> None:
        """Specialising on the values of `inputs`, or on `size`, would resolve the error."""
        super().__init__(message)
        self.inputs, self.symbols = list(inputs), {str(symbol) for symbol in variables_of(size)}


class Tensor(Arithmetic):
    """A symbolic tensor. Indexing it with sizes gives one element, as a `Value`."""

    def __init__(
        self,
        source: Source,
        exact: Array | None = None,
        format: str = "ND",
        variable: str | None = None,
    ) -> None:
        self.source, self.shape, self.dtype = source, source.shape, source.dtype
        self.exact = exact  # a Python literal's value, before it was rounded to a type
        self.format = format  # a label for the axes, such as "NCHW"; elementwise results keep it
        self.variable = variable  # the name of the variable that it refers to

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Size:
        return product(self.shape)

    def __getitem__(self, indices: Size | Sequence[Size]) -> Value:
        indices = tuple(indices) if isinstance(indices, Sequence) else (indices,)
        return self.source[
            tuple(0 if n == 1 else as_index(i) for i, n in zip(indices, self.shape, strict=True))
        ]

    __iter__ = None  # or Python would index it without end

    def __repr__(self) -> str:
        return f"{self.dtype}[{', '.join(map(str, self.shape))}]"

    @classmethod
    def apply(cls, primitive: str, *operands: Self | float) -> Self:
        def element(*values: Value) -> Value:
            remaining = iter(values)
            mixed = [next(remaining) if isinstance(x, Tensor) else x for x in operands]
            return Value.apply(primitive, *mixed)

        result = pointwise(element, *(x for x in operands if isinstance(x, Tensor)))
        return cls(result.source, format=result.format)

    def astype(self, dtype: DType) -> Tensor:
        if self.exact is not None:
            return constant(self.exact).astype(dtype)
        return pointwise(lambda x: x.astype(dtype), self)

    def bitcast(self, dtype: DType) -> Tensor:
        return pointwise(lambda x: x.bitcast(dtype), self)

    # Axes

    def axis(self, axis: int, extra: int = 0) -> int:
        """A possibly negative axis as a position, in a rank that is larger by `extra`."""
        rank = self.rank + extra
        if not -rank <= axis < rank:
            raise ShapeError(f"axis {axis} is out of range for rank {rank}")
        return axis % rank

    def axes(self, axes: Iterable[int], extra: int = 0) -> list[int]:
        positions = [self.axis(axis, extra) for axis in axes]
        if len(set(positions)) < len(positions):
            raise ShapeError(f"axes {positions} name one axis twice")
        return positions

    # Views

    def reshape(self, shape: Sequence[Size]) -> Tensor:
        problem = "cannot reshape {} elements into a shape of {}"
        require_equal(self.size, product(shape), problem)
        if self.size == 0:
            return full(shape, literal(0, self.dtype))
        # Axes that stay take no part, since a division by their open sizes would remain.
        pairs = zip(reversed(shape), reversed(self.shape), strict=False)
        kept = len([*itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)])
        new, old = shape[: len(shape) - kept], self.shape[: self.rank - kept]

        def element(*at: Size) -> Value:
            return self[*unflatten_index(flatten_index(at[: len(new)], new), old), *at[len(new) :]]

        return compute(shape, element)

    def transpose(self, permutation: Sequence[int]) -> Tensor:
        order = self.axes(permutation)
        if len(order) != self.rank:
            raise ShapeError(f"{list(permutation)} is not a permutation of {self.rank} axes")
        shape = [self.shape[axis] for axis in order]
        return compute(shape, lambda *at: self[[at[order.index(a)] for a in range(self.rank)]])

    def move_axis(self, source: int, destination: int) -> Tensor:
        order = [axis for axis in range(self.rank) if axis != self.axis(source)]
        order.insert(self.axis(destination), self.axis(source))
        return self.transpose(order)

    def flip(self, axis: int) -> Tensor:
        last = self.shape[axis := self.axis(axis)] - 1
        return compute(self.shape, lambda *at: self[(*at[:axis], last - at[axis], *at[axis + 1 :])])

    def row(self, index: Size) -> Tensor:
        """The slice at an index of the first axis."""
        count = self.shape[0]
        require(minimum(index, count - 1 - index), "there is no row {} among {}", index, count)
        return self.trusted_row(index)

    def trusted_row(self, index: Size) -> Tensor:
        """`row` without the bounds check, for a loop body that is lowered even for zero rows."""
        return compute(self.shape[1:], lambda *at: self[(index, *at)])

    def unsqueeze(self, axes: Sequence[int]) -> Tensor:
        added, sizes = self.axes(axes, len(axes)), iter(self.shape)
        shape = [1 if axis in added else next(sizes) for axis in range(self.rank + len(added))]
        return compute(shape, lambda *at: self[[i for a, i in enumerate(at) if a not in added]])

    def squeeze(self, axes: Sequence[int]) -> Tensor:
        removed = self.axes(axes)
        for axis in removed:
            require_equal(self.shape[axis], 1, f"axis {axis} has size {{}}, not {{}}")
        kept = [axis for axis in range(self.rank) if axis not in removed]
        return compute(
            [self.shape[axis] for axis in kept],
            lambda *at: self[[at[kept.index(a)] if a in kept else 0 for a in range(self.rank)]],
        )

    def broadcast(self, shape: Sequence[Size]) -> Tensor:
        """Broadcast against `shape`; the result may be larger than either."""
        result = broadcast_shapes(self.shape, tuple(shape))
        return compute(result, lambda *at: self[broadcast_index(at, result, self.shape)])

    # Reductions

    def reduce(self, combiner: str, axes: Iterable[int], keepdims: bool = False) -> Tensor:
        reduced = sorted(self.axes(axes))
        kept = [axis for axis in range(self.rank) if axis not in reduced]
        order = [*kept, *reduced]
        result = reduce_over(
            combiner,
            [self.shape[axis] for axis in kept],
            [self.shape[axis] for axis in reduced],
            lambda *at: self[[at[order.index(axis)] for axis in range(self.rank)]],
        )
        return result.unsqueeze(reduced) if keepdims else result

    def sum(self, axes: Iterable[int], keepdims: bool = False) -> Tensor:
        return self.reduce("add", axes, keepdims)

    def max(self, axes: Iterable[int], keepdims: bool = False) -> Tensor:
        return self.reduce("maximum", axes, keepdims)

    def mean(self, axes: Sequence[int], keepdims: bool = False) -> Tensor:
        count = product(self.shape[axis] for axis in self.axes(axes))
        # The count fits neither a small integer nor, exactly, a 16-bit float.
        terms = self.astype(INT64) if self.dtype in INTEGERS and self.dtype.itemsize < 8 else self
        divisor = size_value(count, working_type(terms.dtype))
        mean = pointwise(lambda total: total / divisor, terms.sum(axes, keepdims))
        return mean if terms is self else mean.astype(self.dtype)

    # Small integer tensors that describe other tensors

    def sizes(self) -> list[Size]:
        """The elements as sizes. Those that depend on data become symbols that a kernel defines."""
        known = self._known_sizes()
        if None not in known:
            return [size for size in known if size is not None]
        measured = current_program().measure(self.astype(INT64).source, len(known))
        return [late if size is None else size for size, late in zip(known, measured, strict=True)]

    def extents(self) -> list[Size]:
        """The elements as the sizes of a shape, so none may be negative."""
        sizes = self.sizes()
        for size in sizes:
            require(size, "size {} is negative", size)
        return [maximum(size, 0) for size in sizes]

    def integers(self) -> list[int]:
        """The elements, which must be known to compile: axes, for example."""
        known = self._known_sizes()
        if not all(isinstance(size, int) for size in known):
            problem = f"the values of a {self} operand must be known while compiling"
            raise NotConstantError(problem, inputs_behind(self.source))
        return [size for size in known if isinstance(size, int)]

    def integer(self) -> int:
        return self.scalar().integers()[0]

    def scalar(self) -> Tensor:
        require_equal(self.size, 1, "an operand has {} elements where {} is expected")
        return self.reshape(())

    def _known_sizes(self) -> list[Size | None]:
        count = self.size
        if not isinstance(count, int):
            problem = f"the length of a {self} operand must be known while compiling"
            raise NotConstantError(problem, inputs_behind(self.source), count)
        if count and self.dtype not in INTEGERS:
            raise DataTypeError(f"sizes and axes must be integers, not {self.dtype}")
        if count > SMALL and not isinstance(self.source, Constant):
            raise ShapeError(f"a {self} operand is too long to hold sizes or axes")
        return [as_size(self[unflatten_index(i, self.shape)]) for i in range(count)]


def as_index(index: object) -> Size:
    if isinstance(index, int | Expression):
        return index
    if isinstance(index, np.integer):
        return int(index)
    hint = ": one that comes from data needs checked_index" * isinstance(index, Value)
    raise GraphError(f"an index or a size must be an integer, not {index!r}{hint}")


def inputs_behind(source: Source) -> list[Input]:
    """The inputs whose values a source depends on."""
    seen, pending = {source}, [source]
    while pending:
        if isinstance(stage := pending.pop(), Stage):
            fresh = {load.source for load in stage.loads} - seen
            seen |= fresh
            pending += fresh
    return [each for each in seen if isinstance(each, Input)]


def compute(shape: Sequence[Size], element: Callable[..., Value]) -> Tensor:
    """The tensor whose element at each index is `element(*index)`."""
    return reduce_over("add", shape, (), element)


def reduce_over(
    combiner: str, shape: Sequence[Size], extents: Sequence[Size], term: Callable[..., Value]
) -> Tensor:
    """The tensor whose element combines `term(*index, *inner)` over every `inner` in `extents`."""
    if len(shape) > LARGEST_RANK:
        raise ShapeError(f"rank {len(shape)} is above the limit of {LARGEST_RANK}")
    body = term(*(indices := indices_over([*shape, *extents])))
    read = body.variables | variables_of(*shape, *extents)
    if any(isinstance(x, Index) and x.position >= len(indices) for x in read):
        raise GraphError("a tensor cannot depend on the indices of a formula around it")
    reduction = Reduction(combiner, tuple(extents)) if any(n != 1 for n in extents) else None
    if 0 in shape:  # nothing is computed, so nothing that it reads is needed
        body, reduction = literal(0, body.dtype), None
    elif reduction and 0 in extents:
        body, reduction = reduction.identity(body.dtype), None
    return Tensor(current_program().stage(tuple(shape), body, reduction))


def pointwise(function: Callable[..., Value], *tensors: Tensor) -> Tensor:
    """A scalar function of tensors that broadcast against each other."""
    shape = broadcast_shapes(*(tensor.shape for tensor in tensors))
    result = compute(
        shape, lambda *at: function(*(x[broadcast_index(at, shape, x.shape)] for x in tensors))
    )
    return Tensor(result.source, format=common_format(x for x in tensors if x.rank == len(shape)))


def common_format(tensors: Iterable[Tensor]) -> str:
    """The format that the tensors agree on, ignoring "ND"; otherwise "ND"."""
    formats = {x.format for x in tensors} - {"ND"}
    return formats.pop() if len(formats) == 1 else "ND"


def constant(array: Array) -> Tensor:
    return Tensor(current_program().constant(np.asarray(array), array.dtype))


def full(shape: Sequence[Size], value: Value) -> Tensor:
    return compute(shape, lambda *at: value)


def vector_of(sizes: Sequence[Size], dtype: DType = INT64) -> Tensor:
    values = [size_value(size, dtype) for size in sizes] or [literal(0, dtype)]
    return compute([len(sizes)], lambda i: choose(i, range(len(values)), values))


def checked_index(index: Value, extent: Size, wraps: bool = False) -> Size:
    """An index that comes from data. Using one outside `extent` is an error at run time."""
    program = current_program()
    culprit = program.origin.template("index {} is out of range for size {}")
    return lookup(index, extent, wraps, program.culprits.setdefault((index, extent), culprit))


def gathered(index: Value, extent: Size, wraps: bool, element: Callable[[Size], Value]) -> Value:
    """`element` at a checked index. The check stays even if `element` has no use for the index."""
    checked = checked_index(index, extent, wraps)
    return Value.apply("after", element(checked), size_value(checked))
