"""Products on tensor cores, and tiles that fit a thread's registers."""

import math

import gpu_cases
import numpy as np
import pytest
from support import assert_same, graph_of, random, request_for

import ge
from ge._build.pipeline import run_pipeline
from ge._compiler.gpu.generate import Launch
from ge._compiler.gpu.run import kernels
from ge._compiler.gpu.schedule.steps import Total, every_value
from ge._compiler.gpu.schedule.sweeps import formulas_of
from ge.es import all as es


def product(*inputs, **options):
    def multiplied(a, b):
        return es.Cast(a, dst_type=np.dtype("f")) @ es.Cast(b, dst_type=np.dtype("f"))

    model = ge.compile(graph_of(multiplied, *inputs), device="cuda", options=options)
    (launch,) = (x for x in model._variants.latest.module.launches if x.schedule.products)
    return model(*inputs), launch.emitted(False).text


@pytest.mark.parametrize(
    ("options", "precision", "dots", "tolerance"),
    [
        ({}, "tf32", 3, 1e-6),
        ({"tf32": True}, "tf32", 1, 5e-3),
        ({"tensor_cores": False}, "ieee", 1, 1e-6),
    ],
)
def test_only_the_option_gives_up_digits(options, precision, dots, tolerance):
    a, b = abs(random(32, 64)), abs(random(64, 32))  # errors of one sign add up
    got, text = product(a, b, **options)
    assert text.count(f'input_precision="{precision}"') == dots
    np.testing.assert_allclose(got, a.astype(float) @ b, tolerance)


@pytest.mark.parametrize("types", ["ff", "fe", "ef", "ee"])
def test_a_split_product_keeps_infinities_and_nan(types):
    largest = np.finfo(np.float32).max
    numbers = [0, 1, -1.0001, 5000.7, 1e30, -1.0001e30, largest, -largest, np.inf, -np.inf, np.nan]
    a, b = np.zeros((len(numbers), 16), types[0]), np.zeros((16, len(numbers)), types[1])
    with np.errstate(all="ignore"):
        a[:, 3] = b[3] = numbers
        want = np.outer(np.float32(a[:, 3]), np.float32(b[3]))
    np.testing.assert_allclose(product(a, b)[0], want, 2e-6)


def test_without_tensor_cores_subnormal_numbers_count_in_full():
    a = np.full((16, 16), 3e-43, np.float32)
    assert_same(product(a, np.eye(16, dtype="f"), tensor_cores=False)[0], a, 0)


@pytest.mark.parametrize("width", [256, 1024, 4096])
def test_a_batch_of_one_has_no_larger_tiles_than_any_other(width):
    def layers(x, first, second):
        return es.SoftmaxV2(es.Relu(x @ first) @ second)

    inputs = [(shape, np.float32) for shape in ([1, width], [width, width], [width, width])]
    for launch in run_pipeline(
        request_for(graph_of(layers, *inputs), device="cuda")
    ).module.launches:
        tiling = launch.schedule.tiling
        for total in every_value(*formulas_of(launch.schedule.effects)):
            if isinstance(total, Total):
                elements = math.prod(tiling.blocks[x] for x in tiling.axes(total.term.variables))
                assert elements <= 16 * 32 * tiling.warps


@pytest.mark.parametrize(
    ("usages", "chosen"),
    [([(0, 101), (8, 50), (0, 100), (0, 10)], 2), ([(64, 10), (8, 10), (0, 101), (16, 10)], 1)],
)
def test_the_first_form_that_fits_is_chosen_or_else_the_one_that_spills_least(
    usages, chosen, monkeypatch
):
    monkeypatch.setattr(kernels, "compiled", lambda usage, *_: kernels.Cubin(None, 255, *usage))
    assert kernels.fitted(usages, kernels.Card(90, shared_bytes=100))[0] == chosen


@pytest.mark.parametrize(
    "name",
    ["add_layer_norm", "transpose_sub_abs", "attention_of_a_square_to_itself", "batch_of_one"],
)
def test_smaller_tiles_give_the_same_answers(name, monkeypatch):
    graph, (inputs,), _ = gpu_cases.CASES[name]()
    forms, want = Launch.forms, ge.compile(graph).run(inputs)
    monkeypatch.setattr(Launch, "forms", lambda *x: iter([*forms(*x)][-1:]))
    model = ge.compile(graph, device="cuda")
    assert any(len([*forms(x, False)]) > 1 for x in model._variants.latest.module.launches)
    assert_same(model.run(inputs), want, 1e-4)
