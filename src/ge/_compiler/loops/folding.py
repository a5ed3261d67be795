"""Constant folding, including that of small tensors whose elements are symbolic sizes."""

from __future__ import annotations

import itertools
import math
from functools import reduce

import numpy as np

from ge._base.symbolic import LARGEST_SIZE, Symbol
from ge._base.types import FLOATS, SMALL_TYPES, Array, DType, working_type
from ge._compiler.loops.evaluate import evaluate
from ge._compiler.loops.stages import Constant, Stage, binding
from ge._compiler.loops.values import Literal, Source, Value, rewrite, walk

SMALL = 64
"""Tensors up to this many elements may be shapes, axes or paddings."""

_LARGEST_REDUCTION = 2**22  # the evaluator holds every term of a reduction in memory
_MOST_GROWTH = 2**10  # relative to the largest of the graph's constants that it derives from


class _Folded(Constant):
    """A folded constant. `origin_size` bounds its growth, or a few nodes could fill memory."""

    def __init__(self, array: Array, dtype: DType, origin_size: int) -> None:
        super().__init__(array, dtype)
        self.origin_size = origin_size


def _origin_size(constant: Constant) -> int:
    return constant.origin_size if isinstance(constant, _Folded) else constant.array.size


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
        held = sum(source.array.size for source in constants)
        origin_size = max([SMALL, *map(_origin_size, constants)])
        is_modest = math.prod(_static(stage.shape)) <= _MOST_GROWTH * origin_size
        # A broadcast or a fill is cheaper to compute in a kernel than to keep in memory.
        if is_modest and volume <= (_LARGEST_REDUCTION if stage.reduction else max(held, SMALL)):
            array = evaluate(stage)
            # Nothing computes in a small type, so its elements lose nothing by staying small.
            array = array.astype(stage.dtype) if stage.dtype in SMALL_TYPES else array
            return _Folded(array, stage.dtype, origin_size)
    if volume <= SMALL and stage.dtype not in FLOATS and all(map(_is_known, sources)):
        elements = _elements(stage)
        if all(isinstance(element, Literal) for element in elements):
            numbers = [element.number for element in elements if isinstance(element, Literal)]
            array = np.array(numbers, working_type(stage.dtype)).reshape(_static(stage.shape))
            return Constant(array, stage.dtype)
        if sum(1 for _ in walk(*elements)) <= 4 * SMALL:
            stage.elements = elements
    return stage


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
