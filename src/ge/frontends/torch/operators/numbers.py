"""Python's arithmetic on symbolic sizes and other numbers, each held as a scalar."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import reduce

import torch

from ge._base.types import FLOAT64, FLOATS, INT64
from ge.es import all as ops
from ge.frontends.torch.converters import Site, converts
from ge.frontends.torch.holders import Holder, Scalar, dtype_of, product, reshape, sizes_of
from ge.frontends.torch.operators.elementwise import COMPARISONS, apply, check_divisor
from ge.frontends.torch.tensors import type_of

_ARITHMETIC: dict[object, str] = {
    operator.add: "Add",
    operator.sub: "Sub",
    operator.mul: "Mul",
    operator.truediv: "RealDiv",
    operator.floordiv: "FloorDiv",
    operator.mod: "FloorMod",
    operator.pow: "Pow",
    operator.neg: "Neg",
    operator.abs: "Abs",
    operator.and_: "BitwiseAnd",
    operator.or_: "BitwiseOr",
    torch.sym_max: "Maximum",
    torch.sym_min: "Minimum",
    torch.sym_not: "LogicalNot",
    torch.sym_float: "Identity",
    torch.sym_int: "Identity",
    math.trunc: "Identity",
    math.sqrt: "Sqrt",
    torch._sym_sqrt: "Sqrt",  # type: ignore[attr-defined]
}
_ROUNDINGS: dict[object, str] = {math.floor: "Floor", math.ceil: "Ceil", round: "Round"}


@converts(*_ARITHMETIC)
def arithmetic(site: Site, *operands: Scalar) -> Holder:
    holders = site.operands(*operands)
    if site.node.target in (operator.truediv, operator.floordiv, operator.mod):
        check_divisor(*holders)
    return apply(site, _ARITHMETIC[site.node.target], *holders)


@converts(*_ROUNDINGS)
def rounded(site: Site, x: Holder, decimals: int = 0) -> Holder:
    if decimals:
        return ops.Round(x, decimals=decimals)
    return apply(site, _ROUNDINGS[site.node.target], x)


@converts(*(getattr(operator, name) for name in COMPARISONS))
def compare(site: Site, *operands: Scalar) -> Holder:
    types = {dtype_of(x) if isinstance(x, Holder) else type_of(x) for x in operands}
    dtype = FLOAT64 if types & FLOATS else INT64
    return apply(site, COMPARISONS[site.name], *(site.constant(x, dtype) for x in operands))


@converts(torch.sym_sum)
def total(site: Site, *terms: Scalar | Sequence[Scalar]) -> Holder:
    flat = [x for each in terms for x in (each if isinstance(each, Sequence) else [each])]
    return reduce(ops.Add, site.operands(*flat))


@converts(torch.sym_ite)
def choose(site: Site, condition: Holder, x: Scalar, y: Scalar) -> Holder:
    return ops.SelectV2(condition, *site.operands(x, y))


@converts("sym_size.int")
def size(site: Site, x: Holder, axis: int) -> Holder:
    return site.constant(sizes_of(x)[axis])


@converts("sym_numel")
def count(site: Site, x: Holder) -> Holder:
    return site.constant(product(sizes_of(x)))


@converts("_local_scalar_dense", "item")
def item(site: Site, x: Holder) -> Holder:
    return reshape(x, [])
