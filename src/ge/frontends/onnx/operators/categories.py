"""The operators of ai.onnx.ml that look up categories, and those that take or give maps."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from onnx import TensorProto

from ge._base.types import Array
from ge.error import DataTypeError, GraphError
from ge.es import all as ops
from ge.frontends.onnx import scores
from ge.frontends.onnx.converters import Holder, Ints, Site, converts
from ge.frontends.onnx.operators.casts import cast
from ge.frontends.onnx.values import AnyTensor, Map, Maps, Text, tensor_of
from ge.graph import DataType
from ge.ops.core.definition import expect_one_of

_CASTS = {
    "TO_FLOAT": TensorProto.FLOAT,
    "TO_STRING": TensorProto.STRING,
    "TO_INT64": TensorProto.INT64,
}


def _given(
    title: str,
    texts: Sequence[str],
    integers: Ints,
    floats: Sequence[float] = (),
    tensor: Array | None = None,
) -> Array:
    """The one of an operator's attributes for each type that is set."""
    arrays = [np.array(texts, object), np.array(integers, np.int64), np.array(floats, np.float32)]
    found = [array.reshape(-1) for array in (*arrays, tensor) if array is not None and array.size]
    if len(found) != 1:
        raise GraphError(f"it needs {title} of one type, but has those of {len(found)}")
    return found[0]


def positions_among(x: AnyTensor, keys: Array, site: Site, last: bool = False) -> Holder:
    """Where each element is among the keys, or else their number. The first equal key counts."""
    if isinstance(x, Text) != (keys.dtype == object):
        raise DataTypeError("its input and its categories must both be strings, or both numbers")
    numbers = site.strings.encode(keys) if isinstance(x, Text) else keys
    rising, places = np.unique(numbers[::-1] if last else numbers, return_index=True)
    places = len(keys) - 1 - places if last else places
    if rising.dtype.kind == "f" and np.isnan(rising[-1:]).any():
        rising, places = np.roll(rising, 1), np.roll(places, 1)
    return ops.GatherV2(np.append(places, len(keys)), ops.FindKeys(tensor_of(x), rising), 0)


def _translated(
    x: AnyTensor, keys: Array, values: Array, default: object, site: Site, last: bool = False
) -> AnyTensor:
    if len(keys) != len(values):
        raise GraphError(f"it has {len(keys)} keys but {len(values)} values")
    choices = np.append(values, np.array(default).astype(values.dtype))
    return scores.picked(choices, positions_among(x, keys, site, last), site)


@converts("ai.onnx.ml.CategoryMapper")
def category_mapper(
    x: AnyTensor,
    *,
    cats_int64s: Ints,
    cats_strings: Sequence[str],
    default_int64: int = -1,
    default_string: str = "_Unused",
    site: Site,
) -> AnyTensor:
    texts, numbers = np.array(cats_strings, object), np.array(cats_int64s, np.int64)
    if isinstance(x, Text):
        return _translated(x, texts, numbers, default_int64, site, last=True)
    return _translated(x, numbers, texts, default_string, site, last=True)


@converts("ai.onnx.ml.LabelEncoder")
def encoder_of_classes(
    x: AnyTensor,
    *,
    classes_strings: Sequence[str],
    default_int64: int = -1,
    default_string: str = "_Unused",
    site: Site,
) -> AnyTensor:
    return category_mapper(
        x,
        cats_int64s=range(len(classes_strings)),
        cats_strings=classes_strings,
        default_int64=default_int64,
        default_string=default_string,
        site=site,
    )


@converts("ai.onnx.ml.LabelEncoder", since=2)
def label_encoder(
    x: AnyTensor,
    *,
    default_float: float = -0.0,
    default_int64: int = -1,
    default_string: str = "_Unused",
    default_tensor: Array | None = None,
    keys_floats: Sequence[float] = (),
    keys_int64s: Ints = (),
    keys_strings: Sequence[str] = (),
    keys_tensor: Array | None = None,
    values_floats: Sequence[float] = (),
    values_int64s: Ints = (),
    values_strings: Sequence[str] = (),
    values_tensor: Array | None = None,
    site: Site,
) -> AnyTensor:
    keys = _given("keys", keys_strings, keys_int64s, keys_floats, keys_tensor)
    values = _given("values", values_strings, values_int64s, values_floats, values_tensor)
    default = {"O": default_string, "f": default_float}.get(values.dtype.kind, default_int64)
    default = default if default_tensor is None else default_tensor.item()
    return _translated(x, keys, values, default, site, last=site.opset >= 4)


@converts("ai.onnx.ml.OneHotEncoder")
def one_hot_encoder(
    x: AnyTensor,
    *,
    cats_int64s: Ints = (),
    cats_strings: Sequence[str] = (),
    zeros: int = 1,
    site: Site,
) -> Holder:
    keys = _given("categories", cats_strings, cats_int64s)
    x = x if isinstance(x, Text) else ops.Cast(x, dst_type=DataType.DT_INT64)
    positions = positions_among(x, keys, site, last=True)
    if not zeros:
        ops.Check(positions < len(keys), message="an element is in none of the categories")
    return ops.OneHot(positions, len(keys), np.float32(1), np.float32(0))


def _spread(
    values: AnyTensor, positions: Holder, count: int, filler: AnyTensor | float
) -> AnyTensor:
    """A row with each value at its position. Those at `count` are dropped."""
    held = tensor_of(values)
    row = ops.Expand(
        ops.CastLike(filler.codes if isinstance(filler, Text) else filler, held), [count + 1]
    )
    row = ops.ScatterElements(row, positions, held)[None, :count]
    return Text(row) if isinstance(values, Text) else row


@converts("ai.onnx.ml.DictVectorizer")
def dict_vectorizer(
    x: Map, *, int64_vocabulary: Ints = (), string_vocabulary: Sequence[str] = (), site: Site
) -> AnyTensor:
    keys = _given("a vocabulary", string_vocabulary, int64_vocabulary)
    return _spread(x.values, positions_among(x.keys, keys, site), len(keys), 0)


@converts("ai.onnx.ml.CastMap")
def cast_map(
    x: Map, *, cast_to: str = "TO_FLOAT", map_form: str = "DENSE", max_map: int = 1, site: Site
) -> AnyTensor:
    expect_one_of("cast_to", cast_to, _CASTS)
    expect_one_of("map_form", map_form, ("DENSE", "SPARSE"))
    if isinstance(keys := x.keys, Text):
        raise DataTypeError("the map's keys must be integers")
    values = cast(x.values, to=_CASTS[cast_to])
    if map_form == "SPARSE":
        ops.Check(keys >= 0, message="a key is negative")
        zero = site.constant(np.array("0", object)) if isinstance(values, Text) else 0
        return _spread(values, ops.Minimum(keys, max_map), max_map, zero)
    row = ops.GatherV2(tensor_of(values), ops.Sort(keys)[1], 0)[None]
    return Text(row) if isinstance(values, Text) else row


@converts("ai.onnx.ml.ZipMap")
def zip_map(
    x: Holder, *, classlabels_int64s: Ints = (), classlabels_strings: Sequence[str] = ()
) -> Maps:
    labels, rows = scores.class_labels(classlabels_int64s, classlabels_strings), scores.as_rows(x)
    return Maps(labels.tolist(), ops.ReshapeCopyingZeros(rows, [0, len(labels)]))
