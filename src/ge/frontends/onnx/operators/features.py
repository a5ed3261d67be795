"""ONNX operators that prepare features for classical machine learning."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ge.error import GraphError
from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, Ints, converts
from ge.graph import DataType


@converts("ai.onnx.ml.Binarizer")
def binarizer(x: Holder, *, threshold: float = 0.0) -> Holder:
    return ops.CastLike(x > threshold, x)


@converts("ai.onnx.ml.Scaler")
def scaler(x: Holder, *, offset: Sequence[float] = (0,), scale: Sequence[float] = (1,)) -> Holder:
    return ops.Cast((x - list(offset)) * list(scale), dst_type=DataType.DT_FLOAT)


@converts("ai.onnx.ml.ArrayFeatureExtractor")
def array_feature_extractor(x: Holder, indices: Holder) -> Holder:
    """A vector counts as a matrix of one row."""
    return ops.GatherV2(ops.Expand(x, [1, 1]), ops.Reshape(indices, [-1]), -1)


@converts("TfIdfVectorizer")
def term_frequencies(
    x: Holder,
    *,
    max_gram_length: int,
    max_skip_count: int,
    min_gram_length: int,
    mode: str,
    ngram_counts: Ints,
    ngram_indexes: Ints,
    pool_int64s: Ints = (),
    weights: Sequence[float] = (),
) -> Holder:
    """`ngram_counts` says where the n-grams of each length start in the pool."""
    if mode not in ("TF", "IDF", "TFIDF"):
        raise GraphError(f'mode must be "TF", "IDF" or "TFIDF", not "{mode}"')
    pool, counts, counted = np.array(pool_int64s, np.int64), [], []
    for length, (start, end) in enumerate(pairwise([*ngram_counts, len(pool)]), 1):
        ngrams = pool[start:end].reshape(-1, length)
        counts.append(ops.CountNgrams(x, ngrams, skips=max_skip_count))
        counted += [min_gram_length <= length <= max_gram_length] * len(ngrams)
    places = np.array(ngram_indexes, np.int64)
    if not len(set(places[places >= 0])) == len(places) == len(counted) > 0:
        raise GraphError(f"ngram_indexes must give each of {len(counted)} n-grams its own place")
    sources, factors = np.zeros(places.max() + 1, np.int64), np.zeros(places.max() + 1, np.float32)
    sources[places] = range(len(places))
    factors[places] = np.multiply(counted, weights if weights and mode != "TF" else 1)
    found = ops.GatherV2(ops.ConcatD(counts, concat_dim=-1), sources, -1)
    return (ops.Minimum(found, 1) if mode == "IDF" else found) * factors
