"""Work that is not a formula: control flow, and procedures such as a sort.

To the compiler a call is a stage that needs all of its arguments in memory, followed by one stage
for each result. Nothing is fused across it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ge._base.concurrency import cached_property
from ge._base.symbolic import Shape
from ge._base.types import BOOL, DType
from ge._compiler.loops.stages import Stage, indices_over
from ge._compiler.loops.values import Load, Source, Value, literal


class Form(NamedTuple):
    shape: Shape
    dtype: DType


class Parameter(Source):
    """A callee's formal parameter. It lets the compiler rewrite the argument on its own."""

    def __init__(self, shape: Shape, dtype: DType, storage: DType) -> None:
        super().__init__(shape, dtype)
        self._storage = storage

    @classmethod
    def like(cls, source: Source) -> Parameter:
        return cls(source.shape, source.dtype, source.storage_type)

    @property
    def storage_type(self) -> DType:
        return self._storage


@dataclass(frozen=True, eq=False)
class Callee:
    name: str
    parameters: Sequence[Parameter]
    results: Sequence[Form]

    @property
    def is_in_place(self) -> bool:
        """Whether its result is an output of the model that lies in the memory of an input."""
        return False


@dataclass(frozen=True, eq=False)
class HostCall(Callee):
    """Python code that the runtime finds by `handler`, and configures with the JSON `details`."""

    handler: str
    title: str  # for errors
    details: Mapping[str, Any]


class Opaque(Stage):
    """A stage without a formula. Its body only gives it a type."""


class Call(Opaque):
    def __init__(self, callee: Callee, arguments: Sequence[Source]) -> None:
        super().__init__((), literal(False, BOOL))
        self.callee, self.arguments = callee, tuple(arguments)

    @cached_property
    def loads(self) -> list[Load]:
        return [Load(source, indices_over(source.shape)) for source in self.arguments]

    def rewritten(self, load: Callable[[Source, Shape], Value]) -> Stage:
        # A load from a one-element constant folds to a literal, so keep the old argument then.
        pairs = ((old, load(old.source, old.sizes)) for old in self.loads)
        arguments = [(new if isinstance(new, Load) else old).source for old, new in pairs]
        return Call(self.callee, arguments).named(self.nodes)


class Result(Opaque):
    def __init__(self, call: Call, position: int) -> None:
        shape, dtype = call.callee.results[position]
        super().__init__(shape, literal(0, dtype))
        self.call, self.position, self.nodes = call, position, call.nodes

    @property
    def storage_type(self) -> DType:
        return self.dtype if self.call.callee.is_in_place else super().storage_type

    @cached_property
    def loads(self) -> list[Load]:
        return [Load(self.call, ())]

    def rewritten(self, load: Callable[[Source, Shape], Value]) -> Stage:
        moved = load(self.call, ())
        assert isinstance(moved, Load) and isinstance(moved.source, Call)
        return Result(moved.source, self.position)
