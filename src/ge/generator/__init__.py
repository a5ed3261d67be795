"""GE's model generator: offline models of graphs, of bundles and of single operators."""

from ge.generator.engines import EngineType
from ge.generator.generator import GeGenerator
from ge.generator.operator_files import read_single_operators
from ge.generator.operators import ABSENT, OperatorTensor, SingleOperator

__all__ = [
    "ABSENT",
    "EngineType",
    "GeGenerator",
    "OperatorTensor",
    "SingleOperator",
    "read_single_operators",
]
