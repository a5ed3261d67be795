"""From a kernel's source to something that Triton launches.

Compiling needs no GPU, and a launch runs the very binary that `compiled` gives.
"""

from __future__ import annotations

import hashlib
import linecache
import re
import subprocess
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from ge._compiler.gpu.emit.kernels import ALIGNMENT, Recipe
from ge.error import UnsupportedError

_MOST_REMEMBERED = 4096
_WARP = 32
_REGISTERS_PER_THREAD, _REGISTERS_PER_PROGRAM = 255, 2**16


class Card(NamedTuple):
    capability: int  # 90 for sm_90
    shared_bytes: int  # the most that one program may have


class Cubin(NamedTuple):
    kernel: Any  # Triton's CompiledKernel
    registers: int  # of each thread
    spilled_bytes: int
    shared_bytes: int


@lru_cache(_MOST_REMEMBERED)
def kernel_function(name: str, text: str) -> Any:
    file = f"<ge kernel {hashlib.sha256(text.encode()).hexdigest()[:16]}>"
    # Triton reads a function's source through `linecache`.
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    namespace: dict[str, Any] = {"__name__": "ge_kernel"}
    exec(compile(text, file, "exec"), namespace)
    return namespace[name]


@lru_cache(_MOST_REMEMBERED)
def compiled(recipe: Recipe, capability: int, device: int = 0) -> Cubin:
    """Equal kernels compile once. Each `device` has its own, since Triton loads one only once."""
    cubin = _compiled(recipe, capability, None)
    most = min(_REGISTERS_PER_THREAD, _REGISTERS_PER_PROGRAM // (_WARP * recipe.warps))
    # Unless it is given a limit, ptxas spills a few registers to fit one more program.
    may_take_more = cubin.spilled_bytes and cubin.registers < most
    return _compiled(recipe, capability, most) if may_take_more else cubin


def _compiled(recipe: Recipe, capability: int, registers: int | None) -> Cubin:
    function = kernel_function(recipe.name, recipe.text)
    pointers = (n for n, each in enumerate(recipe.types) if each.startswith("*"))
    aligned = {(n,): [["tt.divisibility", ALIGNMENT]] for n in pointers}
    signature = dict(zip(function.arg_names, recipe.types, strict=True))
    # A multiplication that became an FMA in one place only would break x - max(x) <= 0.
    options = {"enable_fp_fusion": False, "enable_reflect_ftz": False}
    kernel = triton.compile(
        ASTSource(function, signature, {}, aligned),
        GPUTarget("cuda", capability, _WARP),
        {"num_warps": recipe.warps, "num_stages": recipe.stages, "maxnreg": registers, **options},
    )
    cubin = kernel.metadata_group[f"{recipe.name[:150]}.cubin"]
    report = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", cubin])
    usage = {name: int(number) for name, number in re.findall(r"(\w+):(\d+)", report.decode())}
    return Cubin(kernel, usage["REG"], usage["STACK"] + usage["LOCAL"], kernel.metadata.shared)


def fitted(recipes: Iterable[Recipe], card: Card, device: int = 0) -> tuple[int, Cubin]:
    """Among a kernel's forms, the first that fits both shared memory and the registers, with its
    position. Only ptxas knows which does. If all spill, it is the one that spills least."""
    spilling = []
    for position, recipe in enumerate(recipes):
        cubin = compiled(recipe, card.capability, device)
        if cubin.shared_bytes <= card.shared_bytes:
            if not cubin.spilled_bytes:
                return position, cubin
            spilling.append((position, cubin))
    if not spilling:
        raise UnsupportedError(
            f'kernel "{recipe.name}" needs {cubin.shared_bytes:,} bytes of shared memory, but '
            f"this GPU has {card.shared_bytes:,}"
        )
    return min(spilling, key=lambda pair: pair[1].spilled_bytes)
