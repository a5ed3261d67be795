"""Attribute values, tensors and descriptions, read from GE's messages."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ge._base.json_text import parse_json
from ge.error import DataTypeError
from ge.graph.files import conventions
from ge.graph.files.conventions import EXTRAS, EmptyList, Opaque, OpaqueTensor, text_of
from ge.graph.files.schema import LIST_FIELDS, WIRE_TYPES, Message
from ge.graph.tensor import Tensor
from ge.graph.tensor_desc import TensorDesc
from ge.graph.types import DataType, Format, numpy_type

Fetch = Callable[[int], NDArray[Any]]

_PLAIN: dict[str, Callable[[Any], Any]] = {
    "s": text_of,
    "i": int,
    "f": float,
    "b": bool,
    "bt": bytes,
    "dt": DataType,
}
_LEGACY_TYPE = "__tensor_desc_data_type__"
_PACKED_IN_GE = ("INT4", "INT2", "FLOAT4", "FLOAT6")
_OTHER_DESCRIPTOR_FIELDS = (1, *range(6, 22))


@dataclass
class Reader:
    """Reads GE's messages. Malformed data raises ValueError, and the caller adds the location."""

    fetch: Fetch | None = None
    _descriptions: dict[tuple[bytes, bool], TensorDesc] = field(default_factory=dict)

    def attributes(self, message: Message, without: str | None = None) -> dict[str, Any]:
        attributes = {}
        for key in sorted(message.attr):
            try:
                if key != without and (source := message.attr[key]).WhichOneof("value"):
                    attributes[key] = self.value(source)
            except ValueError as problem:
                raise ValueError(f"attribute {key}: {problem}") from None
        return attributes

    def value(self, source: Message) -> Any:
        kind = source.WhichOneof("value")
        if kind in _PLAIN:
            return _PLAIN[kind](getattr(source, kind))
        if kind == "t":
            return self.tensor(source.t)
        if kind == "list" and (items := self._list(source.list)) is not None:
            return items
        if kind == "list_list_int" and source.list_list_int.list_list_i:
            return [list(row.list_i) for row in source.list_list_int.list_list_i]
        if kind == "list_list_float" and source.list_list_float.list_list_f:
            return [list(row.list_f) for row in source.list_list_float.list_list_f]
        if kind in ("list_list_int", "list_list_float"):
            return []
        if kind == "func" and source.func.name.startswith(EXTRAS):
            return self._named(source.func)
        return Opaque(source.SerializeToString(deterministic=True))

    def _list(self, source: Message) -> list[Any] | None:
        # Some lists come without their `val_type`.
        filled = (each.name for each, _ in source.ListFields() if each.name != "val_type")
        if (name := next(filled, None)) is None:
            empty = EmptyList()
            empty.field = LIST_FIELDS[source.val_type if 0 < source.val_type <= 10 else 2]
            return empty
        convert = self.tensor if name == "t" else _PLAIN.get(name)
        return list(map(convert, getattr(source, name))) if convert else None

    def _named(self, source: Message) -> Any:
        items = [self.value(source.attr[str(position)]) for position in range(len(source.attr))]
        if source.name == conventions.ANY_LIST:
            return items
        (item,) = items
        if source.name == conventions.ANY_TYPE:
            return DataType[item]
        return parse_json(item) if source.name == conventions.ANY_NUMBER else Opaque(item)

    def tensor(self, source: Message, data: NDArray[np.uint8] | None = None) -> Tensor:
        """Read a tensor. `data` replaces the message's bytes if those are in another file."""
        extras, shape = extras_of(source.desc), list(source.desc.shape.dim)
        data_type, label = type_of(source.desc), _format(source.desc)
        if "problem" in extras:
            return OpaqueTensor(source, data_type, extras["problem"])
        if "aside" in extras:
            if self.fetch is None:
                raise ValueError(f"its data was set aside; {conventions.ONLY_FULL_DUMPS}")
            data = self.fetch(extras["aside"])
        elif data is None:
            data = np.frombuffer(source.data, np.uint8)
        if extras.get("empty", not shape and not data.size):
            return Tensor(None, None, data_type, label, shape)
        try:
            dtype = numpy_type(data_type)
        except DataTypeError:
            return _opaque(source, data_type, data)
        if not extras and any(name in data_type.name for name in _PACKED_IN_GE):
            return _opaque(source, data_type, data)
        if min(shape, default=0) < 0 or data.size != math.prod(shape) * dtype.itemsize:
            raise ValueError(f"{data.size} bytes of data do not fill {dtype}{shape} exactly")
        array = data != 0 if dtype.kind == "b" and data.max(initial=0) > 1 else data.view(dtype)
        return Tensor(array, None, data_type, label, shape)

    def description(self, source: Message, declares: bool) -> TensorDesc:
        key = source.SerializeToString(deterministic=True), declares
        if key not in self._descriptions:
            self._descriptions[key] = self._description(source, declares)
        return self._descriptions[key].clone()

    def _description(self, source: Message, declares: bool) -> TensorDesc:
        extras, attributes = extras_of(source), self.attributes(source, without=EXTRAS)
        description = TensorDesc(shape_of(source), _format(source))
        description.set_origin_format(_format(source, "origin_", description.format))
        origin_shape = attributes.pop("origin_shape", None)
        if attributes.pop("origin_shape_initialized", origin_shape):
            description.set_origin_shape(origin_shape or [])
        data_type = type_of(source)
        if extras.get("declared", declares and data_type is not DataType.DT_UNDEFINED):
            description.set_data_type(data_type)
        else:
            description.assume_data_type(data_type)
        attributes.pop("origin_format", None)
        attributes.pop(_LEGACY_TYPE, None)
        description.attributes = attributes
        attributes |= conventions.other_fields(source, _OTHER_DESCRIPTOR_FIELDS)
        return description


def _opaque(source: Message, data_type: DataType, data: NDArray[np.uint8]) -> Tensor:
    problem = f"GE's encoding of {data_type.name} data is not supported"
    return OpaqueTensor(type(source)(desc=source.desc, data=data.tobytes()), data_type, problem)


def extras_of(message: Message) -> dict[str, Any]:
    return dict(parse_json(message.attr[EXTRAS].s)) if EXTRAS in message.attr else {}


def shape_of(descriptor: Message) -> list[int | str] | None:
    sizes = list(descriptor.shape.dim) if descriptor.HasField("shape") else None
    shape: list[int | str] | None = extras_of(descriptor).get("shape", sizes)
    return shape


def type_of(descriptor: Message) -> DataType:
    if name := extras_of(descriptor).get("type"):
        return DataType[name]
    if _LEGACY_TYPE in descriptor.attr:
        number = descriptor.attr[_LEGACY_TYPE].i
        return DataType.DT_DUAL if number == 13 else DataType(number)
    if not 0 <= descriptor.dtype < len(WIRE_TYPES):
        raise ValueError(f"there is no data type {descriptor.dtype}")
    return WIRE_TYPES[int(descriptor.dtype)]


def _format(descriptor: Message, prefix: str = "", default: Format = Format.FORMAT_ND) -> Format:
    if (number := descriptor.attr.get(f"{prefix}format_for_int")) is not None:
        return Format(number.i & 0xFF)  # the higher bits are a sub-format
    text = descriptor.layout
    if prefix:
        text = text_of(each.s) if (each := descriptor.attr.get("origin_format")) else ""
    name = f"FORMAT_{text.removeprefix('FORMAT_').partition(':')[0]}"
    if text and name not in Format.__members__:
        raise ValueError(f'there is no format "{text}"')
    return Format[name] if text else default
