"""Upstream's test graphs, each compiled once and run at several sizes."""

import numpy as np
import pytest
from ascir_cases import CASES, build, feeds, reference
from support import assert_same

import ge

TOLERANCES = {"float16": 2e-3, "bfloat16": 1e-2}


@pytest.mark.parametrize("name", CASES)
def test_a_graph_of_upstream(name):
    case = CASES[name]
    model = ge.compile(build(case))
    for change in (0, -1, 3) if case["sizes"] else (0,):
        sizes = {symbol: max(1, size + change) for symbol, size in case["sizes"].items()}
        inputs = feeds(case, sizes)
        with np.errstate(all="ignore"):
            wanted = reference(case, inputs, sizes)
        for got, want in zip(model.run(inputs, sizes=sizes), wanted, strict=True):
            assert_same(got, want, TOLERANCES.get(want.dtype.name, 2e-5))
    # A long reduction with few results is split, so that threads can share it.
    assert len(model.kernels) <= len(case["outputs"]) + ("reduce" in name), model.explain()
