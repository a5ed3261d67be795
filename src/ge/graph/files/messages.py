"""Protobuf message classes from a table of their fields."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto


def message_classes(
    package: str,
    messages: Mapping[str, str],
    enums: Mapping[str, Mapping[int, str]],
    one_of: Container[str],
) -> dict[str, Any]:
    """A message lists `number name type`, with `*type` for a list and `key:value` for a map.

    The messages in `one_of` hold only one of their fields.
    """

    def add_field(message: Any, number: int, name: str, kind: str) -> None:
        label = _Field.LABEL_REPEATED if "*" in kind or ":" in kind else _Field.LABEL_OPTIONAL
        field, kind = message.field.add(name=name, number=number, label=label), kind.lstrip("*")
        if ":" in kind:
            entry = message.nested_type.add(name=f"{name.title().replace('_', '')}Entry")
            entry.options.map_entry = True
            key, value = kind.split(":")
            add_field(entry, 1, "key", key)
            add_field(entry, 2, "value", value)
            kind = f"{message.name}.{entry.name}"
        if kind.islower():
            field.type = _Field.Type.Value(f"TYPE_{kind.upper()}")
        else:
            field.type = _Field.TYPE_ENUM if kind in enums else _Field.TYPE_MESSAGE
            field.type_name = f".{package}.{kind}"
        if message.oneof_decl:
            field.oneof_index = 0

    file = descriptor_pb2.FileDescriptorProto(name="table.proto", package=package, syntax="proto3")
    for name, members in enums.items():
        enum = file.enum_type.add(name=name)
        for number, member in members.items():
            enum.value.add(name=member, number=number)
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        if name in one_of:
            message.oneof_decl.add(name="value")
        for digits, field, kind in map(str.split, fields.split(",")):
            add_field(message, int(digits), field, kind)
    # A pool of our own cannot clash with another library's copy of the schema.
    classes = message_factory.GetMessages([file], descriptor_pool.DescriptorPool())
    return {name: classes[f"{package}.{name}"] for name in messages}
