"""Code for the dot steps of `target.py`: four products of bytes, added to each 32-bit lane."""

from __future__ import annotations

from typing import NamedTuple

from ge._base.types import INT8, INT16, INT32, UINT8, UINT16, DType
from ge._compiler.cpu.pointers import Pointer
from ge._compiler.cpu.registers import Register
from ge._runtime.target import DotStep

# By the bits of a vector.
_MULTIPLY_BYTES = {
    128: "ssse3.pmadd.ub.sw.128",
    256: "avx2.pmadd.ub.sw",
    512: "avx512.pmaddubs.w.512",
}
_MULTIPLY_WORDS = {128: "sse2.pmadd.wd", 256: "avx2.pmadd.wd", 512: "avx512.pmaddw.d.512"}


class Dots(NamedTuple):
    """Operands and sums are vectors of int32. With `fits_16_bits`, so do eight steps' pairs."""

    step: DotStep
    left_type: DType
    right_type: DType
    fits_16_bits: bool = False

    @property
    def defers(self) -> bool:
        """Whether each lane holds two 16-bit sums until it is `widened`."""
        return self.fits_16_bits and self.step.name == "pairs"

    def left(self, lanes: Register) -> list[Register]:
        return self._prepared(lanes, self.left_type)

    def left_from(self, words: Pointer, number: int, count: int, lanes: int) -> list[Register]:
        """One of `count` adjacent words, in every lane."""
        if not self.step.picks_lanes:
            return self.left(words[number].splat(lanes))
        if count % lanes == 0:
            vector = (words + number // lanes * lanes).load(lanes)
            return self.left(vector.shuffle([number % lanes] * lanes))
        # If LLVM sees the load, it spreads the word in an instruction that competes with the dots.
        kind, assign = f"<{lanes} x i32>", words.function.assign
        first = assign(f"insertelement {kind} poison, {words[number]}, i32 0", INT32, lanes)
        hidden = assign(f'call {kind} asm "", "=w,0"({first}) memory(none)', INT32, lanes)
        return self.left(hidden.shuffle([0] * lanes))

    def right(self, lanes: Register) -> list[Register]:
        return self._prepared(lanes, self.right_type)

    def _prepared(self, lanes: Register, dtype: DType) -> list[Register]:
        if self.step.name != "halves":
            return [lanes.regrouped(dtype)]
        # The even bytes and the odd ones, each in 16 bits, in which no product can saturate.
        words = lanes.regrouped(INT16 if dtype == INT8 else UINT16)
        return [half.bitcast(INT16) for half in (words << 8 >> 8, words >> 8)]

    def added(self, sums: Register, left: list[Register], right: list[Register]) -> Register:
        function, bits = sums.function, 32 * sums.lanes
        if self.step.name == "halves":
            return sums + _pair_sums(left[0], right[0]) + _pair_sums(left[1], right[1])
        operands = (left[0], right[0]) if self.left_type == UINT8 else (right[0], left[0])
        if self.step.name == "pairs":
            name = f"llvm.x86.{_MULTIPLY_BYTES[bits]}"
            pairs = function.call_for(INT16, name, *operands, lanes=2 * sums.lanes)
            if self.defers:
                return (sums.regrouped(INT16) + pairs).regrouped(INT32)
            return sums + self.widened(pairs.regrouped(INT32))
        names = {"vnni": f"x86.avx512.vpdpbusd.{bits}", "sdot": "aarch64.neon.sdot.v4i32.v16i8"}
        return function.call_for(
            INT32, f"llvm.{names[self.step.name]}", sums, *operands, lanes=sums.lanes
        )

    def widened(self, sums: Register) -> Register:
        pairs = sums.regrouped(INT16)
        return _pair_sums(pairs, sums.function.constant(1, INT16).splat(pairs.lanes))


def _pair_sums(x: Register, y: Register) -> Register:
    """Of the products of neighbouring 16-bit numbers, each of which fits 16 bits."""
    function, lanes = x.function, x.lanes // 2
    if function.module.target.architecture == "aarch64":
        return function.call_for(INT32, "llvm.aarch64.neon.saddlp.v4i32.v8i16", x * y, lanes=lanes)
    return function.call_for(INT32, f"llvm.x86.{_MULTIPLY_WORDS[32 * lanes]}", x, y, lanes=lanes)
