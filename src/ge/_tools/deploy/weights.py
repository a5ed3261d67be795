"""The weights file of a C program, and how `ge_open` arranges it for each target.

In memory, each target has the file's identity, then its block of weights, then the variables. For
the first target that is how the file starts. What the others need beyond that comes after.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ge._base.arrays import ALIGNMENT
from ge._base.types import Array
from ge._runtime.executable import Compiled
from ge._runtime.fleet import Fleet, block_bytes
from ge._runtime.layouts import Layout
from ge._tools.deploy.checksum import weights_checksum


class Move(NamedTuple):
    """From a place in the file to one in memory."""

    source: int
    given: Layout
    place: int
    made: Layout

    @classmethod
    def plain(cls, source: int, place: int, size: int) -> Move:
        return cls(source, Layout.plain(size), place, Layout.plain(size))


class Arrangement(NamedTuple):
    """With no moves, the memory is the file as it is."""

    compiled: Compiled
    variable_offsets: Mapping[str, int]
    moves: Sequence[Move] = ()
    size: int = 0


class WeightsFile:
    def __init__(self, first: Compiled, fleet: Fleet, variables: Mapping[str, Array]) -> None:
        self.pieces: list[bytes | memoryview] = [bytes(ALIGNMENT), first.binary.weights.data]
        self._start = self.size = sum(map(len, self.pieces))
        self._offsets = {name: self._add(x.tobytes()) for name, x in variables.items()}
        self._variable_bytes = self.size - self._start
        starts = [ALIGNMENT + offset for offset in first.binary.weight_offsets]
        starts += [self._add(spare.data.data) for spare in fleet.spares]
        sources = [(start, x.layout) for start, x in zip(starts, fleet.sources(first), strict=True)]
        self.arrangements = [Arrangement(first, self._offsets)]
        for code, numbers in fleet.alternatives:
            self.arrangements.append(self._arranged(code, [sources[n] for n in numbers]))

        # Open models share memory by identity, so it must also tell how that is arranged.
        digest = hashlib.sha256(repr([each.moves for each in self.arrangements]).encode())
        digest.update(repr([each.compiled.binary.target for each in self.arrangements]).encode())
        for piece in self.pieces:
            digest.update(piece)
        self.identity = digest.hexdigest()  # as long as `ALIGNMENT`
        self.pieces[0] = self.identity.encode()
        self.checksum = weights_checksum(self.pieces)

    def _add(self, data: bytes | memoryview) -> int:
        start, padding = self.size, bytes(-len(data) % ALIGNMENT)
        self.pieces += [data, padding]
        self.size += len(data) + len(padding)
        return start

    def _arranged(self, code: Compiled, sources: Sequence[tuple[int, Layout]]) -> Arrangement:
        binary, start = code.binary, ALIGNMENT + block_bytes(code.binary)
        table = np.array(binary.weight_offsets, np.int64).tobytes()
        moves = [
            Move.plain(0, 0, ALIGNMENT),
            Move.plain(self._add(table), ALIGNMENT, len(table)),
            Move.plain(self._start, start, self._variable_bytes),
        ]
        for source, offset, layout in zip(
            sources, binary.weight_offsets, binary.weight_layouts, strict=True
        ):
            moves.append(Move(*source, ALIGNMENT + offset, layout))
        offsets = {name: offset - self._start + start for name, offset in self._offsets.items()}
        return Arrangement(code, offsets, moves, start + self._variable_bytes)
