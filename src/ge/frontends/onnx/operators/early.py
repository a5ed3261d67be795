"""The versions of ONNX's operators before opset 7, where they differ from the later ones."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any

from onnx import TensorProto

from ge.error import UnsupportedError
from ge.es import all as ops
from ge.frontends.nodes import reading_as
from ge.frontends.onnx.converters import Converted, Holder, Ints, Site, converts
from ge.frontends.onnx.operators import (
    casts,
    elementwise,
    images,
    layers,
    normalisation,
    random,
    recurrent,
    shapes,
)
from ge.frontends.onnx.values import AnyTensor
from ge.graph import DataType, Format
from ge.ops.core.definition import expect_one_of

# Attributes that change no result: which inputs may be overwritten, whether an output is wanted,
# and whether Gemm's addend may be smaller than its result.
_HINTS = {"consumed_inputs": "Ints", "output_sequence": "int", "broadcast": "int"}


def _had_hint(hint: str, until: int, later: Callable[..., Converted], *op_types: str) -> None:
    """Before opset `until`, these operators were what `later` converts, but also took `hint`."""

    @wraps(later)
    def earlier(*inputs: Holder | None, **attributes: Any) -> Converted:
        attributes.pop(hint, None)
        return later(*inputs, **attributes)

    signature = inspect.signature(later)
    extra = inspect.Parameter(
        hint, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_HINTS[hint]
    )
    parameters = [*signature.parameters.values(), extra]
    vars(earlier)["__signature__"] = signature.replace(parameters=parameters)
    converts(*op_types)(earlier)
    converts(*op_types, since=until)(later)


_OVERWRITING: dict[Callable[..., Converted], str] = {
    elementwise.unary: "Abs Ceil Exp Floor Log Neg Reciprocal Relu Sigmoid Sqrt Tanh",
    elementwise.fold: "Max Min Sum",
    elementwise.mean: "Mean",
    elementwise.clip_by_attributes: "Clip",
    elementwise.elu: "Elu",
    elementwise.hard_sigmoid: "HardSigmoid",
    elementwise.leaky_relu: "LeakyRelu",
    elementwise.selu: "Selu",
    normalisation.instance_normalization: "InstanceNormalization",
}
for _later, _names in _OVERWRITING.items():
    _had_hint("consumed_inputs", 6, _later, *_names.split())
_had_hint("output_sequence", 7, recurrent.recurrent, "RNN", "GRU", "LSTM")
_had_hint("broadcast", 7, layers.gemm, "Gemm")


@converts("Add", "And", "Div", "Equal", "Greater", "Less", "Mul", "Or", "Pow", "Sub", "Xor")
def binary(
    a: Holder,
    b: Holder,
    *,
    axis: int | None = None,
    broadcast: int = 0,
    consumed_inputs: Ints = (),
    site: Site,
) -> Converted:
    """`b` lines up with the axes of `a` from `axis` on, or else with its last."""
    if broadcast and axis is not None:
        b = ops.AlignFromAxis(b, a, axis=axis)
    return elementwise.power(a, b) if site.op_type == "Pow" else elementwise.binary(a, b, site=site)


@converts("PRelu")
def prelu(x: Holder, slope: Holder, *, consumed_inputs: Ints = ()) -> Holder:
    """A vector of slopes then went along the channels."""
    return reading_as(Format.FORMAT_NCHW, ops.PRelu(x, slope))


def _expect_inference(is_test: int) -> None:
    if not is_test:
        raise UnsupportedError("before opset 7 it is supported only with the attribute is_test set")


@converts("BatchNormalization")
def batch_normalization(
    x: Holder,
    scale: Holder,
    bias: Holder,
    mean: Holder,
    variance: Holder,
    *,
    consumed_inputs: Ints = (),
    epsilon: float = 1e-5,
    is_test: int = 0,
    momentum: float = 0.9,
    spatial: int = 1,
    site: Site,
) -> Sequence[Holder]:
    _expect_inference(is_test)
    operands, site = (x, scale, bias, mean, variance), replace(site, output_count=1)
    return normalisation.batch_normalization(*operands, epsilon=epsilon, spatial=spatial, site=site)


@converts("Dropout")
def dropout(
    x: Holder, *, consumed_inputs: Ints = (), is_test: int = 0, ratio: float = 0.5, site: Site
) -> Sequence[Holder]:
    _expect_inference(is_test)
    return random.dropout(x, site=site)


@converts("Cast")
def cast(x: Holder, *, to: str) -> AnyTensor:
    expect_one_of("to", to, TensorProto.DataType.keys())
    return casts.cast(x, to=TensorProto.DataType.Value(to))


@converts("Concat")
def concat(*pieces: Holder, axis: int = 1) -> Holder:
    return shapes.concat(*pieces, axis=axis)


@converts("Reshape")
def reshape(x: Holder, *, shape: Ints, consumed_inputs: Ints = ()) -> Holder:
    return shapes.reshape(x, x.get_owner_builder().create_vector_int64(shape))


@converts("Split")
def split(
    x: Holder, sizes: Holder | None = None, *, axis: int = 0, split: Ints | None = None, site: Site
) -> list[Holder]:
    """`sizes` had the type of `x`."""
    return shapes.split(x, sizes and _as_integers(sizes), axis=axis, split=split, site=site)


@converts("Tile")
def tile(x: Holder, count: Holder, axis: Holder) -> Holder:
    """It repeated one axis."""
    count, axis = (ops.Reshape(_as_integers(each), []) for each in (count, axis))
    once = ops.OnesLike(ops.Shape(x, dtype=DataType.DT_INT64))
    return ops.Tile(x, ops.ScatterElements(once, axis[None], count[None]))


def _as_integers(x: Holder) -> Holder:
    return ops.Cast(x, dst_type=DataType.DT_INT64)


@converts("Upsample")
def upsample(
    x: Holder, *, height_scale: float, width_scale: float, mode: str = "nearest"
) -> Holder:
    return images.upsample_by_attribute(x, scales=[1, 1, height_scale, width_scale], mode=mode)
