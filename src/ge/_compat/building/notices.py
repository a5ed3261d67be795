"""Warnings about options that are unknown or have no effect."""

from __future__ import annotations

import warnings
from collections.abc import Mapping

from ge.building import OptionWarning

_USERS_LINE = 4  # stack frames: here, `Settings.parse`, GE's API function, its caller
_noted: set[str] = set()


def note_unused(options: Mapping[str, str]) -> None:
    """Warn about unused options, once per process. `options` maps flags to their text as typed."""
    if fresh := [typed for flag, typed in options.items() if flag not in _noted]:
        _noted.update(options)
        text = f"building for a CPU, where these options have no effect: {', '.join(fresh)}"
        warnings.warn(text, OptionWarning, stacklevel=_USERS_LINE)


def note_no_dumps(enabled: bool, instead: str) -> None:
    if enabled:
        text = f"ge.exec.enableDump has no effect here: {instead}"
        warnings.warn(text, OptionWarning, stacklevel=_USERS_LINE)


def note_unknown(problem: str) -> None:
    warnings.warn(f"{problem}; it is ignored", OptionWarning, stacklevel=_USERS_LINE)
