"""GE's error codes, which start a message: `E10027: ...`."""

from __future__ import annotations

import difflib
import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from ge.error import GeError, InputError

_CODE = re.compile(r"(E[0-9Z]\d{4}): ")


@contextmanager
def coded(
    code: str, place: str = "", special: Mapping[type[GeError], str] | None = None
) -> Iterator[None]:
    """Errors from inside name `place`. One without a code gets `code`, unless it is `special`."""
    try:
        yield
    except GeError as error:
        text, found = str(error), (special or {}).get(type(error), code)
        if own := _CODE.match(text):
            text, found = text[own.end() :], own[1]
        raise type(error)(": ".join(filter(None, (found, place, text)))) from None


def closest(name: str, known: Collection[str]) -> str | None:
    """What `name` may be a misspelling of."""
    by_lower_case = {each.lower(): each for each in known}
    matches = difflib.get_close_matches(name.lower(), by_lower_case, 1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else None


def suggestion(name: str, known: Collection[str]) -> str:
    return f' (is it "{meant}"?)' if (meant := closest(name, known)) else ""


def check_names(given: Collection[str], known: Collection[str], kind: str, code: str) -> None:
    """Real files carry names that mean nothing to GE either, so only a near miss is refused."""
    unused = [name for name in known if name not in given]
    for name in (name for name in given if name not in known):
        if hint := suggestion(name, unused):
            raise InputError(f'{code}: there is no {kind} "{name}"{hint}')
        warnings.warn(f'there is no {kind} "{name}", so it has no effect', stacklevel=2)
