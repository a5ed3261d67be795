"""GE's one attention operator for both the prompt and the steps of decoding."""

from ge._base.types import FLOAT32
from ge._compiler.loops.arithmetic import log
from ge._compiler.loops.tensor import Tensor, full
from ge._compiler.loops.values import literal
from ge.ops.arrays.joining import concatenate
from ge.ops.core.definition import Float, expect_one_of, operator, refuse_inputs
from ge.ops.transformer.attention import quantised_heads, sparse_masks
from ge.ops.transformer.heads import Heads, hide, join_heads, split_heads


@operator(outputs="attention_out softmax_lse")
def FusedInferAttentionScore(
    query: Float,
    key: list[Float],
    value: list[Float],
    pse_shift: Tensor | None,
    atten_mask: Tensor | None,
    actual_seq_lengths: Tensor | None,
    actual_seq_lengths_kv: Tensor | None,
    dequant_scale1: Tensor | None,
    quant_scale1: Tensor | None,
    dequant_scale2: Tensor | None,
    quant_scale2: Tensor | None,
    quant_offset2: Tensor | None,
    antiquant_scale: Tensor | None,
    antiquant_offset: Tensor | None,
    block_table: Tensor | None,
    query_padding_size: Tensor | None,
    kv_padding_size: Tensor | None,
    key_antiquant_scale: Tensor | None,
    key_antiquant_offset: Tensor | None,
    value_antiquant_scale: Tensor | None,
    value_antiquant_offset: Tensor | None,
    key_shared_prefix: Tensor | None,
    value_shared_prefix: Tensor | None,
    actual_shared_prefix_len: Tensor | None,
    query_rope: Tensor | None,
    key_rope: Tensor | None,
    key_rope_antiquant_scale: Tensor | None,
    dequant_scale_query: Tensor | None,
    learnable_sink: Tensor | None,
    q_start_idx: Tensor | None,
    kv_start_idx: Tensor | None,
    *,
    num_heads: int,
    scale: float = 1.0,
    pre_tokens: int = 2147483647,
    next_tokens: int = 2147483647,
    input_layout: str = "BSH",
    num_key_value_heads: int = 0,
    sparse_mode: int = 0,
    inner_precise: int = 0,
    block_size: int = 0,
    antiquant_mode: int = 0,
    softmax_lse_flag: bool = False,
    key_antiquant_mode: int = 0,
    value_antiquant_mode: int = 0,
    query_quant_mode: int = 0,
    pse_type: int = 0,
    out_dtype: int = 0,
) -> tuple[Float, Tensor]:
    """PromptFlashAttention with IncreFlashAttention's lists of keys and values.

    With one query, a mask of rank 2 is (batch, key). `softmax_lse` is the logarithm of each
    query's sum of `exp(score)`, as float32 of shape (batch, head, query, 1), or else is empty
    without `softmax_lse_flag`. The inputs that those two operators lack or refuse are refused.
    """
    refuse_inputs(
        dequant_scale1=dequant_scale1,
        quant_scale1=quant_scale1,
        dequant_scale2=dequant_scale2,
        antiquant_scale=antiquant_scale,
        antiquant_offset=antiquant_offset,
        block_table=block_table,
        query_padding_size=query_padding_size,
        kv_padding_size=kv_padding_size,
        key_antiquant_scale=key_antiquant_scale,
        key_antiquant_offset=key_antiquant_offset,
        value_antiquant_scale=value_antiquant_scale,
        value_antiquant_offset=value_antiquant_offset,
        key_shared_prefix=key_shared_prefix,
        value_shared_prefix=value_shared_prefix,
        actual_shared_prefix_len=actual_shared_prefix_len,
        query_rope=query_rope,
        key_rope=key_rope,
        key_rope_antiquant_scale=key_rope_antiquant_scale,
        dequant_scale_query=dequant_scale_query,
        learnable_sink=learnable_sink,
        q_start_idx=q_start_idx,
        kv_start_idx=kv_start_idx,
    )
    expect_one_of("input_layout", input_layout, ("BSH", "BNSD", "BSND", "BNSD_BSND"))
    expect_one_of("pse_type", pse_type, (0,))
    expect_one_of("out_dtype", out_dtype, (0,))
    layouts, key_heads = input_layout.split("_"), num_key_value_heads or num_heads
    heads = Heads(
        split_heads(query, layouts[0], num_heads),
        *(split_heads(concatenate(x, 0), layouts[0], key_heads) for x in (key, value)),
    )
    scores = heads.products * scale
    if pse_shift is not None:
        scores += heads.grouped(pse_shift.astype(scores.dtype))
    if atten_mask is not None and atten_mask.rank == 2 and heads.queries == 1:
        atten_mask = atten_mask.unsqueeze([1])
    lengths = actual_seq_lengths, actual_seq_lengths_kv
    masks = sparse_masks(heads, atten_mask, sparse_mode, (pre_tokens, next_tokens), lengths)
    output, _, largest, total = heads.attend(hide(scores, masks))
    y = join_heads(quantised_heads(output, quant_scale2, quant_offset2), layouts[-1])
    if not softmax_lse_flag:
        return y, full([0], literal(0, FLOAT32))
    return y, largest.astype(FLOAT32) + log(total.astype(FLOAT32))
