"""GE's options, and what they do to a build. `atc`, `Session` and `build_model` share them."""

from ge.building.calls import failing_as
from ge.building.keys import KEYS, Key, Treatment, find_key
from ge.building.notices import OptionWarning
from ge.building.settings import Settings
from ge.building.steps import build_offline, prepare

__all__ = [
    "KEYS",
    "Key",
    "OptionWarning",
    "Settings",
    "Treatment",
    "build_offline",
    "failing_as",
    "find_key",
    "prepare",
]
