"""ONNX operators that reduce axes, or search along one."""

from __future__ import annotations

from typing import cast

from ge.es import all as ops
from ge.frontends.nodes import like_first_input
from ge.frontends.onnx.converters import Holder, Ints, Site, converts
from ge.graph import DataType

_PLAIN = ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceLogSumExp")
# What is applied before a sum, and what after it.
_SUMS = {
    "ReduceL1": ("Abs", None),
    "ReduceL2": ("Square", "Sqrt"),
    "ReduceLogSum": (None, "Log"),
    "ReduceSumSquare": ("Square", None),
}


@converts(*_PLAIN, *_SUMS)
def reduction(
    x: Holder,
    listed: Holder | None = None,
    *,
    axes: Ints = (),
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
    site: Site,
) -> Holder:
    """The axes were an attribute before they became an input."""
    before, after = _SUMS.get(site.op_type, (None, None))
    (terms,) = site.builder.apply(before, [x]) if before else [x]
    (y,) = site.builder.apply(
        "ReduceSum" if site.op_type in _SUMS else site.op_type,
        [terms, axes if listed is None else listed],
        {"keep_dims": bool(keepdims), "noop_with_empty_axes": bool(noop_with_empty_axes)},
    )
    (y,) = site.builder.apply(after, [y]) if after else [y]
    # A root or a logarithm makes floats of integers.
    if site.op_type == "ReduceLogSumExp":
        return like_first_input(y)
    return ops.CastLike(y, x) if after else cast(Holder, y)


@converts("ArgMax", "ArgMin")
def extreme_index(
    x: Holder, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0, site: Site
) -> Holder:
    smallest, last = site.op_type == "ArgMin", bool(select_last_index)
    if last:
        return ops.ArgExtreme(x, axis=axis, smallest=smallest, last=True, keep_dims=bool(keepdims))[
            0
        ]
    index = (ops.ArgMin if smallest else ops.ArgMaxV2)(x, axis)
    return ops.Unsqueeze(index, axes=[axis]) if keepdims else index


@converts("Hardmax")
def flattened_hardmax(x: Holder, *, axis: int = 1) -> Holder:
    rows = ops.HardMax(ops.Flatten(x, axis=axis))
    return ops.Reshape(rows, ops.Shape(x, dtype=DataType.DT_INT64))


@converts("Hardmax", since=13)
def hardmax(x: Holder, *, axis: int = -1) -> Holder:
    return ops.HardMax(x, axis=axis)
