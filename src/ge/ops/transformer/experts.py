"""Routing tokens to the experts of a mixture."""

import math

import numpy as np

from ge._base.symbolic import Size, flatten_index, minimum, product
from ge._base.types import BOOL, FLOAT32, INT32, INT64, promote
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, compute, constant, full, gathered, vector_of
from ge._compiler.loops.values import Value, literal, size_value
from ge.error import DataTypeError, GraphError
from ge.ops.arrays.gathering import GatherElements, check_indices, take
from ge.ops.arrays.positions import positions
from ge.ops.arrays.scattering import scatter_slices
from ge.ops.arrays.sorting import TopKV2, sorted_order
from ge.ops.core.definition import Float, Same, expect_one_of, operator, refuse_inputs
from ge.ops.nn.activations import Sigmoid
from ge.ops.nn.layouts import expect_rank, expect_shape
from ge.ops.nn.normalisation import SoftmaxV2


@operator(outputs="y expert_idx row_idx")
def MoeGatingTopKSoftmax(
    x: Float, finished: Tensor | None, *, k: int
) -> tuple[Float, Tensor, Tensor]:
    """The `k` largest of the softmax over the last axis, their experts, and `j * rows + i`.

    A row that is `finished` gets the number of experts, which is no expert's.
    """
    y, experts = TopKV2(SoftmaxV2(x), constant(np.array(k)))
    *rows, count = x.shape
    if finished is not None:
        if finished.dtype != BOOL:
            raise DataTypeError(f"finished must be bool, not {finished.dtype}")
        require_equal(finished.size, product(rows), "finished has {} elements for {} rows")
        experts = where(finished.reshape([*rows, 1]), full([], size_value(count, INT32)), experts)
    places = compute(
        y.shape, lambda *at: size_value(flatten_index((at[-1], *at[:-1]), (k, *rows)), INT32)
    )
    return y, experts, places


@operator(outputs="y expert_idx y2")
def MoeGatingTopK(
    x: Float,
    bias: Tensor | None,
    input_ids: Tensor | None,
    tid2eid: Tensor | None,
    *,
    k: int,
    k_group: int = 1,
    group_count: int = 1,
    group_select_mode: int = 0,
    renorm: int = 0,
    norm_type: int = 0,
    out_flag: bool = False,
    routed_scaling_factor: float = 1.0,
    eps: float = 1e-20,
) -> tuple[Float, Tensor, Tensor]:
    """Chooses `k` experts for each row of `x`, from its `k_group` best groups of experts.

    `y2`, in float32, is the softmax (`norm_type` 0) or the sigmoid (1) of `x`. Experts are ranked
    by that plus `bias`, and the `group_count` groups by their best expert (`group_select_mode` 0)
    or the sum of their best two (1). `y` is the chosen part of `y2`, scaled to sum to
    `routed_scaling_factor`. `input_ids` and `tid2eid` must be left out.
    """
    refuse_inputs(input_ids=input_ids, tid2eid=tid2eid)
    expect_one_of("renorm", renorm, (0,))
    expect_one_of("norm_type", norm_type, (0, 1))
    expect_one_of("group_select_mode", group_select_mode, (0, 1))
    if not 1 <= k_group <= group_count:
        raise GraphError(f"k_group is {k_group}, but there are {group_count} groups")
    count, wide = x.shape[x.axis(-1)], promote(x.dtype, FLOAT32)
    require(-(count % group_count), "{} experts do not divide into {} groups", count, group_count)
    offered = count // group_count * k_group
    require(minimum(k - 1, offered - k), "k is {}, but the groups offer {} experts", k, offered)
    shares = ranks = (Sigmoid if norm_type else SoftmaxV2)(x.astype(wide))
    if bias is not None:
        ranks = shares + expect_shape(bias, "bias", count).astype(wide)
    if k_group < group_count:
        ranks = _in_best_groups(ranks, group_count, k_group, 1 + group_select_mode)
    experts = sorted_order(ranks, -1, descending=True, kept=k)
    chosen = GatherElements(shares, experts, dim=-1)
    y = chosen / (chosen.sum([-1], keepdims=True) + eps) * routed_scaling_factor
    return y.astype(x.dtype), experts.astype(INT32), shares.astype(FLOAT32)


def _in_best_groups(ranks: Tensor, count: int, kept: int, judged_by: int) -> Tensor:
    """-inf outside the `kept` groups whose `judged_by` best experts have the largest sum."""
    groups = ranks.reshape([*ranks.shape[:-1], count, ranks.shape[-1] // count])
    worth = TopKV2(groups, vector_of([judged_by]))[0].sum([-1])
    best = sorted_order(worth, -1, descending=True, kept=kept).unsqueeze([-2])
    stays = best.equal(positions(count, trailing=1)).max([-1], keepdims=True)
    return where(stays, groups, -math.inf).reshape(ranks.shape)


@operator(outputs="expanded_x expanded_row_idx expanded_expert_idx")
def MoeInitRouting(
    x: Same, row_idx: Tensor, expert_idx: Tensor, *, active_num: int
) -> tuple[Same, Tensor, Tensor]:
    """Copies each row of `x` for each of its experts, in the order of the experts.

    The indices are MoeGatingTopKSoftmax's. `expanded_row_idx[n]` is the place of the copy whose
    `row_idx` is n. Only the first `active_num * k` copies are made.
    """
    expect_rank(x, 2)
    expect_rank(expert_idx, 2, "expert_idx")
    require(active_num, "active_num is {}", active_num)
    rows, k = x.shape[0], expert_idx.shape[1]
    pairs = []
    for name, indices in {"row_idx": row_idx, "expert_idx": expert_idx}.items():
        check_indices(indices)
        pairs.append(expect_shape(indices, name, rows, k).reshape([rows * k]))
    order = sorted_order(pairs[1])
    numbers, experts = (take(each, order) for each in pairs)
    unset, places = full([rows * k], literal(0, INT32)), positions(rows * k, dtype=INT32)

    def copy(n: Size, column: Size) -> Value:
        return gathered(numbers[n], rows * k, False, lambda number: x[number % rows, column])

    copies = compute([minimum(rows, active_num) * k, x.shape[1]], copy)
    return copies, scatter_slices(unset, numbers.unsqueeze([1]), places), experts.astype(INT32)


@operator(outputs="total_rows_before_expert")
def MoeComputeExpertTokens(sorted_experts: Tensor, *, num_experts: int) -> Tensor:
    """Entry e counts the `sorted_experts` that are at most e: GroupedMatmul's running totals."""
    check_indices(sorted_experts)
    expect_rank(sorted_experts, 1, "sorted_experts")
    require(num_experts, "num_experts is {}", num_experts)
    counted = sorted_experts.astype(INT64) <= positions(num_experts, trailing=1)
    return counted.astype(INT32).sum([1])


@operator()
def MoeFinalizeRouting(
    expanded_x: Float,
    x1: Tensor,
    x2: Tensor | None,
    bias: Tensor,
    scales: Tensor,
    expanded_row_idx: Tensor,
    expanded_expert_idx: Tensor,
) -> Float:
    """Undoes MoeInitRouting: `x1 + x2` plus each row's results, weighted by `scales` (row, k).

    Each result first gets the row of `bias` that `expanded_expert_idx`, (row, k), names.
    """
    operands = expanded_x, expanded_row_idx, x1, x2, bias, scales, expanded_expert_idx
    return MoeFinalizeRoutingV2(*operands)


@operator()
def MoeFinalizeRoutingV2(
    expanded_x: Float,
    expanded_row_idx: Tensor,
    x1: Tensor | None,
    x2: Tensor | None,
    bias: Tensor | None,
    scales: Tensor | None,
    expert_idx: Tensor | None,
    *,
    drop_pad_mode: int = 0,
    K: int = 1,
) -> Float:
    """MoeFinalizeRouting without the terms that are left out. Without `scales`, k is `K`."""
    expect_one_of("drop_pad_mode", drop_pad_mode, (0,))
    expect_rank(expanded_x, 2, "expanded_x")
    if scales is None:
        require(K - 1, "K is {}", K)
    else:
        expect_rank(scales, 2, "scales")
    rows, k = (expanded_row_idx.size // K, K) if scales is None else scales.shape
    places = expect_shape(expanded_row_idx, "expanded_row_idx", rows * k).reshape([k, rows])
    wide, width = promote(expanded_x.dtype, FLOAT32), expanded_x.shape[1]
    terms = take(expanded_x, places.transpose([1, 0])).astype(wide)
    if bias is not None:
        if expert_idx is None:
            raise GraphError("bias needs expert_idx")
        table = expect_shape(bias, "bias", *bias.shape[:1], width)
        terms += take(table, expect_shape(expert_idx, "expert_idx", rows, k)).astype(wide)
    y = (terms if scales is None else terms * scales.astype(wide).unsqueeze([2])).sum([1])
    for name, skip in {"x1": x1, "x2": x2}.items():
        y = y if skip is None else y + expect_shape(skip, name, rows, width).astype(wide)
    return y.astype(expanded_x.dtype)
