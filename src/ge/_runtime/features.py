"""The instruction sets that this CPU has and its system lets programs use, by LLVM's names."""

from __future__ import annotations

import ctypes
from functools import cache

from ge._base import system

_EAX, _EBX, _ECX = range(3)
# For a leaf of `cpuid`, its subleaf and a register of the answer: the bit of each feature.
_BITS = {
    (1, 0, _ECX): {
        "sse3": 0, "ssse3": 9, "fma": 12, "cx16": 13, "sse4.1": 19, "sse4.2": 20, "movbe": 22,
        "popcnt": 23, "osxsave": 27, "avx": 28, "f16c": 29,
    },
    (7, 0, _EBX): {
        "bmi": 3, "avx2": 5, "bmi2": 8, "avx512f": 16, "avx512dq": 17, "avx512cd": 28,
        "avx512bw": 30, "avx512vl": 31,
    },
    (7, 0, _ECX): {"avx512vnni": 11},
    (7, 1, _EAX): {"avxvnni": 4},
    (0x8000_0001, 0, _ECX): {"sahf": 0, "lzcnt": 5},
}  # fmt: skip
_AVX_STATE, _AVX512_STATE = 0x06, 0xE6  # the registers that a switch of threads must save

# Each takes the address of eax, ebx, ecx and edx, and writes its answer there.
_CPUID = bytes.fromhex(
    "53 8b07 8b4f08"  # push rbx; mov eax, [rdi]; mov ecx, [rdi + 8]
    "0fa2"  # cpuid
    "8907 895f04 894f08"  # mov [rdi], eax; mov [rdi + 4], ebx; mov [rdi + 8], ecx
    "5b c3"  # pop rbx; ret
)
_SAVED_STATE = bytes.fromhex("31c9 0f01d0 8907 c3")  # xor ecx, ecx; xgetbv; mov [rdi], eax; ret


@cache
def host_features() -> frozenset[str]:
    if system.architecture() == "x86_64":
        return _x86_features()
    return frozenset(
        ["dotprod"] * (system.architecture() == "aarch64" and system.has_dot_product())
    )


def _x86_features() -> frozenset[str]:
    pages = system.Pages.of_code(_CPUID + _SAVED_STATE)

    def ask(leaf: int, subleaf: int = 0, start: int = 0) -> list[int]:
        registers = (ctypes.c_uint32 * 4)(leaf, 0, subleaf, 0)
        system.as_function(pages.address + start)(registers)
        return registers[:]

    def exists(leaf: int, subleaf: int) -> bool:
        return leaf <= ask(leaf & 0x8000_0000)[_EAX] and subleaf <= ask(leaf)[_EAX]

    found = set[str]()
    for (leaf, subleaf, register), bits in _BITS.items():
        word = ask(leaf, subleaf)[register] if exists(leaf, subleaf) else 0
        found |= {name for name, bit in bits.items() if word >> bit & 1}
    saved = ask(0, start=len(_CPUID))[_EAX] if "osxsave" in found else 0
    if ~saved & _AVX_STATE:
        found -= {name for name in found if name.startswith(("avx", "fma", "f16c"))}
    # macOS starts to save the AVX-512 registers when a thread first uses them.
    if ~saved & _AVX512_STATE and system.NAME != "macos":
        found -= {name for name in found if name.startswith("avx512")}
    return frozenset(found - {"osxsave"})
