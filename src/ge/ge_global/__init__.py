"""GE's process-wide switch. Scripts call it first and last; `ge.compile` does not need it."""

from __future__ import annotations

from typing import ClassVar

__all__ = ["GeApi"]


class GeApi:
    options: ClassVar[dict[str, str] | None] = None
    """What `ge_initialize` was given, or None outside of it and `ge_finalize`."""

    @classmethod
    def ge_initialize(cls, config: dict[str, str]) -> int:
        if not isinstance(config, dict) or not config:
            raise TypeError("config must be a dict with at least one option")
        GeApi.options = dict(config)
        return 0

    @classmethod
    def ge_finalize(cls) -> int:
        GeApi.options = None
        return 0
