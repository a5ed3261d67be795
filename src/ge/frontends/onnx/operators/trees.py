"""The tree ensembles of ai.onnx.ml."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ge._base.types import Array
from ge.error import GraphError
from ge.es import all as ops
from ge.frontends.onnx import scores
from ge.frontends.onnx.converters import Holder, Ints, Site, converts
from ge.frontends.onnx.forests import LEAF, MODES, Forest, columns
from ge.frontends.onnx.values import AnyTensor
from ge.ops.core.definition import expect_one_of

_COMBINERS = {"AVERAGE": "add", "SUM": "add", "MIN": "minimum", "MAX": "maximum"}
_MEMBER = len(MODES)


def _either(listed: Sequence[float], tensor: Array | None) -> Array:
    return np.array(listed, np.float32) if tensor is None else tensor.reshape(-1)


def _forest_of_lists(
    nodes: Sequence[Ints | Array],
    branches: Sequence[Ints],
    modes: Sequence[str],
    nan_is_true: Ints,
    votes: Sequence[Ints | Array],
) -> Forest:
    """The older operators name a node by its tree and its number in that. Roots come first."""
    numbers = {"LEAF": LEAF} | {mode: number for number, mode in enumerate(MODES)}
    for mode in set(modes):
        expect_one_of("a mode", mode, numbers)
    given = *nodes, *branches, [numbers[mode] for mode in modes], nan_is_true or [0] * len(modes)
    trees, own, features, thresholds, if_true, if_false, kinds, tracks = columns("nodes", *given)
    voting_trees, voters, targets, weights = columns("leaves", *votes)
    if not len(trees):
        raise GraphError("it has no nodes")
    tree_names, roots = np.unique(trees, return_index=True)
    node_names = np.unique(own)

    def key(tree: Array, node: Array) -> Array:
        return np.searchsorted(tree_names, tree) * len(node_names) + np.searchsorted(
            node_names, node
        )

    keys, order = np.unique(key(trees, own), return_index=True)
    if len(keys) < len(own):
        raise GraphError("a tree has two nodes of one number")

    def position(tree: Array, node: Array) -> Array:
        found = order[np.searchsorted(keys, key(tree, node)).clip(max=len(keys) - 1)]
        return np.where((trees[found] == tree) & (own[found] == node), found, -1)

    if ((voters := position(voting_trees, voters)) < 0).any():
        raise GraphError("a weight belongs to a node that is not there")
    children = position(trees, if_true), position(trees, if_false)
    return Forest(
        kinds,
        features,
        thresholds,
        *children,
        tracks != 0,
        np.sort(roots),
        voters,
        targets,
        weights,
    )


def _aggregated(x: Holder, forest: Forest, targets: int, function: str) -> Holder:
    expect_one_of("aggregate_function", function, _COMBINERS)
    totals = forest.combined(scores.as_rows(x), targets, _COMBINERS[function])
    return totals / len(forest.roots) if function == "AVERAGE" else totals


def _shifted(totals: Holder, base: Array, targets: int) -> Holder:
    if base.size not in (0, targets):
        raise GraphError(f"it has {base.size} base values for {targets} targets")
    return totals + ops.CastLike(base, totals) if base.size else totals


@converts("ai.onnx.ml.TreeEnsembleRegressor")
def tree_ensemble_regressor(
    x: Holder,
    *,
    n_targets: int,
    nodes_falsenodeids: Ints,
    nodes_featureids: Ints,
    nodes_modes: Sequence[str],
    nodes_nodeids: Ints,
    nodes_treeids: Ints,
    nodes_truenodeids: Ints,
    target_ids: Ints,
    target_nodeids: Ints,
    target_treeids: Ints,
    aggregate_function: str = "SUM",
    base_values: Sequence[float] = (),
    base_values_as_tensor: Array | None = None,
    nodes_hitrates: Sequence[float] = (),
    nodes_hitrates_as_tensor: Array | None = None,
    nodes_missing_value_tracks_true: Ints = (),
    nodes_values: Sequence[float] = (),
    nodes_values_as_tensor: Array | None = None,
    post_transform: str = "NONE",
    target_weights: Sequence[float] = (),
    target_weights_as_tensor: Array | None = None,
) -> Holder:
    """Hit rates are only a hint for the order of branches."""
    thresholds = _either(nodes_values, nodes_values_as_tensor)
    forest = _forest_of_lists(
        [nodes_treeids, nodes_nodeids, nodes_featureids, thresholds],
        [nodes_truenodeids, nodes_falsenodeids],
        nodes_modes,
        nodes_missing_value_tracks_true,
        [
            target_treeids,
            target_nodeids,
            target_ids,
            _either(target_weights, target_weights_as_tensor),
        ],
    )
    totals = _aggregated(x, forest, n_targets, aggregate_function)
    totals = _shifted(totals, _either(base_values, base_values_as_tensor), n_targets)
    return scores.as_float(scores.transformed(totals, post_transform))


@converts("ai.onnx.ml.TreeEnsembleClassifier")
def tree_ensemble_classifier(
    x: Holder,
    *,
    class_ids: Ints,
    class_nodeids: Ints,
    class_treeids: Ints,
    nodes_falsenodeids: Ints,
    nodes_featureids: Ints,
    nodes_modes: Sequence[str],
    nodes_nodeids: Ints,
    nodes_treeids: Ints,
    nodes_truenodeids: Ints,
    base_values: Sequence[float] = (),
    base_values_as_tensor: Array | None = None,
    class_weights: Sequence[float] = (),
    class_weights_as_tensor: Array | None = None,
    classlabels_int64s: Ints = (),
    classlabels_strings: Sequence[str] = (),
    nodes_hitrates: Sequence[float] = (),
    nodes_hitrates_as_tensor: Array | None = None,
    nodes_missing_value_tracks_true: Ints = (),
    nodes_values: Sequence[float] = (),
    nodes_values_as_tensor: Array | None = None,
    post_transform: str = "NONE",
    site: Site,
) -> list[AnyTensor]:
    """If all votes go to one of two classes, they are the second class's, whichever they name."""
    labels = scores.class_labels(classlabels_int64s, classlabels_strings)
    base, weights = (
        _either(base_values, base_values_as_tensor),
        _either(class_weights, class_weights_as_tensor),
    )
    is_one_sided = len(labels) == 2 and len(set(class_ids)) == 1
    thresholds = _either(nodes_values, nodes_values_as_tensor)
    forest = _forest_of_lists(
        [nodes_treeids, nodes_nodeids, nodes_featureids, thresholds],
        [nodes_truenodeids, nodes_falsenodeids],
        nodes_modes,
        nodes_missing_value_tracks_true,
        [
            class_treeids,
            class_nodeids,
            [0] * len(class_ids) if is_one_sided else class_ids,
            weights,
        ],
    )
    count = 1 if is_one_sided else len(labels)
    totals = _shifted(
        _aggregated(x, forest, count, "SUM"), base[-1:] if is_one_sided else base, count
    )
    if is_one_sided:
        is_probability = post_transform in ("NONE", "PROBIT") and bool((weights >= 0).all())
        totals = scores.of_two_classes(totals, is_probability)
    label = scores.picked(labels, scores.best(totals), site)
    return [label, scores.as_float(scores.transformed(totals, post_transform))]


@converts("ai.onnx.ml.TreeEnsemble")
def tree_ensemble(
    x: Holder,
    *,
    leaf_targetids: Ints,
    leaf_weights: Array,
    n_targets: int,
    nodes_falseleafs: Ints,
    nodes_falsenodeids: Ints,
    nodes_featureids: Ints,
    nodes_modes: Array,
    nodes_splits: Array,
    nodes_trueleafs: Ints,
    nodes_truenodeids: Ints,
    tree_roots: Ints,
    aggregate_function: int = 1,
    membership_values: Array | None = None,
    nodes_hitrates: Array | None = None,
    nodes_missing_value_tracks_true: Ints = (),
    post_transform: int = 0,
) -> Holder:
    expect_one_of("aggregate_function", aggregate_function, range(len(_COMBINERS)))
    expect_one_of("post_transform", post_transform, range(len(scores.TRANSFORMS)))
    tracks = nodes_missing_value_tracks_true or [0] * nodes_modes.size
    *fields, true_leaves, false_leaves = columns(
        "nodes", nodes_modes, nodes_featureids, nodes_splits, nodes_truenodeids,
        nodes_falsenodeids, tracks, nodes_trueleafs, nodes_falseleafs,
    )  # fmt: skip
    targets, weights = columns("leaves", leaf_targetids, leaf_weights)
    for mode in np.unique(fields[0]).tolist():
        expect_one_of("a mode", mode, range(_MEMBER + 1))
    # The leaves become nodes after the others.
    inner, total = len(true_leaves), len(true_leaves) + len(targets)
    for side, is_leaf in ((3, true_leaves), (4, false_leaves)):
        is_within = (fields[side] >= 0) & (fields[side] < np.where(is_leaf, len(targets), inner))
        fields[side] = np.where(is_within, fields[side] + inner * (is_leaf != 0), -1)
    nodes = np.zeros((total, len(fields)))
    nodes[:inner], nodes[inner:, 0] = np.stack(fields, 1), LEAF
    nodes = _with_members_as_chains(nodes, _either((), membership_values))
    modes, features, _, if_true, if_false, nan_is_true = (
        np.nan_to_num(nodes).clip(-1, 2**31).astype(np.int64).T
    )
    forest = Forest(
        modes, features, nodes[:, 2], if_true, if_false, nan_is_true != 0,
        np.array(tree_roots, np.int64), np.arange(inner, total), targets, weights,
    )  # fmt: skip
    totals = _aggregated(x, forest, n_targets, list(_COMBINERS)[aggregate_function])
    return ops.CastLike(scores.transformed(totals, scores.TRANSFORMS[post_transform]), x)


def _with_members_as_chains(nodes: Array, members: Array) -> Array:
    """A test for membership becomes one test of equality after another. NaN ends each set."""
    asking = np.flatnonzero(nodes[:, 0] == _MEMBER)
    sets = np.split(members.astype(np.float64), np.flatnonzero(np.isnan(members)) + 1)[:-1]
    if len(sets) != len(asking):
        raise GraphError(f"membership_values has {len(sets)} sets for {len(asking)} nodes")
    pieces, count = [nodes], len(nodes)
    for position, values in zip(asking, sets, strict=True):
        nodes[position, 0] = MODES.index("BRANCH_EQ")
        chain = np.tile(nodes[position], (max(len(values) - 1, 1), 1))
        chain[:, 2], chain[:-1, 4] = values[: len(chain)], count + np.arange(len(chain) - 1)
        nodes[position], count = chain[0], count + len(chain) - 1
        pieces.append(chain[1:])
    return np.concatenate(pieces)
