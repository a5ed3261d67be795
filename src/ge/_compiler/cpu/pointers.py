"""Addresses in generated code, and the loads and stores through them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING

from ge._base.types import BOOL, INT32, INT64, UINT8, DType
from ge._compiler.conversions import from_memory, memory_type, to_memory
from ge._compiler.cpu.registers import Register, type_name, type_suffix

if TYPE_CHECKING:
    from ge._compiler.cpu.builder import Function


class Pointer:
    """The address of an element of `dtype`. Adding a vector gives one address for each lane."""

    def __init__(self, function: Function, text: str, dtype: DType, lanes: int = 1) -> None:
        self.function, self.text, self.dtype, self.lanes = function, text, dtype, lanes

    @property
    def type(self) -> str:
        return "ptr" if self.lanes == 1 else f"<{self.lanes} x ptr>"

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    def __add__(self, elements: Register | int) -> Pointer:
        if isinstance(elements, int) and elements == 0:
            return self
        offset, element = self.function.register(elements), type_name(memory_type(self.dtype))
        text = self.function.name_result(f"getelementptr {element}, {self}, {offset}")
        return Pointer(self.function, text, self.dtype, offset.lanes)

    def __getitem__(self, position: Register | int) -> Register:
        return (self + position).load()

    def __setitem__(self, position: Register | int, value: Register | Pointer | int) -> None:
        number = value.address if isinstance(value, Pointer) else value
        (self + position).store(self.function.register(number, self.dtype))

    def to(self, dtype: DType) -> Pointer:
        return Pointer(self.function, self.text, dtype)

    @property
    def address(self) -> Register:
        return self.function.assign(f"ptrtoint {self} to i64", INT64)

    def load(self, lanes: int = 1, mask: Register | None = None) -> Register:
        """Lanes that the mask leaves out are zero, and their memory is not touched."""
        function, stored = self.function, memory_type(self.dtype)
        if mask is None and self.lanes == 1:
            # Weights that are mapped from a file may start at any byte.
            instruction = f"load {type_name(stored, lanes)}, {self}, align 1"
            return from_memory(function.assign(instruction, stored, lanes), self.dtype)
        name = self._masked("load", "gather", lanes)
        arguments = self, self._mask(mask), function.constant(0, stored).splat(lanes)
        return from_memory(function.call_for(stored, name, *arguments, lanes=lanes), self.dtype)

    def store(self, value: Register, mask: Register | None = None) -> None:
        bits = to_memory(value, self.dtype)
        if mask is None and self.lanes == 1:
            self.function.emit(f"store {bits}, {self}, align {bits.dtype.itemsize}")
        else:
            if mask is not None and bits.dtype.kind != "f" and bits.dtype.itemsize < 8:
                mask = self._hidden(mask)
            name = self._masked("store", "scatter", bits.lanes)
            self.function.call(name, bits, self, self._mask(mask))

    def load_at(self, offsets: Sequence[int], mask: Register | None) -> Register:
        """The element at each offset. Those between them are not touched."""
        spread = self._spread(offsets, mask)
        return self.load(spread.lanes, spread).shuffle(offsets)

    def store_every(self, stride: int, value: Register, mask: Register | None) -> None:
        spread = self._spread(range(0, stride * value.lanes, stride), mask)
        self.store(value.shuffle(lane // stride for lane in range(spread.lanes)), spread)

    def _spread(self, offsets: Sequence[int], mask: Register | None) -> Register:
        """For whole vectors of memory, which elements an active lane has."""
        lanes = len(offsets)
        owners = [
            [lane for lane in range(lanes) if offsets[lane] == element]
            for element in range((max(offsets) // lanes + 1) * lanes)
        ]
        pattern = self.function.vector([int(bool(each)) for each in owners], BOOL)
        if mask is None:
            return pattern
        turns = range(max(map(len, owners)))
        masks = (mask.shuffle(x[turn % len(x)] if x else 0 for x in owners) for turn in turns)
        return pattern & reduce(Register.__or__, masks)

    def _hidden(self, mask: Register) -> Register:
        """A mask that LLVM cannot see into. For AVX-512, LLVM 22 turns a narrowing store under a
        constant mask of one lane into a scalar store of the wide type, which writes too much."""
        if "avx512f" not in self.function.module.target.needs:
            return mask
        (flag := self.function.array(BOOL, 1))[0] = 1
        return mask & self.function.assign(f"load volatile i8, {flag}", UINT8).not_equal(0)

    def _masked(self, adjacent: str, scattered: str, lanes: int) -> str:
        data = type_suffix(memory_type(self.dtype), lanes)
        if self.lanes == 1:
            return f"llvm.masked.{adjacent}.{data}.p0"
        return f"llvm.masked.{scattered}.{data}.v{lanes}p0"

    def _mask(self, mask: Register | None) -> Register:
        return self.function.constant(1, BOOL).splat(self.lanes) if mask is None else mask

    def prefetch(self, level: int) -> None:
        """Prefetch the cache line into that level of the cache. Any address is safe."""
        read, locality, data = (self.function.constant(n, INT32) for n in (0, 4 - level, 1))
        self.function.call("llvm.prefetch.p0", self, read, locality, data)

    def copy_from(self, source: Pointer, elements: Register) -> None:
        size, volatile = elements * self.dtype.itemsize, self.function.constant(0, BOOL)
        self.function.call("llvm.memcpy.p0.p0.i64", self, source, size, volatile)

    # Atomic operations on int64, all sequentially consistent

    def atomic_load(self) -> Register:
        return self.function.assign(f"load atomic i64, {self} seq_cst, align 8", INT64)

    def atomic(self, operation: str, operand: Register | int) -> Register:
        """Apply "add", "and" or "xchg" in place. Gives the old value."""
        value = self.function.register(operand)
        return self.function.assign(f"atomicrmw {operation} {self}, {value} seq_cst", INT64)

    def compare_and_swap(self, expected: Register | int, new: Register | int) -> Register:
        """Whether the value was `expected`, and so is now `new`."""
        old, value = self.function.register(expected), self.function.register(new)
        pair = self.function.name_result(f"cmpxchg {self}, {old}, {value} seq_cst seq_cst")
        return self.function.assign(f"extractvalue {{i64, i1}} {pair}, 1", BOOL)
