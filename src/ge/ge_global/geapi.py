"""`GeApi`. A `Session` runs graphs only between its two calls."""

from __future__ import annotations

from ge._compat.building import Settings, failing_as
from ge._compat.building.settings import Process
from ge.distributed import launch
from ge.graph.checks import expect_options


class GeApi:
    @classmethod
    def ge_initialize(cls, config: dict[str, str]) -> int:
        if not (options := expect_options(config, "config")):
            raise TypeError("config must be a dict with at least one option")
        with failing_as("GEInitialize"):
            Process.settings = Settings.parse(options, "warn")
        launch.record_options(Process.settings.given)
        return 0

    @classmethod
    def ge_finalize(cls) -> int:
        Process.settings = None
        launch.options.clear()
        return 0
