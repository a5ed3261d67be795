"""ONNX operators that prepare features for classical machine learning."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ge._base.types import Array
from ge.error import GraphError
from ge.es import all as ops
from ge.frontends.onnx import scores
from ge.frontends.onnx.converters import Holder, Ints, Site, converts
from ge.frontends.onnx.values import AnyTensor, Text, tensor_of
from ge.graph import DataType
from ge.ops.core.definition import expect_one_of

_FEW_NGRAMS = 16  # comparing each token with so many is quicker than searching


@converts("ai.onnx.ml.Binarizer")
def binarizer(x: Holder, *, threshold: float = 0.0) -> Holder:
    return ops.CastLike(x > threshold, x)


@converts("ai.onnx.ml.Scaler")
def scaler(x: Holder, *, offset: Sequence[float] = (0,), scale: Sequence[float] = (1,)) -> Holder:
    return ops.Cast((x - list(offset)) * list(scale), dst_type=DataType.DT_FLOAT)


@converts("ai.onnx.ml.Imputer")
def imputer(
    x: Holder,
    *,
    imputed_value_floats: Sequence[float] = (),
    imputed_value_int64s: Ints = (),
    replaced_value_float: float = 0.0,
    replaced_value_int64: int = 0,
) -> Holder:
    if bool(imputed_value_floats) == bool(imputed_value_int64s):
        raise GraphError("it needs imputed values that are either floats or integers")
    replaced = replaced_value_float if imputed_value_floats else replaced_value_int64
    is_missing = ops.NotEqual(x, x) if math.isnan(replaced) else ops.Equal(x, replaced)
    imputed = np.array(imputed_value_floats or imputed_value_int64s)
    return ops.SelectV2(is_missing, ops.CastLike(imputed, x), x)


@converts("ai.onnx.ml.Normalizer")
def normalizer(x: Holder, *, norm: str = "MAX") -> Holder:
    """A row of norm 0 stays as it is. "MAX" divides by the greatest element, not magnitude."""
    expect_one_of("norm", norm, ("MAX", "L1", "L2"))
    x = scores.as_float(x)
    if norm == "MAX":
        size = ops.ReduceMax(x, [-1], keep_dims=True)
    else:
        size = ops.ReduceSumD(abs(x) if norm == "L1" else x * x, axes=[-1], keep_dims=True)
    return ops.SelectV2(ops.Equal(size, 0), x, x / (ops.Sqrt(size) if norm == "L2" else size))


@converts("ai.onnx.ml.FeatureVectorizer")
def feature_vectorizer(*inputs: Holder, inputdimensions: Ints) -> Holder:
    """Each input's rows are cut or padded to its stated width."""
    if len(inputs) != len(inputdimensions):
        raise GraphError(f"it has {len(inputs)} inputs but {len(inputdimensions)} inputdimensions")
    rows = (ops.Flatten(scores.as_float(scores.as_rows(x))) for x in inputs)
    pairs = zip(rows, inputdimensions, strict=True)
    return ops.ConcatD([ops.Pad(x, [[0, 0], [0, n]])[:, :n] for x, n in pairs], concat_dim=1)


@converts("ai.onnx.ml.ArrayFeatureExtractor")
def array_feature_extractor(x: Holder, indices: Holder) -> Holder:
    return ops.GatherV2(scores.as_rows(x), ops.Reshape(indices, [-1]), -1)


@converts("TfIdfVectorizer")
def term_frequencies(
    x: AnyTensor,
    *,
    max_gram_length: int,
    max_skip_count: int,
    min_gram_length: int,
    mode: str,
    ngram_counts: Ints,
    ngram_indexes: Ints,
    pool_int64s: Ints = (),
    pool_strings: Sequence[str] = (),
    weights: Sequence[float] = (),
    site: Site,
) -> Holder:
    """`ngram_counts` says where the n-grams of each length start in the pool."""
    if mode not in ("TF", "IDF", "TFIDF"):
        raise GraphError(f'mode must be "TF", "IDF" or "TFIDF", not "{mode}"')
    if isinstance(x, Text) != bool(pool_strings) or max_skip_count < 0:
        raise GraphError("its input and its pool must be of one type, and no skip is negative")
    pool = site.strings.encode(pool_strings) if pool_strings else np.array(pool_int64s, np.int64)
    counts, counted = [], []
    for length, (start, end) in enumerate(pairwise([*ngram_counts, len(pool)]), 1):
        ngrams = pool[start:end].reshape(-1, length)
        counts.append(_occurrences(tensor_of(x), ngrams, max_skip_count, site))
        counted += [min_gram_length <= length <= max_gram_length] * len(ngrams)
    places = np.array(ngram_indexes, np.int64)
    if not len(set(places[places >= 0])) == len(places) == len(counted) > 0:
        raise GraphError(f"ngram_indexes must give each of {len(counted)} n-grams its own place")
    sources, factors = np.zeros(places.max() + 1, np.int64), np.zeros(places.max() + 1, np.float32)
    sources[places] = range(len(places))
    factors[places] = np.multiply(counted, weights if weights and mode != "TF" else 1)
    found = ops.GatherV2(ops.ConcatD(counts, concat_dim=-1), sources, -1)
    return (ops.Minimum(found, 1) if mode == "IDF" else found) * factors


def _occurrences(tokens: Holder, ngrams: Array, skips: int, site: Site) -> Holder:
    """How often each n-gram occurs. One of a large vocabulary is looked up a token at a time: the
    number of what came before and that of the next token make the key of the longer beginning."""
    if len(ngrams) <= _FEW_NGRAMS or skips > _FEW_NGRAMS:
        return ops.CountNgrams(tokens, ngrams, skips=skips)
    words, numbers = np.unique(ngrams, return_inverse=True)
    numbers, length = numbers.reshape(ngrams.shape), ngrams.shape[1]
    numbered, occurring = ops.FindKeys(tokens, words), []
    for step in range(1, 2 + (skips if length > 1 else 0)):
        known, seen = numbers[:, 0], numbered
        for place in range(1, length):
            keys, known = np.unique(
                known * (len(words) + 1) + numbers[:, place], return_inverse=True
            )
            seen = ops.FindKeys(
                seen[..., :-step] * (len(words) + 1) + numbered[..., place * step :], keys
            )
        occurring.append(seen)
    counts = ops.CountValues(ops.ConcatD(occurring, concat_dim=-1), count=int(known.max()) + 1)
    return scores.as_float(ops.GatherV2(counts, known, -1))
