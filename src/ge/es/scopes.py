"""Thread-local scopes that add attributes or control edges to every node made inside them."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ge.es.tensor_holder import TensorHolder
from ge.graph.attributes import write_attribute
from ge.graph.checks import expect, expect_list


class _Scopes(threading.local):
    def __init__(self) -> None:
        self.attributes: dict[str, Any] = {}
        self.dependencies: list[TensorHolder] = []


active = _Scopes()


@contextmanager
def attr_scope(attr_maps: Mapping[str, object]) -> Iterator[None]:
    """Set each entry as an attribute of every node made inside. An inner scope wins."""
    outer, merged = active.attributes, dict(active.attributes)
    for key, value in expect(attr_maps, dict, "attr_maps").items():
        write_attribute(merged, key, value)
    active.attributes = merged
    try:
        yield
    finally:
        active.attributes = outer


@contextmanager
def control_dependency_scope(tensors: Sequence[TensorHolder]) -> Iterator[None]:
    """Run every node made inside after the producers of `tensors`."""
    added = [expect(x, TensorHolder, "each tensor") for x in expect_list(tensors, "tensors")]
    outer, active.dependencies = active.dependencies, [*active.dependencies, *added]
    try:
        yield
    finally:
        active.dependencies = outer
