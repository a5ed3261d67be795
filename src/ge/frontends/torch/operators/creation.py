"""Tensors that are made from numbers, and copies."""

from __future__ import annotations

from ge._base.types import FLOAT64, FLOATS, INT32, INT64, DType
from ge.es import all as ops
from ge.frontends.torch.converters import Site, converts
from ge.frontends.torch.holders import Holder, Scalar, Sizes, broadcast, cast, dtype_of, sizes_of
from ge.frontends.torch.operators.elementwise import widened


@converts("full")
def full(site: Site, sizes: Sizes, value: Scalar) -> Holder:
    return site.full(sizes, value)


@converts("full_like", "fill.Scalar", "fill.Tensor")
def full_like(site: Site, x: Holder, value: Scalar) -> Holder:
    return site.full(sizes_of(x), value)


@converts("empty", "empty_strided", "empty_permuted")
def empty(site: Site, sizes: Sizes, layout: Sizes = ()) -> Holder:
    return site.full(sizes, 0)


@converts("scalar_tensor")
def scalar(site: Site, value: Scalar) -> Holder:
    return site.constant(value)


@converts("arange")
def arange(site: Site, *numbers: Scalar) -> Holder:
    bounds = (0, *numbers, 1) if len(numbers) == 1 else (*numbers, 1)[:3]
    has_floats = any(
        dtype_of(x) in FLOATS if isinstance(x, Holder) else isinstance(x, float) for x in bounds
    )
    dtype = FLOAT64 if has_floats and site.dtype != INT64 else INT64
    return ops.Range(*(site.constant(x, dtype) for x in bounds))


@converts("prims.iota")
def iota(site: Site, length: Scalar, start: Scalar, step: Scalar) -> Holder:
    return arange(site, length) * step + start


@converts("rand", "randn")
def random(site: Site, sizes: Sizes, generator: None = None) -> Holder:
    return ops.RandomLike(site.full(sizes, 0), normal=site.name == "randn")


@converts("clone", "alias", "detach", "lift_fresh_copy", "_to_copy", "prims.convert_element_type")
def same(site: Site, x: Scalar, non_blocking: bool = False) -> Holder:
    return _converted(x, site.dtype) if isinstance(x, Holder) else site.constant(x)


@converts("copy.default")
def copy(site: Site, x: Holder, source: Holder, non_blocking: bool) -> Holder:
    return broadcast(_converted(source, site.dtype), sizes_of(x))


def _converted(x: Holder, dtype: DType) -> Holder:
    """PyTorch takes a float to a narrow integer through a wide one, so that it wraps."""
    if dtype_of(x) in FLOATS and dtype.kind in "iu" and dtype.itemsize < 4:
        x = widened(x)
        x = cast(ops.SelectV2(abs(x) < 2.0**31, x, 0), INT32)
    return cast(x, dtype)
