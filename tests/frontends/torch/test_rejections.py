"""What eager mode rejects must raise, under `torch.compile` and in exported programs."""

import numpy as np
import pytest
import torch
from torch import nn, tensor
from torch.export import Dim, export
from torch.nn import functional
from torch.testing import assert_close

import ge
from ge.error import InputError, UnsupportedError
from ge.torch_backend import FallbackWarning

TABLE = torch.arange(12.0).view(3, 4) / 12
GOOD, NEGATIVE = tensor([1, 0, 2]), tensor([1, -1, 2])


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def asserted(x, y):
    torch._assert_async((y >= 0).all(), "no negative numbers")
    return x + 1


# Each takes TABLE and a vector. Then come a vector that it accepts, and one that it rejects.
CASES = {
    "assertion": (asserted, GOOD, NEGATIVE),
    "cross entropy": (functional.cross_entropy, tensor([1, -100, 3]), NEGATIVE),
    "binary cross entropy": (
        lambda x, y: functional.binary_cross_entropy(x[:, 0], y),
        tensor([0.0, 1, 0.5]),
        tensor([0.0, 255, 0]),
    ),
    "margin": (functional.multi_margin_loss, GOOD, NEGATIVE),
    "labels past the end": (
        lambda x, y: functional.multilabel_margin_loss(x[:, 0], y),
        NEGATIVE,
        tensor([1, -1, 3]),
    ),
    "one hot": (lambda x, y: functional.one_hot(y, 4) * x, GOOD, NEGATIVE),
    "unused embedding": (lambda x, y: functional.embedding(y, x)[0] * 2, GOOD, NEGATIVE),
    "unused index": (lambda x, y: x[y][0] * 2, NEGATIVE, tensor([1, -4, 2])),
    "gather": (lambda x, y: x.gather(1, y[:, None]), GOOD, NEGATIVE),
    "scatter": (lambda x, y: x.scatter(1, y[:, None], 7.0), GOOD, NEGATIVE),
    "index_add": (lambda x, y: x.index_add(0, y, x), GOOD, NEGATIVE),
    "unpool": (
        lambda x, y: functional.max_unpool1d(x.T[:2], y.expand(2, 3), 2),
        GOOD,
        tensor([1, -1, 2]),
    ),
    "offsets": (lambda x, y: functional.embedding_bag(y * 0, x, y), tensor([0, 1, 3]), GOOD),
    "repeats": (lambda x, y: x.repeat_interleave(y, 0, output_size=3), GOOD, tensor([1, 1, 2])),
    "quantile": (lambda x, y: x.quantile(y), tensor([0.3, 1]), tensor([0.3, torch.nan])),
    "quotient": (lambda x, y: 7 // y, NEGATIVE, GOOD),
    "remainder": (lambda x, y: y.fmod(y.flip(0)), NEGATIVE, GOOD),
}


@pytest.mark.parametrize("is_exported", [False, True])
def test_bad_elements_raise(compiled, is_exported):
    """One model holds all of the cases, and each call spoils the input of one."""
    functions, good, bad = zip(*CASES.values(), strict=True)
    good = [x.clone() for x in good]  # tracing would take equal tensors for one input

    def together(x, *vectors):
        return [function(x, vector) for function, vector in zip(functions, vectors, strict=True)]

    def exported(*inputs):
        return [tensor(y) for y in model(*(x.numpy() for x in inputs))]

    model = ge.compile(export(Function(together), (TABLE, *good))) if is_exported else None
    ours = exported if is_exported else compiled(together)
    for n, name in enumerate(CASES):
        assert_close(ours(TABLE, *good), together(TABLE, *good), msg=name)
        for run in (together, ours):
            with pytest.raises((RuntimeError, IndexError)):
                run(TABLE, *good[:n], bad[n], *good[n + 1 :])


@pytest.mark.parametrize("name", ["cross entropy", "binary cross entropy"])
def test_they_raise_in_training_too(compiled, name):
    function, good, bad = CASES[name]
    ours, x = compiled(function), (TABLE + 0.01).requires_grad_()
    assert_close(*(torch.autograd.grad(each(x, good), x) for each in (ours, function)))
    with pytest.raises(RuntimeError, match=r"out of range|between 0 and 1"):
        ours(x, bad)


def test_types_that_eager_mode_rejects(compiled):
    inputs = TABLE.double(), TABLE[0]
    with pytest.raises(RuntimeError, match="same dtype"), pytest.warns(FallbackWarning):
        compiled(torch.mv, strict=False)(*inputs)
    with pytest.raises(UnsupportedError, match=r"aten.mv.*eager mode rejects it"):
        ge.compile(export(Function(torch.mv), inputs))
    with pytest.raises(RuntimeError, match=r"eager mode rejects it.*dtype"):
        compiled(torch.index_add)(TABLE, 0, GOOD.float(), TABLE)


def test_a_program_checks_the_numbers_that_it_reads():
    def function(x, count):
        torch._check((length := count.item()) >= 2)
        torch._check(length < x.shape[0])
        torch.sym_constrain_range(length, max=7)
        return x[:length].sum()

    sizes = [({0: Dim.DYNAMIC}, None)]
    model = ge.compile(export(Function(function), (torch.ones(5), tensor(3)), dynamic_shapes=sizes))
    assert model(np.ones(9, np.float32), np.array(7)) == 7
    for size, count in ((9, 1), (9, 8), (4, 4)):
        with pytest.raises(InputError, match=r"assertion failed|at most 7"):
            model(np.ones(size, np.float32), np.array(count))


class Related(nn.Module):
    def forward(self, x, pair, *, z):
        torch._check(z.shape[0] != 5)
        return x.sum() + pair[0].sum() + pair[1].sum() + (z.sum() if z.shape[0] % 3 else 0)


@pytest.mark.parametrize("strict", [False, True])
def test_a_program_checks_the_sizes_that_pytorch_does(tmp_path, strict):
    def inputs(sizes):
        x, first, second, z = map(torch.ones, sizes)
        return (x, (first, second)), {"z": z}

    half = Dim("half", min=3, max=6)
    shapes = {"x": [2 * half], "pair": ([2 * half + 1], [half + 4]), "z": [Dim.DYNAMIC]}
    program = export(Related(), *inputs([8, 9, 8, 4]), dynamic_shapes=shapes, strict=strict)
    torch.export.save(program, tmp_path / "related.pt2")
    model, module = ge.compile(tmp_path / "related.pt2"), program.module()
    for sizes in ([6, 7, 7, 1], [12, 13, 10, 7]):
        assert model(*(np.ones(size, np.float32) for size in sizes)) == sum(sizes)
    for sizes in (
        *([4, 5, 6, 4], [14, 15, 11, 4]),
        *([8, 11, 8, 4], [8, 9, 9, 4], [9, 9, 8, 4]),
        *([8, 9, 8, 5], [8, 9, 8, 6]),
    ):
        with pytest.raises((AssertionError, RuntimeError)):
            module(*inputs(sizes)[0], **inputs(sizes)[1])
        with pytest.raises(InputError, match="the program was exported for"):
            model(*(np.ones(size, np.float32) for size in sizes))
