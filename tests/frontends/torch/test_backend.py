"""`torch.compile(backend="ge")` against eager mode: memory, parameters, sizes and fallback."""

import copy
import warnings

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from ge._runtime.model import Model
from ge.error import UnsupportedError
from ge.torch_backend import FallbackWarning


def test_inputs_of_any_layout_give_eager_values_and_strides(compiled):
    def function(*inputs):
        return [x * 2 + 1 for x in inputs]

    base = torch.randn(4, 6, 5, 2)
    inputs = [
        base.transpose(0, 2),
        base.contiguous(memory_format=torch.channels_last),
        base[1:, ::2],
        base[:1].expand(3, -1, -1, -1),
        base.bfloat16().mT,
        torch.randn(3, dtype=torch.complex64).conj().imag,
        base[:0],
        base[1, 1, 1, 1],
    ]
    assert_close(compiled(function)(*inputs), function(*inputs), check_stride=True)


def test_tensors_cross_without_copies(compiled, monkeypatch):
    seen, original = [], Model.run

    def run(model, inputs):
        seen.extend([*inputs, *(outputs := original(model, inputs))])
        return outputs

    monkeypatch.setattr(Model, "run", run)
    x = torch.randn(8, 5).T
    y = compiled(torch.exp)(x)
    assert [array.ctypes.data for array in seen] == [x.data_ptr(), y.data_ptr()]
    x.resize_(100)  # which `Tensor.numpy` would have forbidden


def test_mutated_inputs_that_overlap(compiled):
    def function(x, y):
        x[1:, ::2].mul_(3)
        y.add_(1)
        return x.sum(0)

    ours = torch.randn(4, 5)
    theirs = ours.clone()
    assert_close(compiled(function)(ours, ours[2]), function(theirs, theirs[2]))
    assert_close(ours, theirs)


def test_outputs_alias_as_in_eager_mode(compiled):
    def function(x):
        y = x + 1
        return y, y[1].unsqueeze(0), y.clone(), x.T

    x, twin = torch.zeros(3, 4), torch.zeros(3, 4)
    ours, theirs = compiled(function)(x), function(twin)
    for results in (ours, theirs):
        results[0].add_(1)
        results[3].sub_(5)
    assert_close((x, ours), (twin, theirs), check_stride=True)


def through_a_fused_optimiser(layer):
    layer.weight.grad = torch.ones_like(layer.weight)
    torch.optim.SGD([layer.weight], 0.5, fused=True).step()


CHANGES = {
    "in place": lambda layer: layer.weight.mul_(2),
    "replaced": lambda layer: setattr(layer, "weight", nn.Parameter(torch.randn(4, 5, 2))),
    "loaded": lambda layer: layer.load_state_dict(nn.Conv1d(5, 4, 2).state_dict()),
    "new data": lambda layer: setattr(layer.weight, "data", torch.randn(4, 5, 2)),
    "through data": lambda layer: layer.weight.data[-1, -1, -1].add_(1),
    "through NumPy": lambda layer: layer.weight.detach().numpy().sort(),
    "fused": through_a_fused_optimiser,
}


@pytest.mark.parametrize("freeze", [False, True])
@torch.no_grad()
def test_changed_parameters(compiled, models, freeze):
    layer, x = nn.Conv1d(5, 4, 2), torch.randn(3, 5, 60)
    function = compiled(layer, freeze=freeze)
    assert_close(function(x), layer(x))
    assert len(models[-1][1].inputs) == (2 if freeze else 3)
    for name, change in CHANGES.items():
        change(layer)
        for _ in range(2):
            assert_close(function(x), layer(x), msg=name)
    # Each frozen model comes with one that compares its weights.
    assert len(models) == (2 + 2 * len(CHANGES) if freeze else 1)


def test_frozen_statistics_in_inference_mode(compiled, models):
    with torch.inference_mode():
        layer, x = nn.BatchNorm1d(5).eval(), torch.randn(3, 5)
        function = compiled(layer, freeze=True)
        layer.bias[0] = torch.nan

        def gather_statistics():
            layer.train()(x + 5)
            layer.eval()

        for change in (list, gather_statistics, layer.weight.neg_, list):
            change()
            assert_close(function(x), layer(x), equal_nan=True)
    assert len(models) == 2 * 3


@torch.no_grad()
def test_only_the_weights_that_gain_are_frozen(compiled, models):
    plain, merged = nn.Linear(5, 4), nn.utils.parametrizations.weight_norm(nn.Linear(4, 3))
    network, x = nn.Sequential(plain, merged), torch.randn(2, 5)
    function = compiled(network, freeze=True)
    for weight in network.parameters():
        weight.data.add_(1)
        assert_close(function(x), network(x))
    assert [len(model.inputs) for _, model in models] == [2, 4] * 3


@torch.no_grad()
def test_frozen_modules_of_one_class_keep_their_own_weights(compiled, models):
    layers = [nn.Sequential(nn.Conv1d(5, 5, 2), nn.BatchNorm1d(5)) for _ in range(2)]
    twins, x = copy.deepcopy(layers), torch.randn(3, 5, 60)
    for layer, twin in 2 * list(zip(layers, twins, strict=True)):
        assert_close(compiled(layer, freeze=True)(x), twin(x))
        assert_close(layer.state_dict(), twin.state_dict())
    assert len(models) == 2 * 2


@torch.no_grad()
def test_three_lengths_compile_once(compiled, models):
    table, layer = nn.Embedding(20, 16), nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)

    def function(tokens, extra):
        x = table(tokens) + torch.arange(tokens.shape[1])[:, None] / tokens.shape[1]
        return functional.pad(layer.eval()(x)[:, 1:], (0, 0, extra, 0)), tokens.numel() + extra

    ours = compiled(function, dynamic=True)
    for length, extra in ((5, 3), (9, 4), (33, 7)):
        tokens = torch.randint(20, (2, length))
        assert_close(ours(tokens, extra), function(tokens, extra))
    assert len(models) == 1


def test_numbers_that_change_between_calls(compiled):
    def function(x, whole, fraction):
        return x * fraction + whole

    ours, x = compiled(function, dynamic=True), torch.randn(4)
    for numbers in ((3, 0.5), (-7, 2.25), (2**40, -1.0)):
        assert_close(ours(x, *numbers), function(x, *numbers))


def test_a_stride_that_is_an_argument_is_guarded(compiled, models):
    def function(x, stride):
        return functional.conv1d(x, torch.ones(1, 1, 2), stride=stride)

    ours, x = compiled(function, dynamic=True), torch.randn(1, 1, 9)
    for stride in (2, 3, 2):
        assert_close(ours(x, stride), function(x, stride))
    assert len(models) == 2


def test_sizes_that_depend_on_data(compiled):
    def function(x):
        return x[x > 0].exp(), torch.ones((x < 0).sum().item())

    x = torch.randn(9)
    assert_close(compiled(function)(x), function(x))


def with_unsupported(x):
    return torch.special.zeta(torch.special.zeta(x.abs() + 2, 1).mT + 1, 2) * 2


def test_an_unsupported_operator_runs_in_pytorch_with_one_warning(compiled, models):
    x, ours = torch.randn(3, 4), compiled(with_unsupported, strict=False)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FallbackWarning)
        for _ in range(2):
            assert_close(ours(x), with_unsupported(x))
    (warning,) = (each for each in caught if each.category is FallbackWarning)
    assert "aten.special_zeta" in str(warning.message)
    assert len(models) == 3


def test_strict_mode_refuses_it(compiled):
    with pytest.raises(RuntimeError, match=r"strict mode:\s+aten.special_zeta") as caught:
        compiled(with_unsupported)(torch.randn(3, 4))
    assert isinstance(caught.value.inner_exception, UnsupportedError)


def test_what_a_device_refuses_runs_in_pytorch(compiled, monkeypatch):
    import ge._api

    def choosy(graph, *rest, compile_=ge._api.compile):
        if any(node.type == "Tanh" for node in graph.nodes.values()):
            raise UnsupportedError("not here")
        return compile_(graph, *rest)

    monkeypatch.setattr(ge._api, "compile", choosy)
    x = torch.randn(5)
    with pytest.warns(FallbackWarning, match="aten.tanh.default runs in PyTorch: not here"):
        assert_close(compiled(lambda x: (x + 1).tanh() * 2, strict=False)(x), (x + 1).tanh() * 2)


def test_other_options_go_to_ge_compile(compiled, models):
    compiled(torch.neg, fusion=False, threads=1)(torch.ones(2))
    assert models[0][0][2:] == (1, "cpu", {"fusion": False})
    with pytest.raises(RuntimeError, match='there is no option "fussion"'):
        compiled(torch.abs, strict=False, fussion=False)(torch.ones(2))


def test_a_seed_gives_eager_s_random_numbers(compiled):
    def function(x):
        return functional.dropout(x.T.exp(), 0.3).T + torch.randn(x.shape) + torch.rand_like(x)

    x, results = torch.ones(6, 7), []
    for each in (compiled(function), function):
        torch.manual_seed(3)
        results.append([each(x), each(x)])
    assert_close(*results)


def test_an_index_out_of_range_is_an_error(compiled):
    with pytest.raises(RuntimeError, match="index 7 is out of range for size 5"):
        compiled(nn.Embedding(5, 3))(torch.tensor([1, 7]))


def test_types_promote_as_in_eager_mode(compiled):
    def function(whole, half, flags):
        return (
            [whole / 2, whole // -3, whole % -3, whole * 0.5, whole.sum(), whole > 1.5, whole**2],
            [half * 1e-6 * 1e6, half + half.float().sum(), half.mean(), half.to(torch.int8)],
            [
                flags + flags,
                flags * flags,
                flags.cumsum(0),
                flags.sum(),
                ~flags,
                flags & (whole > 0),
            ],
        )

    whole = torch.tensor(np.arange(-3, 4), dtype=torch.int16)
    inputs = whole, whole.half() * 9.5, whole % 2 == 0
    assert_close(compiled(function)(*inputs), function(*inputs))
