"""Operators that change the type of the elements."""

from ge.error import DataTypeError
from ge.graph.types import numpy_type
from ge.loops.tensor import Tensor
from ge.loops.types import SUPPORTED
from ge.ops.definition import operator


@operator()
def Cast(x: Tensor, *, dst_type: int) -> Tensor:
    """Converts to the `DataType` `dst_type`. Floats become integers toward zero, saturating."""
    if (dtype := numpy_type(dst_type)) not in SUPPORTED:
        raise DataTypeError(f"data type {dtype} is not supported")
    return x.astype(dtype)


@operator(ours=True)
def CastLike(x: Tensor, like: Tensor) -> Tensor:
    """Converts to the type of `like`."""
    return x if x.dtype == like.dtype else x.astype(like.dtype)
