"""Products whose right operand is an input, as a module's parameters are. Those that are larger
than the cache are packed in chunks."""

import numpy as np
import pytest

import ge
from ge._runtime.target import TARGETS
from ge.es import GraphBuilder
from ge.es import all as ops

torch = pytest.importorskip("torch")

RUNNABLE = [name for name, target in TARGETS.items() if target.runs_here()][:2]


def run(function, arrays, shapes, target):
    builder = GraphBuilder()
    inputs = [builder.create_input(n, shape=shape) for n, shape in enumerate(shapes)]
    graph = builder.build_and_reset([function(*inputs)])
    return ge.compile(graph, options={"target": target})(*arrays)


def normal(*shapes):
    random = np.random.default_rng(0)
    return [random.standard_normal(shape, np.float32) for shape in shapes]


@pytest.mark.parametrize("target", RUNNABLE)
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    ("rows", "depth", "columns"),
    [(13, 2002, 601), (7, 1009, 555), (300, 1100, 260), (5, 37, 70), ("rows", 1200, 300)],
)
def test_a_matrix(rows, depth, columns, transposed, target):
    shape = (columns, depth) if transposed else (depth, columns)
    x, weight = normal((9 if rows == "rows" else rows, depth), shape)
    y = run(
        lambda x, weight: ops.Relu(ops.MatMul(x, weight, transpose_x2=transposed)),
        [x, weight],
        [(rows, depth), shape],
        target,
    )
    expected = np.maximum(x.astype(float) @ (weight.T if transposed else weight), 0)
    np.testing.assert_allclose(y, expected, atol=1e-3)


@pytest.mark.parametrize("target", RUNNABLE)
@pytest.mark.parametrize(
    ("channels", "features", "groups"), [(330, 100, 1), (3, 20, 1), (12, 40, 2)]
)
def test_a_filter(channels, features, groups, target):
    arrays = normal((1, channels, 5, 6), (features, channels // groups, 3, 3))
    y = run(
        lambda x, weight: ops.Convolution(x, weight, pads=[1] * 4, groups=groups),
        arrays,
        [each.shape for each in arrays],
        target,
    )
    x, weight = (torch.from_numpy(each).double() for each in arrays)
    np.testing.assert_allclose(y, torch.conv2d(x, weight, padding=1, groups=groups), atol=1e-3)
