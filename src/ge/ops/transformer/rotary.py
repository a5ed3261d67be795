"""Rotary position embeddings, which rotate pairs of features by an angle given by position."""

from ge._base.symbolic import Size, minimum
from ge._base.types import INT64
from ge._compiler.loops.program import require, require_equal
from ge._compiler.loops.tensor import Tensor, compute, vector_of
from ge._compiler.loops.values import Value, guard
from ge.error import GraphError, ShapeError
from ge.ops.arrays.gathering import Gather, check_indices
from ge.ops.arrays.joining import concatenate
from ge.ops.arrays.positions import positions as counting
from ge.ops.arrays.slicing import Span, take_spans
from ge.ops.arrays.views import broadcast_to
from ge.ops.core.definition import Float, operator
from ge.ops.nn.layouts import expect_rank
from ge.ops.transformer.heads import join_heads, split_heads

_MODES = ("half", "interleave", "quarter", "interleave-half")


def _rotated(x: Tensor, cos: Tensor, sin: Tensor, mode: str) -> Tensor:
    axis = x.axis(-1)
    size, multiple = x.shape[axis], 4 if mode == "quarter" else 2
    require(-(size % multiple), "head size {} is not a multiple of {}", size, multiple)
    if mode == "interleave-half":
        x = concatenate([take_spans(x, {axis: Span(n, size // 2, 2)}) for n in (0, 1)], axis)
    apart = 1 if mode == "interleave" else size // multiple

    def quarter_turn(*at: Size) -> Value:
        *outer, i = at
        place = i if mode.endswith("half") else i % (2 * apart)
        return guard(apart - 1 - place, -x[(*outer, i + apart)], x[(*outer, i - apart)])

    turned = compute(x.shape, quarter_turn)
    return x * broadcast_to(cos, x.shape) + turned * broadcast_to(sin, x.shape)


@operator()
def RotaryPositionEmbedding(x: Float, cos: Float, sin: Float, *, mode: int = 0) -> Float:
    """`x * cos + turned(x) * sin`, where `turned` makes each pair (a, b) of the last axis (-b, a).

    `mode` 0 pairs the two halves, 1 neighbours, and 2 neighbouring quarters. 3 is 0 after the even
    features have been moved to the first half. `cos` and `sin` broadcast to `x`.
    """
    if mode not in range(len(_MODES)):
        raise GraphError(f"mode must be from 0 to 3, not {mode}")
    return _rotated(x, cos, sin, _MODES[mode])


@operator()
def RotaryMul(x: Float, r1: Float, r2: Float) -> Float:
    """RotaryPositionEmbedding in mode 0, with the cosines `r1` and the sines `r2`."""
    return RotaryPositionEmbedding(x, r1, r2)


@operator(outputs="query key")
def ApplyRotaryPosEmb(
    query: Float, key: Float, cos: Float, sin: Float, *, layout: int = 1, rotary_mode: str = "half"
) -> tuple[Float, Float]:
    """RotaryPositionEmbedding of `query` and `key`, for "half", "interleave" or "quarter".

    `cos` and `sin` have the same `layout` as the other two, with one head.
    """
    if layout not in (1, 2, 3):
        raise GraphError(f"layout must be 1, 2 or 3, not {layout}")
    if rotary_mode not in _MODES[:3]:
        raise GraphError(f'rotary_mode must be one of {", ".join(_MODES[:3])}, not "{rotary_mode}"')
    return _rotated(query, cos, sin, rotary_mode), _rotated(key, cos, sin, rotary_mode)


@operator(ours=True)
def RotaryEmbedding(
    x: Float,
    cos: Float,
    sin: Float,
    positions: Tensor | None,
    *,
    heads: int = 0,
    interleaved: bool = False,
    features: int = 0,
) -> Float:
    """ONNX's rotary embedding of the first `features` of each head, or of all for 0.

    `x` is BNSD or, given `heads`, BSH. `cos` and `sin` hold one angle for each pair. They are
    (batch, sequence, pair), or tables whose rows `positions` picks.
    """
    layout = "BSH" if x.rank == 3 else "BNSD"
    x = split_heads(x, layout, heads if x.rank == 3 else None)
    size = x.shape[3]
    count = features or size
    require(minimum(count, size - count), "cannot rotate {} of {} features", count, size)

    def per_feature(table: Tensor) -> Tensor:
        rows = table if positions is None else Gather(table, positions)
        if rows.rank != 3:
            raise ShapeError("the angles must have rank 3, or 2 beside positions of rank 2")
        require_equal(2 * rows.shape[2], count, "there are angles for {} features, not {}")
        if interleaved:
            return compute([*rows.shape[:2], count], lambda b, s, i: rows[b, s, i // 2]).unsqueeze(
                [1]
            )
        return concatenate([rows, rows], 2).unsqueeze([1])

    front, back = (take_spans(x, {3: span}) for span in (Span(0, count), Span(count, size - count)))
    mode = "interleave" if interleaved else "half"
    rotated = _rotated(front, per_feature(cos), per_feature(sin), mode)
    return join_heads(concatenate([rotated, back], 3), layout)


@operator(ours=True)
def RotaryEmbeddingFromTables(
    x: Float,
    positions: Tensor,
    cos: Float,
    sin: Float,
    *,
    heads: int = 0,
    interleaved: bool = False,
    features: int = 0,
) -> Float:
    """onnxruntime's RotaryEmbedding, which infers more than ONNX's.

    `positions` is (batch, sequence), or one number: the position of the first token. Without
    `heads` or `features`, a head of `x` in BSH is as wide as the tables' angles can rotate.
    """
    expect_rank(cos, 2, "cos")
    if x.rank not in (3, 4):
        raise ShapeError(f"x must have rank 3 or 4, not {x.rank}")
    if x.rank == 3 and not (heads or features):
        require(cos.shape[1] - 1, "the tables hold no angles")
        heads = vector_of([x.shape[2] // (2 * cos.shape[1])]).integer()
    if positions.rank < 2:
        check_indices(positions)
        positions = (positions.scalar().astype(INT64) + counting(x.shape[-2])).unsqueeze([0])
    return RotaryEmbedding(
        x, cos, sin, positions, heads=heads, interleaved=interleaved, features=features
    )
