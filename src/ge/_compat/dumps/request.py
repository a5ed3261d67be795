"""Which tensors to dump, and where. A parser raises `ValueError`, and its caller names the key."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ge._base.paths import path_of

MODES = "output", "input", "all"


@dataclass(frozen=True)
class DumpRequest:
    folder: Path
    mode: str = "output"
    steps: Sequence[range] = ()  # all, if there are none
    layers: Sequence[str] = ()  # likewise
    started: str = field(default_factory=lambda: time.strftime("%Y%m%d%H%M%S"))

    def wants(self, step: int) -> bool:
        return not self.steps or any(step in each for each in self.steps)


def read_folder(text: str) -> Path:
    """It is made absolute now, since a script may change its working folder later."""
    if not (folder := path_of(text).absolute()).is_dir():
        raise ValueError(f"there is no folder {folder}: make it first")
    return folder


def read_steps(text: str) -> tuple[range, ...]:
    """`0|3-5|10`"""
    steps = []
    for item in filter(None, map(str.strip, text.split("|"))):
        found = re.fullmatch(r"([0-9]{1,18})(?:\s*-\s*([0-9]{1,18}))?", item)
        if not found or not (span := range(int(found[1]), int(found[2] or found[1]) + 1)):
            raise ValueError(f'"{item}" is not a run or a rising range of runs, as in "0|3-5|10"')
        steps.append(span)
    return tuple(steps)
