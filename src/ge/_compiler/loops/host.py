"""Calls from a model back into Python, for operator definitions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ge._base.symbolic import Size
from ge._base.types import DType
from ge._compiler.loops.calls import Form, HostCall, Parameter
from ge._compiler.loops.program import current_program
from ge._compiler.loops.stages import Measured
from ge._compiler.loops.tensor import Tensor


def call_host(
    handler: str,
    details: Mapping[str, Any],
    arguments: Sequence[Tensor],
    results: Sequence[tuple[Sequence[Size | None], DType]],
) -> list[Tensor]:
    """A size of None is left to the handler. Calls run in the order in which they are made."""
    program = current_program()
    origin, program.must_run, program.decisions.calls_host = program.origin, True, True
    # A dummy size keeps the call alive: whatever defines a size is a root of the plan.
    defined = [Measured.fresh(origin.name)]

    def size_of(size: Size | None) -> Size:
        if size is None:
            defined.append(size := Measured.fresh(f"{origin.name}[{len(defined) - 1}]"))
        return size

    forms = [Form(tuple(map(size_of, shape)), dtype) for shape, dtype in results]
    sources = [argument.source for argument in arguments]
    title = f"{origin.title}, {origin.place}" if origin.place else origin.title
    callee = HostCall(
        "call_to_python", [*map(Parameter.like, sources)], forms, handler, title, details
    )
    return [Tensor(result) for result in program.call(callee, sources, defined)]
