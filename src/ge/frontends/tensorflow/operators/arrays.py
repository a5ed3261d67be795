"""Operators that join, index, cast or select, and differ from GE's by more than names."""

from __future__ import annotations

from ge.es import all as ops
from ge.frontends.tensorflow.converters import converts, refuse
from ge.frontends.tensorflow.values import Holder
from ge.graph import DataType


@converts("Cast", hints="SrcT")
def cast(x: Holder, *, DstT: DataType, Truncate: bool = False) -> Holder:
    refuse(Truncate=Truncate)
    return ops.Cast(x, dst_type=DstT)


@converts("Concat")
def concat(axis: Holder, first: Holder, *others: Holder) -> Holder:
    return ops.Concat(axis, [first, *others])


@converts("ConcatV2")
def concat_before_axis(first: Holder, second: Holder, *others: Holder) -> Holder:
    *pieces, axis = first, second, *others
    return ops.ConcatV2(pieces, axis)


@converts("ShapeN")
def shapes(*inputs: Holder, out_type: DataType = DataType.DT_INT32) -> list[Holder]:
    return [ops.Shape(each, dtype=out_type) for each in inputs]


@converts("DivNoNan")
def divide_or_zero(x: Holder, y: Holder) -> Holder:
    return ops.SelectV2(ops.Equal(y, 0), 0, ops.RealDiv(x, y))


@converts("MulNoNan")
def multiply_or_zero(x: Holder, y: Holder) -> Holder:
    return ops.SelectV2(ops.Equal(y, 0), 0, ops.Mul(x, y))


@converts("MatrixBandPart")
def band_part(x: Holder, lower: Holder, upper: Holder) -> Holder:
    """A negative count keeps the whole triangle."""
    lowest = ops.Neg(ops.Cast(lower, dst_type=DataType.DT_INT64))
    x = ops.SelectV2(ops.Less(lower, 0), x, ops.Trilu(x, lowest, upper=1))
    return ops.SelectV2(ops.Less(upper, 0), x, ops.Trilu(x, upper, upper=0))


def _expect_checked(policy: str) -> None:
    refuse(bad_indices_policy=policy not in ("", "DEFAULT", "ERROR") and policy)


@converts("GatherNd")
def gather_slices(x: Holder, indices: Holder, *, bad_indices_policy: str = "") -> Holder:
    _expect_checked(bad_indices_policy)
    return ops.GatherNd(x, indices)


@converts("ScatterNd")
def scatter_slices(
    indices: Holder,
    updates: Holder,
    shape: Holder,
    *,
    T: DataType | None = None,
    bad_indices_policy: str = "",
) -> Holder:
    _expect_checked(bad_indices_policy)
    if T is DataType.DT_BOOL:
        counts = ops.ScatterNd(indices, ops.Cast(updates, dst_type=DataType.DT_INT64), shape)
        return ops.Cast(counts, dst_type=T)
    return ops.ScatterNd(indices, updates, shape)


@converts("TensorScatterUpdate")
def replace_slices(
    x: Holder, indices: Holder, updates: Holder, *, bad_indices_policy: str = ""
) -> Holder:
    _expect_checked(bad_indices_policy)
    return ops.TensorScatterUpdate(x, indices, updates)
