"""Chooses the next token from its scores."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ge._runtime.model import Model
from ge.error import InputError

if TYPE_CHECKING:
    from ge._base.types import Array, DType


@dataclass(frozen=True)
class Sampling:
    temperature: float
    top_k: int
    top_p: float

    def __post_init__(self) -> None:
        if not 0 <= self.temperature < math.inf:
            raise InputError(f"the temperature must be 0 or more, not {self.temperature}")
        if self.top_k < 0:
            raise InputError(f"top_k must be a count, or 0 for all tokens, not {self.top_k}")
        if not 0 < self.top_p <= 1:
            raise InputError(f"top_p must be above 0 and at most 1, not {self.top_p}")

    def choose(self, scores: Array, random: np.random.Generator) -> int:
        if not self.temperature:
            return int(scores.argmax())
        count = min(self.top_k or scores.size, scores.size)
        model = _drawing(scores.dtype, scores.size, count)
        return int(model(scores, self.temperature, self.top_p, random.random()))


@functools.lru_cache(8)
def _drawing(dtype: DType, words: int, count: int) -> Model:
    """Of the `count` best tokens, the fewest whose chances add up to `top_p` take part."""
    # A greedy text from an .om file needs no compiler, which takes a second to import.
    from ge._api import compile
    from ge.es import GraphBuilder
    from ge.es import all as es

    builder = GraphBuilder("drawing")
    scores = builder.create_input(0, shape=[words], data_type=dtype)
    temperature, top_p, drawn = (
        builder.create_input(index, shape=[], data_type=np.float64) for index in (1, 2, 3)
    )
    best, tokens = es.TopK(scores, count)
    best = es.Cast(best, dst_type=np.float64)
    chances = es.SoftmaxV2((best - best[0]) / temperature)
    before = es.Cumsum(chances, 0, exclusive=True)
    total = es.ReduceSum(es.SelectV2(es.Less(before, top_p), chances, 0.0), [0])
    passed = es.ReduceSum(es.Cast(es.Less(before, drawn * total), dst_type=np.int64), [0])
    return compile(builder.build_and_reset([tokens[es.Maximum(passed - 1, 0)]]), threads=1)
