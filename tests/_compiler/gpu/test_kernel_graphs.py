"""ASCIR kernels and the special functions are formulas, so they need nothing of their own here."""

import numpy as np
import pytest
from ascir_cases import CASES, build, feeds
from support import assert_same, graph_of, random

import ge
from ge.ascir import Kernel
from ge.error import InputError, ShapeError
from ge.es import all as ops


@pytest.mark.parametrize(
    "name",
    ["load_unalign_pad", "gather_reduce_store", "fused_compare_gt_scalar_concat", "mat_mul"],
)
def test_a_graph_of_upstream(name):
    graph, sizes = build(CASES[name]), CASES[name]["sizes"]
    inputs = feeds(CASES[name], sizes)
    got, want = (ge.compile(graph, device=x).run(inputs, sizes) for x in ("cuda", "cpu"))
    assert_same(got, want, 1e-4)


def test_sizes_are_stated_or_solved_for():
    kernel = Kernel()
    half = kernel.axis("half", "n")
    x = kernel.buffer("x", [kernel.axis("whole", 2 * half.size)])
    kernel.output("y", x.load([half], [2], kernel.size("start")))
    model, x = ge.compile(kernel, device="cuda"), random(10)
    assert_same(model.run([x], {"start": 1}), x[1::2])
    with pytest.raises(InputError, match='size "start" does not follow'):
        model(x)
    with pytest.raises(ShapeError, match="reaches element 10 of a buffer of 10"):
        model.run([x], {"start": 2})


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the interpreter computes with NumPy
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_special_functions(dtype):
    unary = ops.Exp2, ops.Log2, ops.Log10, ops.Erfc, ops.Erfcx, ops.Lgamma, ops.Digamma
    x = np.append(random(60) * 6, [0, -2, np.inf, np.nan]).astype(dtype)
    graph = graph_of(lambda x: [*(f(x) for f in unary), ops.Hypot(x, 2), ops.Pow(abs(x), x)], x)
    got, want = (ge.compile(graph, device=device).run([x]) for device in ("cuda", "cpu"))
    assert_same(got, want, 20 * np.finfo(dtype).eps)
