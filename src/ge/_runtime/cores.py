"""How many cores a process may use. `ge_runtime.h` counts them in the same way for C."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ge._base import system

_QUOTA_FILES = {"cgroup2": ["cpu.max"], "cgroup": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}


def usable_cores(process: int = 0) -> int:
    """The cores allowed by a process's CPU affinity and cgroup quotas. 0 means this process."""
    return min([system.allowed_cores(process), *quotas(process, Path("/"))])


def quotas(process: int, root: Path) -> Iterator[int]:
    """The CPU quotas, in cores, of a process's cgroup and its ancestors, for cgroups v1 and v2."""
    own = {}
    for line in _lines(root / "proc" / str(process or "self") / "cgroup"):
        _, controllers, group = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = Path(group)
    for line in _lines(root / "proc/self/mountinfo"):
        _, _, _, shown, place, *_, kind, _, options = line.split(" ")
        if kind == "cgroup2" or (kind == "cgroup" and "cpu" in options.split(",")):
            # A container is shown only the part of the tree that starts at its own group.
            group_path = own.get(kind, Path(shown))
            below = group_path.relative_to(shown) if group_path.is_relative_to(shown) else Path()
            for level in (below, *below.parents):
                yield from _quota(root / place.lstrip("/") / level, _QUOTA_FILES[kind])


def _quota(folder: Path, names: list[str]) -> Iterator[int]:
    with suppress(OSError, ValueError):  # no such file, or "max": there is no quota
        quota, period = map(int, " ".join((folder / name).read_text() for name in names).split())
        if quota > 0:
            yield math.ceil(quota / period)


def _lines(path: Path) -> list[str]:
    with suppress(OSError):  # not on Linux
        return [os.fsdecode(line) for line in path.read_bytes().split(b"\n") if line]
    return []
