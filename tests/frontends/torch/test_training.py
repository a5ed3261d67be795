"""Backward graphs."""

import copy

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


def test_twenty_steps_follow_eager_s_loss(compiled):
    network = nn.Sequential(
        *(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Dropout(0.2), nn.Linear(128, 4)),
    )
    images, labels = torch.randn(16, 3, 8, 8), torch.randint(4, (16,))

    def train(network, wrap):
        torch.manual_seed(1)
        optimiser = torch.optim.SGD(network.parameters(), 0.05, momentum=0.9)
        step = wrap(lambda: functional.cross_entropy(network(images), labels))
        losses = []
        for _ in range(20):
            optimiser.zero_grad()
            (loss := step()).backward()
            optimiser.step()
            losses.append(loss.item())
        return losses, network.state_dict()

    ours, theirs = train(copy.deepcopy(network), compiled), train(network, lambda step: step)
    assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    assert ours[0][-1] < ours[0][0] / 4


CASES = {
    "grouped convolution": (
        lambda x, w: functional.conv2d(x, w, None, (2, 3), (1, 2), (2, 1), 2),
        [(2, 4, 9, 8), (6, 2, 3, 2)],
    ),
    "transposed convolution": (
        lambda x, w: functional.conv_transpose1d(x, w, None, 3, 1, 2, 2),
        [(2, 4, 5), (4, 3, 4)],
    ),
    "pools": (
        lambda x: functional.avg_pool2d(
            functional.max_pool2d(x, 3, 2, 1, 1, True), 2, 2, 1, True, False
        ),
        [(2, 9, 8)],
    ),
    "attention": (
        lambda *x: functional.scaled_dot_product_attention(*x, is_causal=True, enable_gqa=True),
        [(2, 4, 5, 8), (2, 2, 7, 8), (2, 2, 7, 8)],
    ),
    "embedding": (
        lambda table: functional.layer_norm(
            functional.embedding(torch.arange(9) % 4, table, 1), [6]
        ),
        [(5, 6)],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_gradients(compiled, name):
    function, shapes = CASES[name]
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    ours, theirs = compiled(function)(*inputs), function(*inputs)
    weights = torch.randn_like(theirs)
    found = [(y, torch.autograd.grad(y, inputs, weights)) for y in (ours, theirs)]
    assert_close(*found, atol=1e-4, rtol=1e-4)


def test_a_checkpoint_draws_the_same_numbers_again(compiled):
    def block(x):
        x = functional.dropout(functional.scaled_dot_product_attention(x, x, x), 0.4)
        return (x * torch.randn_like(x)).tanh()

    def function(x):
        x = functional.dropout(checkpoint(block, x, use_reentrant=False), 0.2)
        return checkpoint(functional.dropout, x, use_reentrant=True)

    results, given = [], torch.randn(2, 3, 5, 4)
    for each in (compiled(function), function):
        torch.manual_seed(1)
        (y := each(x := given.clone().requires_grad_())).sum().backward()
        results.append([y, x.grad, torch.rand(3)])
    assert_close(*results, atol=1e-4, rtol=1e-4)


def test_symbolic_sizes_reach_the_backward_graph(compiled, models):
    layer = nn.Linear(6, 4)
    ours = compiled(lambda x: layer(x).tanh().mean(1), dynamic=True)
    for shape in ((2, 3, 6), (5, 7, 6)):
        x = torch.randn(shape, requires_grad=True)
        results = ours(x).mul_(2), layer(x).tanh().mean(1) * 2
        assert_close(*(torch.autograd.grad(y.sum(), [x, layer.weight]) for y in results))
    assert len(models) == 2


def test_what_a_backward_graph_gets_need_not_be_as_it_was_traced(compiled):
    def gradient(function, loss, hook=torch.clone):
        x = torch.ones(1, requires_grad=True)
        with torch.autograd.graph.saved_tensors_hooks(torch.clone, hook):
            y = function(x)
        loss(y).backward()
        return x.grad

    def negating(y):
        return (torch.complex(torch.ones(1), y).conj() * (1 + 3j)).real

    def freed(x):
        x.untyped_storage().resize_(0)
        return x

    ours = compiled(torch.sin)
    for case in ([negating], [torch.sgn], [torch.sum, torch.Tensor.double]):
        assert_close(gradient(ours, *case), gradient(torch.sin, *case))
    with pytest.raises(RuntimeError, match="needs 4 bytes, but its storage was resized to 0"):
        gradient(ours, torch.sum, freed)
