"""GE's options, and what they do to a build. `atc`, `Session` and `build_model` share them."""

from ge._compat.building.bundles import build_bundle
from ge._compat.building.errors import coded, failing_as
from ge._compat.building.keys import KEYS, Key, Treatment, find_key
from ge._compat.building.settings import Settings
from ge._compat.building.steps import build_offline, offline_path, prepare

__all__ = [
    "KEYS",
    "Key",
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
