import gpu_cases
import pytest
from fuzz.checking import check
from fuzz.steps import random_case
from support import assert_same

import ge


@pytest.mark.parametrize("name", gpu_cases.CASES)
def test_the_answers_are_those_of_the_cpu(name):
    graph, calls, kernels = gpu_cases.CASES[name]()
    model, reference = ge.compile(graph, device="cuda"), ge.compile(graph)
    assert len(model.kernels) <= (kernels or len(model.kernels)), model.explain()
    assert {kernel.engine for kernel in model.kernels} == {"cuda"}
    for inputs in calls:
        for got, want in zip(model.run(inputs), reference.run(inputs), strict=True):
            assert_same(got, want, 1e-4 if want.itemsize > 2 else 1e-2)


@pytest.mark.parametrize("seed", range(16))
def test_a_random_graph_agrees_with_numpy(seed):
    print(case := random_case(seed, ["arithmetic", "views"]))
    check(case.pruned(apart=""), device="cuda")
