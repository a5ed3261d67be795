"""A model as ACL's callers see it: a buffer of bytes for each input and output.

It is plain data in an .om file's manifest, so that C reads it as Python does.
docs/reference/files.md describes each field.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

GEAR_INPUT = "ascend_mbatch_shape_data"
UNDEFINED = -1


@dataclass(frozen=True)
class Buffer:
    """In `dims`, -1 is an open size and a lone -2 an unknown rank."""

    name: str
    data_type: int
    format: int
    dims: Sequence[int]
    stored_dims: Sequence[int]  # they differ from `dims` only for a picture
    size: int  # the most bytes that it takes, or 0 if there is no bound
    aipp: int = 0  # an `AippType`
    settings: int = UNDEFINED  # the position of the input that has its dynamic AIPP's settings


@dataclass(frozen=True)
class Gear:
    sizes: Sequence[int]  # what the gear input holds to choose it
    inputs: Sequence[Sequence[int]]  # the shapes of the model's inputs
    outputs: Sequence[Sequence[int]]


@dataclass(frozen=True)
class Buffers:
    inputs: Sequence[Buffer]  # if there are gears, the last is the gear input
    outputs: Sequence[Buffer]
    gear_kind: str
    gears: Sequence[Gear]

    @classmethod
    def of_table(cls, table: Mapping[str, Any]) -> Buffers:
        inputs, outputs = ([Buffer(**x) for x in table[side]] for side in ("inputs", "outputs"))
        return cls(inputs, outputs, table["gear_kind"], [Gear(**x) for x in table["gears"]])


_BUFFER = {
    "name": str,
    **dict.fromkeys(("data_type", "format", "size", "aipp", "settings"), int),
    "dims": [int],
    "stored_dims": [int],
}
FORM = {
    "inputs": [_BUFFER],
    "outputs": [_BUFFER],
    "gear_kind": str,
    "gears": [{"sizes": [int], "inputs": [[int]], "outputs": [[int]]}],
}
