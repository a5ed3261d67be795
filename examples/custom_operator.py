"""An RMS norm in five lines, which fuses with its neighbours into one kernel."""

import numpy as np

import ge
from ge.es import GraphBuilder
from ge.es.all import Sigmoid
from ge.ops import Float, math, operator


@operator()
def MyRmsNorm(x: Float, gain: Float, *, epsilon: float = 1e-6) -> Float:
    """Scales each row of `x` to a root mean square of 1, and then by `gain`."""
    return x / math.sqrt((x * x).mean([-1], keepdims=True) + epsilon) * gain


random = np.random.default_rng(0)
gain = random.standard_normal(768, np.float32)

builder = GraphBuilder("block")
x = builder.create_input(0, name="x", shape=["tokens", 768])
skip = builder.create_input(1, name="skip", shape=["tokens", 768])
normal = MyRmsNorm(x + skip, gain, epsilon=1e-5)
print("MyRmsNorm gives", normal.dtype, normal.shape)
model = ge.compile(builder.build_and_reset([normal * Sigmoid(normal)]))
print(model.explain())
assert len(model.kernels) == 1

a, b = random.standard_normal((2, 100, 768), np.float32)
wanted = (a + b) / np.sqrt(np.mean((a + b) ** 2, -1, keepdims=True) + 1e-5) * gain
np.testing.assert_allclose(model(a, b), wanted / (1 + np.exp(-wanted)), 1e-4, 1e-5)
print("It agrees with NumPy.")
