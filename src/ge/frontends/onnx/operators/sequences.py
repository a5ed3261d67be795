"""ONNX's sequences and optional values."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from onnx import TensorProto, TypeProto

from ge.error import GraphError
from ge.es import all as ops
from ge.frontends.onnx.converters import Holder, Site, converts, known_value
from ge.frontends.onnx.protos import declared_port, type_name
from ge.frontends.onnx.values import AnyTensor, Items, Optional, Text, Value, form_of, tensor_of
from ge.graph import DataType


def _number(position: Holder | None) -> int | None:
    value = None if position is None else known_value(position)
    return int(value.item()) if value is not None and value.size == 1 else None


@converts("SequenceEmpty")
def sequence_empty(*, dtype: int = TensorProto.FLOAT, site: Site) -> Items:
    return Items.of(site.builder, type_name(dtype))


@converts("SequenceConstruct")
def sequence_construct(first: AnyTensor, *others: AnyTensor, site: Site) -> Items:
    return Items.of(site.builder, form_of(first).dtype, [first, *others])


@converts("SequenceInsert")
def sequence_insert(items: Items, item: AnyTensor, position: Holder | None = None) -> Items:
    result, known = items.inserted(item, position), items.known
    place = len(known or ()) if position is None else _number(position)
    if known is None or place is None or abs(place) > len(known):
        return result
    return replace(result, known=(*known[:place], item, *known[place:]))


@converts("SequenceErase")
def sequence_erase(items: Items, position: Holder | None = None, *, site: Site) -> Items:
    place, known = -1 if position is None else _number(position), list(items.known or ())
    if place is not None and -len(known) <= place < len(known) and len(known) > 1:
        del known[place]
        return Items.of(site.builder, form_of(items).dtype, known)
    rows, shapes = ops.EraseItem(items.rows, items.shapes, position)
    return Items(rows, shapes, items.is_text)


@converts("SequenceAt")
def sequence_at(items: Items, position: Holder) -> AnyTensor:
    return items.at(position if (place := _number(position)) is None else place)


@converts("SequenceLength")
def sequence_length(items: Items) -> Holder:
    return ops.Shape(items.shapes, dtype=DataType.DT_INT64)[0]


@converts("SplitToSequence")
def split_to_sequence(
    x: AnyTensor, split: Holder | None = None, *, axis: int = 0, keepdims: int = 1
) -> Items:
    rows, shapes = ops.SplitIntoItems(tensor_of(x), split, axis=axis, keeps_axis=bool(keepdims))
    return Items(rows, shapes, isinstance(x, Text))


@converts("ConcatFromSequence")
def concat_from_sequence(items: Items, *, axis: int, new_axis: int = 0) -> AnyTensor:
    if pieces := [tensor_of(item) for item in items.known or ()]:
        y = ops.Pack(pieces, axis=axis) if new_axis else ops.ConcatD(pieces, concat_dim=axis)
    else:
        y = ops.JoinItems(items.rows, items.shapes, axis=axis, stacks=bool(new_axis))
    return Text(y) if items.is_text else y


@converts("Optional")
def optional(value: Value | None = None, *, type: TypeProto | None = None, site: Site) -> Optional:
    if value is not None:
        return Optional.of(site.builder, value)
    if type is None:
        raise GraphError("without an input, it needs the attribute type")
    form, absent = declared_port("", type).form, site.builder.create_const(np.array(False))
    return Optional(Items.of(site.builder, form.dtype), absent, form.kind == "sequence")


@converts("OptionalHasElement")
def optional_has_element(value: Value | None = None, *, site: Site) -> Holder:
    if isinstance(value, Optional):
        return value.present
    return site.builder.create_const(np.array(value is not None))


@converts("OptionalGetElement")
def optional_get_element(value: Value) -> Value:
    if not isinstance(value, Optional):
        return value
    ops.Check(value.present, message="the optional value is absent")
    return value.value
