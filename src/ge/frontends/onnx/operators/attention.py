"""ONNX's attention and rotary embedding."""

from __future__ import annotations

from onnx import TensorProto

from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, Site, converts
from ge.graph import DataType


@converts("Attention")
def attention(
    query: Holder,
    key: Holder,
    value: Holder,
    mask: Holder | None = None,
    past_key: Holder | None = None,
    past_value: Holder | None = None,
    key_lengths: Holder | None = None,
    *,
    is_causal: int = 0,
    kv_num_heads: int = 0,
    q_num_heads: int = 0,
    left_window_size: int = -1,
    right_window_size: int = -1,
    qk_matmul_output_mode: int = 0,
    scale: float | None = None,
    softcap: float = 0.0,
    softmax_precision: int = 0,
    site: Site,
) -> list[Holder]:
    """Every narrower `softmax_precision` than double is met by computing in float32."""
    is_wide = softmax_precision == TensorProto.DOUBLE
    results = ops.Attention(
        ops.Cast(query, dst_type=DataType.DT_DOUBLE) if is_wide else query,
        *(key, value, mask, past_key, past_value, key_lengths, scale),
        query_heads=q_num_heads,
        key_heads=kv_num_heads,
        before=left_window_size,
        after=0 if is_causal else right_window_size,
        softcap=softcap,
        pads_mask=site.opset >= 24,
        scores_stage=qk_matmul_output_mode,
    )
    return list(map(ops.CastLike, results, (query, key, value, query)[: site.output_count]))


@converts("RotaryEmbedding")
def rotary_embedding(
    x: Holder,
    cos: Holder,
    sin: Holder,
    positions: Holder | None = None,
    *,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
) -> Holder:
    return ops.RotaryEmbedding(
        x,
        cos,
        sin,
        positions,
        heads=num_heads,
        interleaved=bool(interleaved),
        features=rotary_embedding_dim,
    )
