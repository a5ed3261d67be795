"""Values in a Triton kernel. Python's operators on them write lines of its source.

Each line is hoisted as far out of loops as its operands allow, and common subexpressions are
written once.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self, cast

import numpy as np

from ge._base.symbolic import Index
from ge._base.types import BOOL, FLOAT32, UINT8, DType
from ge._compiler.conversions import Convertible
from ge._compiler.loops.arithmetic import copysign, where

Axes = tuple[Index, ...]


def type_name(dtype: DType) -> str:
    return "tl.int1" if dtype == BOOL else f"tl.{dtype.name}"


def bits_of(dtype: DType) -> DType:
    """The signed integers of the same width."""
    return np.dtype(f"i{dtype.itemsize}")


@dataclass
class _Block:
    lines: list[str] = field(default_factory=list)
    known: dict[tuple[str, Axes], Tile] = field(default_factory=dict)


class Code:
    """The body of a kernel. `blocks` has each dimension's length, in the order of a tile's axes."""

    def __init__(self, blocks: Mapping[Index, int]) -> None:
        self.blocks, self._open, self._numbers = blocks, [_Block()], itertools.count()

    @property
    def lines(self) -> list[str]:
        return self._open[0].lines

    @property
    def depth(self) -> int:
        return len(self._open) - 1

    def line(self, text: str) -> None:
        self._open[-1].lines.append(text)

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        self._open.append(_Block())
        yield
        body = self._open.pop().lines or ["pass"]
        self._open[-1].lines += [f"{header}:", *(f"    {line}" for line in body)]

    def fresh_name(self, stem: str = "v") -> str:
        return f"{stem}{next(self._numbers)}"

    def assign(self, text: str, dtype: DType, axes: Axes, depth: int) -> Tile:
        block = self._open[depth]
        if (key := (text, axes)) not in block.known:  # two dimensions may have one length
            block.known[key] = tile = Tile(self, self.fresh_name(), dtype, axes, depth)
            block.lines.append(f"{tile} = {text}")
        return block.known[key]

    def variable(self, initial: Tile) -> Tile:
        """A copy that `Tile.become` may assign to."""
        tile = Tile(self, self.fresh_name("total"), initial.dtype, initial.axes, self.depth)
        self.line(f"{tile} = {initial}")
        return tile

    def derive(self, template: str, dtype: DType, *operands: Tile) -> Tile:
        """An elementwise result. Each `{}` stands for an operand."""
        axes = self.axes_of(operands)
        text = template.format(*(operand.within(axes) for operand in operands))
        return self.assign(text, dtype, axes, max(operand.depth for operand in operands))

    def axes_of(self, tiles: Sequence[Tile]) -> Axes:
        return tuple(axis for axis in self.blocks if any(axis in tile.axes for tile in tiles))

    def shape(self, axes: Axes) -> list[int]:
        return [self.blocks[axis] for axis in axes]

    def constant(self, number: float, dtype: DType, axes: Axes = ()) -> Tile:
        if dtype.kind != "f":
            number = int(np.array(int(number) % 2**64, np.uint64).astype(dtype))
        else:
            with np.errstate(over="ignore"):
                exact = dtype.type(number)
            number = float(exact)
            # Triton has no literal for these, and drops the sign of a zero.
            if not math.isfinite(number) or (number == 0 and math.copysign(1, number) < 0):
                bits = bits_of(dtype)
                return self.constant(int(exact.view(bits)), bits, axes).bitcast(dtype)
        text = f"tl.full({self.shape(axes)}, {number!r}, {type_name(dtype)})"
        return self.assign(text, dtype, axes, 0)


@dataclass(frozen=True, eq=False)
class Tile(Convertible):
    """A Triton value: a block of elements, with one axis for each dimension in `axes`."""

    code: Code
    name: str
    dtype: DType
    axes: Axes
    depth: int  # the nesting depth of the loop that defines it

    def __str__(self) -> str:
        return self.name

    def within(self, axes: Axes) -> str:
        """The tile's name, indexed with None on each axis that it lacks, for broadcasting."""
        if self.axes in ((), axes):
            return self.name
        return f"{self}[{', '.join(':' if axis in self.axes else 'None' for axis in axes)}]"

    def spread(self, axes: Axes) -> Tile:
        """The tile, broadcast and transposed to `axes`."""
        code, usual = self.code, tuple(axis for axis in self.code.blocks if axis in axes)
        tile = self
        if self.axes != usual:
            text = f"tl.broadcast_to({self.within(usual)}, {code.shape(usual)})"
            tile = code.assign(text, self.dtype, usual, self.depth)
        if axes != usual:
            tile = code.assign(f"tl.trans({tile})", self.dtype, axes, self.depth)
        return tile

    def now(self) -> Tile:
        """A snapshot of a variable at this point. Nothing computed from it is hoisted."""
        tile = Tile(self.code, self.code.fresh_name(), self.dtype, self.axes, self.code.depth)
        self.code.line(f"{tile} = {self}")
        return tile

    def become(self, value: Tile) -> None:
        self.code.line(f"{self} = {value.spread(self.axes)}")

    @property
    def converts_float16(self) -> bool:
        return True

    def convert(self, instruction: str, dtype: DType) -> Self:
        return cast(Self, self.code.derive(f"{{}}.to({type_name(dtype)})", dtype, self))

    def bitcast(self, dtype: DType) -> Self:
        text = f"{{}}.to({type_name(dtype)}, bitcast=True)"
        return cast(Self, self.code.derive(text, dtype, self))

    @classmethod
    def apply(cls, primitive: str, *operands: Self | float) -> Self:
        typed = operands[1:] if primitive == "where" else operands
        model = next(operand for operand in typed if isinstance(operand, Tile))
        given = [
            x if isinstance(x, Tile) else model.code.constant(x, model.dtype) for x in operands
        ]
        return cast(Self, _primitive(primitive, *given))


_OPERATORS = {
    "add": "+", "subtract": "-", "multiply": "*", "unchecked_divide": "//",
    "and": "&", "or": "|", "xor": "^", "shift_left": "<<", "shift_right": ">>",
}  # fmt: skip
_COMPARISONS = {"equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<=", "at_least": ">="}
_ON_BOOLEANS = {"add": "or", "maximum": "or", "multiply": "and", "minimum": "and"}


def _primitive(name: str, *operands: Tile) -> Tile:
    x, y, code = operands[0], operands[-1], operands[0].code
    is_float, is_single = x.dtype.kind == "f", x.dtype == FLOAT32
    name = _ON_BOOLEANS.get(name, name) if x.dtype == BOOL else name
    if name in _OPERATORS:
        return code.derive(f"{{}} {_OPERATORS[name]} {{}}", x.dtype, x, y)
    if name in _COMPARISONS:
        wide = [each.convert("zext", UINT8) if each.dtype == BOOL else each for each in operands]
        holds = code.derive(f"{{}} {_COMPARISONS[name]} {{}}", BOOL, *wide)
        # Triton's interpreter would broadcast a scalar one in the type of its operands.
        return holds if holds.axes else where(holds, code.constant(1, BOOL), 0)
    match name:
        case "where":
            return code.derive("tl.where({}, {}, {})", y.dtype, *operands)
        case "after":
            return x
        case "not":
            return x ^ -1
        case "negate":
            return x * -1 if is_float else 0 - x  # Triton's minus turns -0 into 0
        case "abs" if not is_float:
            return where(x < 0, -x, x)
        case "minimum" | "maximum":
            keeps_nan = ", tl.PropagateNan.ALL" * is_float
            return code.derive(f"tl.{name}({{}}, {{}}{keeps_nan})", x.dtype, x, y)
        case "divide" if is_float:  # Triton's operator and its `sqrt` approximate in float32
            return code.derive("tl.div_rn({}, {})" if is_single else "{} / {}", x.dtype, x, y)
        case "sqrt" if is_single:
            return code.derive("tl.sqrt_rn({})", x.dtype, x)
        case "divide":
            negates = y.equal(-1) & (x.dtype.kind == "i")
            quotient = Tile.apply("unchecked_divide", x, where(y.equal(0) | negates, 1, y))
            return where(y.equal(0), 0, where(negates, -x, quotient))
        case "floor" | "ceil" | "round" if not is_float:
            return x
        case "round":
            whole = 2.0 ** np.finfo(x.dtype).nmant
            return where(abs(x) < whole, copysign(abs(x) + whole - whole, x), x)
        case "copysign":
            bits = bits_of(x.dtype)
            sign = y.bitcast(bits) & np.iinfo(bits).min
            return (abs(x).bitcast(bits) | sign).bitcast(x.dtype)
    assert name in ("abs", "sqrt", "floor", "ceil", "fma"), name
    return code.derive(f"tl.{name}({', '.join(['{}'] * len(operands))})", x.dtype, *operands)
