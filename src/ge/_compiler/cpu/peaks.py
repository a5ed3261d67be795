"""Measures this machine's peak arithmetic rate and bandwidth, with generated microbenchmarks."""

from __future__ import annotations

import ctypes
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from ge._base.arrays import aligned_zeros
from ge._base.types import FLOAT32
from ge._compiler.cpu.builder import Function, Linkage, Module
from ge._runtime.llvm import Library, object_code
from ge._runtime.profile import Peaks
from ge._runtime.target import find_target

_SUMS = 12  # enough independent accumulators to keep every multiplier busy
_ROUNDS = 5
_PASSES = 2**23
_READ_BYTES = 2**29  # by each thread in a round
_SMALLEST_BLOCK, _LARGEST_BLOCK = 2**14, 2**29
_Probe = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)


def measure_peaks(threads: int, footprint: int) -> Peaks:
    """float32 multiply-adds, and reading a block of `footprint` bytes over and over."""
    lanes = find_target().lanes(FLOAT32)
    multiply, read = (_Probe(_probes().address(name)) for name in ("multiply", "read"))
    steps = min(max(footprint, _SMALLEST_BLOCK), _LARGEST_BLOCK) // threads // (4 * lanes * _SUMS)
    size = max(steps, 1) * 4 * lanes * _SUMS
    blocks = [aligned_zeros(size) for _ in range(threads)]
    for block in blocks:
        block[:] = 0  # untouched pages would all map to the shared zero page

    def seconds(probe: Callable[[int, int, int], None], passes: int) -> float:
        with ThreadPoolExecutor(threads) as pool:
            began = time.perf_counter()
            list(pool.map(lambda block: probe(block.ctypes.data, size // 4, passes), blocks))
            return time.perf_counter() - began

    passes = max(_READ_BYTES // size, 1)
    computing = min(seconds(multiply, _PASSES) for _ in range(_ROUNDS))
    reading = min(seconds(read, passes) for _ in range(_ROUNDS))
    operations = 2 * lanes * _SUMS * _PASSES
    return Peaks(threads * operations / computing / 1e9, threads * size * passes / reading / 1e9)


@cache
def _probes() -> Library:
    module = Module(find_target())
    lanes = module.target.lanes(FLOAT32)
    for name in ("multiply", "read"):
        function = Function(module, name, Linkage.EXPORTED)
        block = function.pointer_parameter(FLOAT32)
        length, passes = function.parameter(), function.parameter()
        sums = [function.variable((block + n * lanes).load(lanes)) for n in range(_SUMS)]
        factor = block.load(lanes)
        with function.loop(0, passes):
            if name == "multiply":
                for running in sums:
                    running.value = running.value * factor + factor
            else:
                with function.loop(0, length, _SUMS * lanes) as start:
                    for n, running in enumerate(sums):
                        running.value += (block + start + n * lanes).load(lanes)
        for n, running in enumerate(sums):
            (block + n * lanes).store(running.value)
    return Library([object_code(str(module), module.target.processor)], ["multiply", "read"])
