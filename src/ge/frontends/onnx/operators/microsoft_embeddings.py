"""The first layer of a BERT, which onnxruntime's optimiser makes one operator."""

from __future__ import annotations

from ge.error import GraphError
from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, converts
from ge.graph import DataType
from ge.ops.core.definition import expect_one_of


def _positions(tokens: Holder) -> Holder:
    return ops.Range(0, ops.Shape(tokens, dtype=DataType.DT_INT64)[1], 1)


def _lengths(tokens: Holder, mask: Holder | None) -> Holder:
    """How many ones each row of the mask has."""
    ones = ops.ZerosLike(tokens) if mask is None else ops.Equal(mask, 1)
    return ops.ReduceSumD(ops.Cast(ones, dst_type=DataType.DT_INT32), axes=[1])


@converts("com.microsoft.EmbedLayerNormalization")
def embed_layer_normalization(
    tokens: Holder,
    segments: Holder | None,
    word_table: Holder,
    position_table: Holder,
    segment_table: Holder | None,
    gamma: Holder,
    beta: Holder,
    mask: Holder | None = None,
    positions: Holder | None = None,
    *,
    epsilon: float = 1e-12,
    mask_index_type: int = 1,
) -> list[Holder]:
    """`mask_index_type` only tells onnxruntime's shape inference whether the lengths are used."""
    expect_one_of("mask_index_type", mask_index_type, (0, 1))
    positions = _positions(tokens) if positions is None else positions
    total = ops.Gather(word_table, tokens) + ops.Gather(position_table, positions)
    if segments is not None and segment_table is not None:
        total += ops.Gather(segment_table, segments)
    elif segments is not None or segment_table is not None:
        raise GraphError("segment_ids and segment_embedding go together")
    y = ops.LayerNormV3(total, gamma, beta, begin_norm_axis=-1, epsilon=epsilon).y
    return [y, _lengths(tokens, mask), total]


@converts("com.microsoft.QEmbedLayerNormalization")
def quantised_embed_layer_normalization(
    tokens: Holder,
    segments: Holder | None,
    word_table: Holder,
    position_table: Holder,
    segment_table: Holder | None,
    gamma: Holder,
    beta: Holder,
    mask: Holder | None,
    word_scale: Holder,
    position_scale: Holder,
    segment_scale: Holder | None,
    gamma_scale: Holder,
    beta_scale: Holder,
    word_zero_point: Holder,
    position_zero_point: Holder,
    segment_zero_point: Holder | None,
    gamma_zero_point: Holder,
    beta_zero_point: Holder,
    *,
    epsilon: float = 1e-12,
) -> list[Holder]:
    """Rows are dequantised after they are gathered, so that the tables stay small."""
    total = ops.DequantizeLinear(ops.Gather(word_table, tokens), word_scale, word_zero_point)
    rows = ops.Gather(position_table, _positions(tokens))
    total += ops.DequantizeLinear(rows, position_scale, position_zero_point)
    if segments is not None and segment_table is not None and segment_scale is not None:
        rows = ops.Gather(segment_table, segments)
        total += ops.DequantizeLinear(rows, segment_scale, segment_zero_point)
    elif segments is not None or segment_table is not None:
        raise GraphError("segment_ids, segment_embedding and its scale go together")
    gamma = ops.DequantizeLinear(gamma, gamma_scale, gamma_zero_point)
    beta = ops.DequantizeLinear(beta, beta_scale, beta_zero_point)
    y = ops.LayerNormV3(total, gamma, beta, begin_norm_axis=-1, epsilon=epsilon).y
    return [y, _lengths(tokens, mask)]
