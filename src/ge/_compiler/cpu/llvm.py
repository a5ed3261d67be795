"""The one module that talks to LLVM, which turns text into object code."""

from __future__ import annotations

import atexit
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from llvmlite import binding

from ge._base.concurrency import in_background, lock_awaited_by_fork
from ge._runtime.target import Processor

Result = TypeVar("Result")

# The text is already vectorised and unrolled, with its loop invariants hoisted. LLVM's standard
# pipeline takes five times as long as these, and finds no more.
_PASSES = ("sroa", "simplify_cfg", "instruction_combine", "simplify_cfg")

_lock = lock_awaited_by_fork()


def _in_turn(work: Callable[[], Result]) -> Result:
    """Run `work` under the LLVM lock.

    It runs on another thread, so that Ctrl-C neither waits for LLVM nor leaves llvmlite's lock
    held.
    """

    def locked() -> Result:
        with _lock:
            return work()

    return in_background(locked)()


class _LastTurn:
    """Waits for LLVM at exit: it crashes if its globals are destroyed while a thread is in it.

    `atexit` drops this object after its last function, any of which may still need LLVM.
    """

    def __del__(self) -> None:
        # A script that Ctrl-C ends is killed by the signal, which runs no destructors.
        is_interrupted = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)
        if not threading.main_thread().is_alive() and (hasattr(sys, "ps1") or not is_interrupted):
            _lock.acquire()


atexit.register(id, _LastTurn())


@cache
def _machine(processor: Processor) -> Any:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    return binding.Target.from_triple(processor.triple).create_target_machine(
        processor.name, processor.features, opt=2, reloc="pic", codemodel="small"
    )


@contextmanager
def _optimised(text: str, processor: Processor, others: Sequence[str] = ()) -> Iterator[Any]:
    machine = _machine(processor)
    with binding.create_context() as context, binding.parse_assembly(text, context) as module:
        for other in others:
            module.link_in(binding.parse_assembly(other, context))
        module.triple, module.data_layout = processor.triple, str(machine.target_data)
        module.verify()
        builder = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options())
        passes = binding.create_new_module_pass_manager()
        for name in _PASSES:
            getattr(passes, f"add_{name}_pass")()
        passes.run(module, builder)
        # llvmlite's `close` finds another base's empty `_dispose`, and leaks 100 KB.
        binding.NewPassManager._dispose(passes)
        passes.detach()
        yield module


def object_code(text: str, processor: Processor, others: Sequence[str] = ()) -> bytes:
    """The file also holds the code of the `others`."""

    def emit() -> bytes:
        with _optimised(text, processor, others) as module:
            return bytes(_machine(processor).emit_object(module))

    return _in_turn(emit)


def assembly(text: str, processor: Processor) -> str:
    def emit() -> str:
        with _optimised(text, processor) as module:
            return str(_machine(processor).emit_assembly(module))

    return _in_turn(emit)
