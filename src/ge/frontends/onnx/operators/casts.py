"""ONNX operators that change the type of the elements."""

from __future__ import annotations

import numpy as np

from ge._base.types import SMALL_FLOATS
from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, converts
from ge.frontends.onnx.protos import data_type


@converts("Cast", since=6)
def cast(x: Holder, *, to: int, saturate: int = 1, round_mode: str = "up") -> Holder:
    target = data_type(to)
    if target.dtype not in SMALL_FLOATS:
        return ops.Cast(x, dst_type=target)
    like = np.ones((), target.dtype)
    return ops.CastLike(x, like, saturate=bool(saturate), round_mode=round_mode)


@converts("CastLike")
def cast_like(x: Holder, like: Holder, *, saturate: int = 1, round_mode: str = "up") -> Holder:
    return ops.CastLike(x, like, saturate=bool(saturate), round_mode=round_mode)


@converts("BitCast")
def bit_cast(x: Holder, *, to: int) -> Holder:
    return ops.BitCast(x, dst_type=data_type(to))
