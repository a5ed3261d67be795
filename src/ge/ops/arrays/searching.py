"""Operators that find where something is: the largest element, the smallest, or a pattern."""

from functools import reduce

from ge._base.symbolic import Size, high_of
from ge._base.types import FLOAT32, INT32, INT64, INTEGERS, extremes
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.program import require
from ge._compiler.loops.tensor import Tensor, full, reduce_over, vector_of
from ge._compiler.loops.values import Value, guard, literal, size_value
from ge.error import DataTypeError, GraphError, ShapeError
from ge.graph import DataType
from ge.graph.types import numpy_type
from ge.ops.arrays.positions import positions
from ge.ops.core.definition import Same, operator


def _extreme(x: Tensor, axis: int, combiner: str, last: bool = False) -> tuple[Tensor, Tensor]:
    """The first or last index of the extreme along `axis`, and its value. NaN is most extreme."""
    size = x.shape[axis := x.axis(axis)]
    narrowest = INT32 if high_of(size) < 2**31 else INT64
    value = x.reduce(combiner, [axis], keepdims=True)
    matches, places = x.equal(value) | x.not_equal(x), positions(size, x.rank - 1 - axis, narrowest)
    candidates = where(matches, places, 0 if last else full((), size_value(size - 1, narrowest)))
    return candidates.reduce("maximum" if last else "minimum", [axis], keepdims=True), value


@operator(outputs="indices values", ours=True, jumps=True)
def ArgExtreme(
    x: Same,
    *,
    axis: int,
    smallest: bool = False,
    last: bool = False,
    keep_dims: bool = False,
    dtype: DataType = DataType.DT_INT64,
) -> tuple[Tensor, Same]:
    """The first or `last` index of the largest or `smallest` element, and that element."""
    if (index_type := numpy_type(dtype)) not in INTEGERS:
        raise DataTypeError(f"indices must be integers, not {index_type}")
    size, highest = x.shape[x.axis(axis)], int(extremes(index_type)[1])
    require(size - 1, f"axis {axis} is empty")
    require(min(highest + 1, 2**62) - size, f"size {{}} does not fit {index_type}", size)
    index, value = _extreme(x, axis, "minimum" if smallest else "maximum", last)
    removed = [] if keep_dims else [axis]
    return index.astype(index_type).squeeze(removed), value.squeeze(removed)


@operator(jumps=True)
def ArgMaxV2(x: Same, dimension: Tensor, *, dtype: DataType = DataType.DT_INT64) -> Tensor:
    """The first index of the largest element along `dimension`, or of a NaN."""
    return ArgExtreme(x, axis=dimension.integer(), dtype=dtype)[0]


@operator(jumps=True)
def ArgMin(x: Same, dimension: Tensor, *, dtype: DataType = DataType.DT_INT64) -> Tensor:
    """The first index of the smallest element along `dimension`, or of a NaN."""
    return ArgExtreme(x, axis=dimension.integer(), smallest=True, dtype=dtype)[0]


@operator(outputs="indice values", jumps=True)
def ArgMaxWithValue(
    x: Same, *, dimension: int, keep_dims: bool = False, indice_dtype: DataType = DataType.DT_INT32
) -> tuple[Tensor, Same]:
    """ArgMaxV2, and the element that it finds."""
    return ArgExtreme(x, axis=dimension, keep_dims=keep_dims, dtype=indice_dtype)


@operator(outputs="indice values", jumps=True)
def ArgMinWithValue(x: Same, *, dimension: int, keep_dims: bool = False) -> tuple[Tensor, Same]:
    """ArgMin as int32, and the element that it finds."""
    index = DataType.DT_INT32
    return ArgExtreme(x, axis=dimension, smallest=True, keep_dims=keep_dims, dtype=index)


@operator(jumps=True)
def ArgMaxD(x: Same, *, dimension: int, dtype: DataType = DataType.DT_INT64) -> Tensor:
    """ArgMaxV2 with its axis as an attribute."""
    return ArgExtreme(x, axis=dimension, dtype=dtype)[0]


@operator(ours=True, jumps=True)
def Hardmax(x: Same, *, axis: int = -1) -> Same:
    """HardMax, under ONNX's spelling."""
    return HardMax(x, axis=axis)


@operator(jumps=True)
def HardMax(x: Same, *, axis: int = -1) -> Same:
    """1 at the first largest element along `axis`, and 0 elsewhere."""
    index, _ = _extreme(x, axis := x.axis(axis), "maximum")
    return index.equal(positions(x.shape[axis], x.rank - 1 - axis, index.dtype)).astype(x.dtype)


@operator(ours=True)
def CountNgrams(x: Tensor, ngrams: Tensor, *, skips: int = 0) -> Tensor:
    """How often each row of `ngrams` occurs along the last axis of `x`, as float32.

    The tokens of an occurrence lie evenly apart, with up to `skips` others between each two.
    """
    if not {x.dtype, ngrams.dtype} <= INTEGERS:
        raise DataTypeError(f"tokens must be integers, not {x.dtype} and {ngrams.dtype}")
    if x.rank == 0 or ngrams.rank != 2 or (length := vector_of(ngrams.shape[1:]).integer()) < 1:
        raise ShapeError("x must have an axis, and ngrams must be a matrix with a column")
    if skips < 0:
        raise GraphError(f"skips is negative: {skips}")
    tokens, wanted = x.astype(INT64), ngrams.astype(INT64)

    def occurs(*at: Size) -> Value:
        *outer, row, skipped, start = at
        places = [start + n * (skipped + 1) for n in range(length)]
        equal = (tokens[(*outer, i)].equal(wanted[row, n]) for n, i in enumerate(places))
        found = reduce(Value.__and__, equal).astype(FLOAT32)
        return guard(x.shape[-1] - 1 - places[-1], found, literal(0, FLOAT32))

    spacings = skips + 1 if length > 1 else 1
    return reduce_over("add", [*x.shape[:-1], ngrams.shape[0]], [spacings, x.shape[-1]], occurs)
