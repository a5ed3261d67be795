"""Deduplicates the weights that a model's variants have in common.

A block of weights starts with a table of each one's offset from the block, which the code reads.
A variant gets a table alone, whose offsets lead to wherever each weight is kept.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import numpy as np

from ge._base.arrays import aligned_zeros
from ge._runtime.binary import Binary

if TYPE_CHECKING:
    from ge._base.types import Array

_SAMPLES = 256


def weights_of(binary: Binary) -> list[Array]:
    spans = itertools.pairwise([*binary.weight_offsets, binary.weights.size])
    return [binary.weights[start:end] for start, end in spans]


class WeightPool:
    """A weight stays here for as long as some variant holds it."""

    def __init__(self) -> None:
        self._kept: WeakValueDictionary[tuple[int, bytes, int], Array] = WeakValueDictionary()

    def offer(self, weights: Iterable[Array]) -> None:
        for weight in weights:
            self._equal(weight, weight)

    def share(self, binary: Binary) -> tuple[Array, list[Array]]:
        """A table to stand for the binary's block, and the weights that it leads to."""
        weights = [self._equal(weight) for weight in weights_of(binary)]
        table = np.empty(len(weights), np.int64)
        table[:] = [weight.ctypes.data - table.ctypes.data for weight in weights]
        return table.view(np.uint8), weights

    def _equal(self, weight: Array, keep: Array | None = None) -> Array:
        """The kept weight with the same bytes. If there is none, `keep` or a copy becomes it."""
        sample = weight[:: max(weight.size // _SAMPLES, 1) | 1].tobytes()
        for collision in itertools.count():
            if (kept := self._kept.get(key := (weight.size, sample, collision))) is None:
                break
            if np.array_equal(kept.view(np.int64), weight.view(np.int64)):
                return kept
        if keep is None:
            keep = aligned_zeros(weight.size)
            keep[:] = weight
        self._kept[key] = keep
        return keep
