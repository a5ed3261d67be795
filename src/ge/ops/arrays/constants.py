"""Operators that make tensors from constants, ranges or the shapes of other tensors."""

import numpy as np

from ge import graph
from ge._base.symbolic import Size as Extent
from ge._base.symbolic import ceil_divide, maximum
from ge._base.types import INT32, INT64, INTEGERS, UINT64, limits, working_type
from ge._compiler.loops.arithmetic import ceil, floor, where
from ge._compiler.loops.program import require
from ge._compiler.loops.tensor import Tensor, compute, constant, full, vector_of
from ge._compiler.loops.values import Value, as_size, guard, literal, size_value
from ge.error import DataTypeError
from ge.graph.types import numpy_type
from ge.ops.core.definition import Float, Number, Same, operator
from ge.ops.maths.casts import element_type


@operator()
def Const(*, value: graph.Tensor | None = None) -> Tensor:
    """The tensor `value`."""
    return constant(np.empty(0, np.float32) if value is None else value.numpy())


@operator()
def Constant(*, value: graph.Tensor | None = None) -> Tensor:
    """The tensor `value`, as Const."""
    return Const(value=value)


def _sizes_as(sizes: tuple[Extent, ...], data_type: int) -> Tensor:
    if (dtype := numpy_type(data_type)) not in (INT32, INT64):
        raise DataTypeError(f"dtype must be int32 or int64, not {dtype}")
    for size in sizes if dtype == INT32 else ():
        require(2**31 - 1 - size, "size {} does not fit int32", size)
    return vector_of(sizes, dtype)


@operator()
def Shape(x: Tensor, *, dtype: int = 3) -> Tensor:
    """The sizes of `x`, as a vector of the `DataType` `dtype`."""
    return _sizes_as(x.shape, dtype)


@operator(outputs="*y")
def ShapeN(x: list[Tensor], *, dtype: int = 3) -> list[Tensor]:
    """The Shape of each tensor of `x`."""
    return [Shape(each, dtype=dtype) for each in x]


@operator()
def Size(x: Tensor, *, dtype: int = 3) -> Tensor:
    """The number of elements of `x`."""
    return _sizes_as((x.size,), dtype).scalar()


@operator()
def Rank(x: Tensor) -> Tensor:
    """The number of axes of `x`."""
    return constant(np.array(x.rank, np.int32))


@operator()
def ZerosLike(x: Same) -> Same:
    """Zeros in the shape and type of `x`."""
    return full(x.shape, literal(0, x.dtype))


@operator()
def OnesLike(x: Same) -> Same:
    """Ones in the shape and type of `x`."""
    return full(x.shape, literal(1, x.dtype))


@operator()
def Fill(dims: Tensor, value: Same) -> Same:
    """A tensor of shape `dims`, every element of which is `value`."""
    return full(dims.extents(), value.scalar()[()])


@operator()
def Empty(shape: Tensor, *, dtype: int = 3, init: bool = False) -> Tensor:
    """A tensor of `shape`. It holds zeros, though GE promises that only with `init`."""
    return full(shape.extents(), literal(0, element_type(dtype)))


@operator(outputs="output")
def LinSpace(start: Float, stop: Float, num: Tensor) -> Float:
    """`num` evenly spaced numbers from `start` to `stop`, both included."""
    (count,), exact = num.scalar().extents(), working_type(start.dtype)
    first, last, steps = start.scalar()[()], stop.scalar()[()], maximum(count - 1, 1)
    step = (last - first) / size_value(steps, exact)

    def element(i: Extent) -> Value:
        """Counting from the nearer end makes both ends exact."""
        rising, falling = (step * size_value(n, exact) for n in (i, steps - i))
        return guard(steps - 1 - 2 * i, first + rising, last - falling)

    return compute([count], element)


@operator()
def Range(start: Number, limit: Number, delta: Number, *, is_closed: bool = False) -> Number:
    """From `start` in steps of `delta`, up to `limit`, which only `is_closed` includes."""
    start, limit, delta = start.scalar(), limit.scalar(), delta.scalar()
    first, end, step = (as_size(x[()]) for x in (start, limit, delta))
    if first is not None and end is not None and isinstance(step, int) and step:
        count = ceil_divide((end - first) * (1 if step > 0 else -1) + is_closed, abs(step))
        return compute([maximum(count, 0)], lambda i: size_value(first + i * step, start.dtype))
    (moves,) = delta.not_equal(0).astype(INT64).sizes()
    require(moves - 1, "delta is 0")
    if start.dtype in INTEGERS:
        (count,) = _whole_steps(start, limit, delta, is_closed).sizes()
        return start + compute([maximum(count, 0)], lambda i: size_value(i, start.dtype)) * delta
    exact = working_type(start.dtype)
    steps = (limit.astype(exact) - start.astype(exact)) / delta.astype(exact)
    (count,) = (floor(steps) + 1 if is_closed else ceil(steps)).astype(INT64).sizes()
    positions = compute([maximum(count, 0)], lambda i: size_value(i, exact))
    return (start.astype(exact) + positions * delta.astype(exact)).astype(start.dtype)


def _whole_steps(start: Tensor, limit: Tensor, delta: Tensor, is_closed: bool) -> Tensor:
    """The length of an integer range. It uses uint64, as int64 overflows and float64 rounds."""
    low, high = where(delta > 0, start, limit), where(delta > 0, limit, start)
    step = where(delta > 0, delta.astype(UINT64), 0 - delta.astype(UINT64))
    distance = high.astype(UINT64) - low.astype(UINT64) - int(not is_closed)
    count = (distance / step).minimum(2**62).astype(INT64) + 1
    return where(low <= high if is_closed else low < high, count, 0)


@operator(ours=True)
def FiniteLimit(x: Number, *, greatest: bool) -> Number:
    """The greatest or the lowest finite number of the type of `x`, as a scalar."""
    ends = limits(x.dtype)
    return full((), literal(ends.max if greatest else ends.min, x.dtype))
