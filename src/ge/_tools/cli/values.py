"""Strings, sequences, optional values and maps as named arrays, to save, compare or summarise.

The items of a sequence `s` are `s/0`, `s/1` and so on. A map `m` is `m/keys` and `m/values`, and
so is a sequence of maps, with a row of values for each. An absent value has no arrays.
"""

from __future__ import annotations

import itertools
from collections.abc import Container
from typing import TYPE_CHECKING, Any

import numpy as np

from ge._runtime.description import STRING, Port
from ge.error import InputError

if TYPE_CHECKING:
    from ge._base.types import Array, DType


def is_text(dtype: DType) -> bool:
    return dtype.kind in "OSU"


def type_name(dtype: DType) -> str:
    return STRING if is_text(dtype) else dtype.name


def arrays_of(value: Any, name: str = "") -> dict[str, Array]:
    if value is None:
        return {}
    if isinstance(value, dict):
        keys = sorted(value)
        return _table(name, keys, [value[key] for key in keys])
    if not isinstance(value, list):
        return {name: np.asarray(value)}
    if value and all(isinstance(row, dict) and row.keys() == value[0].keys() for row in value):
        keys = sorted(value[0])
        return _table(name, keys, [[row[key] for key in keys] for row in value])
    items = (arrays_of(item, f"{name}/{position}") for position, item in enumerate(value))
    return {key: array for item in items for key, array in item.items()}


def _table(name: str, keys: list[Any], values: list[Any]) -> dict[str, Array]:
    return {f"{name}/keys": np.array(keys), f"{name}/values": np.array(values)}


def elements_of(value: Any) -> Array:
    """All of them in one row, without the keys of maps."""
    rows = [x.reshape(-1) for name, x in arrays_of(value).items() if not name.endswith("/keys")]
    return rows[0] if len(rows) == 1 else np.concatenate(rows or [np.zeros(0)])


def gather(arrays: dict[str, Any], port: Port, inputs: Container[str]) -> None:
    """Replace the arrays of an input by its value. One array is a sequence of its rows."""
    name, kind = port.name, port.form.kind

    def part(key: str) -> Any:
        if (array := arrays.pop(key)).dtype.kind == "S":
            return np.char.decode(array, "utf-8", "replace").astype(object)
        return array.astype(object) if is_text(array.dtype) else array

    if kind == "map" and (given := arrays.keys() & {name, f"{name}/keys", f"{name}/values"}):
        keys, values = (arrays.get(f"{name}/{x}", np.zeros(())) for x in ("keys", "values"))
        if name in given or keys.ndim != 1 or keys.shape != values.shape:
            parts = f'"{name}/keys" and "{name}/values"'
            raise InputError(f'input "{name}" is a map: give {parts}, as vectors of one length')
        pairs = zip(part(f"{name}/keys").tolist(), part(f"{name}/values").tolist(), strict=True)
        arrays[name] = dict(pairs)
    elif name in arrays:
        if (array := part(name)).ndim == 0 and kind == "sequence":
            raise InputError(f'input "{name}" is a sequence, so its array needs an axis of items')
        arrays[name] = [array[n, ...] for n in range(len(array))] if kind == "sequence" else array
    elif kind == "sequence":
        numbered = (f"{name}/{position}" for position in itertools.count())
        if items := [*itertools.takewhile(lambda x: x in arrays and x not in inputs, numbered)]:
            arrays[name] = [*map(part, items)]
