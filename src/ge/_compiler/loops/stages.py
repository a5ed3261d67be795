"""The three kinds of tensor in a program: inputs, constants and computed stages."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

from ge._base.concurrency import cached_property
from ge._base.symbolic import (
    LARGEST_SIZE,
    Index,
    Shape,
    Size,
    Symbol,
    Variable,
    flatten_index,
    product,
    variables_of,
)
from ge._base.types import Array, DType, extremes
from ge._compiler.loops.values import (
    Guard,
    Load,
    Source,
    Value,
    literal,
    loads_in,
    next_serial,
    rewrite,
    walk,
)

_MOST_CASES = 8


def indices_over(shape: Sequence[Size], first: int = 0) -> Shape:
    """One variable per axis, named by its position. An axis of extent 1 is simply 0."""
    return tuple(
        0 if extent == 1 else Index(position, extent)
        for position, extent in enumerate(shape, first)
    )


def binding(variables: Shape, values: Shape) -> dict[Variable, Size]:
    """The substitution that puts `values` for the result of `indices_over`."""
    pairs = zip(variables, values, strict=True)
    return {variable: value for variable, value in pairs if isinstance(variable, Variable)}


def case_indices(formulas: Sequence[Value], indices: Iterable[Size]) -> list[Index]:
    """The short axes that only choose among formulas of the same elements, as the rows of a small
    matrix do. Computing all of their cases together reads those elements once."""
    short = [x for x in indices if isinstance(x, Index) and x.extent in range(_MOST_CASES + 1)]
    if not short:
        return []
    values = list(walk(*formulas))
    used = variables_of(*(size for x in values if not isinstance(x, Guard) for size in x.sizes))
    guards = [x for x in values if isinstance(x, Guard) and not used >= variables_of(*x.sizes)]
    sharing = (x for x in guards if set(loads_in(x.operands[0])) & set(loads_in(x.operands[1])))
    tested = variables_of(*(x.sizes[0] for x in sharing))
    return [index for index in short if index in tested and index not in used]


class Input(Source):
    """A tensor that the caller provides."""

    def __init__(self, name: str, shape: Shape, dtype: DType) -> None:
        super().__init__(shape, dtype)
        self.name = name

    @property
    def storage_type(self) -> DType:
        return self.dtype


class Packed(NamedTuple):
    """Bytes that hold fields of so many bits, lowest first."""

    array: Array
    bits: int


class Constant(Source):
    """A known tensor. A folded 16-bit float keeps its unrounded float32 array."""

    def __init__(self, array: Array, dtype: DType, packed: Packed | None = None) -> None:
        """`packed` is what the memory behind `array` was unpacked from."""
        super().__init__(array.shape, dtype)
        self.array, self.packed = array, packed
        self.origin_size = array.size  # of the largest of the graph's constants that it is from

    @property
    def storage_type(self) -> DType:
        return self.array.dtype

    def known_element(self, indices: Shape) -> Value | None:
        # An index may be out of range on the side of a guard that is never taken.
        pairs = zip(indices, self.array.shape, strict=True)
        at = tuple(i for i, extent in pairs if isinstance(i, int) and 0 <= i < extent)
        return literal(self.array[at], self.dtype) if len(at) == len(indices) else None


class Reduction(NamedTuple):
    """Combine a stage's body over `extents`, with the primitive `combiner`, in any order."""

    combiner: str
    extents: Shape

    def identity(self, dtype: DType) -> Value:
        lowest, highest = extremes(dtype)
        neutral = {"add": 0, "multiply": 1, "maximum": lowest, "minimum": highest}
        return literal(neutral[self.combiner], dtype)


class Stage(Source):
    """A computed tensor: `body` is its element at `indices`, reduced over `reduced` if any."""

    def __init__(self, shape: Shape, body: Value, reduction: Reduction | None = None) -> None:
        super().__init__(shape, body.dtype)
        self.body, self.reduction = body, reduction
        self.indices = indices_over(shape)
        self.reduced = indices_over(reduction.extents, len(shape)) if reduction else ()
        self.nodes: tuple[str, ...] = ()  # the names of the graph nodes that it came from
        self.why_not_inlined = ""
        self.elements: tuple[Value, ...] | None = None  # known for small tensors, such as shapes

    @classmethod
    def copy_of(cls, source: Source) -> Stage:
        """A new stage with the same elements, for when a tensor needs memory of its own."""
        copy = cls(source.shape, source[indices_over(source.shape)])
        return copy.named(source.nodes if isinstance(source, Stage) else ())

    def named(self, nodes: Iterable[str]) -> Self:
        self.nodes = tuple(dict.fromkeys(nodes))
        return self

    def rewritten(self, load: Callable[[Source, Shape], Value]) -> Stage:
        """A new stage, with each load replaced by what `load` returns."""
        stage = Stage(self.shape, rewrite(self.body, load=load), self.reduction)
        stage.why_not_inlined = self.why_not_inlined
        return stage.named(self.nodes)

    @cached_property
    def loads(self) -> list[Load]:
        return loads_in(self.body)

    @property
    def producers(self) -> list[Stage]:
        sources = dict.fromkeys(load.source for load in self.loads)
        return [source for source in sources if isinstance(source, Stage)]

    @property
    def variables(self) -> list[Index]:
        """The indices that the body is evaluated over: the stage's own, then the reduced."""
        return [index for index in (*self.indices, *self.reduced) if isinstance(index, Index)]

    @cached_property
    def cases(self) -> list[Index]:
        return case_indices([self.body], self.indices)

    @property
    def divisible_axes(self) -> list[int]:
        """The axes along which a kernel may cut it into tiles."""
        indices = enumerate(self.indices)
        return [axis for axis, x in indices if isinstance(x, Index) and x not in self.cases]

    @cached_property
    def volume(self) -> Size:
        """How many times the body is evaluated."""
        return product(self.shape) * self.terms

    @property
    def terms(self) -> Size:
        """How many values make one element."""
        return product(self.reduction.extents) if self.reduction else 1

    def at(self, indices: Shape) -> Value:
        """The body, with `indices` substituted for the stage's own."""
        return rewrite(self.body, binding(self.indices, indices))

    def known_element(self, indices: Shape) -> Value | None:
        if self.elements is None:
            return None
        position = flatten_index(indices, self.shape)
        if isinstance(position, int) and 0 <= position < len(self.elements):
            return self.elements[position]
        return None


class Measured(Symbol):
    """A size that depends on data, and so gets its value partway through a run."""

    def __init__(self, name: str, serial: int, signed: bool) -> None:
        super().__init__(name)
        self.low = -LARGEST_SIZE if signed else 0
        self.order = (0, name, serial)

    @classmethod
    def fresh(cls, name: str, signed: bool = False) -> Measured:
        return cls(name, next_serial(), signed)
