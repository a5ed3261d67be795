"""`GeApi`. A `Session` runs graphs only between its two calls."""

from __future__ import annotations

from typing import ClassVar

from ge.graph.checks import expect_options


class GeApi:
    options: ClassVar[dict[str, str] | None] = None
    """What `ge_initialize` was given, or None outside of it and `ge_finalize`."""

    @classmethod
    def ge_initialize(cls, config: dict[str, str]) -> int:
        if not (options := expect_options(config, "config")):
            raise TypeError("config must be a dict with at least one option")
        GeApi.options = options
        return 0

    @classmethod
    def ge_finalize(cls) -> int:
        GeApi.options = None
        return 0
