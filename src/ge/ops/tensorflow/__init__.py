"""TensorFlow's variants of our operators: what its CPU kernels reject, and their edge values."""

from ge.ops.tensorflow import arrays, layers, numbers

__all__ = ["arrays", "layers", "numbers"]
