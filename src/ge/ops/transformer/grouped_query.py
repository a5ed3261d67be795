"""onnxruntime's grouped-query attention, whose cache may be longer than what it holds."""

import math

from ge._base.symbolic import Size, clamp, maximum
from ge._base.types import INT64
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.checks import check
from ge._compiler.loops.program import require
from ge._compiler.loops.tensor import Tensor, checked_index, compute, full, vector_of
from ge._compiler.loops.values import Value, guard, literal, size_value
from ge.error import GraphError
from ge.ops.arrays.gathering import check_indices
from ge.ops.arrays.positions import positions as counting
from ge.ops.arrays.slicing import Span, take_spans
from ge.ops.core.definition import Float, expect_one_of, operator
from ge.ops.nn.layouts import expect_rank, expect_shape
from ge.ops.transformer.heads import (
    Heads,
    hide,
    join_heads,
    score_scale,
    softly_capped,
    split_heads,
)
from ge.ops.transformer.rotary import RotaryEmbedding


@operator(outputs="y present_key present_value scores", ours=True)
def GroupQueryAttention(
    query: Float,
    key: Float | None,
    value: Float | None,
    past_key: Float | None,
    past_value: Float | None,
    last_positions: Tensor,
    total_length: Tensor,
    cos: Float | None,
    sin: Float | None,
    positions: Tensor | None,
    score_bias: Float | None,
    sinks: Float | None,
    query_lengths: Tensor | None,
    scale: Float | None,
    *,
    query_heads: int,
    key_heads: int,
    causal: bool = True,
    window: int = -1,
    softcap: float = 0.0,
    interleaved: bool = False,
    scores_stage: int = 0,
) -> tuple[Float, Float, Float, Float]:
    """Attention in the layout BSH that appends its keys and values to a cache in BNSD.

    Without `key` and `value`, `query` holds the heads of all three. After this step each entry of
    the batch has tokens up to its `last_positions`, and none has more than `total_length`. The new
    tokens are the last of them; a prompt that is shorter than S, or has `query_lengths`, is padded
    on the right. The present is as long as the past or `total_length`, and ends in zeros.

    `cos` and `sin` rotate the new queries and keys, by their places or by `positions`. A query
    sees the last `window` keys, its own included, or all for -1. `sinks` has a score for each head,
    which only adds to the softmax's sum. `scores` are taken before the softmax, or after it for a
    `scores_stage` of 1, and are 0 at the keys that are not seen.
    """
    expect_one_of("scores_stage", scores_stage, (0, 1))
    if window != -1 and (window < 1 or not causal):
        raise GraphError(f"window {window} must be -1, or positive and the attention causal")
    query, key, value = _operands(query, key, value, query_heads, key_heads)
    batch, _, count, _ = query.shape
    (total,) = total_length.scalar().extents()
    lengths = _per_entry(last_positions, "last_positions", batch) + 1
    added = lengths.minimum(full((), size_value(count)))
    if query_lengths is not None:
        added = _per_entry(query_lengths, "query_lengths", batch)
    starts = lengths - added
    held = 0 if past_key is None else past_key.shape[past_key.axis(2)]
    _check_lengths(starts, lengths, count, held, total)
    if cos is not None and sin is not None:
        expect_rank(cos, 2, "cos")
        places = starts.unsqueeze([1]) + counting(count)
        if positions is not None:
            is_prompt = full((), size_value(total - count)).equal(0) & (query_lengths is None)
            places = _given_places(positions, is_prompt, batch, count)
        query, key = (_rotated(x, cos, sin, places, interleaved) for x in (query, key))
    elif cos is not None or sin is not None:
        raise GraphError("cos and sin go together")
    if (past_key is None) != (past_value is None):
        raise GraphError("past_key and past_value go together")
    present = [
        _appended(past, new, starts, held, maximum(held, total))
        for past, new in ((past_key, key), (past_value, value))
    ]
    heads = Heads(query, *(take_spans(x, {2: Span(0, total)}) for x in present))
    scores = softly_capped(heads.products * score_scale(query, scale), softcap)
    if score_bias is not None:
        expect_rank(score_bias, 4, "score_bias")
        scores += heads.grouped(score_bias)
    last = heads.per_entry(lengths) - 1
    if causal:
        last = last.minimum(heads.per_entry(starts) + heads.query_positions)
    masked = hide(scores, heads.outside_band(last, None if window < 0 else window - 1, 0))
    sinks = None if sinks is None else sinks.broadcast([query_heads])
    lead = total - count + 1 if causal and query_lengths is None else None
    attended = heads.attend(masked, sinks, lead)
    stages = heads.ungrouped(where(masked.equal(-math.inf), 0, masked)), attended.weights
    return join_heads(attended.output, "BSH"), present[0], present[1], stages[scores_stage]


def _operands(
    query: Tensor, key: Tensor | None, value: Tensor | None, query_heads: int, key_heads: int
) -> list[Tensor]:
    """The three in BNSD."""
    counts = query_heads, key_heads, key_heads
    if min(counts) < 1:
        raise GraphError(f"there are {query_heads} query heads and {key_heads} key heads")
    if key is None and value is None:
        packed = split_heads(query, "BSH", sum(counts))
        return [take_spans(packed, {1: Span(sum(counts[:n]), counts[n])}) for n in range(3)]
    if key is None or value is None:
        raise GraphError("key and value go together")
    query = split_heads(query, "BSH", query_heads)
    batch, _, count, size = query.shape
    named = {"key": key, "value": value}.items()
    others = (expect_shape(x, name, batch, count, key_heads * size) for name, x in named)
    return [query, *(split_heads(x, "BSH", key_heads) for x in others)]


def _per_entry(x: Tensor, name: str, batch: Size) -> Tensor:
    """Exporters give these as (batch) or as (batch, 1)."""
    check_indices(x)
    return expect_shape(x.reshape([x.size]), name, batch).astype(INT64)


def _check_lengths(starts: Tensor, lengths: Tensor, count: Size, held: Size, total: Size) -> None:
    require(total - count, "the total length {} is below the {} new tokens", total, count)
    new, past, most = (full((), size_value(size)) for size in (count, held, total))
    is_ordered = (starts >= 0) & (starts <= lengths) & (lengths <= starts + new) & (lengths > 0)
    check(
        is_ordered & (starts <= past) & (lengths <= most),
        "the lengths of the sequences do not fit the past, the new tokens and the total length",
    )


def _given_places(given: Tensor, is_prompt: Tensor, batch: Size, count: Size) -> Tensor:
    """Of a whole prompt, onnxruntime reads only the very first position and counts on from it."""
    check_indices(given)
    given = expect_shape(given, "positions", batch, count).astype(INT64)
    first = compute([batch, count], lambda entry, token: given[0, 0])
    return where(is_prompt, first + counting(count), given)


def _rotated(x: Tensor, cos: Tensor, sin: Tensor, places: Tensor, interleaved: bool) -> Tensor:
    """The tables may be too narrow for a whole head, whose other features then stay."""
    features = vector_of([2 * cos.shape[1]]).integer()
    return RotaryEmbedding(x, cos, sin, places, interleaved=interleaved, features=features)


def _appended(past: Tensor | None, new: Tensor, starts: Tensor, held: Size, length: Size) -> Tensor:
    """Each entry's past up to its start, then its new tokens, and then zeros up to `length`.

    Up to the earliest start, which is a size, it is a plain copy of the past.
    """
    batch, heads, count, size = new.shape
    zero = literal(0, new.dtype)
    if past is None:
        past = full([batch, heads, 0, size], zero)
    past = expect_shape(past, "the past", batch, heads, held, size)
    earliest = clamp(starts.reduce("minimum", [0]).sizes()[0], 0, held)

    def element(entry: Size, head: Size, time: Size, feature: Size) -> Value:
        start = earliest if batch == 1 or held == 0 else checked_index(starts[entry], held + 1)
        later = guard(start + count - 1 - time, new[entry, head, time - start, feature], zero)
        earlier = past[entry, head, time, feature]
        if start != earliest:
            later = guard(start - 1 - time, earlier, later)
        return guard(earliest - 1 - time, earlier, later)

    return compute([batch, heads, length, size], element)
