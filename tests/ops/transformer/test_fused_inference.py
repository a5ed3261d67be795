"""FusedInferAttentionScore and the quantised results of attention, against NumPy."""

import numpy as np
import pytest
from scipy import special
from support import check, graph_of, random

import ge
from ge.error import UnsupportedError
from ge.es import all as es

KEY, VALUE = random(2, 2, 5, 8), random(2, 2, 5, 8, seed=1)
HEADS = {"num_heads": 4, "num_key_value_heads": 2, "input_layout": "BNSD"}


def attention(query, hidden=False):
    scores = np.where(hidden, -np.inf, query @ KEY.repeat(2, 1).swapaxes(2, 3) * 0.3)
    y = special.softmax(scores, -1) @ VALUE.repeat(2, 1)
    return [y, special.logsumexp(scores, -1, keepdims=True)]


def test_a_prompt_and_a_step():
    lengths, mask = np.array([5, 3]), np.arange(5) == [[1], [4]]
    places = np.arange(3)[:, None] + (lengths - 3)[:, None, None, None]

    def function(query):
        fused, attributes = es.FusedInferAttentionScore, {"scale": 0.3, **HEADS}
        causal = {"actual_seq_lengths_kv": lengths, "sparse_mode": 3, "softmax_lse_flag": True}
        parts = [np.split(x, 2) for x in (KEY, VALUE)]
        return [
            *fused(query, [KEY], [VALUE], **causal, **attributes),
            *fused(query[:, :, :1], *parts, atten_mask=mask, **attributes),
        ]

    def reference(query):
        step = attention(query[:, :, :1], mask[:, None, None])[0]
        return [*attention(query, np.arange(5) > places), step, np.empty(0, "f")]

    check(function, reference, [random(2, 4, 3, 8)])


@pytest.mark.parametrize("channels", [1, 32])
def test_a_quantised_result(channels):
    scale, offset = abs(random(channels)) * 90 + 9, random(channels, seed=1) * 9
    ports = {"quant_scale2": scale, "quant_offset2": offset, **HEADS}

    def function(query):
        return [
            es.PromptFlashAttention(query, KEY, VALUE, scale_value=0.3, **ports),
            es.IncreFlashAttention(query, [KEY], [VALUE], scale_value=0.3, **ports),
            es.FusedInferAttentionScore(query, [KEY], [VALUE], scale=0.3, **ports).attention_out,
        ]

    def reference(query):
        factor, shift = (np.resize(x, (4, 1, 8)) for x in (scale, offset))
        return [np.clip(np.rint(attention(query)[0] * factor + shift), -128, 127).astype("i1")] * 3

    check(function, reference, [random(2, 4, 1, 8)])


def test_a_paged_cache_is_refused():
    def function(query):
        return es.FusedInferAttentionScore(query, [KEY], [VALUE], block_table=[[0], [1]], **HEADS)

    with pytest.raises(UnsupportedError, match="input block_table is not supported"):
        ge.compile(graph_of(function, random(2, 4, 1, 8)))
