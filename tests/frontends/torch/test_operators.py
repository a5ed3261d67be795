"""Operators against eager mode on unusual input. `tools/torch_operators.py` tries all of them."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

TOOL = Path(__file__).parents[3] / "tools/torch_operators.py"


def test_a_slice_of_the_sweep():
    pytest.importorskip("expecttest")
    layers = ["max_pool1d", "adaptive_max_pool1d", "multi_margin_loss", "grid_sample"]
    names = ["remainder", "byte", "index_fill", "bucketize", "cdist", "_softmax_backward_data"]
    names += [f"nn.functional.{name}" for name in layers]
    command = [sys.executable, TOOL, *names, "--inputs", "edges", "--samples", "1"]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert len(re.findall("^(pass|precise) ", finished.stdout, re.MULTILINE)) == len(names)


def test_mixed_types_give_eager_s_types(compiled):
    def function(half, single, double):
        return [
            *(functional.huber_loss(single, double), functional.soft_margin_loss(half, single)),
            functional.binary_cross_entropy(single, single, double, reduction="none"),
            *torch.native_layer_norm(half + 100, [3], single[0], None, 1e-5),
            torch.normal(single, double * 0),
        ]

    inputs = [torch.rand(4, 3).half().to(x) for x in (torch.half, torch.float, torch.double)]
    inputs[0] = (inputs[0] * 16).round()
    assert_close(compiled(function)(*inputs), function(*inputs))


def test_a_nan_reaches_the_gradients_that_it_does_in_eager_mode(compiled):
    def function(x, weight):
        classes = functional.nll_loss(x[1:], torch.tensor([0, 1]), weight)
        return classes + functional.smooth_l1_loss(x[0], torch.zeros(3))

    x, weight = torch.randn(3, 3), torch.tensor([1, 2, torch.nan])
    x[0, 0] = torch.nan
    x.requires_grad_()
    results = [torch.autograd.grad(each(x, weight), x) for each in (compiled(function), function)]
    assert_close(*results, equal_nan=True)


def test_a_row_of_labels_ends_at_its_first_minus_one(compiled):
    x = torch.randn(3, 4, requires_grad=True)
    labels = torch.tensor([[3, 1, -1, 0], [-1, 2, 2, 2], [0, 1, 2, 2]])
    results = [
        (loss := each(x, labels), torch.autograd.grad(loss, x))
        for each in (compiled(functional.multilabel_margin_loss), functional.multilabel_margin_loss)
    ]
    assert_close(*results)
