"""Mixtures of experts, against NumPy."""

import numpy as np
import pytest
from scipy import special
from support import assert_same, check, graph_of, random

import ge
from ge.error import InputError, ShapeError, UnsupportedError
from ge.es import all as es

W, BIAS = random(4, 8, 6), random(4, 6)
NOTHING = np.empty(0, np.float32)


def grouped(x, w, bias, group_list=None, count=1, **attributes):
    return es.GroupedMatmul(x, w, bias, [], [], [], [], group_list, None, count, **attributes)


def test_a_whole_layer_equals_the_sum_over_each_tokens_experts():
    def function(x, router):
        shares, experts, rows = es.MoeGatingTopKSoftmax(router, k=2)
        copies, places, ordered = es.MoeInitRouting(x, rows, experts, active_num=99)
        totals = es.MoeComputeExpertTokens(ordered, num_experts=4)
        (y,) = grouped([copies], [W], [NOTHING], totals, split_item=3, group_type=0)
        skip = x[:, :6]
        return [
            es.MoeFinalizeRouting(y, skip, skip, BIAS, shares, places, experts),
            es.MoeFinalizeRoutingV2(y, places, K=2),
        ]

    def reference(x, router):
        experts = np.argsort(-router, 1)[:, :2]
        shares = np.take_along_axis(special.softmax(router, 1), experts, 1)
        y = np.einsum("ti,tkio->tko", x, W[experts])
        return [2 * x[:, :6] + ((y + BIAS[experts]) * shares[..., None]).sum(1), y.sum(1)]

    check(function, reference, *([random(n, 8), random(n, 4)] for n in (9, 1, 0)))


def test_routing_copies_only_the_active_rows():
    x, experts = random(3, 2), np.int32([[2, 0], [1, 0], [0, 2]])
    rows = np.int32([[0, 3], [1, 4], [2, 5]])
    wanted = [x[[0, 1, 2, 1]], np.int32([4, 3, 2, 0, 1, 5]), np.int32([0, 0, 0, 1, 2, 2])]
    check(lambda *x: es.MoeInitRouting(*x, active_num=2), lambda *_: wanted, [x, rows, experts])


@pytest.mark.parametrize(("norm", "mode", "kept"), [(1, 1, 2), (0, 0, 1), (1, 0, 4)])
def test_gating_by_groups(norm, mode, kept):
    def reference(x, bias):
        shares = special.expit(x) if norm else special.softmax(x, 1)
        groups = (shares + bias).reshape(len(x), 4, 3)
        worth = np.sort(groups)[..., -1 - mode :].sum(-1)
        groups[worth < np.sort(worth)[:, [-kept]]] = -np.inf
        experts = np.argsort(-groups.reshape(x.shape))[:, :3]
        y = np.take_along_axis(shares, experts, 1)
        return [y / y.sum(1, keepdims=True) * 2.5, np.int32(experts), shares]

    groups = {"group_count": 4, "k_group": kept, "group_select_mode": mode}
    attributes = {"k": 3, "norm_type": norm, "routed_scaling_factor": 2.5, **groups}
    check(lambda *x: es.MoeGatingTopK(*x, **attributes), reference, [random(7, 12), random(12) / 9])


def test_the_forms_of_a_grouped_product():
    def function(x, counts, w):
        cut = {"group_type": 0, "group_list_type": 1}
        return [
            *grouped([x], [w], [BIAS], counts, split_item=2, **cut),
            *grouped(
                [x], list(W.transpose(0, 2, 1)), list(BIAS), counts, 4, transpose_weight=True, **cut
            ),
            *grouped([x, x[:2, :5]], [W[0], W[1, :5, :3]], [], count=2),
            *grouped([x[:1], x], list(W[:2]), [], split_item=3, group_type=0),
        ]

    def reference(x, counts, w):
        *parts, rest = np.split(x, counts.cumsum())
        parts = [part @ matrix + bias for part, matrix, bias in zip(parts, W, BIAS, strict=True)]
        joined = np.concatenate([*parts, 0 * rest[:, :6]])
        apart = [x @ W[0], x[:2, :5] @ W[1, :5, :3]]
        return [joined, *parts, *apart, np.concatenate([x[:1] @ W[0], x @ W[1]])]

    check(function, reference, [random(9, 8), np.array([2, 0, 5, 1]), W])


@pytest.mark.long
def test_more_groups_than_a_shape_has_sizes():
    w, x, totals = random(70, 2, 3), random(70, 2), np.arange(1, 71)
    check(
        lambda x, totals: grouped([x], [w], [], totals, split_item=3, group_type=0),
        lambda x, _: np.einsum("ti,tio->to", x, w),
        [x, totals],
    )


def test_groups_that_do_not_fit_are_errors():
    def function(x, totals):
        return grouped([x], [W], [], totals, split_item=3, group_type=0)

    model = ge.compile(graph_of(function, x := random(5, 8), np.arange(4)))
    for totals in [1, 2, 3, 6], [3, 2, 4, 5], [-1, 2, 3, 4]:
        with pytest.raises(ShapeError, match=r"group_list gives a group .* rows from row"):
            model(x, totals)
    with pytest.raises(UnsupportedError, match="input scale is not supported"):
        ge.compile(
            graph_of(
                lambda x: es.GroupedMatmul([x], [W[0]], [], [BIAS[0]], [], [], [], None, None, 1), x
            )
        )


def test_products_of_bytes_that_finish_the_routing():
    w, x, shared = random(4, 8, 6, dtype="i1"), random(9, 8, dtype="i1"), random(2, 6)
    scale, by_token, logit = abs(random(4, 6)), random(9), random(9, seed=1)
    counts, rows = np.array([3, 0, 4, 1]), np.array([0, 4, 1, 4, 0, 2, 2, 1, -7])

    def function(x, counts, rows, offset):
        operands = x, w, scale, BIAS, by_token, counts, shared, logit, rows, offset
        attributes = {"output_bs": 5, "shared_input_weight": 0.5, "shared_input_offset": 2}
        return es.GroupedMatmulFinalizeRouting(*operands, **attributes)

    wanted = np.zeros((5, 6), np.float32)
    wanted[2:4] = shared / 2
    for i, e in enumerate(np.repeat(range(4), counts)):
        wanted[rows[i]] += (x[i].astype(int) @ w[e] * scale[e] * by_token[i] + BIAS[e]) * logit[i]
    model = ge.compile(graph_of(function, x, counts, rows, BIAS))
    assert_same(model(x, counts, rows, BIAS * 0), wanted, 1e-4)
    with pytest.raises(InputError, match="an offset other than 0"):
        model(x, counts, rows, BIAS)
