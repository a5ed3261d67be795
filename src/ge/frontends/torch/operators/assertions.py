"""The run-time assertions of an exported program."""

from __future__ import annotations

from ge._base.types import BOOL, INT64
from ge.es import all as ops
from ge.frontends.torch.converters import Site, converts
from ge.frontends.torch.holders import Holder, Scalar, Size


@converts("_assert_async", "_assert_scalar")
def assertion(site: Site, condition: Scalar, message: str = "an assertion failed") -> list[Holder]:
    ops.Check(site.constant(condition, BOOL), message=message)
    return []


@converts("sym_constrain_range", "sym_constrain_range_for_size")
def in_range(site: Site, number: Size, lowest: int | None, highest: int | None) -> list[Holder]:
    value = site.constant(number, INT64)
    if lowest is None and site.name.endswith("for_size"):
        lowest = 0
    if lowest is not None:
        ops.Check(value >= lowest, message=f"a number must be at least {lowest}")
    if highest is not None:
        ops.Check(value <= highest, message=f"a number must be at most {highest}")
    return []
