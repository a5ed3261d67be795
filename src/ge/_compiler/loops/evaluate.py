"""The loop IR run by NumPy, one stage at a time. It folds constants and checks the compiler."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from ge._base import symbolic
from ge._base.symbolic import Index, Size, Variable
from ge._base.types import Array, working_type
from ge._compiler.loops.primitives import PRIMITIVES, evaluate_primitive
from ge._compiler.loops.stages import Constant, Stage
from ge._compiler.loops.values import Apply, Guard, Literal, Load, Lookup, Source, Value
from ge.error import InputError


def evaluate(
    stage: Stage,
    arrays: Mapping[Source, Array] | None = None,
    sizes: Mapping[Variable, int] | None = None,
) -> Array:
    """A stage's elements in its working type, given those of its sources and its symbols."""
    evaluator = _Evaluator(stage, arrays or {}, sizes or {})
    dtype = working_type(stage.dtype)
    if 0 in evaluator.space:
        values = np.empty(evaluator.space, dtype)
    else:
        values = np.broadcast_to(evaluator.value(stage.body, _EVERYWHERE), evaluator.space)
    if stage.reduction is None:
        return values
    identity = stage.reduction.identity(stage.dtype)
    assert isinstance(identity, Literal)
    combine: Any = PRIMITIVES[stage.reduction.combiner].evaluate
    axes = tuple(range(len(stage.shape), values.ndim))
    # NumPy adds along an outer axis one row at a time, which drifts in float32.
    wide = np.float64 if dtype.kind == "f" else dtype
    with np.errstate(all="ignore"):
        return np.asarray(combine.reduce(values, axes, wide, initial=identity.number), dtype)


def viewed(stage: Stage) -> Array | None:
    """A stage that only rearranges a constant, as a view in that constant's own type."""
    load = stage.body
    if not (isinstance(load, Load) and isinstance(load.source, Constant)):
        return None
    evaluator = _Evaluator(stage, {}, {})
    view = None if 0 in evaluator.space else evaluator.view(load.source.array, load)
    return None if view is None else np.broadcast_to(view, evaluator.space)


_EVERYWHERE = np.array(True)
_FUNCTIONS: dict[type, Any] = {
    symbolic.Quotient: lambda dividend, divisor: dividend // np.maximum(divisor, 1),
    symbolic.Min: np.minimum,
    symbolic.Max: np.maximum,
    symbolic.Broadcast: lambda first, second: np.where(first == 1, second, first),
}


class _Evaluator:
    """Each index is an array along its own axis, so broadcasting spans the whole loop space."""

    def __init__(
        self, stage: Stage, arrays: Mapping[Source, Array], sizes: Mapping[Variable, int]
    ) -> None:
        self.arrays, self.sizes = arrays, sizes
        self.done: dict[tuple[Value, int], tuple[Array, Array]] = {}
        extents = (*stage.shape, *(stage.reduction.extents if stage.reduction else ()))
        self.space = tuple(int(self.size(extent, _EVERYWHERE)) for extent in extents)
        self.indices = (*stage.indices, *stage.reduced)

    def value(self, value: Value, taken: Array) -> Array:
        """`taken` masks the elements that the enclosing guards select; the others are junk."""
        key = (value, id(taken))
        if key not in self.done:
            self.done[key] = (self._compute(value, taken), taken)  # kept so its id is not reused
        return self.done[key][0]

    def _compute(self, value: Value, taken: Array) -> Array:
        if isinstance(value, Literal):
            return value.array
        if isinstance(value, Apply):
            operands = [self.value(operand, taken) for operand in value.operands]
            return evaluate_primitive(value.primitive, value.dtype, *operands)
        if isinstance(value, Load):
            return self._load(value, taken).astype(working_type(value.dtype), copy=False)
        size = np.asarray(self.size(value.sizes[0], taken))
        if not isinstance(value, Guard):
            return size.astype(value.dtype)
        then = self.value(value.operands[0], taken & (size >= 0))
        return np.where(size >= 0, then, self.value(value.operands[1], taken & (size < 0)))

    def _load(self, load: Load, taken: Array) -> Array:
        source = load.source
        array = source.array if isinstance(source, Constant) else self.arrays[source]
        if taken is _EVERYWHERE and (view := self.view(array, load)) is not None:
            return view
        indices = [self.size(index, taken) for index in load.sizes]
        if array.size == 0:
            return np.zeros((), array.dtype)
        pairs = zip(indices, array.shape, strict=True)
        return np.asarray(array[tuple(np.clip(index, 0, extent - 1) for index, extent in pairs)])

    def view(self, array: Array, load: Load) -> Array | None:
        """The load without a copy, if it is strided: transposing a weight must cost nothing."""
        order = sorted(range(array.ndim), key=lambda axis: -array.strides[axis])
        if not array.transpose(order).flags.c_contiguous:
            array, order = np.array(array, order="C"), [*range(array.ndim)]
        array = array.transpose(order)
        position = symbolic.flatten_index([load.sizes[axis] for axis in order], array.shape)
        strides = [
            symbolic.stride_along(position, index) if isinstance(index, Index) else 0
            for index in self.indices
        ]
        start = symbolic.replace(position, {i: 0 for i in self.indices if isinstance(i, Index)})
        steps = [stride * array.itemsize for stride in strides if isinstance(stride, int)]
        if len(steps) < len(strides) or not isinstance(start, int):
            return None
        shape = [extent if step else 1 for extent, step in zip(self.space, steps, strict=True)]
        return np.ndarray(shape, array.dtype, array.view(), start * array.itemsize, steps)

    def size(self, size: Size, taken: Array) -> Any:
        total: Any = 0
        for monomial, term in symbolic.terms_of(size):
            total = total + reduce(np.multiply, (self._atom(x, taken) for x in monomial), term)
        return total

    def _atom(self, atom: symbolic.Atom, taken: Array) -> Any:
        if isinstance(atom, symbolic.Function):
            return reduce(_FUNCTIONS[type(atom)], (self.size(x, taken) for x in atom.operands))
        if isinstance(atom, Index):
            trailing = (1,) * (len(self.space) - atom.position - 1)
            return np.arange(self.space[atom.position]).reshape(-1, *trailing)
        if isinstance(atom, Lookup):
            return self._lookup(atom, taken)
        assert isinstance(atom, Variable)
        return self.sizes[atom]

    def _lookup(self, lookup: Lookup, taken: Array) -> Array:
        given, extent = self.value(lookup.value, taken), int(self.size(lookup.extent, taken))
        stray = taken & ((given >= extent) | (given < (-extent if lookup.wraps else 0)))
        if stray.any():
            first = np.broadcast_to(given, stray.shape)[stray][0]
            raise InputError(lookup.culprit.format(first, extent))
        index = given.astype(np.int64)
        return np.where(index < 0, index + extent, index)
