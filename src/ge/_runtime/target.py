"""The CPU targets. All hardware figures that the scheduler and the emitter use are here."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ge._base import system
from ge._runtime.features import host_features
from ge.error import UnsupportedError

if TYPE_CHECKING:
    from ge._base.types import DType


class Processor(NamedTuple):
    """A CPU as LLVM names it. `features` is a list such as "+avx2,+fma"."""

    triple: str
    name: str
    features: str = ""


class DotStep(NamedTuple):
    """A way to add four products of bytes to each 32-bit lane. `cpu/emit/dots.py` has its code."""

    name: str
    is_mixed: bool = True  # it takes one unsigned operand and one signed, and otherwise two signed
    saturates: bool = False  # unless each pair of products fits 16 bits
    operand_registers: int = 1  # for one vector of an operand
    spare_registers: int = 0
    picks_lanes: bool = False  # its left operand may be any one lane of a register


_VNNI, _SDOT = DotStep("vnni"), DotStep("sdot", is_mixed=False, picks_lanes=True)
_PAIRS = DotStep("pairs", saturates=True, spare_registers=2)
_HALVES = DotStep("halves", operand_registers=2, spare_registers=1)


@dataclass(frozen=True)
class Target:
    name: str
    processor: Processor
    needs: frozenset[str]  # features that the host must have to run its code
    vector_bytes: int
    registers: int
    level_2_bytes: int
    converts_float16: bool = True
    rounds_floats: bool = True  # to whole numbers, in one instruction
    scales_by_exponent: bool = False  # x * 2**n is one instruction
    dots: tuple[DotStep, ...] = (_HALVES,)  # the fastest first

    @property
    def fuses_multiply_add(self) -> bool:
        return "fma" in self.needs or self.architecture == "aarch64"

    @property
    def architecture(self) -> str:
        return self.processor.triple.partition("-")[0]

    @property
    def system(self) -> str:
        """That of its object files. Images are linked from Linux's, and run on every system."""
        return next(name for name, end in _SYSTEMS.items() if self.processor.triple.endswith(end))

    @property
    def c_name(self) -> str:
        return self.name.replace("-", "_")

    def on(self, name: str) -> Target:
        if name == "windows" and self.architecture != "x86_64":
            raise UnsupportedError(f"on Windows, only x86-64 is supported, not {self.name}")
        triple = self.architecture + _SYSTEMS[name]
        return replace(self, processor=self.processor._replace(triple=triple))

    def lanes(self, dtype: DType) -> int:
        """Lanes per vector. Narrow types get as many as float32, which they mostly mix with."""
        return self.vector_bytes // max(dtype.itemsize, 4)

    def runs_here(self) -> bool:
        return self.architecture == system.architecture() and self.needs <= host_features()


_SYSTEMS = {
    "linux": "-unknown-linux-gnu",
    "macos": "-apple-macosx11.0.0",
    "windows": "-w64-windows-gnu",
}
_X86, _ARM, _KB = "x86_64" + _SYSTEMS["linux"], "aarch64" + _SYSTEMS["linux"], 1024
_NEON = "+neon,+reserve-x18"  # macOS keeps that register for itself
_SSE4 = frozenset({"sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "cx16", "sahf"})
_AVX2 = _SSE4 | {"avx", "avx2", "fma", "f16c", "bmi", "bmi2", "lzcnt", "movbe"}
_AVX512 = _AVX2 | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}

# fmt: off
TARGETS = {target.name: target for target in (  # the fastest of each architecture first
    Target("avx512vnni", Processor(_X86, "x86-64-v4", "+avx512vnni"), _AVX512 | {"avx512vnni"},
           64, 32, 1024 * _KB, scales_by_exponent=True, dots=(_VNNI,)),
    Target("avx512", Processor(_X86, "x86-64-v4"), _AVX512, 64, 32, 1024 * _KB,
           scales_by_exponent=True, dots=(_PAIRS, _HALVES)),
    Target("avx2vnni", Processor(_X86, "x86-64-v3", "+avxvnni"), _AVX2 | {"avxvnni"},
           32, 16, 512 * _KB, dots=(_VNNI,)),
    Target("avx2", Processor(_X86, "x86-64-v3"), _AVX2, 32, 16, 512 * _KB, dots=(_PAIRS, _HALVES)),
    Target("sse4", Processor(_X86, "x86-64-v2"), _SSE4, 16, 16, 256 * _KB, converts_float16=False,
           dots=(_PAIRS, _HALVES)),
    Target("x86-64", Processor(_X86, "x86-64"), frozenset(), 16, 16, 256 * _KB,
           converts_float16=False, rounds_floats=False),
    Target("neondot", Processor(_ARM, "generic", f"{_NEON},+dotprod"), frozenset({"dotprod"}),
           16, 32, 1024 * _KB, dots=(_SDOT,)),
    Target("neon", Processor(_ARM, "generic", _NEON), frozenset(), 16, 32, 1024 * _KB),
)}
# fmt: on


@cache
def find_target(name: str | None = None) -> Target:
    """The named target, or the fastest that this machine runs."""
    if name is None:
        runnable = (each.name for each in TARGETS.values() if each.runs_here())
        name = next(runnable, system.architecture())
    if name not in TARGETS:
        raise UnsupportedError(f'there is no target "{name}": choose from {", ".join(TARGETS)}')
    return TARGETS[name]


def find_targets(names: object) -> list[Target]:
    """Those of a list, or of a text such as "avx2,neon". By default, the fastest that runs here."""
    listed = names.split(",") if isinstance(names, str) else names
    if listed is None:
        return [find_target()]
    if not (isinstance(listed, list | tuple) and listed and all(type(x) is str for x in listed)):
        raise TypeError(f"target must be a name or a list of names, not {names!r}")
    return [*map(find_target, dict.fromkeys(name.strip() for name in listed))]


def fastest_first(names: Iterable[str]) -> list[str]:
    """Names that this release does not know are left out."""
    return sorted(TARGETS.keys() & names, key=[*TARGETS].index)
