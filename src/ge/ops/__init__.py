"""One definition per operator, a file per family. Importing the package defines them all."""

from ge.ops import (
    activations,
    constants,
    control,
    elementwise,
    gathering,
    joining,
    logic,
    matmul,
    normalisation,
    reductions,
    slicing,
    views,
)
from ge.ops.definition import DEFINITIONS

__all__ = [
    "DEFINITIONS",
    "activations",
    "constants",
    "control",
    "elementwise",
    "gathering",
    "joining",
    "logic",
    "matmul",
    "normalisation",
    "reductions",
    "slicing",
    "views",
]
