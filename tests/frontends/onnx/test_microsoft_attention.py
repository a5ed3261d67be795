"""onnxruntime's attention operators, against onnxruntime."""

from functools import partial

import numpy as np
import pytest
from onnx_nodes import Weight, check_node, feeds_of, node_model, on_onnxruntime, run_node
from support import assert_same, random

import ge
from ge.error import InputError, ShapeError, UnsupportedError

ATTENTION, MULTI_HEAD = "com.microsoft.Attention", "com.microsoft.MultiHeadAttention"
GROUPED, ROTARY = "com.microsoft.GroupQueryAttention", "com.microsoft.RotaryEmbedding"
WEIGHTS, BIAS = Weight(random(8, 48) / 3), Weight(random(48))
ANGLES = random(20, 8)


def tables(pairs=8):
    return [Weight(function(ANGLES[:, :pairs])) for function in (np.cos, np.sin)]


def some_hidden(*shape):
    """The first key is always seen, or the mask's value would take all precision from a row."""
    mask = random(*shape, dtype=bool).astype(np.int32)
    mask[..., 0] = 1
    return mask


def test_attention_with_each_form_of_lengths():
    masks = [3, 5], [4, 5, 1, 2], [2, 4, 0, 5, 10, 0, 5, 10]
    calls = [[random(2, 5, 8), WEIGHTS, BIAS, np.int32(mask)] for mask in masks]
    check_node(ATTENTION, *calls, [random(1, 3, 8), WEIGHTS, BIAS, np.int32([2])], num_heads=2)


def test_attention_with_a_past():
    def call(batch, new, old):
        past, mask = random(2, batch, 2, old, 8), some_hidden(batch, old + new)
        return [random(batch, new, 8), WEIGHTS, BIAS, mask, past]

    calls = call(2, 4, 0), call(2, 1, 4), call(3, 2, 5)
    check_node(ATTENTION, *calls, outputs=2, num_heads=2, unidirectional=1)


def test_attention_with_narrower_values_a_bias_and_a_soft_mask():
    operands = [random(2, 5, 8), WEIGHTS, BIAS, some_hidden(2, 5, 5), None, random(1, 2, 5, 5)]
    settings = {"qkv_hidden_sizes": [20, 20, 8], "scale": 0.3, "mask_filter_value": -2.0}
    check_node(ATTENTION, operands, num_heads=2, **settings)


@pytest.mark.parametrize(("value", "tolerance"), [(-1e4, 5e-3), (np.finfo(np.float32).min, 1e-5)])
def test_attention_of_a_prompt_that_is_padded_on_the_left(value, tolerance):
    operands = [random(1, 4, 8), WEIGHTS, BIAS, np.int32([[0, 0, 1, 1]])]
    settings = {"num_heads": 2, "unidirectional": 1, "mask_filter_value": float(value)}
    check_node(ATTENTION, operands, tolerance=tolerance, **settings)


def test_quantised_attention():
    x, weights = random(2, 3, 8, dtype=np.uint8) * 20, Weight(random(8, 48, dtype=np.int8) * 5)
    scales = [np.float32(0.01), Weight(abs(random(48)) / 50)]
    zero_points = [np.uint8(90), Weight(random(48, dtype=np.int8))]
    operands = [x, weights, BIAS, *scales, some_hidden(2, 7), *zero_points, random(2, 2, 2, 4, 8)]
    check_node("com.microsoft.QAttention", operands, outputs=2, num_heads=2, unidirectional=1)


def test_multi_head_attention_with_a_past():
    def call(batch, new, old):
        operands = [random(batch, new, 16, seed=n) for n in range(3)]
        masks = [some_hidden(batch, old + new), random(batch, 1, new, old + new)]
        return [*operands, BIAS, *masks, *(random(batch, 2, old, 8, seed=n) for n in range(2))]

    calls = call(2, 4, 0), call(2, 1, 4), call(3, 2, 5)
    check_node(MULTI_HEAD, *calls, outputs=3, num_heads=2, unidirectional=1)


@pytest.mark.parametrize("mask", [np.int32([2, 5]), some_hidden(2, 3, 5)], ids=["ends", "matrix"])
def test_cross_attention_and_its_scores(mask):
    operands = [random(2, 3, 16), random(2, 5, 16), random(2, 5, 16, seed=1), None, mask]
    check_node(MULTI_HEAD, operands, outputs=4, result_type=np.float32, num_heads=2, scale=0.2)


def test_causal_cross_attention_with_narrower_values():
    calls = [[random(1, n, 16), random(1, 5, 16), random(1, 5, 6)] for n in (1, 3, 5)]
    check_node(MULTI_HEAD, *calls, num_heads=2, unidirectional=1)


def test_cached_keys_and_values_take_no_bias():
    operands = [random(2, 3, 16), random(2, 2, 5, 8), random(2, 2, 5, 8, seed=1), BIAS]
    check_node(MULTI_HEAD, operands, num_heads=2)


def test_packed_operands_of_multi_head_attention():
    """onnxruntime takes these only on a GPU."""
    packed = random(2, 3, 2, 3, 8)
    operands = [packed[:, :, :, n].reshape(2, 3, 16) for n in range(3)]
    want = on_onnxruntime(MULTI_HEAD, [*operands, BIAS], num_heads=2)
    for given in ([packed, None], [operands[0], packed[:, :, :, 1:]]):
        assert_same(run_node(MULTI_HEAD, [*given, None, BIAS], num_heads=2), want)


def step(lengths, new, held, *more, packed=False, dtype=np.float32):
    """The operands for `new` tokens, after which the entries have `lengths`."""
    batch = len(lengths)
    operands = [
        random(batch, new, 16 * n, seed=seed, dtype=dtype) for seed, n in enumerate([4, 2, 2])
    ]
    operands = [np.concatenate(operands, 2), None, None] if packed else operands
    past = [
        None if held is None else random(batch, 2, held, 16, seed=n, dtype=dtype) for n in (0, 1)
    ]
    return [*operands, *past, np.int32(lengths) - 1, np.int32(max(lengths)), *more]


check_grouped = partial(check_node, GROUPED, outputs=3, num_heads=4, kv_num_heads=2)
GROWING = [([4, 4], 4, 0), ([5, 5], 1, 4), ([8], 3, 5), ([1], 1, 0)]
IN_A_BUFFER = [([4, 4], 4, 12), ([5, 3, 7], 1, 12), ([8], 3, 12), ([12], 1, 12)]
RAGGED = [([5, 2], 5, 0), ([6, 3], 1, 5), ([2, 5], 5, 9)]


@pytest.mark.parametrize(
    ("packed", "more", "settings"),
    [
        (False, [], {}),
        (True, tables(), {"do_rotary": 1, "scale": 0.2}),
        (False, tables(), {"do_rotary": 1, "rotary_interleaved": 1, "softcap": 1.5}),
    ],
    ids=["plain", "packed", "interleaved"],
)
def test_grouped_queries_over_a_generation(packed, more, settings):
    calls = [step(*each, *more, packed=packed) for each in GROWING + IN_A_BUFFER + RAGGED]
    check_grouped(*calls, **settings)


def test_grouped_queries_in_a_window():
    """No prompt is padded, since onnxruntime's own kernels then disagree on the padding's rows."""
    check_grouped(*(step(*each) for each in GROWING + IN_A_BUFFER), local_window_size=3)


def test_grouped_queries_of_one_sequence():
    check_grouped(step([4], 4, 0), step([5], 1, 4), step([7], 2, 9), smooth_softmax=1)


def test_grouped_queries_without_a_past_or_causality():
    check_grouped(step([5, 3], 5, None), causal=0)


def test_grouped_queries_with_positions_a_bias_and_sinks():
    def call(lengths, new, held):
        positions = abs(random(len(lengths), new, dtype=np.int64))
        bias = random(len(lengths), 1, new, max(lengths))
        return step(lengths, new, held, *tables(), positions, bias, Weight(random(4) * 2))

    check_grouped(*(call(*each) for each in GROWING + IN_A_BUFFER), do_rotary=1)


@pytest.mark.parametrize("stage", [1, 2])
def test_the_scores_of_grouped_queries(stage):
    operands = step([6], 3, 3, None, None, None, random(1, 4, 3, 6))
    check_grouped(operands, outputs=4, qk_output=stage, softcap=2.0, local_window_size=4)


def test_padded_chunks_of_grouped_queries():
    operands = step([7, 3], 4, 12, *tables(), *[None] * 7, np.int32([4, 1]))
    settings = {"outputs": 3, "num_heads": 4, "kv_num_heads": 2, "do_rotary": 1}
    results = run_node(GROUPED, operands, **settings), on_onnxruntime(GROUPED, operands, **settings)
    # The rest is padding, whose results are not specified.
    got, want = ([y[0], y[1, :1], k[0, :, :7], k[1, :, :3], v[1, :, :3]] for y, k, v in results)
    assert_same(got, want)


def test_grouped_queries_rotate_as_many_features_as_the_tables_cover():
    """Half as many heads make each twice as wide."""
    operands = step([3, 3], 3, None, *tables())
    check_grouped(operands, num_heads=2, kv_num_heads=1, do_rotary=1)


def test_grouped_queries_in_float16():
    check_grouped(step([5, 3], 1, 8, dtype=np.float16), tolerance=3e-3)


def test_what_a_buffer_holds_beyond_its_tokens_is_not_read_and_lengths_are_checked():
    operands = step([5, 3], 1, 8)
    model = ge.compile(node_model(GROUPED, operands, num_heads=4, kv_num_heads=2))
    want = model.run(feeds := feeds_of(operands))
    for past in operands[3:5]:
        past[0, :, 4:] = past[1, :, 2:] = np.nan
    assert_same(model.run(feeds), want)
    for last, total in [([4, -1], 5), ([4, 5], 5), ([9, 2], 10)]:
        with pytest.raises(InputError, match="lengths of the sequences"):
            model.run(feeds | {"x5": np.int32(last), "x6": np.array(total, np.int32)})


@pytest.mark.parametrize(
    ("shape", "positions", "pairs", "settings"),
    [
        ((2, 3, 32), np.int64([5]), 8, {}),
        ((2, 3, 32), np.int64([[1, 7, 2], [0, 0, 19]]), 8, {"interleaved": 1}),
        ((2, 3, 32), np.array(2), 3, {"num_heads": 2, "rotary_embedding_dim": 6}),
        ((2, 4, 3, 16), np.int64([[1, 7, 2], [0, 0, 19]]), 8, {}),
    ],
)
def test_rotary_embedding(shape, positions, pairs, settings):
    calls = [[random(*shape), positions, *tables(pairs)]]
    if positions.ndim < 2:
        calls.append([random(1, 6, 32), positions, *tables(pairs)])
    check_node(ROTARY, *calls, **settings)


def test_a_mask_of_no_known_form_is_an_error():
    with pytest.raises(ShapeError, match="3 elements does not fit a batch of 2"):
        run_node(ATTENTION, [random(2, 5, 8), WEIGHTS, BIAS, np.int32([1, 2, 3])], num_heads=2)


X = random(1, 2, 8)


@pytest.mark.parametrize(
    ("name", "operands", "settings", "culprit"),
    [
        (ATTENTION, [X, WEIGHTS], {"do_rotary": 1}, "do_rotary"),
        (ATTENTION, [X, WEIGHTS], {"past_present_share_buffer": 1}, "past_present_share_buffer"),
        (ATTENTION, [X, WEIGHTS, BIAS, some_hidden(1, 1, 4, 4)], {}, "mask of rank 4"),
        (MULTI_HEAD, [X, X, X, *[None] * 5, np.int32([0])], {}, "past_sequence_length"),
        (GROUPED, step([1], 1, 0), {"kv_num_heads": 2, "k_quant_type": "PER_TENSOR"}, "k_quant"),
        (GROUPED, step([1], 1, 0), {"kv_num_heads": 2, "sliding_window_cache": 1}, "sliding"),
        (GROUPED, step([1], 1, 0, *[None] * 7, X, X), {"kv_num_heads": 2}, "q_norm_weight"),
        (ROTARY, [X, np.int64([0]), *tables(1)], {"scale": 2.0}, "scale"),
    ],
)
def test_refusals(name, operands, settings, culprit):
    with pytest.raises(UnsupportedError, match=culprit):
        run_node(name, operands, num_heads=4, **settings)
