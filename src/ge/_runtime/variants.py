"""Choosing the code for a call. Most models have one binary, which serves every call.

The others have *variants*, chosen by a decision tree of questions about the call: its ranks, the
value of an axis, which branch it takes. Each node is compiled when a call first reaches it.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from ge._base.concurrency import lock_freed_by_fork
from ge._runtime.signature import KernelInfo, TensorInfo, unequal_symbols
from ge.error import ShapeError

if TYPE_CHECKING:
    from ge._base.types import Array

Further: TypeAlias = tuple[TensorInfo, ...]
"""The optional inputs and the variables that follow a graph's own inputs in one call."""
_Path: TypeAlias = tuple[Hashable, ...]

_MOST_VARIANTS = 32
_MOST_NODES = 512


class Code(Protocol):
    """What the compiler gives, for any device."""

    @property
    def inputs(self) -> tuple[TensorInfo, ...]: ...
    @property
    def outputs(self) -> tuple[TensorInfo, ...]: ...
    @property
    def kernels(self) -> tuple[KernelInfo, ...]: ...
    @property
    def explanation(self) -> str: ...


class Loaded(Protocol):
    """Code that is ready to run."""

    weight_bytes: int
    has_guessed: bool  # it assumed a rank, so a call that it refuses may suit a variant

    @property
    def compiled(self) -> Code: ...
    @property
    def symbols(self) -> Sequence[str]: ...
    @property
    def arena_bytes(self) -> int | None: ...
    def run(self, arrays: Sequence[Any], sizes: Mapping[str, int]) -> list[Any]: ...


@dataclass(frozen=True)
class Question:
    """A node of the decision tree. `ask` is a function of a call's arrays, or a probe to run."""

    ask: Callable[[Sequence[Array]], Hashable] | Code
    follow: Callable[..., Question | Code]  # compiles for an answer


@dataclass
class _Node:
    question: Question | None
    executable: Loaded | None  # the variant, or the question's probe
    last_use: int


class Variants:
    """A model's variants. A call whose variant exists never waits for another to compile."""

    def __init__(
        self,
        usual: Loaded | None,
        usual_further: Further,
        defaults: Iterable[TensorInfo],
        first_question: Callable[[Further], Question],
        load: Callable[[Code], Loaded],
    ) -> None:
        self.latest = self._usual = usual
        self._usual_further, self._first_question, self._load = usual_further, first_question, load
        self._first_shapes = {_kind(info): info.shape for info in (*usual_further, *defaults)}
        self._nodes: dict[_Path, _Node] = {}
        self._clock, self._lock = itertools.count(), lock_freed_by_fork()

    def run(
        self, further: Further, arrays: Sequence[Array], sizes: Mapping[str, int]
    ) -> tuple[Loaded, list[Array]]:
        """The code that served the call, and its results."""
        if (usual := self._usual) and further == self._usual_further:
            try:
                self.latest = usual
                return usual, usual.run(arrays, sizes)
            except ShapeError:
                shapes = [array.shape for array in arrays]
                if not (usual.has_guessed or unequal_symbols(usual.compiled.inputs, shapes)):
                    raise
        self.latest = variant = self.choose(tuple(map(self._generalised, further)), arrays, sizes)
        return variant, variant.run(arrays, sizes)

    def _generalised(self, info: TensorInfo) -> TensorInfo:
        """Make a size symbolic once it differs from the first seen, so one variant serves all."""
        first = self._first_shapes.setdefault(_kind(info), info.shape)
        pairs = enumerate(zip(info.shape or (), first or (), strict=True))
        return replace(
            info, shape=tuple(n if n == old else f"{info.name}.{i}" for i, (n, old) in pairs)
        )

    def choose(self, further: Further, arrays: Sequence[Array], sizes: Mapping[str, int]) -> Loaded:
        path, now = _Path([further]), next(self._clock)
        node = self._node(path, self._first_question, now)
        while question := node.question:
            if probe := node.executable:
                stated = {name: size for name, size in sizes.items() if name in probe.symbols}
                path += (probe.run(arrays, stated)[0].item(),)
            else:
                assert callable(question.ask)
                path += (question.ask(arrays),)
            node = self._node(path, question.follow, now)
        assert node.executable
        return node.executable

    def _node(self, path: _Path, follow: Callable[..., Question | Code], now: int) -> _Node:
        if (node := self._nodes.get(path)) is None:
            with self._lock:
                if (node := self._nodes.get(path)) is None:
                    node = self._loaded(follow(path[-1]))
                    self._make_room()
                    self._nodes[path] = node
        node.last_use = now
        return node

    def _loaded(self, found: Question | Code) -> _Node:
        if not isinstance(found, Question):
            return _Node(None, self._load(found), 0)
        return _Node(found, None if callable(found.ask) else self._load(found.ask), 0)

    def _make_room(self) -> None:
        nodes = self._nodes
        while (
            len(nodes) >= _MOST_NODES
            or sum(node.question is None for node in nodes.values()) >= _MOST_VARIANTS
        ):
            del nodes[min(nodes, key=lambda path: (nodes[path].last_use, -len(path)))]


def _kind(info: TensorInfo) -> Hashable:
    return info.name, info.dtype, len(info.shape or ())
