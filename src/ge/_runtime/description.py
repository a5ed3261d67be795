"""What a model's source says of it beyond its tensors: its ports' forms, and its metadata.

Compiled code knows only tensors of numbers. A string is its position in a table, and a sequence, an
optional value or a map is a few tensors, which `Form.parts` names.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ge._base.json_text import Maybe, expect_form

STRING = "string"
MOST_ITEM_AXES = 15
"""A row of a sequence's table of shapes has an item's rank, then this many sizes, led by ones."""

_FORM = {"kind": str, "dtype": str, "is_optional": bool, "key": str, "keys": list}
_PORT = {"name": str, "form": _FORM, "shape": Maybe(list)}
_DESCRIPTION = {
    "inputs": [_PORT],
    "defaults": [_PORT],
    "outputs": [_PORT],
    "strings": [str],
    "metadata": {str: str},
    "origin": dict,
}


@dataclass(frozen=True)
class Form:
    """The kind is "tensor", "sequence", "map", or "maps": a map of `keys` for each matrix row."""

    kind: str = "tensor"
    dtype: str = ""  # NumPy's name or "string", if it is declared
    is_optional: bool = False
    key: str = ""  # the type of a map's keys
    keys: Sequence[int | str] = ()

    @property
    def is_plain(self) -> bool:
        return self.kind == "tensor" and self.dtype != STRING and not self.is_optional

    @property
    def container(self) -> str:
        words = {"tensor": "", "maps": "sequence of maps"}.get(self.kind, self.kind)
        return f"optional {words}".strip() if self.is_optional else words

    @property
    def parts(self) -> tuple[str, ...]:
        """What its tensors' names end with. An optional tensor is a sequence of at most one."""
        if self.is_optional:
            return "/items", "/shapes", "/present"
        return {"sequence": ("/items", "/shapes"), "map": ("/keys", "/values")}.get(
            self.kind, ("",)
        )


@dataclass(frozen=True)
class Port:
    """An input or an output as the source declares it. A size that has no name is None."""

    name: str
    form: Form
    shape: Sequence[int | str | None] | None = None  # of a sequence, that of its items

    @property
    def tensors(self) -> list[str]:
        return [self.name + part for part in self.form.parts]


@dataclass(frozen=True)
class Description:
    inputs: Sequence[Port] = ()
    defaults: Sequence[Port] = ()  # the inputs that a call may leave out
    outputs: Sequence[Port] = ()
    strings: Sequence[str] = ()  # those of the graph's constants, by their codes
    metadata: Mapping[str, str] = field(default_factory=dict)
    origin: Mapping[str, Any] = field(default_factory=dict)  # such as the producer's name

    @property
    def structured_ports(self) -> list[Port]:
        return [port for port in (*self.inputs, *self.outputs) if not port.form.is_plain]

    def as_text(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def of_table(cls, table: object) -> Description:
        """Raises ValueError unless the table is what `as_text` writes."""
        entries = expect_form(table, _DESCRIPTION, "description")
        sides = ([*map(_port, entries[side])] for side in ("inputs", "defaults", "outputs"))
        inputs, defaults, outputs = sides
        return cls(
            inputs, defaults, outputs, entries["strings"], entries["metadata"], entries["origin"]
        )


def _port(entry: Mapping[str, Any]) -> Port:
    return Port(entry["name"], Form(*(entry["form"][name] for name in _FORM)), entry.get("shape"))
