"""Reading JSON that may come from anyone."""

from __future__ import annotations

import json
from typing import Any

from ge.limits import DEEPEST_JSON


def parse_json(text: str | bytes) -> Any:
    """A ValueError says what is wrong. What it gives is shallow enough to recurse over."""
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


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f'an object has the key "{key}" twice')
        fields[key] = value
    return fields
