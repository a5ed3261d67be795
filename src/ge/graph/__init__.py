"""Graphs, nodes, tensors and their descriptions, as GE's Python API has them."""

from ge.graph.graph import Graph
from ge.graph.node import Node
from ge.graph.operator import Operator
from ge.graph.tensor import Tensor
from ge.graph.tensor_desc import Shape, TensorDesc
from ge.graph.types import DataType, DumpFormat, Format, Placement

__all__ = [
    "DataType",
    "DumpFormat",
    "Format",
    "Graph",
    "Node",
    "Operator",
    "Placement",
    "Shape",
    "Tensor",
    "TensorDesc",
]
