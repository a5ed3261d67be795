"""GE's `ge.onnx_plugin`: an ONNX operator as one node of a built-in or a custom operator."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from ge.graph import Operator

__all__ = ["OnnxNode", "OnnxPlugin", "onnx_plugin"]


@dataclass(frozen=True)
class OnnxNode:
    name: str
    origin_type: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attrs: Mapping[str, Any]


Parser: TypeAlias = Callable[[OnnxNode, Operator], None]


@dataclass(eq=False)
class OnnxPlugin:
    """Until it has a parser, ports go by position and attributes by name."""

    source: str
    domain: str
    opsets: tuple[int, ...]
    target: str
    parser: Parser | None = None

    @property
    def keys(self) -> list[str]:
        return [key_of(self.domain, opset, self.source) for opset in self.opsets]

    def parse_node(self, parser: Parser) -> Parser:
        if not callable(parser):
            raise TypeError(f"parse_node needs a function, not {parser!r}")
        if self.parser:
            raise ValueError(f"the plug-in for {self.source} has a parse_node already")
        for key in (key for key in self.keys if key in PLUGINS and PLUGINS[key].parser):
            raise ValueError(f"{key} is mapped to {PLUGINS[key].target} already")
        self.parser = parser
        PLUGINS.update(dict.fromkeys(self.keys, self))
        return parser


PLUGINS: dict[str, OnnxPlugin] = {}


def key_of(domain: str, opset: int, source: str) -> str:
    return f"{domain or 'ai.onnx'}::{opset}::{source}"


def onnx_plugin(*, source: str, domain: str, opsets: Collection[int], target: str) -> OnnxPlugin:
    """Map `source` to the operator `target`. It takes the place of a built-in converter."""
    for name, text in (("source", source), ("domain", domain), ("target", target)):
        if not isinstance(text, str) or not text or (name != "target" and "::" in text):
            raise TypeError(f'{name} must be a name without "::", not {text!r}')
    if not isinstance(opsets, Collection) or any(type(opset) is not int for opset in opsets):
        raise TypeError(f"opsets must be a collection of integers, not {opsets!r}")
    if min(opsets, default=0) < 1:
        raise ValueError(f"opsets must hold positive integers, not {opsets!r}")
    plugin = OnnxPlugin(source, domain, tuple(sorted(set(opsets))), target)
    PLUGINS.update({x: plugin for x in plugin.keys if x not in PLUGINS or not PLUGINS[x].parser})
    return plugin
