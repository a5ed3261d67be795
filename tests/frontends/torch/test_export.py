"""`ge.compile` of the programs of `torch.export`."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn
from torch.export import Dim, export
from torch.nn import functional

import ge
from ge.error import FileError, UnsupportedError
from ge.frontends import read_graph


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def test_a_program_goes_through_every_kind_of_file(tmp_path):
    network = nn.Sequential(nn.Conv1d(3, 4, 3), nn.BatchNorm1d(4), nn.GELU(), nn.Linear(6, 2))
    module = Function(network).eval()
    program = export(module, (torch.randn(2, 3, 8),), dynamic_shapes=[{0: Dim("batch")}])
    torch.export.save(program, tmp_path / "network.pt2")
    read_graph(tmp_path / "network.pt2").save_to_air(tmp_path / "network.air")
    ge.compile(tmp_path / "network.air").save(tmp_path / "network.om")
    model = ge.load(tmp_path / "network.om")
    for batch in (1, 5):
        x = torch.randn(batch, 3, 8)
        np.testing.assert_allclose(model(x=x.numpy()), module(x).detach(), atol=1e-5)


def test_a_buffer_that_changes_is_a_variable():
    class Total(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.ones(3))

        def forward(self, x):
            before = self.total * 1
            self.total.add_(x)
            return {"before": before, "after": self.total + 0}

    model, x = ge.compile(export(Total(), (torch.ones(3),))), np.full(3, 2, np.float32)
    np.testing.assert_equal([model(x), model(x)], np.repeat([[[1], [3]], [[3], [5]]], 3, 2))


def assorted(x):
    ordered = x.flatten().sort().values
    written = x.clone()
    written[1:, ::2] = -1
    written.diagonal(1).mul_(2)
    return [
        written,
        *(x.unfold(1, 3, 2), x.diagonal(-1), (x + 1).as_strided((2, 3), (1, 2), 4)),
        x.view(2, 2, 7)[torch.tensor([1, -2]), :, torch.tensor([[0], [5]])],
        x.index_put((torch.tensor([1, 1]),), x[:2], accumulate=True),
        *(x.cumsum(1), *x.cummax(1), *x.median(0), *x.topk(2), x.var(0), x.norm(3, 1)),
        *(torch.searchsorted(ordered, x), torch.cdist(x, x, 1)),
        functional.pad(x[None], (2, -1, -1, 1), "reflect"),
        *functional.adaptive_max_pool2d(x[None], (3, 2), return_indices=True),
        functional.interpolate(x[None, None], (5, 9), mode="bilinear"),
    ]


def special(x):
    return [x.lgamma(), x.digamma(), x.erfc(), torch.special.erfcx(x), x.erfinv()]


MAGNITUDES = torch.cat(
    [torch.logspace(-6, 30, 50), torch.linspace(0, 9, 73), torch.tensor([torch.inf])]
)


@pytest.mark.parametrize(
    ("function", "x", "tolerance"),
    [
        (assorted, torch.randn(4, 7, generator=torch.Generator().manual_seed(0)), 1e-5),
        (special, torch.cat([MAGNITUDES, -MAGNITUDES]), 1e-9),
    ],
    ids=["assorted", "special"],
)
def test_operators(function, x, tolerance):
    results = ge.compile(export(Function(function), (x,)))(x.numpy())
    for number, (ours, theirs) in enumerate(zip(results, function(x.double()), strict=True)):
        expected = theirs.to(torch.from_numpy(ours).dtype)
        np.testing.assert_allclose(ours, expected, 1e-5, tolerance, err_msg=f"result {number}")


def test_one_error_names_all_that_is_unsupported():
    program = export(Function(lambda x: torch.special.zeta(x, 2).mode(0)[0] + 1), (torch.ones(3),))
    with pytest.raises(UnsupportedError, match=r"aten.special_zeta.*\n.*aten.mode"):
        ge.compile(program)
    with pytest.raises(UnsupportedError, match='user input mutation of "x"'):
        ge.compile(export(Function(lambda x: x.add_(1) * 2), (torch.ones(3),)))


def test_a_file_that_is_no_program(tmp_path):
    (tmp_path / "bad.pt2").write_bytes(b"nothing")
    with pytest.raises(FileError, match=r"bad\.pt2"):
        ge.compile(tmp_path / "bad.pt2")


def test_pytorch_is_imported_only_on_use():
    script = (
        "import sys, ge, ge._api; assert 'torch' not in sys.modules;"
        "sys.modules['torch'] = None; ge.compile('model.pt2')"
    )
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'anyge[torch]'" in finished.stderr.splitlines()[-1]
