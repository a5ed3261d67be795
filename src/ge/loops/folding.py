"""What is computed while compiling: constants, and small tensors of sizes."""

from __future__ import annotations

import itertools
import math
from functools import reduce

import numpy as np

from ge.loops.evaluate import evaluate
from ge.loops.stages import Constant, Stage, binding
from ge.loops.types import FLOATS, SMALL_TYPES, working_type
from ge.loops.values import Literal, Source, Value, rewrite, walk
from ge.symbolic import Symbol

SMALL = 64
"""Tensors up to this many elements may be shapes, axes or paddings."""

_LARGEST_REDUCTION = 2**22  # the evaluator holds every term of a reduction in memory


def fold(stage: Stage) -> Source:
    """A constant in place of the stage if it is one; else the stage, with its elements if known."""
    volume = stage.volume
    if not isinstance(volume, int) or not all(isinstance(size, int) for size in stage.shape):
        return stage
    sources = {load.source for load in stage.loads}
    has_symbols = any(isinstance(variable, Symbol) for variable in stage.body.variables)
    if not has_symbols and all(isinstance(source, Constant) for source in sources):
        held = sum(source.array.size for source in sources if isinstance(source, Constant))
        # A broadcast or a fill is cheaper to compute in a kernel than to keep in memory.
        if volume <= (_LARGEST_REDUCTION if stage.reduction else max(held, SMALL)):
            array = evaluate(stage)
            # Nothing computes in a small type, so its elements lose nothing by staying small.
            is_small = stage.dtype in SMALL_TYPES
            return Constant(array.astype(stage.dtype) if is_small else array, stage.dtype)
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
