"""What a build says besides its errors."""

from __future__ import annotations

import warnings
from collections.abc import Mapping

from ge.building import OptionWarning

_USERS_LINE = 4  # here, `Settings.parse`, the function of GE's API, its caller
_noted: set[str] = set()


def note_unused(options: Mapping[str, str]) -> None:
    """One notice for the options, each as it was typed, that this process has not yet noted."""
    if fresh := [typed for flag, typed in options.items() if flag not in _noted]:
        _noted.update(options)
        text = f"building for a CPU, where these options have no effect: {', '.join(fresh)}"
        warnings.warn(text, OptionWarning, stacklevel=_USERS_LINE)


def note_unknown(problem: str) -> None:
    warnings.warn(f"{problem}; it is ignored", OptionWarning, stacklevel=_USERS_LINE)
