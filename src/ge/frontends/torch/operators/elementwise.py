"""Arithmetic, comparisons and activations, element by element."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch.fx import Node

from ge._base.types import BOOL, FLOAT32, FLOATS, INT64, NARROW_FLOATS, DType
from ge.error import UnsupportedError
from ge.es import all as ops
from ge.frontends.torch.converters import Site, converts
from ge.frontends.torch.holders import Holder, Scalar, cast, constant, dtype_of, product, sizes_of
from ge.frontends.torch.tensors import numpy_type, type_of

_NAMED_ALIKE = """
    Abs Acos Acosh Asin Asinh Atan Atan2 Atanh Ceil Cos Cosh Digamma Erf Erfc Exp Exp2 Expm1 Floor
    Hypot Lgamma Log Log10 Log1p Log2 Maximum Minimum Mish Neg Reciprocal Relu Rsqrt Sigmoid Sin
    Sinh Sqrt Square Tan Tanh
"""
# Operands and result have one type.
_DIRECT = {name.lower(): name for name in _NAMED_ALIKE.split()} | {
    "bitwise_and": "BitwiseAnd",
    "bitwise_not": "BitwiseNot",
    "bitwise_or": "BitwiseOr",
    "bitwise_xor": "BitwiseXor",
    "hardswish": "HardSwish",
    "logical_and": "LogicalAnd",
    "logical_not": "LogicalNot",
    "logical_or": "LogicalOr",
    "logical_xor": "NotEqual",
    "pow": "Pow",
    "silu": "Swish",
    "special_erfcx": "Erfcx",
}
_DIVISIONS = {"floor_divide": "FloorDiv", "fmod": "Mod", "remainder": "FloorMod"}
COMPARISONS = {
    "eq": "Equal",
    "ne": "NotEqual",
    "lt": "Less",
    "le": "LessEqual",
    "gt": "Greater",
    "ge": "GreaterEqual",
}


def apply(site: Site, op_type: str, *operands: Holder) -> Holder:
    result: Holder = site.builder.apply(op_type, operands)[0]
    return result


@converts(*_DIRECT)
def direct(site: Site, *operands: Scalar) -> Holder:
    return apply(site, _DIRECT[site.name], *site.operands(*operands))


@converts(*COMPARISONS)
def compare(site: Site, x: Scalar, y: Scalar) -> Holder:
    dtype = _common_type(*site.node.args)
    return apply(site, COMPARISONS[site.name], site.constant(x, dtype), site.constant(y, dtype))


def _common_type(*arguments: Any) -> DType:
    values = (each.meta["val"] if isinstance(each, Node) else each for each in arguments)
    first, second = (
        torch.empty([1] * x.dim(), dtype=x.dtype, device="meta")
        if isinstance(x, torch.Tensor)
        else type_of(x).type(0).item()
        for x in values
    )
    return numpy_type(torch.result_type(first, second))


@converts("add", "sub")
def add(site: Site, x: Scalar, y: Scalar, alpha: Scalar = 1) -> Holder:
    if alpha == 1:
        left, right = site.operands(x, y)
    else:
        left, right, factor = site.operands(x, y, alpha)
        right = _times(right, factor)
    if site.dtype == BOOL:
        return ops.LogicalOr(left, right)
    return left + right if site.name == "add" else left - right


@converts("mul")
def multiply(site: Site, x: Scalar, y: Scalar) -> Holder:
    return _times(*site.operands(x, y))


def _times(x: Holder, y: Holder) -> Holder:
    return ops.LogicalAnd(x, y) if dtype_of(x) == BOOL else x * y


def check_divisor(x: Holder, y: Holder) -> None:
    """No zero may divide anything. With nothing to divide, PyTorch lets it pass."""
    is_empty = constant(x.get_owner_builder(), product(sizes_of(x)), INT64) < 1
    ops.Check(ops.LogicalOr(ops.NotEqual(y, 0), is_empty), message="division by zero")


def _division_operands(site: Site, x: Scalar, y: Scalar) -> list[Holder]:
    operands = site.operands(x, y)
    if site.dtype not in FLOATS:
        check_divisor(*operands)
    return operands


@converts(*_DIVISIONS)
def divide_whole(site: Site, x: Scalar, y: Scalar) -> Holder:
    left, right = _division_operands(site, x, y)
    if site.name == "remainder" and site.dtype in FLOATS:
        # A zero keeps the sign of `x`, where FloorMod gives it that of `y`.
        rest = ops.Mod(left, right)
        is_opposite = ops.SelectV2(right < 0, rest > 0, rest < 0)
        return ops.SelectV2(is_opposite, rest + right, rest)
    return apply(site, _DIVISIONS[site.name], left, right)


@converts("div", "true_divide")
def divide(site: Site, x: Scalar, y: Scalar, rounding: str | None = None) -> Holder:
    left, right = _division_operands(site, x, y)
    if rounding == "floor":
        return ops.FloorDiv(left, right)
    return truncate(site, cast(left / right, site.dtype)) if rounding else left / right


@converts("trunc")
def truncate(site: Site, x: Holder) -> Holder:
    return ops.SelectV2(x < 0, ops.Ceil(x), ops.Floor(x))


@converts("round")
def round_(site: Site, x: Holder, decimals: int = 0) -> Holder:
    return ops.Round(x, decimals=decimals)


@converts("sign")
def sign(site: Site, x: Holder) -> Holder:
    """PyTorch gives 0 for NaN."""
    return x if site.dtype == BOOL else cast(x > 0, site.dtype) - cast(x < 0, site.dtype)


@converts("signbit")
def sign_bit(site: Site, x: Holder) -> Holder:
    if dtype_of(x) not in FLOATS:
        return x < 0
    return ops.BitCast(x, dst_type=np.dtype(f"i{dtype_of(x).itemsize}")) < 0


@converts("copysign")
def copy_sign(site: Site, x: Holder, y: Scalar) -> Holder:
    size = abs(site.constant(x))
    return ops.SelectV2(sign_bit(site, site.constant(y)), -size, size)


@converts("fmax", "fmin")
def extreme_of_numbers(site: Site, x: Holder, y: Holder) -> Holder:
    left, right = site.operands(x, y)
    wins = left > right if site.name == "fmax" else left < right
    return ops.SelectV2(ops.LogicalOr(wins, ops.NotEqual(right, right)), left, right)


@converts("bitwise_left_shift", "bitwise_right_shift", "__lshift__", "__rshift__")
def shift(site: Site, x: Scalar, count: Scalar) -> Holder:
    is_left = site.name in ("bitwise_left_shift", "__lshift__")
    return ops.BitShift(*site.operands(x, count), left=is_left)


@converts("isnan", "isinf")
def classify(site: Site, x: Holder) -> Holder:
    return ops.IsNan(x) if site.name == "isnan" else ops.IsInf(x)


@converts("where.self")
def where(site: Site, condition: Holder, x: Holder, y: Holder) -> Holder:
    return ops.SelectV2(condition, site.constant(x), site.constant(y))


@converts("clamp", "hardtanh")
def clamp(site: Site, x: Holder, lowest: Scalar | None, highest: Scalar | None) -> Holder:
    y = site.constant(x)
    y = y if lowest is None else ops.Maximum(y, site.constant(lowest))
    return y if highest is None else ops.Minimum(y, site.constant(highest))


@converts("gelu")
def gelu(site: Site, x: Holder, approximate: str) -> Holder:
    return ops.GeluV2(x, approximate=approximate)


@converts("leaky_relu")
def leaky_relu(site: Site, x: Holder, slope: Scalar) -> Holder:
    x, factor = site.operands(x, slope)
    return ops.SelectV2(x > 0, x, x * factor)


@converts("elu")
def elu(site: Site, x: Holder, *factors: Scalar) -> Holder:
    x, alpha, scale, input_scale = site.operands(x, *factors)
    return ops.SelectV2(x > 0, x, ops.Expm1(x * input_scale) * alpha) * scale


@converts("view.dtype")
def reinterpret(site: Site, x: Holder) -> Holder:
    if site.dtype.itemsize != dtype_of(x).itemsize:
        raise UnsupportedError("the two types differ in width")
    return ops.BitCast(x, dst_type=site.dtype)


def widened(x: Holder) -> Holder:
    """For what PyTorch computes or returns in float32 when it is given 16-bit floats."""
    return cast(x, FLOAT32) if dtype_of(x) in NARROW_FLOATS else x
