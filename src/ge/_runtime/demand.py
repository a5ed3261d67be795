"""Decides when a model frees memory.

It keeps what its calls usually need, since page faults on fresh memory cost more than most kernels
do, but not what a rare huge call took.
"""

from __future__ import annotations

LARGE_BYTES = 2**25
"""A block up to this size is always kept."""

_PATIENCE = 64  # calls


class Demand:
    """The recent calls that needed a large block."""

    def __init__(self) -> None:
        self.level = 0  # the largest block of the latest such calls, or 0 if they are long past
        self._calls_since = 0

    def has_fallen(self, size: int) -> bool:
        """Record a call's largest block. True if the large blocks should be freed."""
        if size > max(LARGE_BYTES, 4 * self.level):
            # A new peak may be a one-off, so its memory is kept only from the second call on.
            self.level, self._calls_since = size, 0
            return True
        if 4 * size >= self.level:
            self.level, self._calls_since = max(self.level, size), 0
            return False
        self._calls_since += 1
        if self._calls_since < _PATIENCE:
            return False
        self.level = 0
        return True
