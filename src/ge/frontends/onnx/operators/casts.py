"""ONNX operators that change the type of the elements."""

from __future__ import annotations

from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, converts
from ge.frontends.onnx.protos import data_type


@converts("Cast", since=6)
def cast(x: Holder, *, to: int, saturate: int = 1, round_mode: str = "up") -> Holder:
    """The last two attributes concern only 8-bit floats."""
    return ops.Cast(x, dst_type=data_type(to))


@converts("CastLike")
def cast_like(x: Holder, like: Holder, *, saturate: int = 1, round_mode: str = "up") -> Holder:
    return ops.CastLike(x, like)
