"""The form that errors have when they leave GE's API: the call that failed, and a code."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from ge.error import GeError, api_error

_CODE = re.compile(r"(E[0-9Z]\d{4}): ")


@contextmanager
def failing_as(api_name: str, **context: object) -> Iterator[None]:
    """Prefix errors raised inside with the failed call and its context, keeping their class."""
    try:
        yield
    except GeError as cause:
        raise api_error(api_name, str(cause), type(cause), **context) from None


@contextmanager
def coded(
    code: str, place: str = "", special: Mapping[type[GeError], str] | None = None
) -> Iterator[None]:
    """Prefix errors raised inside with an error code and `place`.

    An error keeps a code that it already has. Otherwise it gets the code that `special` lists for
    its class, or else `code`.
    """
    try:
        yield
    except GeError as error:
        text, found = str(error), (special or {}).get(type(error), code)
        if own := _CODE.match(text):
            text, found = text[own.end() :], own[1]
        raise type(error)(": ".join(filter(None, (found, place, text)))) from None
