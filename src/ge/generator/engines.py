"""GE's engines, as they map onto ours."""

from __future__ import annotations

import warnings
from enum import IntEnum

from ge._base.spelling import suggestion
from ge.error import InputError, UnsupportedError


class EngineType(IntEnum):
    """Where a single operator is to run. `ENGINE_SYS` leaves the choice to the compiler."""

    ENGINE_SYS = 0
    ENGINE_AICORE = 1
    ENGINE_VECTOR = 2


ENGINES = {"cpu": ("AiCore", "AiVector", "AiCpu", "AiCpuAscend", "HostCpu")}
"""Each of our engines, with those of GE whose work it does."""

_WITHOUT_COUNTERPART = ("Dsa", "Dvpp", "Hccl", "FftsPlus")
_REQUESTED = {EngineType.ENGINE_AICORE: "AiCore", EngineType.ENGINE_VECTOR: "AiVector"}


def choose_engine(requested: int, exclusion: object) -> str:
    """Our engine for a request. One of ours stays usable while one of its GE names does."""
    if requested not in list(EngineType):
        known = ", ".join(each.name for each in EngineType)
        raise UnsupportedError(f"E14001: there is no engine type {requested!r}: use {known}")
    if not isinstance(exclusion, str):
        raise InputError(f'E10030: engines are excluded as "AiCore|Dsa", not as {exclusion!r}')
    excluded, wanted = _names(exclusion), _REQUESTED.get(EngineType(requested))
    for engine, names in ENGINES.items():
        left = set() if engine in excluded else set(names) - excluded
        if wanted in left if wanted else left:
            return engine
    goal = f" for {EngineType(requested).name}" if wanted else ""
    raise UnsupportedError(f"E14001: excluding {exclusion} leaves no engine{goal}")


def _names(exclusion: str) -> set[str]:
    known = [*ENGINES, *(name for names in ENGINES.values() for name in names)]
    known += _WITHOUT_COUNTERPART
    names = {name.strip() for name in exclusion.split("|")} - {""}
    for name in sorted(names.difference(known)):
        hint = suggestion(name, known)
        warnings.warn(f'there is no engine "{name}" to exclude{hint}', stacklevel=2)
    return names
