"""onnxruntime's mixtures of experts."""

from __future__ import annotations

import math

from ge.error import GraphError
from ge.es import all as ops
from ge.frontends.nodes import like_first_input, prepared
from ge.frontends.onnx.converters import Holder, converts
from ge.ops.core.definition import expect_one_of


@converts("com.microsoft.MoE")
def mixture(
    x: Holder,
    logits: Holder,
    up: Holder,
    up_bias: Holder | None,
    down: Holder,
    down_bias: Holder | None = None,
    linear: Holder | None = None,
    linear_bias: Holder | None = None,
    shares: Holder | None = None,
    *,
    activation_alpha: float = 1.0,
    activation_beta: float = 0.0,
    activation_type: str = "relu",
    k: int = 1,
    normalize_routing_weights: int = 0,
    swiglu_fusion: int = 0,
    swiglu_limit: float = math.inf,
    use_sparse_mixer: int = 0,
) -> Holder:
    """Only QMoE has the input `shares`."""
    expect_one_of("use_sparse_mixer", use_sparse_mixer, (0,))
    return ops.MixtureOfExperts(
        *(x, logits, up, up_bias, down, down_bias, linear, linear_bias, shares),
        k=k,
        normalises=bool(normalize_routing_weights),
        activation=activation_type,
        fusion=swiglu_fusion,
        alpha=activation_alpha,
        beta=activation_beta,
        limit=swiglu_limit,
    )


@converts("com.microsoft.QMoE")
def quantised_mixture(
    x: Holder,
    logits: Holder,
    up: Holder,
    up_scales: Holder,
    up_bias: Holder | None,
    down: Holder,
    down_scales: Holder,
    down_bias: Holder | None = None,
    linear: Holder | None = None,
    linear_scales: Holder | None = None,
    linear_bias: Holder | None = None,
    up_zeros: Holder | None = None,
    down_zeros: Holder | None = None,
    linear_zeros: Holder | None = None,
    shares: Holder | None = None,
    *,
    activation_alpha: float = 1.0,
    activation_beta: float = 0.0,
    activation_type: str = "relu",
    block_size: int = 0,
    expert_weight_bits: int = 4,
    k: int = 1,
    normalize_routing_weights: int = 0,
    quant_type: str = "int",
    swiglu_fusion: int = 0,
    swiglu_limit: float = math.inf,
    use_sparse_mixer: int = 0,
) -> Holder:
    expect_one_of("quant_type", quant_type, ("int",))

    def decoded(codes: Holder, scales: Holder | None, zeros: Holder | None) -> Holder:
        if scales is None:
            raise GraphError("the third matrices have no scales")
        blocks = {"bits": expert_weight_bits, "block_size": block_size}
        return prepared("DequantizeExperts", codes, scales, zeros, **blocks)

    y = mixture(
        *(x, logits, decoded(up, up_scales, up_zeros), up_bias),
        *(decoded(down, down_scales, down_zeros), down_bias),
        *(linear and decoded(linear, linear_scales, linear_zeros), linear_bias, shares),
        activation_alpha=activation_alpha,
        activation_beta=activation_beta,
        activation_type=activation_type,
        k=k,
        normalize_routing_weights=normalize_routing_weights,
        swiglu_fusion=swiglu_fusion,
        swiglu_limit=swiglu_limit,
        use_sparse_mixer=use_sparse_mixer,
    )
    return like_first_input(y)
