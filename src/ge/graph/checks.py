"""GE's common rules for arguments: a wrong type is a TypeError, a bad value a ValueError."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, NoReturn, TypeVar

import numpy as np

from ge.error import GeError

Kind = TypeVar("Kind")


class Uncopyable:
    """Refuses to be copied, as GE's handles do, since scripts may rely on the error."""

    def __copy__(self) -> NoReturn:
        raise GeError(f"a {type(self).__name__} cannot be copied")

    def __deepcopy__(self, memo: object) -> NoReturn:
        self.__copy__()


def expect(value: object, kind: type[Kind], name: str) -> Kind:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")
    return value


def expect_integer(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    return int(value)


def expect_list(value: object, name: str) -> list[Any]:
    """A list, from a list, a tuple or an array."""
    if isinstance(value, np.ndarray) and value.ndim:
        return list(value.tolist())
    if isinstance(value, str | bytes) or not isinstance(value, Sequence):
        raise TypeError(f"{name} must be a list, not {type(value).__name__}")
    return list(value)


def expect_options(options: object, name: str) -> dict[str, str]:
    given = {} if options is None else expect(options, dict, name)
    given = {key: os.fspath(x) if isinstance(x, os.PathLike) else x for key, x in given.items()}
    if not all(isinstance(text, str) for pair in given.items() for text in pair):
        raise TypeError(f"{name} must map strings to strings")
    return given
