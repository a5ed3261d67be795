"""Shorthands for the converters. A size is a number, or a holder of one int64."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import mul
from typing import Any, TypeAlias

import numpy as np

from ge._base.types import DType
from ge.error import UnsupportedError
from ge.es import GraphBuilder, TensorHolder
from ge.es import all as ops
from ge.graph import DataType

Holder: TypeAlias = TensorHolder
Size: TypeAlias = int | Holder
Scalar: TypeAlias = float | Holder
Ints: TypeAlias = Sequence[int]
Sizes: TypeAlias = Sequence[Size]

IS_SYMBOLIC = "an argument is symbolic where a fixed number is needed"


def shape_of(x: Holder) -> tuple[int | str, ...]:
    if (shape := x.shape) is None:
        raise UnsupportedError("it cannot be compiled for these arguments")
    return shape


def dtype_of(x: Holder) -> DType:
    shape_of(x)
    dtype = x.dtype
    assert dtype is not None
    return dtype


def rank(x: Holder) -> int:
    return len(shape_of(x))


def sizes_of(x: Holder) -> list[Size]:
    shape = shape_of(x)
    if all(isinstance(size, int) for size in shape):
        return [*map(int, shape)]
    measured = ops.Shape(x, dtype=DataType.DT_INT64)
    return [size if isinstance(size, int) else measured[axis] for axis, size in enumerate(shape)]


def static(sizes: Sizes) -> list[int]:
    """Sizes that become attributes."""
    if any(isinstance(size, Holder) for size in sizes):
        raise UnsupportedError(IS_SYMBOLIC)
    return [size for size in sizes if isinstance(size, int)]


def product(sizes: Iterable[Size]) -> Size:
    total: Size = reduce(mul, sizes, 1)
    return total


def quotient(size: Size, divisor: Size) -> Size:
    if isinstance(size, int) and isinstance(divisor, int):
        return size // divisor
    return ops.FloorDiv(size, divisor)


def vector(sizes: Sizes) -> Any:
    """An operand that lists sizes."""
    is_symbolic = any(isinstance(size, Holder) for size in sizes)
    return ops.Pack(list(sizes)) if is_symbolic else np.array(sizes, np.int64)


def cast(x: Holder, dtype: DType) -> Holder:
    return x if dtype_of(x) == dtype else ops.Cast(x, dst_type=dtype)


def constant(builder: GraphBuilder, value: Scalar, dtype: DType) -> Holder:
    """A number or a tensor in `dtype`. An integer that does not fit wraps."""
    if isinstance(value, Holder):
        return cast(value, dtype)
    if not isinstance(value, int | float):
        raise UnsupportedError(f"a {type(value).__name__} number is not supported")
    with np.errstate(all="ignore"):
        return builder.create_const(np.array(value).astype(dtype))


def iota(builder: GraphBuilder, count: Size, trailing: int = 0) -> Holder:
    """0, 1, 2 and so on, along an axis that `trailing` axes of size 1 follow."""
    steps = ops.Range(builder.create_scalar_int64(0), count, 1)
    return unsqueeze(steps, *range(1, trailing + 1))


def reshape(x: Holder, sizes: Sizes) -> Holder:
    return ops.Reshape(x, vector(sizes))


def broadcast(x: Holder, sizes: Sizes) -> Holder:
    return ops.BroadcastTo(x, vector(sizes))


def permute(x: Holder, order: Ints) -> Holder:
    return x if list(order) == list(range(len(order))) else ops.TransposeD(x, perm=order)


def move(x: Holder, source: int, destination: int) -> Holder:
    order = list(range(rank(x)))
    order.insert(destination % len(order), order.pop(source))
    return permute(x, order)


def unsqueeze(x: Holder, *axes: int) -> Holder:
    return ops.Unsqueeze(x, axes=axes) if axes else x


def at_least_vector(x: Holder) -> Holder:
    """PyTorch lets a scalar stand for a vector of one element wherever an axis is named."""
    return x if rank(x) else unsqueeze(x, 0)


def narrow(x: Holder, axis: int, start: Size, length: Size) -> Holder:
    starts: list[Size] = [0] * rank(x)
    lengths = sizes_of(x)
    starts[axis], lengths[axis] = start, length
    return ops.Slice(x, vector(starts), vector(lengths))


def corner(x: Holder, sizes: Sizes) -> Holder:
    """The block of these sizes that starts at the first element."""
    return ops.Slice(x, vector([0] * len(sizes)), vector(sizes))
