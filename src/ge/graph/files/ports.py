"""Port names. In a file the ports of a dynamic list `x` are `x0`, `x1` and so on."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from ge.graph.files.conventions import names_in
from ge.graph.registry import find_definition

if TYPE_CHECKING:
    from ge.graph.prototype import Prototype, Slot

Side: TypeAlias = Literal["input", "output", "subgraph"]


def prototype_of(op_type: str) -> Prototype | None:
    return definition.prototype if (definition := find_definition(op_type)) else None


def slots_of(op_type: str, side: Side) -> Sequence[Slot]:
    return getattr(prototype_of(op_type), f"{side}s", ())


def slot_names(op_type: str, side: Side, arity: str) -> list[str]:
    return [slot.name for slot in slots_of(op_type, side) if slot.arity.value == arity]


def _dynamic_counts(op_type: str, side: Side, groups: Sequence[str]) -> dict[str, int]:
    dynamic = slot_names(op_type, side, "dynamic")
    return {group: n for group, n in Counter(groups).items() if n > 1 or group in dynamic}


def port_names(op_type: str, side: Side, groups: Sequence[str]) -> list[str]:
    counts = _dynamic_counts(op_type, side, groups)
    numbers = {group: iter(range(count)) for group, count in counts.items()}
    return [f"{group}{next(numbers[group])}" if group in numbers else group for group in groups]


def port_attributes(op_type: str, side: Side, groups: Sequence[str]) -> dict[str, Any]:
    """The attributes from which GE takes the names of these ports."""
    if not groups:
        return {}
    counts = _dynamic_counts(op_type, side, groups)
    attributes: dict[str, Any] = {f"__dynamic_{side}_{x}_cnt": n for x, n in counts.items()}
    attributes[f"_{side}_name_key"] = port_names(op_type, side, groups)
    attributes[f"_{side}_name_value"] = list(range(len(groups)))
    if optional := [name for name in slot_names(op_type, side, "optional") if name in groups]:
        attributes["_opt_input"] = optional
    return attributes


def take_groups(
    attributes: dict[str, Any], op_type: str, side: Side, count: int, by_position: bool
) -> list[str]:
    """The group name of each port. The attributes that held the names are removed."""
    names: dict[int, str] = {}
    for stem in (f"_{side}_name_idx", f"_{side}_name"):
        positions, keys = attributes.pop(f"{stem}_value", []), attributes.pop(f"{stem}_key", [])
        if len(positions) != len(keys):
            raise ValueError(f"{stem}_key and {stem}_value differ in length")
        names.update(zip(positions, names_in(keys, f"{stem}_key"), strict=True))
    if op_type_known := bool(slots_of(op_type, side)):
        attributes.pop("_opt_input", None)
    dynamic = slot_names(op_type, side, "dynamic")
    for key in list(attributes):
        if counted := re.fullmatch(f"__dynamic_{side}_(.*)_cnt", key):
            del attributes[key]
            dynamic.append(counted[1])
    unnamed = [f"__{side}{position}" for position in range(count)]  # as GE calls them
    given = [names.get(position, name) for position, name in enumerate(unnamed)]
    if given == unnamed and by_position and op_type_known:
        return groups_by_position(op_type, side, count) or unnamed
    fixed = {slot.name for slot in slots_of(op_type, side)}
    return [name if name in fixed else _group(name, dynamic) for name in given]


def _group(name: str, dynamic: Sequence[str]) -> str:
    return next((x for x in dynamic if name.startswith(x) and name[len(x) :].isdecimal()), name)


def groups_by_position(op_type: str, side: Side, count: int) -> list[str] | None:
    """The slot of each of `count` unnamed members, if the prototype leaves only one choice."""
    slots, dynamic = slots_of(op_type, side), slot_names(op_type, side, "dynamic")
    length = count - len(slots) + 1
    groups = [x.name for x in slots for _ in range(length if x.name in dynamic else 1)]
    return groups[:count] if len(dynamic) <= 1 and count <= len(groups) else None
