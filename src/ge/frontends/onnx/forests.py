"""The trees of ONNX's ensembles, checked and arranged as `WalkTrees` takes them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ge._base.limits import DEEPEST_TREE, MOST_EXPANDED_BYTES
from ge._base.types import Array
from ge.error import GraphError, UnsupportedError
from ge.es import TensorHolder
from ge.es import all as ops
from ge.ops.learning.trees import Test

MODES = ("BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ")
"""In the order of TreeEnsemble's numbers for them."""
LEAF = -1
_EQUAL, _UNEQUAL = MODES.index("BRANCH_EQ"), MODES.index("BRANCH_NEQ")
_TESTS = np.array([Test.AT_MOST, Test.BELOW, Test.BELOW, Test.AT_MOST, Test.EQUAL, Test.EQUAL])
_IS_OPPOSITE = np.array([False, False, True, True, False, True])
_NEUTRAL = {"add": 0, "minimum": np.inf, "maximum": -np.inf}


def columns(title: str, *lists: Sequence[float] | Array) -> list[Array]:
    """Attributes that have an entry for each of the same things."""
    arrays = [np.asarray(each).reshape(-1) for each in lists]
    if len(lengths := {len(array) for array in arrays}) > 1:
        raise GraphError(
            f"the attributes of its {title} have {min(lengths)} to {max(lengths)} entries"
        )
    return [array if array.size else array.astype(np.int64) for array in arrays]


@dataclass(frozen=True)
class Forest:
    """The first six arrays have an entry for each node, and the last three for each vote."""

    modes: Array
    features: Array
    thresholds: Array
    if_true: Array
    if_false: Array
    nan_is_true: Array
    roots: Array
    voters: Array
    targets: Array
    weights: Array

    def combined(self, x: TensorHolder, target_count: int, combiner: str) -> TensorHolder:
        """The votes for each target. One that gets none has 0."""
        if ((self.targets < 0) | (self.targets >= target_count)).any() or target_count < 1:
            raise GraphError(f"a leaf votes for none of the {target_count} targets")
        nodes, thresholds = self._tests()
        depths, owners = _depths(nodes, self.roots)
        leaves = np.flatnonzero(nodes[:, 0] == Test.LEAF)
        nodes[leaves, 1] = range(len(leaves))
        counts = (nodes[self.voters, 0] == Test.LEAF) & (owners[self.voters] >= 0)
        voters, targets = self.voters[counts], self.targets[counts]
        # A boosted tree votes for one class of many, so each holds only its own range of targets.
        firsts, lasts = np.full(len(depths), target_count), np.zeros(len(depths), np.int64)
        if _shares_nodes(owners, nodes, self.roots):
            firsts[:], lasts[:] = 0, target_count - 1
        np.minimum.at(firsts, owners[voters], targets)
        np.maximum.at(lasts, owners[voters], targets)
        width = (lasts - firsts).max(initial=0) + 1
        if 8 * len(leaves) * int(width) > MOST_EXPANDED_BYTES:
            raise UnsupportedError(f"{len(leaves):,} leaves of {width:,} values each are too many")
        firsts = np.minimum(firsts, target_count - width)
        values = np.full((len(leaves), width), _NEUTRAL[combiner], np.float64)
        places = nodes[voters, 1], targets - firsts[owners[voters]]
        getattr(np, combiner).at(values, places, self.weights[counts])
        trees = np.stack([self.roots, depths, firsts], 1)
        totals = ops.WalkTrees(
            x, nodes.astype(np.int32), _compact(thresholds), trees, _compact(values),
            targets=target_count, combiner=combiner,
        )  # fmt: skip
        if combiner == "add":
            return totals
        return ops.SelectV2(ops.Equal(totals, _NEUTRAL[combiner]), 0, totals)

    def _tests(self) -> tuple[Array, Array]:
        modes, count = self.modes, len(self.modes)
        is_leaf, own = modes == LEAF, np.arange(count)
        if_true, if_false = (np.where(is_leaf, own, x) for x in (self.if_true, self.if_false))
        every = np.concatenate([if_true, if_false, self.roots])
        if ((every < 0) | (every >= count)).any():
            raise GraphError("a tree leads to a node that is not there")
        if ((self.features < 0) | (self.features >= 2**31))[~is_leaf].any():
            raise GraphError("a node reads a feature that cannot be there")
        is_opposite, thresholds = _IS_OPPOSITE[modes], self.thresholds.astype(np.float64)
        nan_goes = np.where(self.nan_is_true | (modes == _UNEQUAL), if_true, if_false)
        passed, failed = np.where(is_opposite, [if_false, if_true], [if_true, if_false])
        # Every number differs from a threshold of NaN, and is neither above it nor below.
        is_void = np.isnan(thresholds) & ~is_leaf
        passed = np.where(is_void, nan_goes, passed)
        failed = np.where(is_void, np.where(modes == _UNEQUAL, if_true, if_false), failed)
        tests = np.where(is_leaf, Test.LEAF, np.where(is_void, Test.EQUAL, _TESTS[modes]))
        passes_nan = (nan_goes == passed) & (passed != failed) & ~is_void
        tests += passes_nan & (tests != Test.EQUAL)
        nodes = np.stack([tests, self.features, passed, failed], 1)
        # No one range holds a number and NaN, so a second node asks for that.
        split = np.flatnonzero(passes_nan & (tests == Test.EQUAL))
        added, nodes[split, 3] = nodes[split], count + np.arange(len(split))
        return np.concatenate([nodes, added]), np.append(thresholds, np.full(len(split), np.nan))


def _compact(numbers: Array) -> Array:
    with np.errstate(over="ignore"):
        narrow = numbers.astype(np.float32)
    return narrow if np.array_equal(narrow, numbers, equal_nan=True) else numbers


def _depths(nodes: Array, roots: Array) -> tuple[Array, Array]:
    """Each tree's depth, and for each node a tree that reaches it, or -1."""
    depths, owners = np.zeros(len(roots), np.int64), np.full(len(nodes), -1)
    level, trees = roots, np.arange(len(roots))
    for depth in range(DEEPEST_TREE):
        depths[trees], owners[level] = depth, trees
        is_inner = nodes[level, 0] != Test.LEAF
        if not is_inner.any():
            return depths, owners
        pairs = trees[is_inner, None] * len(nodes) + nodes[level[is_inner], 2:]
        trees, level = np.divmod(np.unique(pairs), len(nodes))
    raise GraphError(f"a tree has a cycle, or is more than {DEEPEST_TREE:,} deep")


def _shares_nodes(owners: Array, nodes: Array, roots: Array) -> bool:
    """Whether two trees reach one node."""
    reached = owners >= 0
    is_crossed = owners[nodes[reached, 2:]] != owners[reached, None]
    return bool(is_crossed.any() or (owners[roots] != np.arange(len(roots))).any())
