"""`interpolate` against eager mode's kernels."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.export import Dim, export
from torch.nn.functional import interpolate
from torch.testing import assert_close

import ge


def test_nearest_takes_eager_s_elements_at_every_size(compiled):
    """The CPU's two kernels disagree, and which one runs depends on the size and the layout."""

    def function(x, like):
        return [
            interpolate(x, scale_factor=(1.01, 2.01)),
            interpolate(x, like.shape, mode="nearest-exact"),
        ]

    ours, random = compiled(function, dynamic=True), np.random.default_rng(0)
    for height, width, *sizes in random.integers(5, 120, (60, 4)).tolist():
        x, like = torch.randn(2, 4, height, width), torch.empty(sizes)
        assert_close(ours(x, like), function(x, like), atol=0, rtol=0)
    x = torch.randn(1, 4, 90, 70).contiguous(memory_format=torch.channels_last)
    layer = nn.Upsample(scale_factor=(1.01, 2.01))
    assert_close(compiled(layer)(x), layer(x), atol=0, rtol=0, check_stride=True)


CASES = [
    ("nearest", (5, 4), {"scale_factor": (1.15, 2.0)}),
    ("linear", (9,), {"scale_factor": 1.1}),
    ("bicubic", (7, 5), {"size": (4, 11), "align_corners": True}),
    ("bilinear", (17, 5), {"scale_factor": (0.3, 1.1), "antialias": True}),
]


@pytest.mark.parametrize(("mode", "sizes", "options"), CASES)
def test_values_and_gradients(compiled, mode, sizes, options):
    def function(x):
        return interpolate(x, mode=mode, **options)

    ours, x = compiled(function), torch.randn(1, 2, *sizes, requires_grad=True)
    weights = torch.randn_like(function(x))
    results = [(y := each(x), torch.autograd.grad(y, x, weights)) for each in (ours, function)]
    assert_close(*results)
    x.data[0, 0, 1] = torch.inf
    assert_close(ours(x), function(x), equal_nan=True)


def test_bytes_round_as_in_eager_mode(compiled):
    def function(x):
        return [
            interpolate(x, (7, 19), mode=mode, antialias=smooths)
            for mode, smooths in (("bilinear", False), ("bicubic", True))
        ]

    x = torch.randint(256, (1, 3, 16, 11), dtype=torch.uint8)
    assert_close(compiled(function)(x), function(x))


def test_an_exported_program_serves_every_size():
    layer, sizes = nn.Upsample(scale_factor=(1.15, 2.0)), [{2: Dim.AUTO, 3: Dim.AUTO}]
    model = ge.compile(export(layer, (torch.ones(1, 2, 9, 7),), dynamic_shapes=sizes))
    for x in (torch.randn(1, 2, 5, 4), torch.randn(1, 2, 40, 70)):
        assert_close(torch.from_numpy(model(x.numpy())), layer(x))


def test_an_empty_batch(compiled):
    assert compiled(nn.Upsample(scale_factor=2))(torch.ones(0, 1, 2, 3)).shape == (0, 1, 4, 6)


def test_other_backends_keep_pytorch_s_rules(compiled):
    kernels = torch.ops.aten.upsample_nearest2d.vec.py_kernels
    before = dict(kernels)
    compiled(nn.Upsample(scale_factor=2))(torch.ones(1, 1, 2, 2))
    assert kernels == before
