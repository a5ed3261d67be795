"""The one module that talks to LLVM: text to object code, and object code to callable addresses."""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from llvmlite import binding

LLVM_VERSION: tuple[int, ...] = binding.llvm_version_info

_lock = threading.RLock()
_library_numbers = itertools.count()
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


class Processor(NamedTuple):
    """A CPU as LLVM names it. `features` is a list such as "+avx2,+fma"."""

    triple: str
    name: str
    features: str = ""


@cache
def host_processor() -> Processor:
    features = binding.get_host_cpu_features().flatten()
    return Processor(binding.get_process_triple(), binding.get_host_cpu_name(), features)


@cache
def _machine(processor: Processor) -> Any:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    return binding.Target.from_triple(processor.triple).create_target_machine(
        processor.name, processor.features, opt=2, reloc="pic", codemodel="small"
    )


def _optimised(text: str, processor: Processor) -> Any:
    machine = _machine(processor)
    module = binding.parse_assembly(text, binding.create_context())
    module.triple, module.data_layout = processor.triple, str(machine.target_data)
    module.verify()
    # The text is already vectorised and unrolled.
    tuning = binding.create_pipeline_tuning_options(speed_level=1)
    tuning.loop_vectorization = tuning.slp_vectorization = False
    tuning.loop_unrolling = tuning.loop_interleaving = False
    passes = binding.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return module


def object_code(text: str, processor: Processor) -> bytes:
    with _lock:
        return bytes(_machine(processor).emit_object(_optimised(text, processor)))


def assembly(text: str, processor: Processor) -> str:
    with _lock:
        return str(_machine(processor).emit_assembly(_optimised(text, processor)))


@cache
def _linker() -> Any:
    return binding.create_lljit_compiler(_machine(host_processor()))


class Library:
    """Object code in this process. It is unmapped when this object dies."""

    def __init__(self, code: bytes, exports: Iterable[str]) -> None:
        with _lock:
            builder = binding.JITLibraryBuilder().add_object_img(code).add_current_process()
            for name in exports:
                builder.export_symbol(name)
            self._tracker = builder.link(_linker(), f"ge{next(_library_numbers)}")

    def address(self, name: str) -> int:
        return int(self._tracker[name])
