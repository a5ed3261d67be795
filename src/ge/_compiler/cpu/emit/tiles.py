"""The register tile: the innermost loop of a matrix product, for each kind of operand."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from ge._base.arrays import ALIGNMENT
from ge._base.types import FLOAT32, FLOAT64, INT8, INT32, INT64, UINT4, UINT8, DType
from ge._compiler.conversions import cast
from ge._compiler.cpu.builder import Argument, Function, Module, Variable
from ge._compiler.cpu.emit.dots import Dots
from ge._compiler.cpu.pointers import Pointer
from ge._compiler.cpu.registers import Register
from ge._compiler.cpu.schedule.steps import RegisterTile
from ge._compiler.loops.decodings import is_byte

Prefetcher: TypeAlias = Callable[[Function, RegisterTile], Callable[[], None]]
"""Adds a tile's parameters for prefetching, and gives the emitter of one turn."""

_FACTOR_LEAD_BYTES = 1024


class Factors(NamedTuple):
    """The panels of scales and the like. A step's number, shifted right, is that of its row."""

    tile: RegisterTile
    panels: dict[str, Pointer]
    shift: Register

    @classmethod
    def as_parameters(cls, function: Function, tile: RegisterTile) -> Factors:
        panels = {name: function.pointer_parameter(held) for name, held in tile.factors}
        return cls(tile, panels, function.parameter() if panels else function.constant(0))

    def of_panel(self, panel: Register, steps: Register) -> list[Argument]:
        """As arguments."""
        start = panel * (((steps - 1) >> self.shift) + 1) * self.tile.columns
        return (
            [*(first + start for first in self.panels.values()), self.shift] if self.panels else []
        )

    def at(self, step: Register) -> list[dict[str, Register]]:
        """For each vector of the tile, as floats."""
        tile = self.tile
        rows = {
            name: first + (step >> self.shift) * tile.columns for name, first in self.panels.items()
        }
        for row in rows.values():
            for line in range(0, tile.columns * row.dtype.itemsize, ALIGNMENT):
                (row.to(UINT8) + (_FACTOR_LEAD_BYTES + line)).prefetch(1)
        return [
            {
                name: cast((row + n * tile.lanes).load(tile.lanes), FLOAT32)
                for name, row in rows.items()
            }
            for n in range(tile.vectors)
        ]


class _Weights:
    """A block of a panel. Making it adds its parameters to the function."""

    def __init__(self, function: Function, tile: RegisterTile) -> None:
        self.tile, self.first = tile, function.pointer_parameter(UINT8)
        self.length, self.done = function.parameter(), function.parameter()  # in steps
        self.factors = Factors.as_parameters(function, tile)
        self.pass_length = max(tile.group, 2) if tile.is_decoded else 2

    def vectors(self, step: Register, dtype: DType, row: int = 0) -> list[Register]:
        """So many rows of vectors after the step's first."""
        tile = self.tile
        first = (self.first + step * tile.step_bytes).to(dtype) + row * tile.vectors * tile.lanes
        return [(first + n * tile.lanes).load(tile.lanes) for n in range(tile.vectors)]

    def floats(self, step: Register, count: int) -> Iterator[list[Register]]:
        """The vectors of `count` steps in turn. Codes come a whole lane at a time."""
        tile = self.tile
        if not is_byte(tile.held):
            yield from (self.vectors(step, tile.held, row) for row in range(count))
            return
        words, factors = self.vectors(step, INT32), self.factors.at(self.done + step)
        for term in range(count):
            shift, mask = 8 * (term % 4) + 4 * (term // 4), 15 if tile.held == UINT4 else 255
            codes = (cast(word >> shift & mask, FLOAT32) for word in words)
            yield [self._decoded(code, own) for code, own in zip(codes, factors, strict=True)]

    def _decoded(self, code: Register, factors: dict[str, Register]) -> Register:
        number = code if self.tile.zero == 0 else code - factors.get("zero", self.tile.zero or 0)
        number = number * factors["scale"] if "scale" in factors else number
        return number + factors["offset"] if "offset" in factors else number

    def passes(self, visit: Callable[[Register, int], None]) -> None:
        """Call `visit` with the first step and the length of each pass of an unrolled loop."""
        function, whole = self.first.function, self.length & -self.pass_length
        with function.loop(0, whole, self.pass_length) as step:
            visit(step, self.pass_length)
        if not (self.tile.is_decoded and is_byte(self.tile.held)):
            with function.when(whole < self.length):
                visit(whole, 1)


def emit_decoding(module: Module, tile: RegisterTile) -> Function:
    """Writes a block of a narrow panel as floats."""
    function = Function(module, f"decode_{tile.columns}")
    weights, floats = _Weights(function, tile), function.pointer_parameter(tile.dtype, True)

    def decode(step: Register, count: int) -> None:
        for row, vectors in enumerate(weights.floats(step, count)):
            for n, vector in enumerate(vectors):
                (floats + step * tile.columns + (row * tile.columns + n * tile.lanes)).store(vector)

    weights.passes(decode)
    return function


def emit_tile(module: Module, tile: RegisterTile, prefetcher: Prefetcher) -> Function:
    """The microkernel: adds a block of outer products to a tile, or sets it if none is `done`."""
    emitter = _Tile(Function(module, f"tile_{tile.rows}x{tile.columns}"), tile, prefetcher)
    if tile.has_blocks:
        emitter.add_blocks()
    else:
        emitter.store(emitter.integer_sums() if tile.dot else emitter.float_sums())
    return emitter.function


class _Tile:
    def __init__(self, function: Function, tile: RegisterTile, prefetcher: Prefetcher) -> None:
        self.function, self.tile = function, tile
        self.row_table, self.matrix_rows = function.pointer_parameter(INT64), function.parameter()
        self.term_table = function.pointer_parameter(INT64)
        self.result, self.row_stride = function.pointer_parameter(tile.dtype), function.parameter()
        self.weights = _Weights(function, tile)
        self.prefetch = prefetcher(function, tile)
        self.rows = [function.pointer(self.row_table[n], UINT8) for n in range(tile.rows)]

    def _accumulators(self) -> list[list[Variable]]:
        zero = self.function.constant(0, self.tile.dtype).splat(self.tile.lanes)
        return [[self.function.variable(zero) for _ in range(self.tile.vectors)] for _ in self.rows]

    def float_sums(self) -> list[list[Variable]]:
        sums, tile = self._accumulators(), self.tile

        def add(step: Register, count: int) -> None:
            for further, vectors in enumerate(self.weights.floats(step, count)):
                if further % 2 == 0 and count > 1:
                    self.prefetch()
                offset = (self.term_table + step)[further]
                for row, row_sums in zip(self.rows, sums, strict=True):
                    element = _repeated((row + offset).to(tile.dtype), tile)
                    for vector, running in zip(vectors, row_sums, strict=True):
                        running.value = element * vector + running.value

        self.weights.passes(add)
        return sums

    def integer_sums(self) -> list[list[Variable]]:
        assert self.tile.dot
        sums, tile = self._accumulators(), self.tile
        dots = Dots(self.tile.dot, UINT8 if self.tile.dot.is_mixed else INT8, INT8)

        def add(step: Register, count: int) -> None:
            if count > 1:
                self.prefetch()
            for further in range(count):
                vectors = [dots.right(x) for x in self.weights.vectors(step, INT32, further)]
                offset = (self.term_table + step)[further]
                for row, row_sums in zip(self.rows, sums, strict=True):
                    element = dots.left_from((row + offset).to(INT32), 0, 1, tile.lanes)
                    for vector, running in zip(vectors, row_sums, strict=True):
                        running.value = dots.added(running.value, element, vector)

        self.weights.passes(add)
        return sums

    def _places(self) -> list[list[Pointer]]:
        tile, columns = self.tile, self.tile.lanes // self.tile.terms
        starts = (self.result + self.row_stride * row for row in range(tile.rows))
        return [[first + n * columns for n in range(tile.vectors)] for first in starts]

    def store(self, sums: Sequence[Sequence[Variable]]) -> None:
        places, columns = self._places(), self.tile.lanes // self.tile.terms

        def store(adds: bool) -> None:
            for row_places, row_sums in zip(places, sums, strict=True):
                for place, running in zip(row_places, row_sums, strict=True):
                    total = _folded(running.value, columns)
                    place.store(total + place.load(columns) if adds else total)

        with self.function.when(self.weights.done > 0):
            store(adds=True)
            self.function.leave()
        store(adds=False)

    def add_blocks(self) -> None:
        """The registers hold a block's integer sums. The float sums stay in the level 1 cache."""
        function, tile, weights, places = self.function, self.tile, self.weights, self._places()
        with function.when(weights.done.equal(0)):
            for place in (place for row in places for place in row):
                place.store(function.constant(0, FLOAT32).splat(tile.lanes))
        with function.loop(0, weights.length) as step:
            self.prefetch()
            sums, factors = self._block_sums(step), weights.factors.at(weights.done + step)
            for row, row_sums in enumerate(sums):
                scale = self._of_left_block(1, row, step, FLOAT32)
                for place, whole, own in zip(places[row], row_sums, factors, strict=True):
                    total = cast(whole, FLOAT32)
                    if tile.zero is None:
                        total -= own["zero"] * self._of_left_block(2, row, step, FLOAT32)
                    place.store(total * own["scale"] * scale + place.load(tile.lanes))

    def _of_left_block(self, matrix: int, row: int, step: Register, dtype: DType) -> Register:
        first = self.function.pointer((self.row_table + self.matrix_rows * matrix)[row], dtype)
        return first[self.weights.done + step].splat(self.tile.lanes)

    def _block_sums(self, step: Register) -> list[list[Register]]:
        tile, offset, has_halves = self.tile, self.term_table[step], self.tile.held == UINT4
        assert tile.dot
        dots = Dots(tile.dot, INT8, UINT8 if tile.dot.is_mixed else INT8, fits_16_bits=has_halves)
        nothing = self.function.constant(0, INT32).splat(tile.lanes)

        def start(row: int) -> Register:
            return self._of_left_block(2, row, step, INT32) if tile.zero else nothing

        sums = [[nothing if dots.defers else start(row)] * tile.vectors for row in range(tile.rows)]
        for lane in range(tile.depth // 4):
            words = self.weights.vectors(step, INT32, lane // (1 + has_halves))
            if has_halves:
                words = [(word >> 4 if lane % 2 else word) & 0x0F0F0F0F for word in words]
            vectors = [dots.right(word) for word in words]
            for row, first in enumerate(self.rows):
                element = dots.left_from(
                    (first + offset).to(INT32), lane, tile.depth // 4, tile.lanes
                )
                sums[row] = [
                    dots.added(x, element, y) for x, y in zip(sums[row], vectors, strict=True)
                ]
        if dots.defers:
            return [[dots.widened(x) + start(row) for x in own] for row, own in enumerate(sums)]
        return sums


def _repeated(first: Pointer, tile: RegisterTile) -> Register:
    """A step's terms, once for each column. LLVM loads a pair at once only as one number."""
    if tile.terms == 1:
        return first.load().splat(tile.lanes)
    if tile.terms == 2:
        return first.to(FLOAT64).load().splat(tile.lanes // 2).regrouped(tile.dtype)
    return first.load(tile.terms).shuffle(lane % tile.terms for lane in range(tile.lanes))


def _folded(sums: Register, columns: int) -> Register:
    """Adds neighbouring lanes until there is one for each column.

    From shuffles LLVM would make x86's horizontal addition, which has only half of the registers.
    """
    while sums.lanes > columns:
        pairs = sums.regrouped(INT64)
        even, odd = (
            half.convert("trunc", INT32).bitcast(sums.dtype) for half in (pairs, pairs >> 32)
        )
        sums = even + odd
    return sums
