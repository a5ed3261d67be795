"""Adds source locations, as in "built at model.py:41", to a model's error messages.

Cached code serves every caller with the same graph, wherever they built it. So it is compiled with
a placeholder, a *mark*, for each location, and the marks are filled in afterwards.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from dataclasses import replace

from ge._base.concurrency import cached_property
from ge._compiler.loops.requirements import escaped
from ge._runtime.executable import Compiled
from ge.graph import Graph, Node
from ge.ops.core.state import with_nested

_MARK = re.compile("(\n  |, )?(\0[0-9a-f]{16}\0)")


def mark_of(node: Node) -> str:
    names = repr((node.graph and node.graph.name, node.name)).encode()
    return f"\0{hashlib.blake2b(names, digest_size=8).hexdigest()}\0"


class Places:
    """Replaces marks by the source locations of one graph's nodes."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    @cached_property
    def _by_mark(self) -> dict[str, str]:
        return {mark_of(node): node.place for node in with_nested(self._graph.nodes.values())}

    def in_text(self, text: str, quote: Callable[[str], str] = str) -> str:
        def filled(mark: re.Match[str]) -> str:
            place = self._by_mark.get(mark[2])
            return (mark[1] or "") + quote(place) if place else ""

        return _MARK.sub(filled, text)

    def in_code(self, code: Compiled) -> Compiled:
        binary = code.binary
        failures = (x._replace(message=self.in_text(x.message, escaped)) for x in binary.failures)
        calls = ({**call, "title": self.in_text(call["title"])} for call in binary.host_calls)
        return replace(code, binary=replace(binary, failures=(*failures,), host_calls=(*calls,)))
