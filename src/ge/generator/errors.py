"""GE's error codes, which start a message: `E10027: ...`."""

from __future__ import annotations

import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from ge.error import GeError, InputError
from ge.spelling import suggestion as suggestion

_NEAR_MISS = 0.7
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


def check_names(given: Collection[str], known: Collection[str], kind: str, code: str) -> None:
    """Real files carry names that mean nothing to GE either, so only a near miss is refused."""
    unused = [name for name in known if name not in given]
    for name in (name for name in given if name not in known):
        if hint := suggestion(name, unused, _NEAR_MISS):
            raise InputError(f'{code}: there is no {kind} "{name}"{hint}')
        warnings.warn(f'there is no {kind} "{name}", so it has no effect', stacklevel=2)
