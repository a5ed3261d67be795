"""What the classifiers and regressors of ai.onnx.ml share: their rows, scores and labels."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ge.error import GraphError
from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, Ints, Site
from ge.frontends.onnx.values import AnyTensor, Text, tensor_of
from ge.graph import DataType
from ge.ops.core.definition import expect_one_of

TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")
"""In the order of TreeEnsemble's numbers for them."""
_NEGLIGIBLE = 1e-7
_WINITZKI = 0.147


def as_rows(x: Holder) -> Holder:
    """A vector counts as a matrix of one row."""
    return ops.Expand(x, [1, 1])


def as_float(x: Holder) -> Holder:
    return ops.Cast(x, dst_type=DataType.DT_FLOAT)


def transformed(scores: Holder, transform: str) -> Holder:
    expect_one_of("post_transform", transform, TRANSFORMS)
    if transform == "LOGISTIC":
        return ops.Sigmoid(scores)
    if transform == "SOFTMAX":
        return ops.SoftmaxV2(scores, axes=[-1])
    if transform == "SOFTMAX_ZERO":
        largest = ops.ReduceMax(scores, [-1], keep_dims=True)
        weights = ops.SelectV2(abs(scores) > _NEGLIGIBLE, ops.Exp(scores - largest), 0)
        return weights / ops.ReduceSumD(weights, axes=[-1], keep_dims=True)
    return _probit(scores) if transform == "PROBIT" else scores


def _probit(share: Holder) -> Holder:
    """With Winitzki's inverse of erf, by which ONNX's reference defines it."""
    x = share * 2 - 1
    logarithm = ops.Log((1 - x) * (1 + x))
    middle = logarithm / 2 + 2 / (math.pi * _WINITZKI)
    inverse = ops.Sqrt(ops.Sqrt(middle * middle - logarithm / _WINITZKI) - middle)
    return ops.Sign(x) * inverse * math.sqrt(2)


def of_two_classes(score: Holder, is_probability: bool) -> Holder:
    """A model of two classes may give only the second one's score."""
    return ops.ConcatD([1 - score if is_probability else -score, score], concat_dim=-1)


def best(scores: Holder) -> Holder:
    return ops.ArgMaxV2(scores, -1)


def class_labels(numbers: Ints, texts: Sequence[str]) -> np.ndarray:
    if bool(numbers) == bool(texts):
        raise GraphError("it needs class labels that are either integers or strings")
    return np.array(texts, object) if texts else np.array(numbers, np.int64)


def picked(choices: np.ndarray, positions: Holder, site: Site) -> AnyTensor:
    chosen = ops.GatherV2(tensor_of(site.constant(choices)), positions, 0)
    return Text(chosen) if choices.dtype == object else chosen
