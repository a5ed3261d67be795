"""Running totals, and the search for nonzero elements."""

from collections.abc import Callable

from ge._base.symbolic import Size, clamp, product, unflatten_index
from ge._base.types import BOOL, FLOAT64, FLOATS, INT64, INTEGERS, DType
from ge._compiler.loops.procedures import Procedure
from ge._compiler.loops.tensor import Tensor, compute, gathered
from ge._compiler.loops.values import Value, choose, size_value
from ge.error import DataTypeError
from ge.graph import DataType
from ge.graph.types import numpy_type
from ge.ops.arrays.gathering import take
from ge.ops.arrays.slicing import Span, take_spans
from ge.ops.core.definition import Number, Same, operator


def index_type(data_type: int) -> DType:
    if (dtype := numpy_type(data_type)) not in INTEGERS:
        raise DataTypeError(f"indices must be integers, not {dtype}")
    return dtype


def running(
    x: Tensor,
    axis: int,
    combine: Callable[[Value, Value], Value],
    neutral: int,
    exclusive: bool = False,
    reverse: bool = False,
) -> Tensor:
    """A prefix scan: each element combined with those before it along `axis`."""
    axis = x.axis(axis)
    outer, length, inner = product(x.shape[:axis]), x.shape[axis], product(x.shape[axis + 1 :])
    terms = x.reshape([outer, length, inner])
    # A float32 total would drift over a long axis.
    wide = FLOAT64 if x.dtype in FLOATS else x.dtype
    code = Procedure("scan", [outer])
    y, totals, (row,) = code.output(terms.shape, x.dtype), code.scratch([inner], wide), code.task
    with code.loop(inner, independent=True) as i:
        totals[i] = neutral
    with code.loop(length) as step, code.loop(inner, independent=True) as i:
        at = row, length - 1 - step if reverse else step, i
        combined = combine(totals[i], terms[at].astype(wide))
        y[at] = (totals[i] if exclusive else combined).astype(x.dtype)
        totals[i] = combined
    return code.finish(steps=length * inner)[0].reshape(x.shape)


@operator()
def Cumsum(x: Number, axis: Tensor, *, exclusive: bool = False, reverse: bool = False) -> Number:
    """Running sums along `axis`. With `exclusive`, each leaves out its own element."""
    return running(x, axis.integer(), Value.__add__, 0, exclusive, reverse)


@operator()
def Cumprod(x: Number, axis: Tensor, *, exclusive: bool = False, reverse: bool = False) -> Number:
    """Running products, as Cumsum."""
    return running(x, axis.integer(), Value.__mul__, 1, exclusive, reverse)


def true_positions(x: Tensor) -> Tensor:
    """The row-major positions of the nonzero elements, in order."""
    flags, code = x.astype(BOOL).reshape([x.size]), Procedure("nonzero")
    positions, total, count = code.output([x.size], INT64), code.output((), INT64), code.cell(0)
    with code.loop(x.size) as position:
        # Branch-free: every position is written, and the count advances only for nonzeros.
        positions[count.value] = size_value(position)
        count.value += flags[position].astype(INT64)
    total[()] = count.value
    found, length = code.finish(steps=x.size)
    return take_spans(found, {0: Span(0, clamp(length.sizes()[0], 0, x.size))})


@operator()
def NonZero(x: Tensor, *, transpose: bool = False, dtype: DataType = DataType.DT_INT64) -> Tensor:
    """The index of each nonzero element: a row of `[count, rank]`, or a column if `transpose`."""
    positions = true_positions(x)

    def coordinate(n: Size, axis: Size) -> Value:
        def element(position: Size) -> Value:
            choices = [size_value(i) for i in unflatten_index(position, x.shape)] or [size_value(0)]
            return choose(axis, range(len(choices)), choices)

        return gathered(positions[n], x.size, False, element)

    indices = compute([positions.size, x.rank], coordinate).astype(index_type(dtype))
    return indices.transpose([1, 0]) if transpose else indices


@operator()
def Where(x: Tensor) -> Tensor:
    """The index of each nonzero element, as a row of an int64 matrix."""
    return NonZero(x)


@operator(ours=True)
def SelectSlices(x: Same, condition: Tensor, *, axis: int = 0) -> Same:
    """The slices of `x` along `axis` at which the vector `condition` holds."""
    return take(x, true_positions(condition), axis)
