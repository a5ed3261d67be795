"""What the attention operators share: layouts of heads, and attention itself."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from ge._base.symbolic import (
    LARGEST_SIZE,
    Horizon,
    Shape,
    Size,
    ceil_divide,
    clamp,
    maximum,
    minimum,
)
from ge._base.types import BOOL, INT64, INTEGERS, working_type
from ge._compiler.loops.arithmetic import exp, sqrt, tanh, where
from ge._compiler.loops.program import current_program, require, require_equal
from ge._compiler.loops.stages import Stage, indices_over
from ge._compiler.loops.tensor import Tensor, compute, full
from ge._compiler.loops.values import Source, Value, guard, literal, rewrite, size_value
from ge.error import DataTypeError, GraphError, ShapeError
from ge.ops.arrays.positions import positions
from ge.ops.arrays.views import broadcast_to
from ge.ops.maths.matmul import BatchMatMul

# B is the batch, N the heads, S the sequence and D the size of a head. H is N and D as one axis.
_ORDER = "BNSD"
_SHORTEST_PART, _MOST_PARTS = 64, 16


def split_heads(x: Tensor, layout: str, heads: int | None) -> Tensor:
    """`x` in the layout BNSD. The number of heads is needed only for a layout with H."""
    if x.rank != len(layout):
        raise ShapeError(f"layout {layout} has rank {len(layout)} but an operand has rank {x.rank}")
    if "H" in layout:
        if heads is None or not 1 <= heads <= 2**20:
            raise GraphError(f"layout {layout} needs from 1 to 2**20 heads, not {heads or 0}")
        require(-(x.shape[2] % heads), "size {} is not a multiple of {} heads", x.shape[2], heads)
        x = x.reshape([*x.shape[:2], heads, x.shape[2] // heads])
    x = x.transpose([layout.replace("H", "ND").index(axis) for axis in _ORDER])
    if heads is not None:
        require_equal(x.shape[1], heads, "an operand has {} heads but the attribute says {}")
    return x


def join_heads(x: Tensor, layout: str) -> Tensor:
    """The inverse of `split_heads`."""
    x = x.transpose([_ORDER.index(axis) for axis in layout.replace("H", "ND")])
    return x.reshape([*x.shape[:2], x.shape[2] * x.shape[3]]) if "H" in layout else x


def score_scale(query: Tensor, given: Tensor | None) -> Tensor:
    """The factor of the scores. By default it is `1 / sqrt(D)`, for a `query` in BNSD."""
    size = full((), size_value(query.shape[3], working_type(query.dtype)))
    return 1 / sqrt(size) if given is None else given.scalar()


class Attended(NamedTuple):
    output: Tensor
    weights: Tensor
    largest: Tensor  # the highest score of each query
    total: Tensor  # the sum of exp(score - largest)


class Heads:
    """Grouped-query attention on operands in the layout BNSD: several query heads per key head.

    Scores have the axes (batch, key head, head of the group, query, key). A group is then just more
    rows of one matrix product, and every stage down to the result has the same outer axes.
    """

    def __init__(self, query: Tensor, key: Tensor, value: Tensor) -> None:
        (batch, heads, self.queries, size), (_, key_heads, self.keys, _) = query.shape, key.shape
        require_equal(batch, key.shape[0], "query has batch size {} but key has {}")
        require_equal(size, key.shape[3], "query has head size {} but key has {}")
        for axis, name in enumerate(("batch size", "head count", "length")):
            problem = f"key has {name} {{}} but value has {{}}"
            require_equal(key.shape[axis], value.shape[axis], problem)
        require(key_heads - 1, "key has no heads")
        problem = "{} query heads cannot share {} key heads equally"
        require(-(heads % key_heads), problem, heads, key_heads)
        self._outer, self._heads = (batch, key_heads, heads // key_heads), heads
        self._value = value.reshape([batch, key_heads, 1, self.keys, value.shape[3]])
        self._query = query.reshape([*self._outer, self.queries, size])
        self._key = key.reshape([batch, key_heads, 1, self.keys, size])
        self.products = BatchMatMul(self._query, self._key, adj_x2=True)
        self.query_positions = positions(self.queries, trailing=1)
        self.key_positions = positions(self.keys)

    def grouped(self, x: Tensor) -> Tensor:
        """Broadcast a mask or bias to (batch, head, query, key), then group its heads."""
        x = broadcast_to(x, [self._outer[0], self._heads, self.queries, self.keys])
        return x.reshape([*self._outer, self.queries, self.keys])

    def ungrouped(self, x: Tensor) -> Tensor:
        return x.reshape([self._outer[0], self._heads, *x.shape[3:]])

    def per_entry(self, lengths: Tensor) -> Tensor:
        """One length for each entry of the batch, or one for all, to compare positions with."""
        if lengths.dtype not in INTEGERS:
            raise DataTypeError(f"lengths must be integers, not {lengths.dtype}")
        vector = broadcast_to(lengths.reshape([lengths.size]), self._outer[:1])
        return vector.astype(INT64).unsqueeze(range(1, 5))

    def outside_band(self, diagonal: Tensor, before: int | None, after: int | None) -> list[Tensor]:
        """Masks for the keys that lie too far before or after each query's place among them."""
        masks = []
        if before is not None:
            masks.append(self.key_positions < diagonal - min(before, LARGEST_SIZE))
        if after is not None:
            masks.append(self.key_positions > diagonal + min(after, LARGEST_SIZE))
        return masks

    def attend(
        self, scores: Tensor, sinks: Tensor | None = None, lead: Size | None = None
    ) -> Attended:
        """`softmax(scores) @ value`. A query whose scores are all -inf gives zeros.

        `sinks` holds one more score for each head, that of a key whose value is zero. With `lead`,
        the scores of query n are -inf after the first `n + lead`.
        """
        largest = scores.max([-1], keepdims=True)
        weights = _relative(scores, largest)
        total = weights.sum([-1], keepdims=True)
        weights = weights * self._share(largest, total, sinks)
        if current_program().writable and not isinstance(self.keys, int):  # a step of decoding
            output = self._in_parts(scores, sinks, lead)
        else:
            output = BatchMatMul(weights, self._value)
        return Attended(*map(self.ungrouped, (output, weights, largest, total)))

    def _share(self, largest: Tensor, total: Tensor, sinks: Tensor | None) -> Tensor:
        divisor = total
        if sinks is not None:
            divisor += exp(sinks.reshape([*self._outer[1:], 1, 1]) - largest)
        return where(total.equal(0), 0, 1 / divisor)

    def _in_parts(self, scores: Tensor, sinks: Tensor | None, lead: Size | None) -> Tensor:
        """A few queries are too little for threads to share, so the keys are then cut into parts.
        Each has a softmax of its own, and their results are weighted and added."""
        count = clamp(self.keys // _SHORTEST_PART, 1, maximum(_MOST_PARTS // self.queries, 1))
        step = minimum(ceil_divide(self.keys, count), self.keys)
        length = step if lead is None else Horizon.build(step, self.queries, lead)

        def cut(
            x: Tensor, axis: int, element: Callable[..., Value], repeated: float | None
        ) -> Tensor:
            """The last part moves back to end with the keys. What it repeats must not count."""

            def own(entry: Size, head: Size, part: Size, *rest: Size) -> Value:
                at = [entry, head, *rest]
                at[axis] += minimum(part * step, self.keys - step)
                if repeated is None:
                    return element(*at)
                return guard(at[axis] - part * step, element(*at), literal(repeated, x.dtype))

            shape = [*x.shape[:axis], length, *x.shape[axis + 1 :]]
            return compute([*shape[:2], count, *shape[2:]], own)

        keys = cut(self._key, 3, lambda *at: self._key[at], None)
        products = BatchMatMul(self._query.unsqueeze([2]), keys, adj_x2=True)
        own = indices_over(products.shape)

        def read(source: Source, at: Shape) -> Value:
            """The scores' formula, from the products on."""
            if source is self.products.source:
                return products[own]
            is_later = source.serial > self.products.source.serial and source.shape == scores.shape
            if type(source) is Stage and is_later and not source.reduction:
                return rewrite(source.at(at), load=read)
            return source[at]

        parts = cut(scores, 4, lambda *at: read(scores.source, at), -math.inf)
        largest = parts.max([-1], keepdims=True)
        weights = _relative(parts, largest)
        total = weights.sum([-1], keepdims=True)
        values = cut(self._value, 3, lambda *at: self._value[at], 0)
        results = BatchMatMul(weights * self._share(largest, total, None), values)
        overall = largest.max([2], keepdims=True)
        shares = _relative(largest, overall) * total
        return (results * shares).sum([2]) * self._share(
            overall.squeeze([2]), shares.sum([2]), sinks
        )


def _relative(scores: Tensor, largest: Tensor) -> Tensor:
    return exp(scores - where(largest.equal(-math.inf), 0, largest))


def softly_capped(scores: Tensor, cap: float) -> Tensor:
    """Scores that approach `cap` but stay below it. A `cap` of 0 stands for none."""
    return tanh(scores * (1 / cap)) * cap if cap > 0 else scores


def hide(scores: Tensor, masks: list[Tensor]) -> Tensor:
    """-inf where any of the masks is true."""
    for mask in masks:
        scores = where(mask.astype(BOOL), -math.inf, scores)
    return scores
