"""`atc`, GE's command for building offline models."""

from ge.pyatc.command import main

__all__ = ["main"]
