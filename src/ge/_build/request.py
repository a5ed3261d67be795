"""A request: all that a piece of compiled code depends on, as one value."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ge._base.concurrency import cached_property
from ge._base.types import Array
from ge._build.cache import Digests
from ge._compiler.options import Options
from ge._runtime.executable import Facts
from ge._runtime.om.offline import OfflineModel
from ge._runtime.signature import TensorInfo
from ge.graph import Graph
from ge.graph.files import encode_graph
from ge.graph.files.encoding import without_labels
from ge.graph.loading import decode_graph

_MOST_INLINE_BYTES = 256


@dataclass(frozen=True)
class Request:
    """What to compile. `inputs` are the graph's own, then given optional ones, then variables."""

    source: StoredGraph
    inputs: tuple[TensorInfo, ...]
    options: Options
    facts: Facts = field(default_factory=Facts)


class StoredGraph:
    """A graph as the compiler reads it, and as a file holds it: encoded, with its large tensors
    set aside as `arrays` of bytes."""

    def __init__(self, graph: Graph, encoded: bytes, arrays: Sequence[Array]) -> None:
        self.graph, self.encoded, self.arrays = graph, encoded, arrays

    @classmethod
    def of_graph(cls, graph: Graph, metadata: Mapping[str, Any] | None = None) -> StoredGraph:
        arrays = list[Array]()
        positions: dict[tuple[int, int], int] = {}

        def set_aside(array: Array) -> int | None:
            if array.nbytes <= _MOST_INLINE_BYTES:
                return None
            flat = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
            if (key := (flat.ctypes.data, flat.size)) not in positions:
                positions[key] = len(arrays)
                arrays.append(flat)
            return positions[key]

        return cls(graph, encode_graph(graph, set_aside, metadata), arrays)

    @classmethod
    def of_model(cls, model: OfflineModel) -> StoredGraph:
        arrays = [model.tensor(position) for position in range(len(model.tensors))]
        return cls(decode_graph(model.graph, arrays.__getitem__), model.graph, arrays)

    @cached_property
    def digests(self) -> Digests:
        """Hashes for the cache key. They omit source locations, which do not affect the code."""
        return Digests(without_labels(self.encoded), [array.data for array in self.arrays])
