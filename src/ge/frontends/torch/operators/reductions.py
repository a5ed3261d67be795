"""Reductions, scans and sorts."""

from __future__ import annotations

import math

from ge._base.types import BOOL, INT64, working_type
from ge.error import UnsupportedError
from ge.es import all as ops
from ge.frontends.torch.converters import Site, converts
from ge.frontends.torch.holders import (
    IS_SYMBOLIC,
    Holder,
    Ints,
    Scalar,
    Size,
    at_least_vector,
    cast,
    iota,
    move,
    product,
    rank,
    reshape,
    shape_of,
    sizes_of,
    unsqueeze,
    vector,
)
from ge.frontends.torch.operators.elementwise import widened
from ge.graph import DataType

Axes = int | Ints | None

_REDUCTIONS = {
    "sum": "ReduceSum",
    "mean": "ReduceMean",
    "prod": "ReduceProd",
    "amax": "ReduceMax",
    "amin": "ReduceMin",
    "max": "ReduceMax",
    "min": "ReduceMin",
    "logsumexp": "ReduceLogSumExp",
}
_MOST_TERMS_OF_PLAIN_SCAN = 2**16


def _listed(x: Holder, axes: Axes) -> list[int]:
    """To PyTorch no axes means all of them, and a scalar has an axis 0."""
    if isinstance(axes, int):
        axes = [axes]
    return [axis % rank(x) for axis in axes] if axes and rank(x) else list(range(rank(x)))


def _reduced(op_type: str, x: Holder, axes: Ints, keeps: bool) -> Holder:
    if not axes:
        return x
    builder = x.get_owner_builder()
    result: Holder = builder.apply(op_type, [x, vector(axes)], {"keep_dims": keeps})[0]
    return result


@converts("sum", "mean", "prod", "amax", "amin", "max.default", "min.default", "logsumexp")
def reduction(site: Site, x: Holder, axes: Axes = None, keeps: bool = False) -> Holder:
    x, op_type = cast(x, site.dtype), _REDUCTIONS[site.name]
    if site.dtype == BOOL and site.name in ("sum", "prod"):
        x = cast(x, INT64)
    return _reduced(op_type, x, _listed(x, axes), keeps)


@converts("any", "all")
def quantify(site: Site, x: Holder, axes: Axes = None, keeps: bool = False) -> Holder:
    listed = [] if axes == [] else _listed(x, axes)
    return _reduced(f"Reduce{site.name.title()}", cast(x, BOOL), listed, keeps)


@converts("var.correction", "var_mean.correction")
def variance(
    site: Site, x: Holder, axes: Axes, correction: Scalar | None, keeps: bool
) -> Holder | list[Holder]:
    x, listed = widened(x), _listed(x, axes)
    count = product(sizes_of(x)[axis] for axis in listed)
    freedom = count - (1 if correction is None else correction)
    squares = ops.Square(x - _reduced("ReduceMean", x, listed, True))
    divisor = ops.Relu(site.constant(freedom, working_type(site.dtype)))
    spread = _reduced("ReduceSum", squares, listed, keeps) / divisor
    return spread if site.name == "var" else [spread, _reduced("ReduceMean", x, listed, keeps)]


@converts("linalg_vector_norm")
def vector_norm(site: Site, x: Holder, order: float, axes: Axes, keeps: bool) -> Holder:
    if isinstance(order, Holder):
        raise UnsupportedError(IS_SYMBOLIC)
    sizes, listed = abs(widened(cast(x, site.dtype))), _listed(x, axes)
    if math.isinf(order):
        return _reduced("ReduceMax" if order > 0 else "ReduceMin", sizes, listed, keeps)
    if order == 0:
        return _reduced("ReduceSum", cast(ops.NotEqual(sizes, 0), INT64), listed, keeps)
    total = _reduced("ReduceSum", sizes**order, listed, keeps)
    return ops.Sqrt(total) if order == 2 else total ** (1 / order)


@converts("max.dim", "min.dim")
def extreme(site: Site, x: Holder, axis: int, keeps: bool) -> list[Holder]:
    smallest = site.name.endswith("min")
    index, value = ops.ArgExtreme(at_least_vector(x), axis=axis, smallest=smallest, keep_dims=keeps)
    return [value, index]


@converts("argmax", "argmin")
def extreme_index(site: Site, x: Holder, axis: int | None, keeps: bool) -> Holder:
    if axis is not None:
        return extreme(site, x, axis, keeps)[1]
    index = extreme(site, reshape(x, [product(sizes_of(x))]), 0, False)[1]
    return unsqueeze(index, *range(rank(x) * keeps))


@converts("cumsum", "cumprod")
def scan(site: Site, x: Holder, axis: int) -> Holder:
    x, is_sum = at_least_vector(cast(x, site.dtype)), site.name == "cumsum"
    shape = [n if isinstance(n, int) else math.inf for n in shape_of(x)]
    if site.has_procedures and math.prod(shape) * shape[axis] > _MOST_TERMS_OF_PLAIN_SCAN:
        return (ops.Cumsum if is_sum else ops.Cumprod)(x, axis)
    # A reduction for each element is more work, but it folds, fuses and runs on any device.
    length = sizes_of(x)[axis]
    is_earlier = iota(site.builder, length) <= iota(site.builder, length, 1)
    terms = ops.SelectV2(is_earlier, unsqueeze(move(x, axis, -1), -2), 0 if is_sum else 1)
    return move(_reduced("ReduceSum" if is_sum else "ReduceProd", terms, [-1], False), -1, axis)


@converts("sort.default")
def sort(site: Site, x: Holder, axis: int, descending: bool) -> list[Holder]:
    site.need_procedures()
    x, dtype = at_least_vector(x), DataType.DT_INT64
    return list(ops.Sort(x, axis=axis, descending=descending, stable=True, y2_dtype=dtype))


@converts("sort.stable")
def stable_sort(site: Site, x: Holder, stable: bool, axis: int, descending: bool) -> list[Holder]:
    return sort(site, x, axis, descending)


@converts("topk")
def top(site: Site, x: Holder, count: Size, axis: int, largest: bool, _: bool) -> list[Holder]:
    site.need_procedures()
    dtype = DataType.DT_INT64
    return list(
        ops.TopKV2(at_least_vector(x), count, dim=axis, largest=largest, indices_dtype=dtype)
    )
