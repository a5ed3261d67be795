"""`ge.compile` of a module with example inputs."""

import pytest
import torch
from support import assert_same, random

import ge
from ge.error import InputError


class Scorer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 3)

    def forward(self, words, mask, scale=2.0):
        return (self.layer(words) * mask[..., :3]).sum(1) * scale


def test_the_users_names_for_sizes_are_kept():
    module, example, shape = Scorer(), torch.ones(1, 5, 4), ["batch", "tokens", 4]
    model = ge.compile(module, {"words": shape, "mask": shape}, example_inputs=(example, example))
    assert [*map(str, model.outputs)] == ["output_0: float32[batch, 3]"]
    words, mask = random(3, 2, 4), random(3, 2, 4, seed=1)
    want = module(torch.tensor(words), torch.tensor(mask)).detach().numpy()
    assert_same(model(mask=mask, words=words), want)

    sizes = {0: 2 * torch.export.Dim("half"), 1: torch.export.Dim("tokens")}
    examples = torch.ones(4, 5, 4), torch.ones(4, 5, 4)
    model = ge.compile(torch.export.export(module, examples, dynamic_shapes=[sizes] * 2))
    assert [each.shape for each in model.inputs] == [("2*half", "tokens", 4)] * 2


def test_examples_by_position_or_by_name():
    module, x = Scorer(), random(2, 5, 4)
    want = module(torch.tensor(x), torch.tensor(x), 3.0).detach().numpy()
    assert_same(ge.compile(module, (x, x, 3.0))(x, x), want)
    named = {"words": x, "mask": x, "scale": 3.0}
    assert_same(ge.compile(module, example_inputs=named)(x, x), want)
    with pytest.raises(InputError, match="needs example inputs"):
        ge.compile(module)
    with pytest.raises(InputError, match="missing a required argument: 'mask'"):
        ge.compile(module, example_inputs=x)
    with pytest.raises(InputError, match='there is no input "word"'):
        ge.compile(module, {"word": ["n", 5, 4]}, example_inputs=named)
