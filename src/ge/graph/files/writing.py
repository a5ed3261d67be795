"""Attribute values, tensors and descriptions, written into GE's messages."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ge.error import DataTypeError
from ge.graph.attributes import stored_attribute
from ge.graph.files import conventions
from ge.graph.files.conventions import EXTRAS, EmptyList, Opaque, OpaqueTensor, bytes_of
from ge.graph.files.schema import LIST_FIELDS, WIRE_TYPES, Message, TensorDescriptor
from ge.graph.tensor import Tensor
from ge.graph.tensor_desc import TensorDesc
from ge.graph.types import DataType, Format

SetAside = Callable[[NDArray[Any]], int | None]

_FIELDS = {str: "s", int: "i", float: "f", bool: "b", bytes: "bt", DataType: "dt"}
_WIRE_NUMBERS = {data_type: number for number, data_type in enumerate(WIRE_TYPES)}
_NETRON_TYPES = 32  # it fails on a type with this number or a higher one


@dataclass
class Writer:
    """Writes GE's messages. `viewable` moves what Netron cannot show into our own attributes."""

    viewable: bool = False
    set_aside: SetAside | None = None
    _descriptors: dict[Hashable, Message] = field(default_factory=dict)

    def attributes(self, message: Message, attributes: Mapping[str, Any]) -> None:
        for key in sorted(attributes):  # so `set_aside` sees the tensors in a fixed order
            if key == conventions.OTHER_FIELDS:
                message.MergeFromString(attributes[key])
            else:
                self.value(message.attr[key], attributes[key])

    def value(self, target: Message, value: Any) -> None:
        if name := self._field(value):
            setattr(target, name, bytes_of(value) if name == "s" else value)
        elif isinstance(value, Tensor):
            self.tensor(target.t, value)
        elif isinstance(value, list):
            self._list(target, value)
        elif isinstance(value, Opaque) and not self.viewable:
            target.MergeFromString(bytes(value))
        elif isinstance(value, Opaque):
            self._named(target, conventions.WRAPPED, [bytes(value)])
        elif isinstance(value, DataType):
            self._named(target, conventions.ANY_TYPE, [value.name])
        elif type(value) in (int, float):
            self._named(target, conventions.ANY_NUMBER, [json.dumps(value)])
        elif isinstance(value, int | str):  # a subclass, such as an enum
            self.value(target, int(value) if isinstance(value, int) else "".join(value))
        else:
            self.value(
                target, stored_attribute(bytes(value) if isinstance(value, bytes) else value)
            )

    def _field(self, value: Any) -> str | None:
        """The field that holds this value exactly, if there is one."""
        name = _FIELDS.get(type(value))
        if name == "i" and not -(2**63) <= value < 2**63:
            return None
        if name == "f" and value == value and stored_attribute(value) != value:
            return None
        if name == "dt" and value >= (_NETRON_TYPES if self.viewable else DataType.DT_MAX):
            return None
        return name

    def _list(self, target: Message, items: list[Any]) -> None:
        fields = set(map(self._field, items))
        if not items:
            fields = {items.field if isinstance(items, EmptyList) else "i"}
        if len(fields) == 1 and (name := fields.pop()):
            target.list.val_type = LIST_FIELDS.index(name)
            getattr(target.list, name).extend(map(bytes_of, items) if name == "s" else items)
        elif all(isinstance(item, Tensor) for item in items):
            target.list.val_type = LIST_FIELDS.index("t")
            for item in items:
                self.tensor(target.list.t.add(), item)
        elif self._is_table(items, "i"):
            for row in items:
                target.list_list_int.list_list_i.add(list_i=row)
        elif self._is_table(items, "f") and not self.viewable:
            for row in items:
                target.list_list_float.list_list_f.add(list_f=row)
        else:
            self._named(target, conventions.ANY_LIST, items)

    def _is_table(self, rows: list[Any], name: str) -> bool:
        return all(isinstance(row, list) and set(map(self._field, row)) <= {name} for row in rows)

    def _named(self, target: Message, name: str, items: list[Any]) -> None:
        target.func.name = name
        for position, item in enumerate(items):
            self.value(target.func.attr[str(position)], item)

    def tensor(self, target: Message, tensor: Tensor, has_data: bool = True) -> None:
        if isinstance(tensor, OpaqueTensor):
            target.MergeFromString(tensor.serialised)
            return
        extras = self._data(target, tensor, has_data)
        target.desc.shape.dim.extend(tensor.shape)
        target.desc.shape.SetInParent()
        target.desc.layout = layout_of(tensor.format)
        self._type(target.desc, tensor.data_type, extras)
        target.desc.attr[EXTRAS].s = json.dumps(extras).encode()

    def _data(self, target: Message, tensor: Tensor, has_data: bool) -> dict[str, Any]:
        try:
            array = tensor.numpy()
        except DataTypeError as problem:  # it is an error only if compiling reads the tensor
            return {"problem": str(problem)}
        if array.shape != tuple(tensor.shape):
            return {"empty": True}
        if has_data and self.set_aside and (number := self.set_aside(array)) is not None:
            return {"aside": number}
        if has_data:
            target.data = raw_bytes(array).tobytes()
        return {"empty": False}

    def descriptor(self, description: TensorDesc, declares: bool, shows_shape: bool) -> Message:
        """A descriptor message. `declares` says if readers assume that its type is declared."""
        if description.attributes:
            return self._descriptor(description, declares, shows_shape)
        key = description.state(), declares, shows_shape
        if key not in self._descriptors:
            self._descriptors[key] = self._descriptor(description, declares, shows_shape)
        return self._descriptors[key]

    def _descriptor(self, description: TensorDesc, declares: bool, shows_shape: bool) -> Message:
        target = TensorDescriptor(layout=layout_of(description.format))
        attributes, extras = dict(description.attributes), dict[str, Any]()
        shape, sizes = description.shape, None
        if shows_shape:
            target.shape.dim.extend(sizes := list(shape))
            target.shape.SetInParent()
        if (
            meant := description.declared_shape or shape if description.has_shape else None
        ) != sizes:
            extras["shape"] = meant
        self._type(target, description.data_type, extras)
        if (description.declared_type is not None) != declares:
            extras["declared"] = not declares
        if shape or description.origin_shape:
            attributes["origin_shape"] = list(description.origin_shape)
            attributes["origin_shape_initialized"] = True
        if {description.format, description.origin_format} != {Format.FORMAT_ND}:
            attributes["origin_format"] = layout_of(description.origin_format)
        for key, label in (("", description.format), ("origin_", description.origin_format)):
            if isinstance(number := attributes.get(f"{key}format_for_int"), int):
                attributes[f"{key}format_for_int"] = number & ~0xFF | int(label)
        self.attributes(target, attributes | ({EXTRAS: json.dumps(extras)} if extras else {}))
        return target

    def _type(self, target: Message, data_type: DataType, extras: dict[str, Any]) -> None:
        number = _WIRE_NUMBERS.get(data_type)
        if number is None or (self.viewable and number >= _NETRON_TYPES):
            number, extras["type"] = _WIRE_NUMBERS[DataType.DT_UINT8], data_type.name
        target.dtype = number


def raw_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    """The elements in row-major order, without a copy if the array is contiguous."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def layout_of(label: Format) -> str:
    return label.name if label is Format.FORMAT_RESERVED else label.name.removeprefix("FORMAT_")
