"""The data types of a CPU schedule. Buffers are numbered, so equal kernels compare equal."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from ge._base.symbolic import (
    LARGEST_SIZE,
    Index,
    Interned,
    Size,
    Symbol,
    estimate,
    remembered,
    replace,
    stride_along,
    variables_of,
)
from ge._base.types import INT32, DType, bit_width
from ge._compiler.loops.decodings import LEFT_BLOCK, is_byte
from ge._compiler.loops.procedures import Statement
from ge._compiler.loops.values import Load, Source, Value
from ge._runtime.target import DotStep


class Buffer(Source, metaclass=Interned):
    """Flat memory that a kernel reads or writes."""

    def __init__(self, number: int, dtype: DType, storage: DType) -> None:
        super().__init__((LARGEST_SIZE,), dtype)
        self.number, self._storage = number, storage

    @property
    def storage_type(self) -> DType:
        return self._storage

    def at(self, position: Size) -> Load:
        return Load(self, (position,))


class Local(Symbol):
    """A value that is fixed for one tile, such as its start. It never equals a user's symbol."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.order = (0, name, -1)


TILE, CHUNK = Local("tile"), Local("chunk")
TABLE_SLACK = 8  # spare entries after a product's table of terms, and after its tables of rows


@dataclass(frozen=True)
class Loop:
    """`index` runs through `count` numbers from `start`.

    With a `step`, each pass covers that many numbers from `index` on. The last pass moves back to
    end with the range, and so repeats some. `count` must be at least `step`.
    """

    index: Index
    start: Size
    count: Size
    step: int = 1


@dataclass(frozen=True)
class Assignment:
    """`target = value`; with a `combiner`, the values of all the reduced loops are combined, and so
    are those of all the assignments with this target."""

    target: Load
    value: Value
    combiner: str | None = None


@dataclass(frozen=True)
class Nest:
    """Loops around assignments. `vector` is one of the loops, and runs `lanes` at a time."""

    kept: tuple[Loop, ...]
    reduced: tuple[Loop, ...]
    assignments: tuple[Assignment, ...]
    vector: Loop | None = None
    lanes: int = 1
    wide_lanes: int = 1  # several vectors at once, for as long as that many elements remain
    upcoming: tuple[Load, ...] = ()  # to prefetch; these may lie outside their buffers
    margin: Size = 0  # it runs only if this is not negative

    @property
    def formulas(self) -> list[Value]:
        assigned = (each for one in self.assignments for each in (one.target, one.value))
        return [*assigned, *self.upcoming]


@dataclass(frozen=True)
class Transposition:
    """A copy of 32-bit elements that lie along `read` in `source` and along `written` in `target`.

    The target has room for whole square blocks, unless it `is_exact`. Then it has room for whole
    vectors along `written`, and its rows may lie anywhere.
    """

    outer: tuple[Loop, ...]
    read: Loop
    written: Loop
    source: Load
    target: Load
    is_exact: bool = False

    @property
    def formulas(self) -> list[Value]:
        return [self.source, self.target]


@dataclass(frozen=True)
class RegisterTile:
    """The part of a matrix product that is held in registers.

    A step of its loop takes one entry of the table of terms. For floats that is one term, or else
    a column takes as many lanes as a step has `terms`, so that a few columns still fill a vector.
    With a `dot` step it is a lane of bytes, or a whole block if the left operand has scales.
    """

    dtype: DType  # of the results
    rows: int
    vectors: int
    lanes: int
    held: DType  # the type in the panels
    terms: int = 1
    dot: DotStep | None = None
    zero: int | None = 0  # of the codes in the panels; None if it is one of the factors
    factors: tuple[tuple[str, DType], ...] = ()  # further panels, by their names in `Decoding`

    @property
    def columns(self) -> int:
        return self.vectors * self.lanes // self.terms

    @property
    def has_blocks(self) -> bool:
        return self.dot is not None and self.dtype != INT32

    @property
    def depth(self) -> int:
        """The terms of a step."""
        return LEFT_BLOCK if self.has_blocks else 4 if self.dot else self.terms

    @property
    def group(self) -> int:
        """How many terms of a column are adjacent in a panel. Codes fill a lane."""
        return 32 // bit_width(self.held) if is_byte(self.held) else self.terms

    @property
    def step_bytes(self) -> int:
        """How much of a panel one step takes."""
        return self.columns * self.depth * bit_width(self.held) // 8

    @property
    def is_decoded(self) -> bool:
        """Whether its weights become floats before they are multiplied."""
        return self.dot is None and self.held != self.dtype

    @property
    def as_floats(self) -> RegisterTile:
        return RegisterTile(self.dtype, self.rows, self.vectors, self.lanes, self.dtype)

    @property
    def row_bytes(self) -> int:
        return self.columns * self.dtype.itemsize


@dataclass(frozen=True)
class Run:
    """`count` elements that lie `stride` apart."""

    count: Size
    stride: Size


@dataclass(frozen=True)
class Rows:
    """A matrix in memory: its first element, and where its other rows lie."""

    first: Load
    rows: tuple[Run, ...]


@dataclass(frozen=True)
class Unpacked:
    """The part of a right operand that is packed next, in its original layout.

    Each of its panels is `rows` of `length` elements.
    """

    first: Load
    panel_stride: Size
    rows: Run
    length: Size


@dataclass(frozen=True)
class Product:
    """`result = left @ right`. The right operand is packed in panels of `tile.columns` columns.

    `right` and `result` are their first elements, and `depth` says how a row of `left` lies. The
    result is `panels` wide, with rows `row_stride` apart.
    """

    batch: tuple[Loop, ...]
    depth: tuple[Run, ...]
    panels: Size
    left: Rows
    right: Load
    result: Load
    row_stride: Size
    tile: RegisterTile
    tables: Load  # room for the offset of each term, and the address of each row of each matrix
    depth_block: int  # the most terms in one call of the register tile
    upcoming: tuple[Rows, ...]  # memory that is touched next, in step with the result
    unpacked: Unpacked | None
    earlier: Size  # how many chunks of the sum are in the result already
    left_blocks: tuple[Rows, ...] = ()  # the scales of the left's blocks, and their sums
    factors: tuple[Load, ...] = ()  # the first elements of the tile's further panels
    block_steps: int = 0  # how many steps share a row of those, or 0 if all do

    @property
    def formulas(self) -> list[Value]:
        blocks = (matrix.first for matrix in self.left_blocks)
        return [self.left.first, self.right, self.result, self.tables, *blocks]


@dataclass(frozen=True)
class Statements:
    """One task of a procedure, with the value of each of its indices."""

    indices: tuple[tuple[Index, Size], ...]
    body: tuple[Statement, ...]


Step: TypeAlias = Nest | Transposition | Product | Statements


@dataclass(frozen=True)
class Task:
    """Steps that run for each tile, or if there is a `key`, whenever that changes.

    They run once for each value of `CHUNK`, up to `chunks`.
    """

    steps: tuple[Step, ...]
    key: Size | None = None
    chunks: int = 1


@dataclass(frozen=True)
class Schedule:
    """How a kernel runs: threads claim `tiles`, and do each of the `tasks` for each tile."""

    tiles: Size
    locals: tuple[tuple[Local, Size], ...]  # each in terms of `TILE` and of the earlier ones
    tasks: tuple[Task, ...]
    scratch: tuple[tuple[Buffer, Size], ...]  # offsets in a thread's own memory
    scratch_bytes: Size
    cycles: Size  # a rough figure for the whole kernel


@remembered
def lane_offsets(size: Size, index: Index, start: Size, lanes: int) -> tuple[int, ...] | None:
    """How far each lane lies beyond the first, if that is the same in every vector.

    `index // 2` gives 0, 0, 1, 1 and so on.
    """
    lane = Index(-1, lanes)
    split = replace(size, {index: start + lanes * Local("vector") + lane})
    if variables_of(relative := split - replace(split, {lane: 0})) != {lane}:
        return None
    return tuple(estimate(replace(relative, {lane: number})) for number in range(lanes))


@remembered
def lane_stride(size: Size, index: Index, start: Size, lanes: int) -> Size | None:
    """How much `size` grows from lane to lane, when vectors along `index` begin at `start`.

    `index % 32` has no stride, yet within an aligned vector of 16 it has one.
    """
    if (stride := stride_along(size, index)) is not None:
        return stride
    lane = Index(-1, lanes)
    split = replace(size, {index: start + lanes * Local("vector") + lane})
    return None if index in variables_of(split) else stride_along(split, lane)
