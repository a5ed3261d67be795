"""GE's process-wide switch. Scripts call it first and last; `ge.compile` does not need it."""

from ge.ge_global.geapi import GeApi

__all__ = ["GeApi"]
