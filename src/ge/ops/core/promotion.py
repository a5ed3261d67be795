"""Type promotion for operands of different types. The rules are PyTorch's."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from ge._base.types import (
    INT64,
    INTEGERS,
    SMALL_TYPES,
    DType,
    category,
    extremes,
    promote,
    working_type,
)
from ge._compiler.loops.tensor import Tensor
from ge.error import DataTypeError
from ge.graph.registry import TypeRule


def common_type(operands: Sequence[Tensor], rule: TypeRule) -> DType:
    """The promoted type. Tensors take priority over scalars, and scalars over Python literals.

    A lower priority wins only with a higher category of type, as a float literal does over an
    integer tensor.
    """
    literals = [x for x in operands if x.exact is not None]
    tensors = [x for x in operands if x.exact is None and x.rank > 0]
    scalars = [x for x in operands if x.exact is None and x.rank == 0]
    groups = [[x.dtype for x in group] for group in (tensors, scalars, literals) if group]
    dtype = max((reduce(promote, group) for group in groups), key=category)
    # A small type, such as float8 or int4, is kept only if it holds every operand exactly.
    if dtype in SMALL_TYPES and not (
        dtype in rule.allowed and all(_holds(dtype, x) for x in operands)
    ):
        dtype = working_type(dtype)
    if dtype in INTEGERS and not all(_fits(x, dtype) for x in literals):
        dtype = INT64
    if dtype in rule.allowed:
        return dtype
    if rule.fallback is None:
        raise DataTypeError(f"it takes {rule.description}, not {dtype}")
    return rule.fallback


def _holds(dtype: DType, operand: Tensor) -> bool:
    if operand.exact is None:
        return operand.dtype == dtype
    with np.errstate(all="ignore"):
        return np.array_equal(operand.exact.astype(dtype).astype(float), operand.exact)


def _fits(literal: Tensor, dtype: DType) -> bool:
    lowest, highest = extremes(dtype)
    assert literal.exact is not None
    return all(lowest <= number <= highest for number in literal.exact.ravel().tolist())
