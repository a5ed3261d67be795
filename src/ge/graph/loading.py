"""A `Graph` from a file, or from the bytes that a model holds."""

from __future__ import annotations

from pathlib import Path

from ge.graph.files.air import read_air
from ge.graph.files.decoding import Decoder, parse_model
from ge.graph.files.reading import Fetch, Reader
from ge.graph.graph import Graph


def load_graph(path: Path) -> Graph:
    """The graph of an .air file or of a text dump, with its weights."""
    return read_air(path, Graph)


def decode_graph(data: bytes | memoryview, fetch: Fetch | None = None) -> Graph:
    """The graph of a `ModelDef`. `fetch` gives the bytes that were set aside under a number."""
    return Decoder(Graph, Reader(fetch)).model(parse_model(data))
