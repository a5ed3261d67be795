"""MoE and QMoE against onnxruntime, and against NumPy where its CPU kernels stop short."""

import numpy as np
import pytest
from onnx_nodes import Weight, check_node, run_node
from scipy import special
from support import assert_same, random

from ge.error import GeError

EXPERTS, WIDTH, HIDDEN = 3, 64, 64
X, LOGITS = random(5, WIDTH), random(5, EXPERTS)
UP, DOWN = random(EXPERTS, 2 * HIDDEN, WIDTH) / 6, random(EXPERTS, WIDTH, HIDDEN) / 8
SWIGLU = {"activation_type": "swiglu", "swiglu_fusion": 1, "k": 2}


def codes(*shape):
    return np.random.default_rng(shape).integers(0, 256, (EXPERTS, *shape), np.uint8)


def mixed(gate, linear, down):
    """Mixtral's layer, with the shares of the best two experts as the softmax gives them."""
    gates, others = (np.einsum("ti,eoi->teo", X, each) for each in (gate, linear))
    results = np.einsum("tei,eoi->teo", gates * special.expit(gates) * others, down)
    shares = special.softmax(LOGITS, 1) * (LOGITS.min(1, keepdims=True) < LOGITS)
    return [np.einsum("teo,te->to", results, shares).astype(np.float32)]


def test_a_fused_gate_for_any_number_of_tokens():
    weights = [Weight(x) for x in (UP, UP[..., 0], DOWN, DOWN[..., 0])]
    calls = ([X[None, :count], LOGITS[:count], *weights] for count in (5, 1))
    limits = {"activation_alpha": 1.7, "activation_beta": 1.0, "swiglu_limit": 1.0}
    check_node("com.microsoft.MoE", *calls, normalize_routing_weights=1, **limits, **SWIGLU)


def test_plain_experts_whose_weights_are_inputs():
    operands = [X, LOGITS, UP[:, :HIDDEN].copy(), None, DOWN]
    check_node("com.microsoft.MoE", operands, activation_type="gelu")


@pytest.mark.parametrize("is_fused", [False, True])
def test_gates_that_onnxruntime_has_only_on_cuda(is_fused):
    gate, linear = np.split(UP, 2, 1)
    matrices = [UP, None, DOWN] if is_fused else [gate, None, DOWN, None, linear]
    attributes = (
        {"activation_type": "swiglu", "swiglu_fusion": 2}
        if is_fused
        else {"activation_type": "silu"}
    )
    got = run_node("com.microsoft.MoE", [X, LOGITS, *matrices], k=2, **attributes)
    assert_same(got, mixed(gate, linear, DOWN))


def test_blocks_of_4_bits_with_zero_points_stay_narrow():
    def quantised(rows, depth):
        return Weight(codes(rows, depth // 2)), Weight(abs(random(EXPERTS, rows, depth // 32)) / 32)

    zeros = Weight(codes(2 * HIDDEN, 1)), Weight(codes(WIDTH, 1))
    operands = [X, LOGITS, *quantised(2 * HIDDEN, WIDTH), None, *quantised(WIDTH, HIDDEN)]
    operands += [None] * 4 + [*zeros, None, abs(LOGITS) + 1]
    model = check_node("com.microsoft.QMoE", operands, block_size=32, tolerance=1e-4, **SWIGLU)
    assert model.explain().count("multiplies float32 * int4") == 2 * EXPERTS


def test_rows_of_8_bits_are_normalised_only_if_asked():
    operands, matrices = [X, LOGITS], []
    for rows, depth in (2 * HIDDEN, WIDTH), (WIDTH, HIDDEN):
        scales = abs(random(EXPERTS, rows)) / 512
        operands += [Weight(codes(rows, depth)), Weight(scales), None]
        matrices.append((codes(rows, depth) - 128.0) * scales[..., None])
    up, down = matrices
    got = run_node("com.microsoft.QMoE", operands, expert_weight_bits=8, **SWIGLU)
    assert_same(got, mixed(up[:, ::2], up[:, 1::2], down))


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"k": 4}, "k is 4, but there are 3 experts"),
        ({"use_sparse_mixer": 1}, "use_sparse_mixer 1"),
        ({"activation_type": "swiglu"}, "half of the gate is missing"),
    ],
)
def test_refusals(attributes, message):
    with pytest.raises(GeError, match=message):
        run_node("com.microsoft.MoE", [X, LOGITS, UP, None, DOWN], **attributes)
