"""The order in which one target's code reads a weight, and how to put it in another's."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ge._base.types import Array


class Layout(NamedTuple):
    """Matrices of cells, each held in panels of `width` columns, of which the last is padded.

    Within a panel, `terms` cells of a column are adjacent. Each byte is XORed with `flip`, which
    turns signed codes into unsigned ones. `ge_runtime.h` has the same for C.
    """

    matrices: int
    rows: int
    columns: int
    cell_bytes: int
    width: int
    terms: int = 1
    flip: int = 0

    @classmethod
    def plain(cls, size: int) -> Layout:
        return cls(1, 1, size, 1, max(size, 1))

    @property
    def unpacked(self) -> Layout:
        """The same for all layouts of one weight."""
        return Layout(*self[:4], max(self.columns, 1))

    @property
    def size(self) -> int:
        return self.matrices * self._panels * self.rows * self.width * self.cell_bytes

    @property
    def _panels(self) -> int:
        return -(-self.columns // self.width)

    def copy(self, source: Array, own: Layout, zeros: Array) -> None:
        """Put bytes of this layout into `zeros`, in its `own`."""
        given, made = self._cells(source), own._cells(zeros)
        edges = {*range(0, self.columns, self.width), *range(0, self.columns, own.width)}
        for start, end in itertools.pairwise([*sorted(edges), self.columns]):
            part = own._columns(made, start, end)
            part[...] = self._columns(given, start, end).reshape(part.shape)
            if flip := self.flip ^ own.flip:
                part ^= int.from_bytes(bytes([flip]) * self.cell_bytes)

    def _cells(self, data: Array) -> Array:
        shape = self.matrices, self._panels, self.rows // self.terms, self.width, self.terms
        return data[: self.size].view(f"u{self.cell_bytes}").reshape(shape).swapaxes(3, 4)

    def _columns(self, cells: Array, start: int, end: int) -> Array:
        panel, first = divmod(start, self.width)
        return cells[:, panel, ..., first : first + end - start]
