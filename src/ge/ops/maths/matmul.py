"""Matrix products. Each is a plain sum of products, which the compiler recognises by its form."""

from ge._base.symbolic import Size
from ge._compiler.loops.broadcasting import broadcast_index, broadcast_shapes
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor, reduce_over
from ge._compiler.loops.values import Value
from ge.error import ShapeError, UnsupportedError
from ge.ops.core.definition import Number, operator


def _swapped(x: Tensor) -> Tensor:
    return x if x.rank < 2 else x.transpose([*range(x.rank - 2), -1, -2])


def product(x1: Tensor, x2: Tensor, flags: dict[str, bool], names: str = "x1 x2") -> Tensor:
    """NumPy's `matmul`. `flags` holds the two attributes that transpose the operands."""
    (_, swap_left), (flag, swap_right) = flags.items()
    if 0 in (x1.rank, x2.rank):
        raise ShapeError("an operand is a scalar")
    left = x1.unsqueeze([0]) if x1.rank == 1 else _swapped(x1) if swap_left else x1
    right = x2.unsqueeze([1]) if x2.rank == 1 else _swapped(x2) if swap_right else x2
    (rows, width), (height, columns) = left.shape[-2:], right.shape[-2:]
    hint = f"the sizes agree with {flag}={not swap_right}" if width == columns else ""
    problem = "{} has {{}} columns but {} has {{}} rows".format(*names.split())
    depth = require_equal(width, height, problem, hint)
    batch = broadcast_shapes(left.shape[:-2], right.shape[:-2])

    def term(*at: Size) -> Value:
        outer, (i, j, k) = at[:-3], at[-3:]
        return (
            left[(*broadcast_index(outer, batch, left.shape[:-2]), i, k)]
            * right[(*broadcast_index(outer, batch, right.shape[:-2]), k, j)]
        )

    result = reduce_over("add", [*batch, rows, columns], [depth], term)
    return result.squeeze([axis for axis, x in ((-2, x1), (-1, x2)) if x.rank == 1])


def refuse_offsets(offset_w: Tensor | None, offset_x: int) -> None:
    if offset_w is not None or offset_x:
        raise UnsupportedError("the quantisation offsets offset_w and offset_x are not supported")


@operator()
def MatMul(
    x1: Number,
    x2: Number,
    bias: Number | None,
    *,
    transpose_x1: bool = False,
    transpose_x2: bool = False,
) -> Number:
    """`x1 @ x2 + bias`, with either operand transposed first."""
    y = product(x1, x2, {"transpose_x1": transpose_x1, "transpose_x2": transpose_x2})
    return y if bias is None else y + bias


@operator()
def MatMulV2(
    x1: Number,
    x2: Number,
    bias: Number | None,
    offset_w: Tensor | None,
    *,
    transpose_x1: bool = False,
    transpose_x2: bool = False,
    offset_x: int = 0,
) -> Number:
    """MatMul with ports for quantisation offsets, which must be left out."""
    refuse_offsets(offset_w, offset_x)
    return MatMul(x1, x2, bias, transpose_x1=transpose_x1, transpose_x2=transpose_x2)


@operator()
def MatMulV3(
    x1: Number,
    x2: Number,
    bias: Number | None,
    offset_w: Tensor | None,
    *,
    transpose_x1: bool = False,
    transpose_x2: bool = False,
    offset_x: int = 0,
    opImplMode: int = 1,
) -> Number:
    """MatMulV2 with a hint for GE's hardware, which is ignored."""
    refuse_offsets(offset_w, offset_x)
    return MatMul(x1, x2, bias, transpose_x1=transpose_x1, transpose_x2=transpose_x2)


@operator()
def BatchMatMul(x1: Number, x2: Number, *, adj_x1: bool = False, adj_x2: bool = False) -> Number:
    """`x1 @ x2` over the last two axes. The others broadcast."""
    return product(x1, x2, {"adj_x1": adj_x1, "adj_x2": adj_x2})


@operator()
def BatchMatMulV2(
    x1: Number,
    x2: Number,
    bias: Number | None,
    offset_w: Tensor | None,
    *,
    adj_x1: bool = False,
    adj_x2: bool = False,
    offset_x: int = 0,
) -> Number:
    """BatchMatMul plus `bias`. The quantisation offsets must be left out."""
    refuse_offsets(offset_w, offset_x)
    y = BatchMatMul(x1, x2, adj_x1=adj_x1, adj_x2=adj_x2)
    return y if bias is None else y + bias


@operator()
def GEMM(
    a: Number,
    b: Number,
    c: Number,
    alpha: Number,
    beta: Number,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
) -> Number:
    """`alpha * a @ b + beta * c`, where `alpha` and `beta` have one element each."""
    y = product(a, b, {"transpose_a": transpose_a, "transpose_b": transpose_b}, "a b")
    return y * alpha.scalar() + c * beta.scalar()
