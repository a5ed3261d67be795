"""The one object file that a C program links. It holds the code of every target."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from ge._base import system
from ge._build.cache import Cache
from ge._compiler.cpu.llvm import object_code
from ge._compiler.options import Options
from ge._compiler.timing import is_timing, timed
from ge._runtime.executable import Compiled
from ge._runtime.target import TARGETS
from ge.error import InputError

_BLANK_STAMP = "DIGEST0OF0ITS0CODE"


def for_c(options: Options, name: str, system_name: str | None) -> Options:
    """By default it is for this machine's system, or for Linux on another architecture."""
    architecture, *others = dict.fromkeys(target.architecture for target in options.targets)
    if others:
        raise InputError(
            f"a C program is for one architecture, but the targets are {options.target_names}"
            "\n  hint: compile once for x86-64 and once for Arm"
        )
    system_name = system_name or (system.NAME if architecture == system.architecture() else "linux")
    first, *further = (target.on(system_name) for target in options.targets)
    prefix = f"{name}_{_BLANK_STAMP}_"
    return replace(options, target=first, further_targets=(*further,), c_prefix=prefix)


def object_file(codes: Sequence[Compiled], options: Options) -> tuple[bytes, str]:
    """The file, and how its exported names start: with the model's name and the code's digest.

    The header uses these names, so it links only with this object file. The header also identifies
    the weights, so all three files must match.
    """
    # Each function names its own CPU.
    *_, plainest = (x for x in TARGETS.values() if x.architecture == options.target.architecture)
    processor = plainest.on(options.target.system).processor
    digest = hashlib.sha256(repr(processor).encode() + b"".join(x.binary.code for x in codes))
    stamp = digest.hexdigest()[: len(_BLANK_STAMP)]
    prefix = options.c_prefix.replace(_BLANK_STAMP, stamp)
    texts = [code.binary.code.decode().replace(options.c_prefix, prefix) for code in codes]
    cache, key = Cache(options.cache_folder), digest.hexdigest()
    if is_timing() or (code := cache.read_object(key, processor)) is None:
        with timed("make_object"):
            code = object_code(texts[0], processor, texts[1:])
        cache.write_objects({key: code}, processor)
    return code, prefix
