"""The converters, by family. Importing a module registers its own."""

from ge.frontends.tensorflow import gates
from ge.frontends.tensorflow.operators import (
    arrays,
    checks,
    control,
    direct,
    layers,
    lists,
    sources,
)

__all__ = ["arrays", "checks", "control", "direct", "gates", "layers", "lists", "sources"]
