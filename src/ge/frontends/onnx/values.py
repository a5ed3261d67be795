"""What an ONNX value can be, and the tensors that stand for those which are not plain ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from ge._runtime.description import MOST_ITEM_AXES, STRING, Form
from ge.error import DataTypeError
from ge.es import GraphBuilder, TensorHolder
from ge.es import all as ops


@dataclass(frozen=True)
class Text:
    """A tensor of strings."""

    codes: TensorHolder


AnyTensor: TypeAlias = TensorHolder | Text


@dataclass(frozen=True)
class Items:
    """A sequence, as `ops/arrays/sequences.py` holds it.

    While its items are `known` one by one, they are used directly, and the rows are dead nodes.
    """

    rows: TensorHolder
    shapes: TensorHolder
    is_text: bool
    known: tuple[AnyTensor, ...] | None = None

    @classmethod
    def of(cls, builder: GraphBuilder, dtype: str, items: Sequence[AnyTensor] = ()) -> Items:
        rows = builder.create_const(np.zeros(0, "int64" if dtype == STRING else dtype or "float32"))
        shapes = builder.create_const(np.zeros((0, 1 + MOST_ITEM_AXES), np.int64))
        sequence = cls(rows, shapes, dtype == STRING, ())
        for item in items:
            sequence = replace(sequence.inserted(item, None))
        return replace(sequence, known=tuple(items))

    def inserted(self, item: AnyTensor, position: TensorHolder | None) -> Items:
        if isinstance(item, Text) != self.is_text:
            raise DataTypeError("a sequence cannot hold both strings and numbers")
        rows, shapes = ops.InsertItem(self.rows, self.shapes, tensor_of(item), position)
        return Items(rows, shapes, self.is_text)

    def at(self, position: TensorHolder | int) -> AnyTensor:
        if isinstance(position, int) and -len(known := self.known or ()) <= position < len(known):
            return known[position]
        item = ops.ItemAt(self.rows, self.shapes, position)
        return Text(item) if self.is_text else item


@dataclass(frozen=True)
class Optional:
    """A tensor or a sequence that may be absent. A tensor is the only one of the `items`."""

    items: Items
    present: TensorHolder
    holds_sequence: bool

    @classmethod
    def of(cls, builder: GraphBuilder, value: Value) -> Optional:
        if isinstance(value, Optional):
            return value
        if isinstance(value, Map | Maps):
            raise DataTypeError("a map cannot be optional")
        items = (
            value if isinstance(value, Items) else Items.of(builder, form_of(value).dtype, [value])
        )
        return cls(items, builder.create_const(np.array(True)), isinstance(value, Items))

    @property
    def value(self) -> AnyTensor | Items:
        return self.items if self.holds_sequence else self.items.at(0)


@dataclass(frozen=True)
class Map:
    keys: AnyTensor
    values: AnyTensor


@dataclass(frozen=True)
class Maps:
    """A sequence of maps with the same keys. Each row of `values` is one."""

    keys: Sequence[int | str]
    values: TensorHolder


Value: TypeAlias = AnyTensor | Items | Optional | Map | Maps


def tensor_of(value: AnyTensor) -> TensorHolder:
    return value.codes if isinstance(value, Text) else value


def form_of(value: Value) -> Form:
    """Its `dtype` only tells strings from numbers: the types of those are inferred later."""
    match value:
        case Text():
            return Form(dtype=STRING)
        case Items():
            return Form("sequence", STRING * value.is_text)
        case Optional():
            kind = "sequence" if value.holds_sequence else "tensor"
            return Form(kind, STRING * value.items.is_text, is_optional=True)
        case Map():
            return Form(
                "map", form_of(value.values).dtype, key=form_of(value.keys).dtype or "int64"
            )
        case Maps():
            key = STRING if any(isinstance(x, str) for x in value.keys) else "int64"
            return Form("maps", key=key, keys=tuple(value.keys))
    return Form()


def described(form: Form) -> str:
    elements = "strings" if form.dtype == STRING else "numbers"
    return f"{'an' if form.is_optional else 'a'} {form.container or 'tensor'} of {elements}"


def parts_of(*values: Value) -> list[TensorHolder]:
    """Their tensors, in the order of `Form.parts`."""
    parts = []
    for value in values:
        match value:
            case Items():
                parts += [value.rows, value.shapes]
            case Optional():
                parts += [value.items.rows, value.items.shapes, value.present]
            case Map():
                parts += [tensor_of(value.keys), tensor_of(value.values)]
            case Maps():
                parts.append(value.values)
            case _:
                parts.append(tensor_of(value))
    return parts


def assembled(form: Form, parts: Iterator[TensorHolder]) -> Value:
    """The value that the next of the `parts` make up."""

    def tensor(dtype: str) -> AnyTensor:
        return Text(next(parts)) if dtype == STRING else next(parts)

    if form.kind == "sequence" or form.is_optional:
        items = Items(next(parts), next(parts), form.dtype == STRING)
        return Optional(items, next(parts), form.kind == "sequence") if form.is_optional else items
    if form.kind == "map":
        return Map(tensor(form.key), tensor(form.dtype))
    return Maps(form.keys, next(parts)) if form.kind == "maps" else tensor(form.dtype)


def ragged_positions(forms: Sequence[Form]) -> list[int]:
    """Which of the forms' tensors are the rows of a sequence."""
    parts = (part for form in forms for part in form.parts)
    return [position for position, part in enumerate(parts) if part == "/items"]
