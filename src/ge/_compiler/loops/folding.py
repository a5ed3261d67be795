"""Constant folding, including that of small tensors whose elements are symbolic sizes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from ge._base.concurrency import cached_property
from ge._base.symbolic import LARGEST_SIZE, Shape, Symbol
from ge._base.types import FLOATS, SMALL_TYPES, UINT8, Array, DType, working_type
from ge._compiler.loops.evaluate import evaluate, viewed
from ge._compiler.loops.stages import Constant, Stage, binding
from ge._compiler.loops.values import Literal, Load, Source, Value, rewrite, walk

SMALL = 64
"""Tensors up to this many elements may be shapes, axes or paddings."""

_LARGEST_REDUCTION = 2**22  # the evaluator holds every term of a reduction in memory
_LONGEST_DECODING = 200  # in nodes of its formula
_MOST_GROWTH = 2**10  # relative to the largest of the graph's constants that it derives from


class Decoded(Constant):
    """A constant that is larger than those it follows from, as dequantised weights are.

    Its array is computed only if something asks for it. A matrix product reads the `formula`.
    """

    def __init__(self, formula: Stage) -> None:
        Source.__init__(self, formula.shape, formula.dtype)
        self.formula, self.packed = formula, None
        self.origin_size = math.prod(_static(formula.shape))

    @cached_property
    def array(self) -> Array:  # type: ignore[override]
        return evaluate(self.formula)

    @property
    def storage_type(self) -> DType:
        return working_type(self.dtype)

    def known_element(self, indices: Shape) -> Value | None:
        is_one = all(
            isinstance(i, int) and 0 <= i < n
            for i, n in zip(indices, _static(self.shape), strict=True)
        )
        return self.formula.at(indices) if is_one else None


def undecoded(source: Source, indices: Shape) -> Value:
    """An element, as a formula of constants that are really held."""
    return source.formula.at(indices) if isinstance(source, Decoded) else source[indices]


def fold(stage: Stage) -> Source:
    """A constant in place of the stage if it is one; else the stage, with its elements if known."""
    volume = stage.volume
    if not isinstance(volume, int) or not all(isinstance(size, int) for size in stage.shape):
        return stage
    if math.prod(filter(None, _static(stage.shape))) > LARGEST_SIZE:
        return stage  # NumPy refuses this shape even if empty; a later error names the node
    sources = {load.source for load in stage.loads}
    has_symbols = any(isinstance(variable, Symbol) for variable in stage.body.variables)
    constants = [source for source in sources if isinstance(source, Constant)]
    if not has_symbols and len(constants) == len(sources):
        held = sum(map(_size, constants))
        origin_size = max([SMALL, *(source.origin_size for source in constants)])
        is_modest = _size(stage) <= _MOST_GROWTH * origin_size
        if is_modest and (decoded := _decoded(stage, constants)):
            return decoded
        # A broadcast or a fill is cheaper to compute in a kernel than to keep in memory.
        if is_modest and volume <= (_LARGEST_REDUCTION if stage.reduction else max(held, SMALL)):
            folded = _evaluated(stage, constants)
            folded.origin_size = origin_size
            return folded
    if volume <= SMALL and stage.dtype not in FLOATS and all(map(_is_known, sources)):
        elements = _elements(stage)
        if all(isinstance(element, Literal) for element in elements):
            numbers = [element.number for element in elements if isinstance(element, Literal)]
            array = np.array(numbers, working_type(stage.dtype)).reshape(_static(stage.shape))
            return Constant(array, stage.dtype)
        if sum(1 for _ in walk(*elements)) <= 4 * SMALL:
            stage.elements = elements
    return stage


def _size(source: Source) -> int:
    return math.prod(_static(source.shape))


def _evaluated(stage: Stage, constants: Sequence[Constant]) -> Constant:
    if not stage.reduction and (view := viewed(stage)) is not None:
        return Constant(view, stage.dtype, constants[0].packed)
    array = evaluate(stage)
    # Nothing computes in a small type, so its elements lose nothing by staying small.
    return Constant(array.astype(stage.dtype) if stage.dtype in SMALL_TYPES else array, stage.dtype)


def _decoded(stage: Stage, constants: Sequence[Constant]) -> Decoded | None:
    """The stage, if it is about as many elements as its operands but more bytes."""
    size, is_packed = _size(stage), any(x.dtype == UINT8 for x in constants)
    if stage.reduction or stage.dtype in SMALL_TYPES or size <= SMALL:
        return None
    if size > sum(map(_size, constants)) * (8 if is_packed else 1):
        return None
    if isinstance(stage.body, Load) and not isinstance(stage.body.source, Decoded):
        return None
    formula = Stage(stage.shape, rewrite(stage.body, load=undecoded))
    values = walk(formula.body)
    if len(values) > _LONGEST_DECODING or any(value.lookups for value in values):
        return None
    held = {load.source: _bytes_reached(load) for load in formula.loads}
    wide = size * working_type(stage.dtype).itemsize
    return Decoded(formula) if wide > sum(held.values()) else None


def _bytes_reached(load: Load) -> int:
    """One matrix of a stack reads only its own part of the stack."""
    axes = zip(load.sizes, _static(load.source.shape), strict=True)
    count = math.prod(size for index, size in axes if not isinstance(index, int))
    return count * load.source.storage_type.itemsize


def _is_known(source: Source) -> bool:
    return isinstance(source, Constant) or (
        isinstance(source, Stage) and source.elements is not None
    )


def _static(shape: tuple[object, ...]) -> list[int]:
    return [size for size in shape if isinstance(size, int)]


def _positions(shape: tuple[object, ...]) -> list[tuple[int, ...]]:
    sizes = _static(shape)
    return list(itertools.product(*map(range, sizes))) if math.prod(sizes) else []


def _elements(stage: Stage) -> tuple[Value, ...]:
    if (reduction := stage.reduction) is None:
        return tuple(stage.at(position) for position in _positions(stage.shape))
    variables = (*stage.indices, *stage.reduced)
    return tuple(
        reduce(
            lambda total, term: Value.apply(reduction.combiner, total, term),
            [
                rewrite(stage.body, binding(variables, (*position, *inner)))
                for inner in _positions(reduction.extents)
            ],
            reduction.identity(stage.dtype),
        )
        for position in _positions(stage.shape)
    )
