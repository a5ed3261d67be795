"""GE's options, and what they do to a build. `atc`, `Session` and `build_model` share them."""

from ge.building.bundles import build_bundle
from ge.building.errors import coded, failing_as
from ge.building.keys import KEYS, Key, Treatment, find_key
from ge.building.notices import OptionWarning
from ge.building.settings import Settings
from ge.building.steps import build_offline, offline_path, prepare

__all__ = [
    "KEYS",
    "Key",
    "OptionWarning",
    "Settings",
    "Treatment",
    "build_bundle",
    "build_offline",
    "coded",
    "failing_as",
    "find_key",
    "offline_path",
    "prepare",
]
