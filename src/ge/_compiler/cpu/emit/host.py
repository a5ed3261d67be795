"""Code for a call to Python: `void host(words)`.

`words` has the call's number, then the address and the sizes of each argument and of each result.
Python writes the results' addresses, and those of their sizes that are -1. The code then copies
them.
"""

from __future__ import annotations

from typing import Any

from ge._base.types import INT64, UINT8
from ge._compiler.cpu.builder import Module
from ge._compiler.cpu.emit.blocks import Scope
from ge._compiler.cpu.emit.kernels import Job
from ge._compiler.cpu.emit.launching import recorded
from ge._compiler.cpu.storage import Transfer
from ge._compiler.loops.calls import HostCall
from ge._compiler.loops.values import Source
from ge._compiler.memory import stored_bytes


def host_calls(module: Module) -> list[dict[str, Any]]:
    """What the runtime must know of each host call. `Module.once` makes it one list per module."""
    return []


def emit_host_call(scope: Scope, step: Transfer, callee: HostCall) -> None:
    function, calls = scope.function, scope.function.module.once(host_calls)
    arguments, defined = step.call.arguments, scope.defined_by(step.call)
    scope.leave_if_failed()
    words = function.array(INT64, 1 + sum(1 + len(x.shape) for x in step.sources))
    words[0], starts, start = len(calls), {}, 1
    for position, source in enumerate(step.sources):
        starts[source] = start
        words[start] = scope.address(source) if position < len(arguments) else 0
        for word, size in enumerate(source.shape, start + 1):
            words[word] = -1 if size in defined else scope.size(size)
        start += 1 + len(source.shape)
    scope.check_overflow()
    job = function.array(INT64, Job.ARGUMENTS)
    job[Job.KERNEL], job[Job.OPERATIONS] = scope.storage.kernel_numbers[step.kernel], 0
    job[Job.BYTES] = 0
    with recorded(scope.context, job, function.constant(0)):
        function.call(function.pointer(scope.host(), INT64), words)
    scope.leave_if_failed()
    for result in step.results:
        for word, size in enumerate(result.shape, starts[result] + 1):
            if size in defined:
                scope.size.known[size] = words[word]
        scope.reserve(scope.block.slots[result], stored_bytes(result))
        given = function.pointer(words[starts[result]], UINT8)
        function.pointer(scope.address(result), UINT8).copy_from(
            given, scope.size(stored_bytes(result))
        )
    scope.check_requirements()
    calls.append(
        {"handler": callee.handler, "title": callee.title, "details": callee.details}
        | {"arguments": [*map(_described, arguments)], "results": [*map(_described, step.results)]}
    )


def _described(source: Source) -> list[Any]:
    return [source.dtype.name, source.storage_type.name, len(source.shape)]
