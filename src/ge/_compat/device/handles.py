"""Integer handles for objects. A handle is never reused, so a stale one is always detected."""

from __future__ import annotations

import itertools
import numbers
from typing import Generic, TypeVar

from ge.error import InputError

Item = TypeVar("Item")

# One counter for all kinds, past the small numbers that are indexes and device ids.
_numbers = itertools.count(0x1000)


def whole_number(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputError(f"{name} must be an integer, not {type(value).__name__}")
    if not 0 <= (number := int(value)) < 2**63:
        raise InputError(f"{name} must be from 0 to 2**63 - 1, not {number}")
    return number


class Handles(Generic[Item]):
    """A table of objects by handle. It has no lock, since a destructor may call it at any time."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.items: dict[int, Item] = {}

    def add(self, item: Item) -> int:
        self.items[handle := next(_numbers)] = item
        return handle

    def __getitem__(self, handle: int) -> Item:
        return self._found(self.items.get(whole_number(handle, f"a {self.kind}")), handle)

    def remove(self, handle: int) -> Item:
        return self._found(self.items.pop(whole_number(handle, f"a {self.kind}"), None), handle)

    def _found(self, item: Item | None, handle: int) -> Item:
        if item is None:
            raise InputError(f"{handle} is not a {self.kind}, or no longer one")
        return item
