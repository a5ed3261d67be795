"""The demo agrees with NumPy. Each other example is tested beside its feature."""

import runpy
from pathlib import Path

import numpy as np
from support import assert_same, random

import ge

ROOT = Path(__file__).parents[1]


def test_the_transformer_block_at_several_lengths():
    example = runpy.run_path(str(ROOT / "examples/transformer_block.py"))
    weights = example["make_weights"](np.random.default_rng(0))
    model = ge.compile(example["build_graph"](weights))
    for tokens in (1, 33, 300):
        x = random(tokens, example["WIDTH"])
        assert_same(model(x), example["with_numpy"](x, weights), 1e-4)
