"""The checksum of a weights file, as `ge_checksum_` of ge_runtime.h works it out.

It is a sum of scrambled words, which C computes quickly with neither a library nor an optimiser.
Scrambling is one to one and depends on the word's place, so damage to any one word always shows.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

_MULTIPLIER = 0x9E3779B97F4A7C15
_STEP_BYTES = 2**18


def weights_checksum(pieces: Iterable[bytes | memoryview]) -> int:
    """The checksum of the pieces, whose total length must be a multiple of 8 bytes."""
    total, count, rest = 0, 0, b""
    for piece in pieces:
        for start in range(0, len(piece), _STEP_BYTES):
            data = rest + piece[start : start + _STEP_BYTES]
            words = np.frombuffer(data, "<u8", len(data) // 8)
            mixed = words + np.arange(count, count + words.size, dtype=np.uint64) * _MULTIPLIER
            mixed = (mixed ^ mixed >> 32) * _MULTIPLIER
            total += int((mixed ^ mixed >> 29).sum())
            count, rest = count + words.size, data[words.nbytes :]
    assert not rest
    return total % 2**64
