"""Graphs in GE's protobuf schema: as bytes, as .air files and as text dumps."""

from ge.graph.files.copying import copy_graph
from ge.graph.files.encoding import encode_graph

__all__ = ["copy_graph", "encode_graph"]
