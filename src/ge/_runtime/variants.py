"""Choosing the code for a call, where no single binary can serve every call.

The choice is a tree of questions about the call: its ranks, the value of an axis, which branch it
takes. Each node is compiled when a call first reaches it.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from ge._base.concurrency import lock_freed_by_fork

if TYPE_CHECKING:
    from ge._base.types import Array
    from ge._compiler.gpu.run.code import DeviceCode
    from ge._compiler.gpu.run.executable import DeviceExecutable
    from ge._runtime.executable import Compiled, Executable

Code: TypeAlias = "Compiled | DeviceCode"
Loaded: TypeAlias = "Executable | DeviceExecutable"
Path: TypeAlias = tuple[Hashable, ...]

_MOST_VARIANTS = 32
_MOST_NODES = 512


@dataclass(frozen=True)
class Question:
    """`ask` takes a call's arrays, or is a probe whose one output is the answer."""

    ask: Callable[[Sequence[Array]], Hashable] | Code
    follow: Callable[..., Question | Code]  # compiles for an answer


@dataclass
class _Node:
    question: Question | None
    executable: Loaded | None  # the variant, or the question's probe
    last_use: int


class Variants:
    """A call whose variant exists never waits for one that is being compiled."""

    def __init__(self, root: Question, load: Callable[[Code], Loaded]) -> None:
        self._load, self._clock, self._lock = load, itertools.count(), lock_freed_by_fork()
        self._root = _Node(root, None, 0)
        self._nodes: dict[Path, _Node] = {}

    def choose(self, arrays: Sequence[Array], sizes: Mapping[str, int]) -> Loaded:
        node, path, now = self._root, Path(), next(self._clock)
        while question := node.question:
            if probe := node.executable:
                stated = {name: size for name, size in sizes.items() if name in probe.symbols}
                path += (probe.run(arrays, stated)[0].item(),)
            else:
                assert callable(question.ask)
                path += (question.ask(arrays),)
            node = self._nodes.get(path) or self._compiled(question, path, now)
            node.last_use = now
        assert node.executable
        return node.executable

    def _compiled(self, question: Question, path: Path, now: int) -> _Node:
        with self._lock:
            if (node := self._nodes.get(path)) is None:
                if not isinstance(found := question.follow(path[-1]), Question):
                    node = _Node(None, self._load(found), now)
                else:
                    node = _Node(found, None if callable(found.ask) else self._load(found.ask), now)
                self._make_room()
                self._nodes[path] = node
            return node

    def _make_room(self) -> None:
        nodes = self._nodes
        while (
            len(nodes) >= _MOST_NODES
            or sum(node.question is None for node in nodes.values()) >= _MOST_VARIANTS
        ):
            del nodes[min(nodes, key=lambda path: (nodes[path].last_use, -len(path)))]
