"""The NEON tiles keep the multipliers busy in llvm-mca's models, which time nothing."""

import runpy
from pathlib import Path

import pytest

NEON = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/neon.py"))


@pytest.mark.skipif(not NEON["find_analyser"](), reason="it needs llvm-mca 17 or later")
@pytest.mark.parametrize("product", ["float32", "int8"])
def test_a_tile_is_within_15_percent_of_each_cores_peak(product):
    assert min(NEON["shares_of_peak"](product, NEON["find_analyser"]())) >= 0.85
