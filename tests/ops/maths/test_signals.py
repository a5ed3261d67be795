"""Fourier transforms of lengths that no short factors make up."""

import numpy as np
import pytest
from support import assert_same, graph_of, random

import ge
from ge.es import all as ops


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("lengths", [[257], [2 * 1009], [100_003], [1, 2, 3, 16, 17, 400, 50_021]])
def test_a_transform_of_any_length(lengths, inverse):
    shape = [2, lengths[0] if len(lengths) == 1 else "n", 2]
    graph = graph_of(lambda x: ops.DFT(x, None, np.array(1), inverse=inverse), (shape, "f8"))
    model = ge.compile(graph)
    for length in lengths:
        x = random(2, length, 2, dtype="f8")
        want = (np.fft.ifft if inverse else np.fft.fft)(x[..., 0] + 1j * x[..., 1])
        assert_same(model(x), np.stack([want.real, want.imag], -1), 1e-9)
    assert model.arena_bytes < 2000 * length + 2**16  # far below the square of the length
