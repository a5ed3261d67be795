"""`GeApi`. A `Session` runs graphs only between its two calls."""

from __future__ import annotations

from typing import ClassVar

from ge._compat.building import Settings, failing_as
from ge.distributed import launch
from ge.graph.checks import expect_options


class GeApi:
    settings: ClassVar[Settings | None] = None
    """What `ge_initialize` was given, or None outside of it and `ge_finalize`."""

    @classmethod
    def ge_initialize(cls, config: dict[str, str]) -> int:
        if not (options := expect_options(config, "config")):
            raise TypeError("config must be a dict with at least one option")
        with failing_as("GEInitialize"):
            GeApi.settings = Settings.parse(options, "warn")
        launch.record_options(GeApi.settings.given)
        return 0

    @classmethod
    def ge_finalize(cls) -> int:
        GeApi.settings = None
        launch.options.clear()
        return 0
