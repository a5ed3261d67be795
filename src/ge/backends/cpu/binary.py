"""A compiled model as plain data: all that running it takes."""

from __future__ import annotations

from dataclasses import dataclass

from ge.backends.cpu.context import Failure
from ge.loops.types import Array


@dataclass(frozen=True)
class Binary:
    """`ge.backends.cpu.emit.entry` describes the functions that `code` exports."""

    code: bytes
    target: str
    weights: Array
    symbols: tuple[str, ...]
    failures: tuple[Failure, ...]
    slot_count: int
    late_outputs: frozenset[int]  # those whose sizes depend on data
