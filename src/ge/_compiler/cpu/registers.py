"""Values in generated code, scalar or vector. Python's operators on them emit instructions."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from ge._base.types import BOOL, FLOAT16, FLOAT32, FLOAT64, INT32, DType
from ge._compiler.conversions import Convertible
from ge._compiler.loops.arithmetic import copysign, where

if TYPE_CHECKING:
    from ge._compiler.cpu.builder import Function

_FLOAT_NAMES = {FLOAT16: "half", FLOAT32: "float", FLOAT64: "double"}
# By their text, which no float has.
_NEUTRAL_INTEGERS = {"add": "0", "subtract": "0", "multiply": "1", "unsigned_divide": "1"}


@cache
def type_name(dtype: DType, lanes: int = 1) -> str:
    element = "i1" if dtype == BOOL else _FLOAT_NAMES.get(dtype, f"i{8 * dtype.itemsize}")
    return element if lanes == 1 else f"<{lanes} x {element}>"


def type_suffix(dtype: DType, lanes: int) -> str:
    """How the name of an intrinsic spells a type."""
    element = f"f{8 * dtype.itemsize}" if dtype in _FLOAT_NAMES else type_name(dtype)
    return element if lanes == 1 else f"v{lanes}{element}"


def number_text(number: float, dtype: DType) -> str:
    if dtype in _FLOAT_NAMES:
        return "0x" + struct.pack(">d", float(dtype.type(number))).hex()
    half = 1 << (8 * dtype.itemsize - 1)  # LLVM's integers are written as signed
    return str((int(number) + half) % (2 * half) - half)


class Register(Convertible):
    """An SSA value, scalar or vector. A scalar that is combined with a vector is broadcast."""

    def __init__(
        self, function: Function, text: str, dtype: DType, lanes: int = 1, literal: bool = False
    ) -> None:
        self.function, self.text, self.dtype, self.lanes = function, text, dtype, lanes
        self.literal, self.type = literal, type_name(dtype, lanes)

    @property
    def converts_float16(self) -> bool:
        return self.function.module.target.converts_float16

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    def derive(self, instruction: str, dtype: DType | None = None) -> Register:
        """The result of an instruction that keeps the number of lanes."""
        return self.function.assign(instruction, self.dtype if dtype is None else dtype, self.lanes)

    def intrinsic(self, name: str, *others: Register) -> Register:
        full_name = f"llvm.{name}.{type_suffix(self.dtype, self.lanes)}"
        return self.function.call_for(self.dtype, full_name, self, *others, lanes=self.lanes)

    def convert(self, instruction: str, dtype: DType) -> Register:
        return self.derive(f"{instruction} {self} to {type_name(dtype, self.lanes)}", dtype)

    def bitcast(self, dtype: DType) -> Register:
        return self.convert("bitcast", dtype)

    def regrouped(self, dtype: DType) -> Register:
        """The same bits, as lanes of a wider or narrower type."""
        lanes = self.lanes * self.dtype.itemsize // dtype.itemsize
        return self.function.assign(f"bitcast {self} to {type_name(dtype, lanes)}", dtype, lanes)

    @classmethod
    def apply(cls, primitive: str, *operands: Self | float) -> Self:
        typed = operands[1:] if primitive == "where" else operands
        model = typed[0] if isinstance(typed[0], Register) else cast(Register, typed[1])
        given = [
            x if isinstance(x, Register) else model.function.constant(x, model.dtype)
            for x in operands
        ]
        if given[-1].text == _NEUTRAL_INTEGERS.get(primitive):
            return cast(Self, given[0])
        if given[0].text == _NEUTRAL_INTEGERS.get(primitive) and primitive in ("add", "multiply"):
            return cast(Self, given[1])
        lanes = max([operand.lanes for operand in given])
        return cast(Self, _primitive(primitive, *[operand.splat(lanes) for operand in given]))

    # Lanes

    def splat(self, lanes: int) -> Register:
        if lanes == self.lanes:
            return self
        assert self.lanes == 1
        if self.literal:
            return Register(self.function, f"splat ({self})", self.dtype, lanes, literal=True)
        inserted = f"insertelement {type_name(self.dtype, lanes)} poison, {self}, i32 0"
        return self.function.assign(inserted, self.dtype, lanes).shuffle([0] * lanes)

    def shuffle(self, picks: Iterable[int], other: Register | None = None) -> Register:
        """The lanes at `picks`, counting through this vector and then `other`."""
        order = self.function.vector(list(picks), INT32)
        instruction = f"shufflevector {self}, {self if other is None else other}, {order}"
        return self.function.assign(instruction, self.dtype, order.lanes)

    def lane(self, position: Register | int) -> Register:
        if self.lanes == 1:
            return self
        instruction = f"extractelement {self}, {self.function.register(position)}"
        return self.function.assign(instruction, self.dtype)

    def halves(self) -> tuple[Register, Register]:
        if (half := self.lanes // 2) == 1:
            return self.lane(0), self.lane(1)
        return self.shuffle(range(half)), self.shuffle(range(half, self.lanes))

    def folded(self, combiner: str, lanes: int = 1) -> Register:
        """Combine lanes pairwise until `lanes` are left."""
        if self.lanes <= lanes:
            return self
        return Register.apply(combiner, *self.halves()).folded(combiner, lanes)

    def any(self) -> Register:
        if self.lanes == 1:
            return self
        name = f"llvm.vector.reduce.or.{type_suffix(BOOL, self.lanes)}"
        return self.function.call_for(BOOL, name, self)

    # Division of sizes, which are never negative

    def __floordiv__(self, divisor: Register | int) -> Register:
        return Register.apply("unsigned_divide", self, divisor)

    def __mod__(self, divisor: Register | int) -> Register:
        return self - self // divisor * divisor


# For floats, signed integers and unsigned integers. `contract` allows fused multiply-adds.
_INSTRUCTIONS = {
    "add": ("fadd contract", "add", "add"),
    "subtract": ("fsub contract", "sub", "sub"),
    "multiply": ("fmul contract", "mul", "mul"),
    "unchecked_divide": ("fdiv", "sdiv", "udiv"),
    "unsigned_divide": ("", "udiv", "udiv"),
    "and": ("", "and", "and"),
    "or": ("", "or", "or"),
    "xor": ("", "xor", "xor"),
    "shift_left": ("", "shl", "shl"),
    "shift_right": ("", "ashr", "lshr"),
    "equal": ("fcmp oeq", "icmp eq", "icmp eq"),
    "not_equal": ("fcmp une", "icmp ne", "icmp ne"),
    "less": ("fcmp olt", "icmp slt", "icmp ult"),
    "less_equal": ("fcmp ole", "icmp sle", "icmp ule"),
}


def _primitive(name: str, *operands: Register) -> Register:
    x, y = operands[0], operands[-1]
    is_float, is_signed = x.dtype.kind == "f", x.dtype.kind == "i"
    if name in _INSTRUCTIONS:
        instruction = _INSTRUCTIONS[name][0 if is_float else 1 if is_signed else 2]
        return x.derive(f"{instruction} {x}, {y.text}", BOOL if "cmp" in instruction else None)
    match name:
        case "where":
            return y.derive(f"select {x}, {operands[1]}, {y}")
        case "after":
            return x
        case "not":
            return x ^ -1
        case "negate":
            return x.derive(f"fneg {x}") if is_float else 0 - x
        case "abs":
            return x.intrinsic("fabs") if is_float else where(x < 0, -x, x)
        case "minimum" | "maximum":
            return _extreme(name, *((y, x) if y.literal else (x, y)))
        case "divide":
            return Register.apply("unchecked_divide", x, y) if is_float else _integer_divide(x, y)
        case "round" | "floor" | "ceil" if not x.function.module.target.rounds_floats:
            return _rounded_by_adding(name, x)
        case "round":
            return x.intrinsic("roundeven")
        case "scale":
            return _scale(x, y)
    return x.intrinsic(name, *operands[1:])


def _extreme(name: str, x: Register, y: Register) -> Register:
    # A comparison with NaN is false, which picks y. The test of x folds away if it is a literal.
    chosen = where(x > y if name == "maximum" else x < y, x, y)
    return where(x.not_equal(x), math.nan, chosen) if x.dtype.kind == "f" else chosen


def _rounded_by_adding(name: str, x: Register) -> Register:
    """Round without calling the C library: adding `whole` leaves no bits for a fraction."""
    whole, size = 2.0 ** np.finfo(x.dtype).nmant, abs(x)
    nearest = copysign(where(size < whole, size + whole - whole, size), x)
    if name == "floor":
        return where(nearest > x, nearest - 1, nearest)
    return copysign(where(nearest < x, nearest + 1, nearest), x) if name == "ceil" else nearest


def _integer_divide(x: Register, y: Register) -> Register:
    """The hardware traps on a divisor of 0, and on the lowest number over -1."""
    negates = y.equal(-1) & (x.dtype.kind == "i")
    quotient = Register.apply("unchecked_divide", x, where(y.equal(0) | negates, 1, y))
    return where(y.equal(0), 0, where(negates, -x, quotient))


def _scale(x: Register, exponent: Register) -> Register:
    """AVX-512's x * 2**n, which LLVM offers for whole vectors only."""
    lanes = 64 // x.dtype.itemsize
    if x.lanes > lanes:
        low, high = map(_scale, x.halves(), exponent.halves())
        return low.shuffle(range(x.lanes), high)
    name = f"llvm.x86.avx512.mask.scalef.p{'s' if x.dtype == FLOAT32 else 'd'}.512"
    every_lane = x.function.constant(-1, np.dtype(f"i{lanes // 8}"))
    current_rounding = x.function.constant(4, INT32)
    return x.function.call_for(
        x.dtype, name, x, exponent, x, every_lane, current_rounding, lanes=lanes
    )
