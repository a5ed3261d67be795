"""ONNX operators that change the type of the elements."""

from __future__ import annotations

import numpy as np
from onnx import TensorProto, helper

from ge._base.types import SMALL_FLOATS
from ge.error import UnsupportedError
from ge.es import all as ops
from ge.frontends.nodes import with_extras
from ge.frontends.onnx.converters import Holder, converts
from ge.frontends.onnx.protos import data_type
from ge.frontends.onnx.values import AnyTensor, Text
from ge.graph import DataType


@converts("Cast", since=6)
def cast(x: AnyTensor, *, to: int, saturate: int = 1, round_mode: str = "up") -> AnyTensor:
    if to == TensorProto.STRING:
        return x if isinstance(x, Text) else Text(ops.FormatNumbers(x))
    target = data_type(to)
    if isinstance(x, Text):
        is_small = target.dtype in SMALL_FLOATS
        x = ops.ParseNumbers(x.codes, dtype=DataType.DT_DOUBLE if is_small else target)
    if target.dtype not in SMALL_FLOATS:
        return ops.Cast(x, dst_type=target)
    like = np.ones((), target.dtype)
    return ops.CastWithRounding(x, like, saturate=bool(saturate), round_mode=round_mode)


@converts("CastLike")
def cast_like(
    x: AnyTensor, like: AnyTensor, *, saturate: int = 1, round_mode: str = "up"
) -> AnyTensor:
    if isinstance(like, Text):
        return cast(x, to=TensorProto.STRING)
    if isinstance(x, Text):
        if like.dtype is None:
            raise UnsupportedError("the type of input 1 must be known on import")
        return cast(x, to=helper.np_dtype_to_tensor_dtype(like.dtype), saturate=saturate)
    y = ops.CastLike(x, like)
    return with_extras(y, "onnx.CastLike", saturate=bool(saturate), round_mode=round_mode)


@converts("BitCast")
def bit_cast(x: Holder, *, to: int) -> Holder:
    return ops.BitCast(x, dst_type=data_type(to))
