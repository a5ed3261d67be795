"""The linear models and the support vector machines of ai.onnx.ml."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from ge._base.limits import MOST_EXPANDED_BYTES
from ge._base.types import Array
from ge.error import GraphError, UnsupportedError
from ge.es import all as ops
from ge.frontends.onnx import scores
from ge.frontends.onnx.converters import Holder, Ints, Site, converts
from ge.frontends.onnx.values import AnyTensor
from ge.ops.core.definition import expect_one_of

_LEAST_PROBABILITY = 1e-7


def _matrix(name: str, numbers: Sequence[float], rows: int, columns: int = -1) -> Array:
    if rows < 1 or not numbers or len(numbers) % rows or columns not in (-1, len(numbers) // rows):
        shape = f"{rows} rows" + f" of {columns}" * (columns >= 0)
        raise GraphError(f"the {len(numbers)} {name} do not fill {shape}")
    return np.array(numbers, np.float32).reshape(rows, -1)


def _linear(
    x: Holder, coefficients: Sequence[float], intercepts: Sequence[float], count: int
) -> Holder:
    y = scores.as_float(scores.as_rows(x)) @ _matrix("coefficients", coefficients, count).T
    return y + _matrix("intercepts", intercepts, 1, count) if intercepts else y


@converts("ai.onnx.ml.LinearRegressor")
def linear_regressor(
    x: Holder,
    *,
    coefficients: Sequence[float],
    intercepts: Sequence[float] = (),
    post_transform: str = "NONE",
    targets: int = 1,
) -> Holder:
    return scores.transformed(_linear(x, coefficients, intercepts, targets), post_transform)


@converts("ai.onnx.ml.LinearClassifier")
def linear_classifier(
    x: Holder,
    *,
    coefficients: Sequence[float],
    classlabels_ints: Ints = (),
    classlabels_strings: Sequence[str] = (),
    intercepts: Sequence[float] = (),
    multi_class: int = 0,
    post_transform: str = "NONE",
    site: Site,
) -> list[AnyTensor]:
    """`multi_class` only records how it was trained."""
    labels = scores.class_labels(classlabels_ints, classlabels_strings)
    y = _linear(x, coefficients, intercepts, count := len(intercepts) or len(labels))
    if count != len(labels) and (count, len(labels)) != (1, 2):
        raise GraphError(f"it has {count} intercepts for {len(labels)} classes")
    ranked = y if count == len(labels) else scores.of_two_classes(y, False)
    y = (
        y
        if count == len(labels)
        else scores.of_two_classes(y, post_transform in ("NONE", "PROBIT"))
    )
    return [scores.picked(labels, scores.best(ranked), site), scores.transformed(y, post_transform)]


def _kernels(x: Holder, vectors: Array, kind: str, parameters: Sequence[float]) -> Holder:
    """The kernel of each row with each vector."""
    expect_one_of("kernel_type", kind, ("LINEAR", "POLY", "RBF", "SIGMOID"))
    x, (gamma, offset, degree) = scores.as_float(scores.as_rows(x)), [*parameters, 0, 0, 0][:3]
    if kind == "RBF":  # expanding the square into a product would lose the digits of near rows
        differences = ops.Unsqueeze(x, axes=[2]) - np.ascontiguousarray(vectors.T)
        return ops.Exp(ops.ReduceSumD(differences * differences, axes=[1]) * -gamma)
    products = x @ vectors.T
    if kind == "LINEAR":
        return products
    shifted = products * gamma + offset
    return shifted**degree if kind == "POLY" else ops.Tanh(shifted)


@converts("ai.onnx.ml.SVMRegressor")
def svm_regressor(
    x: Holder,
    *,
    coefficients: Sequence[float],
    rho: Sequence[float],
    kernel_params: Sequence[float] = (),
    kernel_type: str = "LINEAR",
    n_supports: int = 0,
    one_class: int = 0,
    post_transform: str = "NONE",
    support_vectors: Sequence[float] = (),
) -> Holder:
    if n_supports:
        vectors = _matrix("support_vectors", support_vectors, n_supports)
        x = _kernels(x, vectors, kernel_type, kernel_params)
    y = _linear(x, coefficients, rho[:1], 1)
    y = scores.as_float(y > 0) * 2 - 1 if one_class else y
    return scores.transformed(y, post_transform)


@converts("ai.onnx.ml.SVMClassifier")
def svm_classifier(
    x: Holder,
    *,
    coefficients: Sequence[float],
    rho: Sequence[float],
    classlabels_ints: Ints = (),
    classlabels_strings: Sequence[str] = (),
    kernel_params: Sequence[float] = (),
    kernel_type: str = "LINEAR",
    post_transform: str = "NONE",
    prob_a: Sequence[float] = (),
    prob_b: Sequence[float] = (),
    support_vectors: Sequence[float] = (),
    vectors_per_class: Ints = (),
    site: Site,
) -> list[AnyTensor]:
    """Each pair of classes has a decision, and the class that wins the most is the label."""
    labels = scores.class_labels(classlabels_ints, classlabels_strings)
    classes, count = len(labels), sum(vectors_per_class)
    if not count:
        y = _linear(x, coefficients, [*rho[:1]] * classes, classes)
        return [scores.picked(labels, scores.best(y), site), scores.transformed(y, post_transform)]
    if len(vectors_per_class) != classes or min(vectors_per_class) < 0:
        raise GraphError(f"vectors_per_class must have a count for each of {classes} classes")
    weights = _matrix("coefficients", coefficients, classes - 1, count)
    offsets = _matrix("values of rho", rho, 1, classes * (classes - 1) // 2)
    if 4 * (count + classes) * offsets.size > MOST_EXPANDED_BYTES:
        raise UnsupportedError(f"{classes:,} classes with {count:,} support vectors are too many")
    pairs = list(itertools.combinations(range(classes), 2))
    spans = [*itertools.starmap(slice, itertools.pairwise([0, *np.cumsum(vectors_per_class)]))]
    mixing, ballots = (
        np.zeros(x, np.float32) for x in [(count, len(pairs)), (len(pairs), classes)]
    )
    for pair, (first, second) in enumerate(pairs):
        mixing[spans[first], pair] = weights[second - 1, spans[first]]
        mixing[spans[second], pair] = weights[first, spans[second]]
        ballots[pair, [first, second]] = 1, -1
    vectors = _matrix("support_vectors", support_vectors, count)
    y = _kernels(x, vectors, kernel_type, kernel_params) @ mixing + offsets
    votes = scores.as_float(y > 0) @ ballots + (ballots < 0).sum(0, np.float32)
    if prob_a:
        slopes, shifts = (_matrix("values of prob", x, 1, len(pairs)) for x in (prob_a, prob_b))
        y = _probabilities(ops.Sigmoid(-(y * slopes + shifts)), pairs, classes)
    elif classes == 2:
        y = scores.of_two_classes(y, False)
    return [scores.picked(labels, scores.best(votes), site), scores.transformed(y, post_transform)]


def _probabilities(wins: Holder, pairs: Sequence[tuple[int, int]], classes: int) -> Holder:
    wins = ops.Minimum(ops.Maximum(wins, _LEAST_PROBABILITY), 1 - _LEAST_PROBABILITY)
    places = np.zeros((classes, classes), np.int64)
    for pair, (first, second) in enumerate(pairs):
        places[first, second], places[second, first] = pair, len(pairs) + pair
    both = ops.ConcatD([wins, 1 - wins], concat_dim=1)
    return ops.CoupleProbabilities(ops.GatherV2(both, places, 1))
