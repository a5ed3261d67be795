"""onnxruntime's multi-head attention, whose masks lower a score but leave it finite."""

import numpy as np

from ge._base.symbolic import Size, equality, maximum
from ge._base.types import FLOAT32, INT64, INTEGERS
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.program import require
from ge._compiler.loops.tensor import Tensor, compute, full
from ge._compiler.loops.values import Value, guard, literal, size_value
from ge.error import DataTypeError, GraphError, ShapeError, UnsupportedError
from ge.ops.arrays.joining import concatenate
from ge.ops.arrays.slicing import Span, Unpack, take_spans
from ge.ops.core.definition import Float, operator
from ge.ops.nn.layouts import expect_rank, expect_shape
from ge.ops.transformer.heads import Heads, join_heads, score_scale, split_heads

_LOWEST = float(np.finfo(FLOAT32).min)


@operator(outputs="y present_key present_value scores", ours=True)
def MultiHeadAttention(
    query: Float,
    key: Float | None,
    value: Float | None,
    bias: Float | None,
    mask: Tensor | None,
    score_bias: Float | None,
    past_key: Float | None,
    past_value: Float | None,
    scale: Float | None,
    *,
    heads: int,
    causal: bool = False,
    mask_value: float = -10000.0,
) -> tuple[Float, Float, Float, Float]:
    """Attention in the layout BSH, with a past and a present in BNSD.

    `query` may instead hold all three operands as (B, S, N, 3, D), and `key` the last two as
    (B, S, N, 2, D). `bias` holds their three biases in a row. Keys and values in BNSD are a cache,
    which has had its bias. `mask_value` is added to the scores of the keys that `mask` hides.
    That is 0 at those keys, as (batch, key) or (batch, query, key), or it is a vector: where the
    keys of each entry end, and then perhaps where they start. `scores` are those of the softmax.
    """
    query, key, value = _operands(query, key, value, bias, heads)
    new_keys = key.shape[2]
    if past_key is not None and past_value is not None:
        key, value = concatenate([past_key, key], 2), concatenate([past_value, value], 2)
    elif past_key is not None or past_value is not None:
        raise GraphError("past_key and past_value go together")
    attention = Heads(query, key, value)
    scores = attention.products * score_scale(query, scale)
    shift = None
    if mask is not None:
        penalty = full((), literal(mask_value, scores.dtype))
        shift = where(_hidden(attention, mask, query.shape[0]), penalty, 0)
    if causal:
        sizes = attention.keys - new_keys, attention.queries - 1
        held, last = (full((), size_value(size)) for size in sizes)
        is_later = attention.key_positions > attention.query_positions + held
        if new_keys != attention.queries:  # the last query sees every key, however many are new
            is_later &= attention.query_positions < last
        lowest = full((), literal(_LOWEST, scores.dtype))
        shift = where(is_later, lowest, 0 if shift is None else shift)
    if score_bias is not None:
        expect_rank(score_bias, 4, "score_bias")
        scores += attention.grouped(score_bias)
    scores = scores if shift is None else scores + shift
    y = join_heads(attention.attend(scores).output, "BSH")
    return y, key, value, attention.ungrouped(scores)


def _operands(
    query: Tensor, key: Tensor | None, value: Tensor | None, bias: Tensor | None, heads: int
) -> list[Tensor]:
    """The three, with their biases and in BNSD."""
    if key is None and value is None:
        operands = _unpacked(query, "query", 3)
    elif key is None:
        raise GraphError("value is given without key")
    else:
        operands = [query, *(_unpacked(key, "key", 2) if value is None else (key, value))]
    expect_rank(operands[0], 3, "query")
    split = [split_heads(x, "BNSD" if x.rank == 4 else "BSH", heads) for x in operands]
    if bias is None:
        return split
    widths = [heads * x.shape[3] for x in split]
    bias = expect_shape(bias, "bias", sum(widths))
    for position, (x, width) in enumerate(zip(operands, widths, strict=True)):
        if x.rank == 3:
            own = take_spans(bias, {0: Span(sum(widths[:position]), width)})
            split[position] = split_heads(x + own, "BSH", heads)
    return split


def _unpacked(x: Tensor, name: str, count: int) -> list[Tensor]:
    expect_rank(x, 5, f"a packed {name}")
    parts = Unpack(x, num=count, axis=3)
    return [part.reshape([*x.shape[:2], x.shape[2] * x.shape[4]]) for part in parts]


def _hidden(attention: Heads, mask: Tensor, batch: Size) -> Tensor:
    """True at the scores that `mask` hides."""
    if mask.dtype not in INTEGERS:
        raise DataTypeError(f"mask must hold integers, not {mask.dtype}")
    if mask.rank == 1:
        ends, starts = map(attention.per_entry, _bounds(mask.astype(INT64), batch))
        return (attention.key_positions >= ends) | (attention.key_positions < starts)
    if mask.rank == 4:
        raise UnsupportedError("a mask of rank 4 is not supported")
    if mask.rank not in (2, 3):
        raise ShapeError(f"mask must have rank 1, 2 or 3, not {mask.rank}")
    return attention.grouped((mask <= 0).unsqueeze(range(1, 5 - mask.rank)))


def _bounds(mask: Tensor, batch: Size) -> tuple[Tensor, Tensor]:
    """Where each entry's keys end and start. The longest form adds only offsets for GPUs."""
    forms = (equality(mask.size, size) for size in (batch, 2 * batch, 3 * batch + 2))
    require(maximum(*forms), "a mask of {} elements does not fit a batch of {}", mask.size, batch)

    def start(entry: Size) -> Value:
        return guard(equality(mask.size, 2 * batch), mask[batch + entry], literal(0, INT64))

    return take_spans(mask, {0: Span(0, batch)}), compute([batch], start)
