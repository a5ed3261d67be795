"""ONNX's Fourier transforms and mel filters."""

from __future__ import annotations

from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, converts
from ge.frontends.onnx.protos import data_type


@converts("DFT")
def transform_by_attribute(
    x: Holder, length: Holder | None = None, *, axis: int = 1, inverse: int = 0, onesided: int = 0
) -> Holder:
    return ops.DFT(x, length, axis, inverse=bool(inverse), onesided=bool(onesided))


@converts("DFT", since=20)
def transform(
    x: Holder,
    length: Holder | None = None,
    axis: Holder | None = None,
    *,
    inverse: int = 0,
    onesided: int = 0,
) -> Holder:
    along = -2 if axis is None else axis
    return ops.DFT(x, length, along, inverse=bool(inverse), onesided=bool(onesided))


@converts("STFT")
def short_time_transform(
    x: Holder,
    step: Holder,
    window: Holder | None = None,
    length: Holder | None = None,
    *,
    onesided: int = 1,
) -> Holder:
    return ops.ShortTimeDFT(x, step, window, length, onesided=bool(onesided))


@converts("MelWeightMatrix")
def mel_weight_matrix(
    bands: Holder,
    length: Holder,
    rate: Holder,
    lowest: Holder,
    highest: Holder,
    *,
    output_datatype: int = 1,
) -> Holder:
    dtype = data_type(output_datatype)
    return ops.MelWeightMatrix(bands, length, rate, lowest, highest, dtype=dtype)
