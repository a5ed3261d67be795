"""Names that a description of an operator has, but its prototype lacks."""

from __future__ import annotations

import warnings
from collections.abc import Collection

from ge._base.spelling import suggestion
from ge.error import InputError

_NEAR_MISS = 0.7


def check_names(given: Collection[str], known: Collection[str], kind: str, code: str) -> None:
    """Real files carry names that mean nothing to GE either, so only a near miss is refused."""
    unused = [name for name in known if name not in given]
    for name in (name for name in given if name not in known):
        if hint := suggestion(name, unused, _NEAR_MISS):
            raise InputError(f'{code}: there is no {kind} "{name}"{hint}')
        warnings.warn(f'there is no {kind} "{name}", so it has no effect', stacklevel=2)
