"""ONNX operators that draw random numbers."""

from __future__ import annotations

import struct
from collections.abc import Sequence

from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, Ints, Site, converts
from ge.frontends.onnx.protos import data_type
from ge.graph import DataType


def _seed(seed: float | None) -> int:
    """ONNX's seeds are floats, and 0 is one like any other."""
    return 0 if seed is None else 1 + int.from_bytes(struct.pack(">f", seed))


def _template(x: Holder | None, shape: Ints, dtype: int | None, site: Site) -> Holder:
    x = ops.Fill(site.builder.create_vector_int64(shape), 0.0) if x is None else x
    return x if dtype is None else ops.Cast(x, dst_type=data_type(dtype))


@converts("RandomUniform", "RandomUniformLike")
def uniform(
    x: Holder | None = None,
    *,
    shape: Ints = (),
    dtype: int | None = None,
    low: float = 0.0,
    high: float = 1.0,
    seed: float | None = None,
    site: Site,
) -> Holder:
    return ops.RandomLike(_template(x, shape, dtype, site), seed=_seed(seed)) * (high - low) + low


@converts("RandomNormal", "RandomNormalLike")
def normal(
    x: Holder | None = None,
    *,
    shape: Ints = (),
    dtype: int | None = None,
    mean: float = 0.0,
    scale: float = 1.0,
    seed: float | None = None,
    site: Site,
) -> Holder:
    template = _template(x, shape, dtype, site)
    return ops.RandomLike(template, normal=True, seed=_seed(seed)) * scale + mean


@converts("Bernoulli")
def bernoulli(chance: Holder, *, dtype: int | None = None, seed: float | None = None) -> Holder:
    drawn = ops.RandomLike(chance, seed=_seed(seed)) < chance
    return (
        ops.CastLike(drawn, chance) if dtype is None else ops.Cast(drawn, dst_type=data_type(dtype))
    )


@converts("Multinomial")
def multinomial(
    logits: Holder, *, dtype: int = 6, sample_size: int = 1, seed: float | None = None
) -> Holder:
    return ops.Multinomial(logits, sample_size, dtype=data_type(dtype), seed=_seed(seed))


@converts("Dropout", since=7)
def dropout(
    x: Holder,
    chance: Holder | None = None,
    training: Holder | None = None,
    *,
    ratio: float = 0.5,
    seed: int | None = None,
    site: Site,
) -> Sequence[Holder]:
    if training is None and site.output_count == 1:
        return [x]
    if training is None:
        mask = ops.OnesLike(x)
        return x, mask if site.opset < 10 else ops.Cast(mask, dst_type=DataType.DT_BOOL)
    return ops.RandomDropout(x, 0.5 if chance is None else chance, training, seed=_seed(seed))
