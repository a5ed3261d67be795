"""Measures this machine's peak arithmetic rate and bandwidth, with generated microbenchmarks."""

from __future__ import annotations

import ctypes
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from ge._base.arrays import aligned_zeros
from ge._base.types import FLOAT32, INT8, INT32, UINT8
from ge._compiler.cpu.builder import Function, Linkage, Module
from ge._compiler.cpu.emit.dots import Dots
from ge._compiler.cpu.linker import link
from ge._compiler.cpu.llvm import object_code
from ge._runtime.image import LoadedImage
from ge._runtime.profile import Peaks
from ge._runtime.target import find_target

_SUMS = 12  # enough independent accumulators to keep every multiplier busy
_PROBES = ("multiply", "read", "dot")
_ROUNDS = 5
_PASSES = 2**23
_READ_BYTES = 2**29  # by each thread in a round
_SMALLEST_BLOCK, _LARGEST_BLOCK = 2**14, 2**29


def measure_peaks(threads: int, footprint: int) -> Peaks:
    """float32 multiply-adds, dot steps, and reading a block of `footprint` bytes over and over."""
    lanes = find_target().lanes(FLOAT32)
    multiply, read, dot = map(_probes().function, _PROBES)
    steps = min(max(footprint, _SMALLEST_BLOCK), _LARGEST_BLOCK) // threads // (4 * lanes * _SUMS)
    size = max(steps, 1) * 4 * lanes * _SUMS
    blocks = [aligned_zeros(size) for _ in range(threads)]
    for block in blocks:
        block[:] = 0  # untouched pages would all map to the shared zero page

    def seconds(probe: Callable[..., None], passes: int) -> float:
        with ThreadPoolExecutor(threads) as pool:
            began = time.perf_counter()
            counts = ctypes.c_int64(size // 4), ctypes.c_int64(passes)
            list(pool.map(lambda block: probe(block.ctypes, *counts), blocks))
            return time.perf_counter() - began

    passes = max(_READ_BYTES // size, 1)
    computing = min(seconds(multiply, _PASSES) for _ in range(_ROUNDS))
    reading = min(seconds(read, passes) for _ in range(_ROUNDS))
    dotting = min(seconds(dot, _PASSES // 4) for _ in range(_ROUNDS))
    operations = threads * 2 * lanes * _SUMS * _PASSES / 1e9
    return Peaks(
        operations / computing, threads * size * passes / reading / 1e9, operations / dotting
    )


@cache
def _probes() -> LoadedImage:
    module = Module(find_target())
    lanes, step = module.target.lanes(FLOAT32), module.target.dots[0]
    dots = Dots(step, UINT8 if step.is_mixed else INT8, INT8)
    for name in _PROBES:
        function = Function(module, name, Linkage.EXPORTED)
        block = function.pointer_parameter(FLOAT32)
        length, passes = function.parameter(), function.parameter()
        sums = [function.variable((block + n * lanes).load(lanes)) for n in range(_SUMS)]
        factor = block.load(lanes)
        with function.loop(0, passes):
            if name == "multiply":
                for running in sums:
                    running.value = running.value * factor + factor
            elif name == "dot":
                for running in sums:
                    total = running.value.bitcast(INT32)
                    total = dots.added(total, dots.left(total), dots.right(factor.bitcast(INT32)))
                    running.value = total.bitcast(FLOAT32)
            else:
                with function.loop(0, length, _SUMS * lanes) as start:
                    for n, running in enumerate(sums):
                        running.value += (block + start + n * lanes).load(lanes)
        for n, running in enumerate(sums):
            (block + n * lanes).store(running.value)
    return LoadedImage(link([object_code(str(module), module.target.processor)], _PROBES))
