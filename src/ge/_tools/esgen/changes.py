"""Which changes to a prototype break the programs and graphs that were made for it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np

from ge._tools.esgen.signatures import in_call_order
from ge.graph import DataType
from ge.graph.attributes import stored_attribute
from ge.graph.prototype import Arity, Attribute, Prototype, Slot

_FAMILIES = {
    "IndexNumberType": "DT_INT32 DT_INT64",
    "SignedDataType": "DT_INT8 DT_INT16 DT_INT32 DT_INT64",
    "UnsignedDataType": "DT_UINT8 DT_UINT16 DT_UINT32 DT_UINT64",
    "IntegerDataType": "SignedDataType UnsignedDataType",
    "FLOAT": "DT_FLOAT DT_FLOAT16 DT_BF16",
    "FloatingDataType": "DT_FLOAT DT_FLOAT16 DT_DOUBLE",
    "ComplexDataType": "DT_COMPLEX32 DT_COMPLEX64 DT_COMPLEX128",
    "UnaryDataType": "FLOAT DT_DOUBLE ComplexDataType",
    "RealNumberType": "IntegerDataType FLOAT DT_DOUBLE",
    "QuantifiedType": "DT_QINT8 DT_QINT16 DT_QINT32 DT_QUINT8 DT_QUINT16",
    "NumberType": "RealNumberType ComplexDataType DT_QINT8 DT_QINT32 DT_QUINT8",
    "BasicType": "RealNumberType ComplexDataType QuantifiedType",
    "OrdinaryType": "RealNumberType ComplexDataType DT_BOOL",
    "ALL": "BasicType DT_BOOL DT_STRING DT_RESOURCE",
    # Misspellings that occur in real headers.
    "DT_FLOAT32": "DT_FLOAT",
    "DT_BFLOAT16": "DT_BF16",
}


def types_in(text: str) -> set[str]:
    """The data types that a port's text names. Empty if it names none that we know."""
    found: set[str] = set()
    for word in re.findall(r"\w+", text):
        found |= types_in(_FAMILIES[word]) if word in _FAMILIES else {word}
    return found & DataType.__members__.keys()


def incompatibilities(old: Prototype, new: Prototype, with_types: bool = True) -> list[str]:
    """The breaking changes from `old` to `new`.

    Appending optional inputs or attributes is compatible, and so is accepting more types.
    """
    problems = [
        *_changes("input", old.inputs, new.inputs),
        *_changes("output", old.outputs, new.outputs),
        *_changes("subgraph", old.subgraphs, new.subgraphs),
        *_changes("attribute", in_call_order(old), in_call_order(new)),
    ]
    for before, after in ((old.inputs, new.inputs), (old.outputs, new.outputs)):
        allowed = {slot.name: types_in(slot.types) for slot in after if with_types}
        for slot in (slot for slot in before if allowed.get(slot.name)):
            if lost := types_in(slot.types) - allowed[slot.name]:
                problems.append(f"{slot.name} no longer takes {', '.join(sorted(lost))}")
    return problems


def _changes(
    kind: str, old: Sequence[Slot | Attribute], new: Sequence[Slot | Attribute]
) -> Iterator[str]:
    for before, after in zip(old, new, strict=False):
        if _described(before) != _described(after):
            yield f"{kind} {_described(before)} has become {_described(after)}"
    yield from (f"{kind} {each.name} is gone" for each in old[len(new) :])
    for each in new[len(old) :]:
        if each.required if isinstance(each, Attribute) else each.arity is not Arity.OPTIONAL:
            yield f"{kind} {each.name} is new, and not optional"


def _described(item: Slot | Attribute) -> str:
    if isinstance(item, Slot):
        return f"{item.name} ({item.arity.value})"
    default = "required" if item.required else f"default {_shown(item.default)}"
    return f"{item.name} ({item.kind}, {default})"


def _shown(value: object) -> str:
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, float):
        return str(np.float32(stored_attribute(value)))
    return value.name if isinstance(value, DataType) else ascii(value)
