"""A whole mixture-of-experts layer, as onnxruntime has it."""

import math
from collections.abc import Callable

from ge._base.symbolic import LARGEST_SIZE, Size, ceil_divide, maximum, minimum, product
from ge._base.types import FLOAT32, INT32
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, compute
from ge._compiler.loops.values import Value, literal, size_value
from ge.error import GraphError
from ge.ops.arrays.gathering import GatherElements
from ge.ops.arrays.slicing import Span, SplitD, take_spans
from ge.ops.arrays.sorting import sorted_order
from ge.ops.core.definition import Float, expect_one_of, operator
from ge.ops.maths.matmul import BatchMatMul
from ge.ops.nn.activations import Gelu, Relu, Swish
from ge.ops.nn.layouts import expect_rank, expect_shape
from ge.ops.nn.normalisation import SoftmaxV2
from ge.ops.quantised.packing import code_fields
from ge.ops.transformer.experts import MoeComputeExpertTokens, MoeFinalizeRoutingV2, MoeInitRouting
from ge.ops.transformer.grouped_products import by_group, group_spans, matrices_in

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": Relu,
    "relu2": lambda x: Relu(x) ** 2,
    "gelu": Gelu,
    "silu": Swish,
    "identity": lambda x: x,
}
_GATED = ("swiglu", "geglu")


@operator(ours=True)
def MixtureOfExperts(
    x: Float,
    logits: Tensor,
    up: Float,
    up_bias: Float | None,
    down: Float,
    down_bias: Float | None,
    linear: Float | None,
    linear_bias: Float | None,
    shares: Tensor | None,
    *,
    k: int = 1,
    normalises: bool = False,
    activation: str = "relu",
    fusion: int = 0,
    alpha: float = 1.0,
    beta: float = 0.0,
    limit: float = math.inf,
) -> Float:
    """Each token's `k` experts with the highest `logits`, weighted by their softmax or `shares`.

    The weights of a token sum to 1 if it `normalises`. Matrices are (expert, out, in). An expert is
    `down(activation(up(x)) * linear(x))`. For swiglu and geglu, `up` may hold `linear` too: in
    every other row for `fusion` 1, or in its second half for 2. swiglu is
    `swish(min(gate, limit), alpha) * (clip(linear, -limit, limit) + beta)`.
    """
    expect_one_of("activation", activation, (*_ACTIVATIONS, *_GATED))
    expect_one_of("fusion", fusion, (0, 1, 2))
    is_fused = activation in _GATED and linear is None
    if (is_fused and not fusion) or (linear is None and linear_bias is not None):
        raise GraphError("the linear half of the gate is missing: give its matrix, or a fusion")
    stacks = {"up": (up, up_bias), "down": (down, down_bias), "linear": (linear, linear_bias)}
    count, width = len(matrices_in(up, "up")), x.shape[x.axis(-1)]
    tokens = product(x.shape[:-1])
    require(minimum(k - 1, count - k), "k is {}, but there are {} experts", k, count)

    def layer(name: str, number: int, rows: Tensor) -> Tensor:
        stack, bias = stacks[name]
        assert stack is not None
        expect_rank(stack, 3, name)
        require_equal(stack.shape[0], count, f"{name} has {{}} experts instead of {{}}")
        y = BatchMatMul(rows, stack.row(number), adj_x2=True)
        if bias is None:
            return y
        return y + expect_shape(bias, f"{name}_bias", count, y.shape[1]).row(number)

    def expert(number: int, rows: Tensor) -> Tensor:
        gate = layer("up", number, rows)
        other = None if linear is None else layer("linear", number, rows)
        if is_fused:
            gate, other = _halves(gate, is_interleaved=fusion == 1)
        if activation == "swiglu" and other is not None:
            gate = Swish(gate.minimum(limit), scale=alpha)
            other = other.maximum(-limit).minimum(limit) + beta
        else:
            gate = _ACTIVATIONS.get(activation, Gelu)(gate)
        return layer("down", number, gate if other is None else gate * other)

    logits = expect_shape(logits, "logits", tokens, count).astype(FLOAT32)
    chosen = sorted_order(logits, -1, descending=True, kept=k)
    every = SoftmaxV2(logits) if shares is None else expect_shape(shares, "shares", tokens, count)
    weights = GatherElements(every.astype(FLOAT32), chosen, dim=1)
    if normalises:
        total = weights.sum([1], keepdims=True)
        weights = weights * where(total.equal(0), 0, 1 / total)
    numbers = compute([tokens, k], lambda i, j: size_value(j * tokens + i, INT32))
    rows = x.reshape([tokens, width])
    copies, places, ordered = MoeInitRouting(rows, numbers, chosen, active_num=LARGEST_SIZE)
    totals = MoeComputeExpertTokens(ordered, num_experts=count)
    results = by_group(copies, group_spans(totals, 0, count, copies.shape[0]), expert)
    y = MoeFinalizeRoutingV2(results, places, None, None, None, weights, None)
    return y.reshape([*x.shape[:-1], y.shape[1]])


def _halves(x: Tensor, is_interleaved: bool) -> list[Tensor]:
    if not is_interleaved:
        return SplitD(x, split_dim=1, num_split=2)
    require(-(x.shape[1] % 2), "a fused gate has an odd number of rows: {}", x.shape[1])
    return [take_spans(x, {1: Span(first, x.shape[1] // 2, 2)}) for first in (0, 1)]


@operator(ours=True)
def DequantizeExperts(
    codes: Tensor, scales: Float, zero_points: Tensor | None, *, bits: int = 4, block_size: int = 0
) -> Float:
    """Decodes matrices (expert, out, in) whose rows are packed into bytes, lowest bits first.

    `scales` is (expert, out), or (expert, out, block) for blocks along a row. The zero points are
    packed along their last axis likewise, and are by default the middle code.
    """
    expect_one_of("bits", bits, (2, 4, 8))
    expect_rank(codes, 3, "codes")
    count, rows, depth = *codes.shape[:2], codes.shape[2] * (8 // bits)
    has_blocks = scales.rank == 3
    blocks = scales.shape[2] if has_blocks else 1
    length = block_size if has_blocks and block_size else ceil_divide(depth, maximum(blocks, 1))
    require(length - 1, "a block has {} elements", length)
    shape = [count, rows, ceil_divide(depth, length)] if has_blocks else [count, rows]
    scales, fields = expect_shape(scales, "scales", *shape), code_fields(codes, bits, depth)
    if zero_points is not None:
        packed = expect_shape(
            zero_points, "zero_points", *shape[:-1], ceil_divide(shape[-1] * bits, 8)
        )
        zero_points = code_fields(packed, bits, shape[-1])

    def weight(expert: Size, row: Size, column: Size) -> Value:
        at = (expert, row, column // length)[: scales.rank]
        zero = literal(2 ** (bits - 1), scales.dtype) if zero_points is None else zero_points[at]
        return (
            fields[expert, row, column].astype(scales.dtype) - zero.astype(scales.dtype)
        ) * scales[at]

    return compute([count, rows, depth], weight)
