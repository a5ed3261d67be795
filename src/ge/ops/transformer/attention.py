"""Scaled dot-product attention, under GE's three prototypes and ONNX's."""

import math

from ge._base.symbolic import Size
from ge._base.types import BOOL, FLOAT32, FLOAT64, INT8
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, compute, full, vector_of
from ge._compiler.loops.values import guard, literal, size_value
from ge.error import GraphError
from ge.ops.arrays.joining import concatenate
from ge.ops.core.definition import Float, expect_one_of, operator, refuse_inputs
from ge.ops.quantised.quantisation import quantised
from ge.ops.transformer.heads import (
    Heads,
    hide,
    join_heads,
    score_scale,
    softly_capped,
    split_heads,
)

_STATISTICS_WIDTH = 8  # GE repeats each row's statistics to fill a block of its hardware


def sparse_masks(
    heads: Heads,
    mask: Tensor | None,
    sparse_mode: int,
    band: tuple[int, int],
    lengths: tuple[Tensor | None, Tensor | None] = (None, None),
) -> list[Tensor]:
    """The masks, true where a key is hidden, from GE's mask, sparse mode and sequence lengths."""
    expect_one_of("sparse_mode", sparse_mode, (0, 1, 2, 3, 4))
    masks, counts = [], []
    places, extents = (heads.query_positions, heads.key_positions), (heads.queries, heads.keys)
    for given, place, extent in zip(lengths, places, extents, strict=True):
        counts.append(full((), size_value(extent)) if given is None else heads.per_entry(given))
        masks += [] if given is None else [place >= counts[-1]]
    if sparse_mode >= 2:
        diagonal = heads.query_positions + (0 if sparse_mode == 2 else counts[1] - counts[0])
        masks += heads.outside_band(diagonal, *(band if sparse_mode == 4 else (None, 0)))
    elif mask is not None:
        masks.append(heads.grouped(mask.unsqueeze([1]) if mask.rank == 3 else mask))
    return masks


@operator(outputs="attention_out")
def PromptFlashAttention(
    query: Float,
    key: Float,
    value: Float,
    pse_shift: Tensor | None,
    atten_mask: Tensor | None,
    actual_seq_lengths: Tensor | None,
    actual_seq_lengths_kv: Tensor | None,
    deq_scale1: Tensor | None,
    quant_scale1: Tensor | None,
    deq_scale2: Tensor | None,
    quant_scale2: Tensor | None,
    quant_offset2: Tensor | None,
    *,
    num_heads: int,
    scale_value: float = 1.0,
    pre_tokens: int = 214748647,
    next_tokens: int = 0,
    input_layout: str = "BSH",
    num_key_value_heads: int = 0,
    sparse_mode: int = 0,
    inner_precise: int = 1,
) -> Float:
    """`softmax(scale_value * query @ key.T + pse_shift) @ value`, for each head.

    A true entry of `atten_mask` hides a key. The mask is (query, key), (batch, query, key) or
    (batch, head, query, key). A query that sees no key, or lies past its length, gives zeros.

    In `sparse_mode` 0 and 1 the mask alone decides. The other modes do not read it: 2 is causal
    from the first key, 3 is causal from the last key, and 4 is a band of `pre_tokens` and
    `next_tokens` around the diagonal of 3.

    With `quant_scale2` the result is `round(result * quant_scale2 + quant_offset2)` as int8. Each
    has one element, or one for each channel of all heads. The other scales must be left out.
    """
    refuse_inputs(deq_scale1=deq_scale1, quant_scale1=quant_scale1, deq_scale2=deq_scale2)
    expect_one_of("input_layout", input_layout, ("BSH", "BNSD", "BSND", "BNSD_BSND"))
    layouts = input_layout.split("_")
    heads = Heads(
        split_heads(query, layouts[0], num_heads),
        *(split_heads(x, layouts[0], num_key_value_heads or num_heads) for x in (key, value)),
    )
    scores = heads.products * scale_value
    if pse_shift is not None:
        scores += heads.grouped(pse_shift.astype(scores.dtype))
    lengths = actual_seq_lengths, actual_seq_lengths_kv
    masks = sparse_masks(heads, atten_mask, sparse_mode, (pre_tokens, next_tokens), lengths)
    output = heads.attend(hide(scores, masks)).output
    return join_heads(quantised_heads(output, quant_scale2, quant_offset2), layouts[-1])


def quantised_heads(output: Tensor, scale: Tensor | None, offset: Tensor | None) -> Tensor:
    """What `quant_scale2` and `quant_offset2` make of a result in the layout BNSD."""
    if scale is None:
        if offset is not None:
            raise GraphError("quant_offset2 needs quant_scale2")
        return output
    _, heads, _, size = output.shape

    def by_channel(x: Tensor) -> Tensor:
        if x.size != 1:
            require_equal(x.size, heads * size, "there are {} scales or offsets for {} channels")
        return x.astype(FLOAT32).reshape(() if x.size == 1 else [heads, 1, size])

    steps = output.astype(FLOAT32) * by_channel(scale)
    return quantised(steps if offset is None else steps + by_channel(offset), INT8)


@operator(outputs="attention_out")
def IncreFlashAttention(
    query: Float,
    key: list[Float],
    value: list[Float],
    pse_shift: Tensor | None,
    atten_mask: Tensor | None,
    actual_seq_lengths: Tensor | None,
    dequant_scale1: Tensor | None,
    quant_scale1: Tensor | None,
    dequant_scale2: Tensor | None,
    quant_scale2: Tensor | None,
    quant_offset2: Tensor | None,
    antiquant_scale: Tensor | None,
    antiquant_offset: Tensor | None,
    block_table: Tensor | None,
    kv_padding_size: Tensor | None,
    *,
    num_heads: int,
    scale_value: float = 1.0,
    input_layout: str = "BSH",
    num_key_value_heads: int = 1,
    block_size: int = 0,
    inner_precise: int = 1,
) -> Float:
    """PromptFlashAttention for one step of decoding.

    `key` and `value` each hold the whole batch, or parts of it that have one length.
    `actual_seq_lengths` counts keys, and a mask of rank 2 is (batch, key). The inputs for
    paging, padding and quantised operands must be left out.
    """
    refuse_inputs(dequant_scale1=dequant_scale1, dequant_scale2=dequant_scale2)
    refuse_inputs(antiquant_scale=antiquant_scale, antiquant_offset=antiquant_offset)
    refuse_inputs(block_table=block_table, kv_padding_size=kv_padding_size)
    if atten_mask is not None and atten_mask.rank == 2:
        atten_mask = atten_mask.unsqueeze([1])
    return PromptFlashAttention(
        *(query, concatenate(key, 0), concatenate(value, 0)),
        *(pse_shift, atten_mask, None, actual_seq_lengths),
        *(None, quant_scale1, None, quant_scale2, quant_offset2),
        num_heads=num_heads,
        scale_value=scale_value,
        input_layout=input_layout,
        num_key_value_heads=num_key_value_heads,
    )


@operator(outputs="softmax_max softmax_sum softmax_out attention_out")
def FlashAttentionScore(
    query: Float,
    key: Float,
    value: Float,
    real_shift: Tensor | None,
    drop_mask: Tensor | None,
    padding_mask: Tensor | None,
    atten_mask: Tensor | None,
    prefix: Tensor | None,
    actual_seq_qlen: Tensor | None,
    actual_seq_kvlen: Tensor | None,
    q_start_idx: Tensor | None,
    kv_start_idx: Tensor | None,
    *,
    scale_value: float = 1.0,
    keep_prob: float = 1.0,
    pre_tockens: int = 2147483647,
    next_tockens: int = 2147483647,
    head_num: int,
    input_layout: str,
    inner_precise: int = 0,
    sparse_mode: int = 0,
    pse_type: int = 1,
) -> tuple[Tensor, Tensor, Float, Float]:
    """Attention with the statistics of its softmax, and masks as in PromptFlashAttention.

    `real_shift` is added before the scale if `pse_type` is 1, and after it if 0. `softmax_max` and
    `softmax_sum` are float32 of shape (batch, head, query, 8), with each number eight times.
    `softmax_out` is empty. Dropout and the remaining inputs are not supported.
    """
    refuse_inputs(drop_mask=drop_mask, padding_mask=padding_mask, prefix=prefix)
    refuse_inputs(actual_seq_qlen=actual_seq_qlen, actual_seq_kvlen=actual_seq_kvlen)
    refuse_inputs(q_start_idx=q_start_idx, kv_start_idx=kv_start_idx)
    expect_one_of("input_layout", input_layout, ("BSH", "SBH", "BNSD", "BSND"))
    expect_one_of("keep_prob", keep_prob, (1.0,))
    expect_one_of("pse_type", pse_type, (0, 1))
    queries = split_heads(query, input_layout, head_num)
    key_heads = _heads_of_size(key, queries) if "H" in input_layout else None
    heads = Heads(queries, *(split_heads(x, input_layout, key_heads) for x in (key, value)))
    scores = heads.products * scale_value
    if real_shift is not None:
        scores += heads.grouped(real_shift.astype(scores.dtype)) * (scale_value if pse_type else 1)
    masks = sparse_masks(heads, atten_mask, sparse_mode, (pre_tockens, next_tockens))
    output, _, *statistics = heads.attend(hide(scores, masks))
    widened = (x.astype(FLOAT32) if x.dtype == FLOAT64 else x for x in statistics)
    # Widen by adding float32 zeros, since a cast would first round to the 16-bit type.
    largest, total = (full([_STATISTICS_WIDTH], literal(0, FLOAT32)) + x for x in widened)
    return largest, total, full([0] * 4, literal(0, query.dtype)), join_heads(output, input_layout)


def _heads_of_size(key: Tensor, queries: Tensor) -> int:
    """How many heads of the queries' size the last axis of `key` holds."""
    return vector_of([key.shape[key.axis(-1)] // queries.shape[3]]).integer()


@operator(outputs="y present_key present_value scores", ours=True)
def Attention(
    query: Float,
    key: Float,
    value: Float,
    mask: Tensor | None,
    past_key: Float | None,
    past_value: Float | None,
    key_lengths: Tensor | None,
    scale: Float | None,
    *,
    query_heads: int = 0,
    key_heads: int = 0,
    before: int = -1,
    after: int = -1,
    softcap: float = 0.0,
    pads_mask: bool = False,
    scores_stage: int = 0,
) -> tuple[Float, Float, Float, Float]:
    """ONNX's attention, in the layout BNSD or, given the numbers of heads, BSH.

    A boolean `mask` is true at the keys that are seen; any other is added to the scores. With
    `pads_mask`, keys beyond its end are hidden. A query sees `before` keys before its own place
    and `after` after it, or all for -1. `scores` are taken after the scale, the soft cap, the
    masks or the softmax, for a `scores_stage` of 0 to 3. `scale` defaults to `1 / sqrt(D)`.
    """
    expect_one_of("scores_stage", scores_stage, (0, 1, 2, 3))
    if min(before, after) < -1:
        raise GraphError(f"a window size must be -1 or more, not {min(before, after)}")
    layout = "BSH" if query.rank == 3 else "BNSD"
    query = split_heads(query, layout, query_heads or None)
    key, value = (split_heads(x, layout, key_heads or None) for x in (key, value))
    if past_key is not None and past_value is not None and key_lengths is None:
        key, value = concatenate([past_key, key], 2), concatenate([past_value, value], 2)
    elif past_key is not None or past_value is not None:
        raise GraphError(
            "past_key and past_value go together, and not with the lengths of the keys"
        )
    heads = Heads(query, key, value)
    scaled = heads.products * score_scale(query, scale)
    scores = capped = softly_capped(scaled, softcap)
    masks, offset = [], full((), size_value(0 if past_key is None else past_key.shape[2]))
    if key_lengths is not None:
        lengths = heads.per_entry(key_lengths)
        masks.append(heads.key_positions >= lengths)
        offset = lengths - full((), size_value(heads.queries))
    reach = [None if size < 0 else size for size in (before, after)]
    masks += heads.outside_band(heads.query_positions + offset, *reach)
    if mask is not None:
        mask = mask if mask.dtype == BOOL else mask.astype(scores.dtype)
        mask = heads.grouped(_padded(mask, heads.keys) if pads_mask and mask.rank else mask)
        scores = hide(scores, [~mask]) if mask.dtype == BOOL else scores + mask
    held = 0 if past_key is None else past_key.shape[2]
    lead = held + after + 1 if after >= 0 and key_lengths is None else None
    attended = heads.attend(scores := hide(scores, masks), lead=lead)
    stages = [*map(heads.ungrouped, (scaled, capped, scores)), attended.weights]
    return join_heads(attended.output, layout), key, value, stages[scores_stage]


def _padded(mask: Tensor, keys: Size) -> Tensor:
    *outer, length = mask.shape
    require(keys - length, "the mask covers {} keys but there are {}", length, keys)
    hidden = literal(False if mask.dtype == BOOL else -math.inf, mask.dtype)
    return compute([*outer, keys], lambda *at: guard(length - 1 - at[-1], mask[at], hidden))
