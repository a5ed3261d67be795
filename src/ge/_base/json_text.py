"""Parses untrusted JSON and checks its structure."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from ge._base.limits import DEEPEST_JSON

_NAMES = {
    str: "a string",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "an array",
    dict: "an object",
}


class Maybe(NamedTuple):
    """A value of this form, or null, or a member that is left out."""

    form: Any


def parse_json(text: str | bytes) -> Any:
    """Parse JSON or raise ValueError. The depth is limited, so the result is safe to recurse on."""
    too_deep = ValueError(f"it is nested more than {DEEPEST_JSON} deep")
    try:
        level = [document := json.loads(text, object_pairs_hook=_without_repeats)]
    except RecursionError:
        raise too_deep from None
    for _ in range(DEEPEST_JSON + 1):
        groups = [x.values() if type(x) is dict else x for x in level if type(x) in (dict, list)]
        if not groups:
            return document
        level = [item for group in groups for item in group]
    raise too_deep


def expect_form(value: Any, form: Any, place: str = "") -> Any:
    """`value`, or a ValueError that names the part which differs from `form`.

    A form is a type, `[item]` for any array, a tuple for an array of that length, or a dict of the
    members that matter, in which the key `str` stands for each one.
    """
    if isinstance(form, Maybe):
        return None if value is None else expect_form(value, form.form, place)
    kind = form if isinstance(form, type) else dict if isinstance(form, dict) else list
    if not issubclass(type(value), (int, float) if kind is float else kind):
        wanted = f'"{place}" must be' if place else "expected"
        raise ValueError(f"{wanted} {_NAMES[kind]}, not {json.dumps(value):.60}")
    if isinstance(form, dict):
        for key, inner in (dict.fromkeys(value, form[str]) if str in form else form).items():
            member = f"{place}.{key}" if place else key
            if key not in value and not isinstance(inner, Maybe):
                raise ValueError(f'"{member}" is missing')
            expect_form(value.get(key), inner, member)
    elif isinstance(form, list | tuple):
        if isinstance(form, tuple) and len(value) != len(form):
            raise ValueError(f'"{place}" must have {len(form)} items, not {len(value)}')
        for position, item in enumerate(value):
            expect_form(item, form[position % len(form)], f"{place}[{position}]")
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f'an object has the key "{key}" twice')
        fields[key] = value
    return fields
