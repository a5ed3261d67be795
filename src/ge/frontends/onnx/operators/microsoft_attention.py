"""onnxruntime's attention and rotary embedding, in the domain com.microsoft."""

from __future__ import annotations

from collections.abc import Sequence

from ge.error import GraphError, UnsupportedError
from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, Ints, Site, converts
from ge.frontends.onnx.operators.microsoft_quantised import matmul_integer_to_float
from ge.ops.core.definition import expect_one_of


def _refuse(kind: str, **given: object) -> None:
    """Inputs that must be left out, or attributes that must be 0."""
    for name, value in given.items():
        if value is not None and value != 0:
            raise UnsupportedError(f"{kind} {name} is not supported")


def _thirds(x: Holder, sizes: Ints) -> list[Holder]:
    """The parts of the last axis that belong to the queries, the keys and the values."""
    if len(sizes) not in (0, 3) or min(sizes, default=1) < 1:
        raise GraphError(f"qkv_hidden_sizes must be three positive sizes, not {list(sizes)}")
    if sizes:
        return ops.SplitV(x, sizes, -1, num_split=3)
    return ops.SplitD(x, split_dim=-1, num_split=3)


def _self_attention(
    site: Site,
    operands: Sequence[Holder],
    bias: Holder | None,
    mask: Holder | None,
    score_bias: Holder | None,
    past: Holder | None,
    scale: float,
    heads: int,
    unidirectional: int,
    mask_value: float,
) -> list[Holder]:
    """The past and the present hold the keys and the values in one tensor."""
    query, key, value = operands
    past_key, past_value = (None, None) if past is None else ops.Unpack(past, num=2)
    y, keys, values, _ = ops.MultiHeadAttention(
        *(query, key, value, bias, mask, score_bias, past_key, past_value, scale or None),
        heads=heads,
        causal=bool(unidirectional),
        mask_value=mask_value,
    )
    # Keys and values of different widths cannot be stacked, so that is done only on request.
    return [y, ops.Pack([keys, values])] if site.output_count > 1 else [y]


@converts("com.microsoft.Attention")
def attention(
    x: Holder,
    weights: Holder,
    bias: Holder | None = None,
    mask: Holder | None = None,
    past: Holder | None = None,
    attention_bias: Holder | None = None,
    past_sequence_length: Holder | None = None,
    *,
    num_heads: int,
    do_rotary: int = 0,
    mask_filter_value: float = -10000.0,
    past_present_share_buffer: int = 0,
    qkv_hidden_sizes: Ints = (),
    rotary_embedding_dim: int = 0,
    scale: float = 0.0,
    unidirectional: int = 0,
    site: Site,
) -> list[Holder]:
    """`rotary_embedding_dim` means nothing without `do_rotary`."""
    _refuse("input", past_sequence_length=past_sequence_length)
    _refuse("attribute", do_rotary=do_rotary, past_present_share_buffer=past_present_share_buffer)
    operands = [x @ part for part in _thirds(weights, qkv_hidden_sizes)]
    settings = scale, num_heads, unidirectional, mask_filter_value
    return _self_attention(site, operands, bias, mask, attention_bias, past, *settings)


@converts("com.microsoft.QAttention")
def quantised_attention(
    x: Holder,
    weights: Holder,
    bias: Holder,
    x_scale: Holder,
    weight_scale: Holder,
    mask: Holder | None = None,
    x_zero_point: Holder | None = None,
    weight_zero_point: Holder | None = None,
    past: Holder | None = None,
    *,
    num_heads: int,
    do_rotary: int = 0,
    mask_filter_value: float = -10000.0,
    past_present_share_buffer: int = 0,
    scale: float = 0.0,
    unidirectional: int = 0,
    site: Site,
) -> list[Holder]:
    _refuse("attribute", do_rotary=do_rotary, past_present_share_buffer=past_present_share_buffer)
    projected = matmul_integer_to_float(
        x, weights, x_scale, weight_scale, x_zero_point, weight_zero_point, bias
    )
    settings = scale, num_heads, unidirectional, mask_filter_value
    return _self_attention(site, _thirds(projected, ()), None, mask, None, past, *settings)


@converts("com.microsoft.MultiHeadAttention")
def multi_head_attention(
    query: Holder,
    key: Holder | None = None,
    value: Holder | None = None,
    bias: Holder | None = None,
    mask: Holder | None = None,
    attention_bias: Holder | None = None,
    past_key: Holder | None = None,
    past_value: Holder | None = None,
    past_sequence_length: Holder | None = None,
    cache_indirection: Holder | None = None,
    *,
    num_heads: int,
    mask_filter_value: float = -10000.0,
    scale: float = 0.0,
    unidirectional: int = 0,
) -> Sequence[Holder]:
    _refuse("input", past_sequence_length=past_sequence_length, cache_indirection=cache_indirection)
    return ops.MultiHeadAttention(
        *(query, key, value, bias, mask, attention_bias, past_key, past_value, scale or None),
        heads=num_heads,
        causal=bool(unidirectional),
        mask_value=mask_filter_value,
    )


@converts("com.microsoft.GroupQueryAttention")
def group_query_attention(
    query: Holder,
    key: Holder | None,
    value: Holder | None,
    past_key: Holder | None,
    past_value: Holder | None,
    seqlens_k: Holder,
    total_sequence_length: Holder,
    cos: Holder | None = None,
    sin: Holder | None = None,
    position_ids: Holder | None = None,
    attention_bias: Holder | None = None,
    head_sink: Holder | None = None,
    k_scale: Holder | None = None,
    v_scale: Holder | None = None,
    q_norm_weight: Holder | None = None,
    k_norm_weight: Holder | None = None,
    query_seqlens: Holder | None = None,
    *,
    num_heads: int,
    kv_num_heads: int,
    causal: int = 1,
    do_rotary: int = 0,
    k_quant_type: str = "NONE",
    kv_cache_bit_width: int = 0,
    local_window_size: int = -1,
    qk_norm_epsilon: float = 1e-6,
    qk_output: int = 0,
    rotary_interleaved: int = 0,
    scale: float = 0.0,
    sliding_window_cache: int = 0,
    smooth_softmax: int = -1,
    softcap: float = 0.0,
    v_quant_type: str = "NONE",
) -> Sequence[Holder | None]:
    """`qk_norm_epsilon` serves only refused inputs, but the optimiser writes out every default."""
    _refuse("input", k_scale=k_scale, v_scale=v_scale)
    _refuse("input", q_norm_weight=q_norm_weight, k_norm_weight=k_norm_weight)
    _refuse("attribute", kv_cache_bit_width=kv_cache_bit_width)
    _refuse("attribute", sliding_window_cache=sliding_window_cache)
    expect_one_of("k_quant_type", k_quant_type, ("NONE",))
    expect_one_of("v_quant_type", v_quant_type, ("NONE",))
    expect_one_of("qk_output", qk_output, (0, 1, 2))
    if do_rotary and (cos is None or sin is None):
        raise GraphError("do_rotary needs the inputs cos_cache and sin_cache")
    *results, scores = ops.GroupQueryAttention(
        *(query, key, value, past_key, past_value, seqlens_k, total_sequence_length),
        cos=cos if do_rotary else None,
        sin=sin if do_rotary else None,
        positions=position_ids,
        score_bias=attention_bias,
        sinks=0.0 if head_sink is None and smooth_softmax == 1 else head_sink,
        query_lengths=query_seqlens,
        scale=scale or None,
        query_heads=num_heads,
        key_heads=kv_num_heads,
        causal=bool(causal),
        window=local_window_size,
        softcap=softcap,
        interleaved=bool(rotary_interleaved),
        scores_stage=int(qk_output == 2),
    )
    return [*results, scores if qk_output else None]


@converts("com.microsoft.RotaryEmbedding")
def rotary_embedding(
    x: Holder,
    positions: Holder,
    cos: Holder,
    sin: Holder,
    *,
    interleaved: int = 0,
    is_packed_batching: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    scale: float = 1.0,
) -> Holder:
    _refuse("attribute", is_packed_batching=is_packed_batching)
    expect_one_of("scale", scale, (1.0,))
    return ops.RotaryEmbeddingFromTables(
        *(x, positions, cos, sin),
        heads=num_heads,
        interleaved=bool(interleaved),
        features=rotary_embedding_dim,
    )
