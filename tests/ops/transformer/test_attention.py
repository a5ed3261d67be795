"""GE's attention and rotary operators, against plain NumPy."""

import numpy as np
import pytest
from support import check, graph_of, random

import ge
from ge.error import GraphError, ShapeError, UnsupportedError
from ge.es import all as ops

HEADS, KEY_HEADS, SIZE = 4, 2, 8
# The batch, the queries and the keys.
SIZES = [(2, 17, 35), (1, 5, 1), (3, 1, 9), (2, 3, 0), (0, 2, 2)]
GROUPED = {"num_heads": HEADS, "num_key_value_heads": KEY_HEADS, "scale_value": 0.3}


def operands(batch, queries, keys, dtype=np.float32):
    shapes = [(HEADS, queries), (KEY_HEADS, keys), (KEY_HEADS, keys)]
    return [random(batch, *shape, SIZE, seed=n, dtype=dtype) for n, shape in enumerate(shapes)]


def attention(query, key, value, hidden=False, bias=0):
    """The result, the highest scores and the sums of weights, in the layout BNSD."""
    key, value = (np.repeat(x, HEADS // KEY_HEADS, axis=1).astype(float) for x in (key, value))
    scores = np.where(hidden, -np.inf, 0.3 * query.astype(float) @ key.swapaxes(2, 3) + bias)
    largest = scores.max(-1, keepdims=True, initial=-np.inf)
    weights = np.exp(scores - np.nan_to_num(largest))
    total = weights.sum(-1, keepdims=True)
    return (weights / np.maximum(total, 1) @ value).astype(query.dtype), largest, total


def to_layout(x, layout):
    x = np.einsum(f"BNSD->{layout.replace('H', 'ND')}", x)
    return np.array(x.reshape(*x.shape[:2], x.shape[2] * SIZE) if "H" in layout else x, order="C")


def from_layout(x, layout):
    x = x.reshape(*x.shape[:2], x.shape[2] // SIZE, SIZE) if "H" in layout else x
    return np.einsum(f"{layout.replace('H', 'ND')}->BNSD", x)


@pytest.mark.parametrize("layout", ["BSH", "BSND", "BNSD_BSND"])
def test_prompt_attention_with_a_mask_and_a_bias(layout):
    first, last = layout.split("_")[0], layout.split("_")[-1]

    def call(batch, queries, keys):
        mask = random(batch, queries, keys, dtype=np.bool_)
        mask[:, -1] = True
        tensors = (to_layout(x, first) for x in operands(batch, queries, keys))
        return [*tensors, random(1, HEADS, queries, keys), mask]

    def reference(query, key, value, bias, mask):
        tensors = (from_layout(x, first) for x in (query, key, value))
        return to_layout(attention(*tensors, mask[:, None], bias)[0], last)

    check(
        lambda *x: ops.PromptFlashAttention(*x, input_layout=layout, **GROUPED),
        reference,
        *(call(*sizes) for sizes in SIZES),
    )


@pytest.mark.parametrize("mode", [2, 3, 4])
def test_sparse_modes_and_lengths(mode):
    def call(batch, queries, keys):
        lengths = (np.maximum(n - 2 * np.arange(batch), 0) for n in (queries, keys))
        return [*operands(batch, queries, keys), *lengths]

    def function(query, key, value, *lengths):
        options = {"sparse_mode": mode, "pre_tokens": 3, "next_tokens": 1, "input_layout": "BNSD"}
        return ops.PromptFlashAttention(
            query, key, value, None, None, *lengths, **options, **GROUPED
        )

    def reference(query, key, value, *lengths):
        queries, keys = (x.reshape(-1, 1, 1, 1) for x in lengths)
        i, j = np.indices((query.shape[2], key.shape[2]))
        ahead = j - i - (keys - queries)
        outside = {2: j > i, 3: ahead > 0, 4: (ahead > 1) | (ahead < -3)}[mode]
        return attention(query, key, value, outside | (i >= queries) | (j >= keys))[0]

    check(function, reference, *(call(*sizes) for sizes in SIZES[:3]))


def test_incremental_attention():
    def call(batch, keys):
        mask = random(batch, keys, dtype=np.uint8) // 8
        return [*operands(batch, 1, keys, np.float16), mask, np.arange(batch) + keys // 2]

    def function(query, key, value, *rest):
        keys, values = ([x[:1], x[1:]] for x in (key, value))
        return ops.IncreFlashAttention(
            query, keys, values, None, *rest, input_layout="BNSD", **GROUPED
        )

    def reference(query, key, value, mask, lengths):
        hidden = (mask != 0) | (np.arange(key.shape[2]) >= lengths[:, None])
        return attention(query, key, value, hidden[:, None, None])[0]

    check(function, reference, call(3, 35), call(1, 1), call(2, 0), tolerance=2e-3)


@pytest.mark.parametrize(("layout", "pse_type"), [("SBH", 1), ("BNSD", 0)])
def test_attention_with_statistics(layout, pse_type):
    def call(batch, queries, keys):
        tensors = (to_layout(x, layout) for x in operands(batch, queries, keys))
        return [*tensors, random(batch, HEADS, 1, keys), random(queries, keys, dtype=np.bool_)]

    def function(query, key, value, shift, mask):
        options = {"head_num": HEADS, "input_layout": layout, "pse_type": pse_type}
        inputs = query, key, value, shift, None, None, mask
        return list(ops.FlashAttentionScore(*inputs, scale_value=0.3, **options))

    def reference(query, key, value, shift, mask):
        tensors = (from_layout(x, layout) for x in (query, key, value))
        y, *statistics = attention(*tensors, mask, shift * (0.3 if pse_type else 1))
        repeated = (np.repeat(x, 8, axis=-1).astype(np.float32) for x in statistics)
        return [*repeated, np.empty([0] * 4, np.float32), to_layout(y, layout)]

    check(function, reference, *(call(*sizes) for sizes in SIZES[:4]))


def test_causal_attention_stores_no_scores():
    def function(x):
        return ops.PromptFlashAttention(x, x, x, num_heads=8, input_layout="BNSD", sparse_mode=3)

    assert ge.compile(graph_of(function, ([1, 8, 512, 64], np.float32))).arena_bytes < 512 * 512


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"num_heads": 3}, ShapeError, "multiple of 3"),
        ({"num_heads": 0}, GraphError, "heads, not 0"),
        ({"num_key_value_heads": 2}, ShapeError, "head size"),
        ({"input_layout": "BNSD"}, ShapeError, "rank"),
        ({"input_layout": "TND"}, UnsupportedError, "input_layout"),
        ({"sparse_mode": 10}, UnsupportedError, "sparse_mode"),
        ({"quant_scale1": 1.0}, UnsupportedError, "quant_scale1"),
        ({"atten_mask": np.ones((5, 4), bool)}, ShapeError, "broadcast"),
        ({"actual_seq_lengths": [1, 2, 3]}, ShapeError, "broadcast"),
    ],
)
def test_what_attention_refuses(options, error, words):
    def function(x):
        return ops.PromptFlashAttention(x, x, x, **{"num_heads": 4} | options)

    with pytest.raises(error, match=words):
        ge.compile(graph_of(function, random(2, 5, 16)))


def rotated(x, cos, sin, mode):
    if mode == 3:
        x = np.concatenate([x[..., ::2], x[..., 1::2]], -1)
    blocks = np.split(x, {1: x.shape[-1], 2: 4}.get(mode, 2), -1)
    turned = [part for a, b in zip(blocks[::2], blocks[1::2], strict=True) for part in (-b, a)]
    return x * cos + np.concatenate(turned, -1) * sin


def rotary_call(batch, length, size):
    return [random(batch, length, 3, size), *(random(1, length, 1, size, seed=n) for n in (1, 2))]


ROTARY_CALLS = [rotary_call(2, 5, 36), rotary_call(1, 1, 4), rotary_call(2, 0, 64)]


@pytest.mark.parametrize("mode", range(4))
def test_rotary_embedding(mode):
    check(
        lambda *x: ops.RotaryPositionEmbedding(*x, mode=mode),
        lambda *x: rotated(*x, mode),
        *ROTARY_CALLS,
    )


@pytest.mark.parametrize(("mode", "name"), list(enumerate(["half", "interleave", "quarter"])))
def test_rotary_embedding_of_query_and_key(mode, name):
    check(
        lambda x, *angles: list(ops.ApplyRotaryPosEmb(x, x[:, :, :1], *angles, rotary_mode=name)),
        lambda x, *angles: [rotated(each, *angles, mode) for each in (x, x[:, :, :1])],
        *ROTARY_CALLS,
    )


def test_an_odd_head_cannot_be_rotated():
    with pytest.raises(ShapeError, match="head size 5"):
        ge.compile(graph_of(ops.RotaryPositionEmbedding, *rotary_call(1, 2, 5)))
