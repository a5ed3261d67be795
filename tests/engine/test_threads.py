"""Results do not depend on threads, whether ours or the caller's."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import graph_of, random

import ge
from ge.error import InputError
from ge.es import all as es

WEIGHT = random(200, 200)


def network(x):
    hidden = es.SoftmaxV2(x @ WEIGHT)
    return [
        es.ReduceSum(hidden * x, [0, 1]),
        es.ReduceSum(x, [0]),
        hidden - es.ReduceMax(hidden, [0]),
    ]


def compiled(threads, shape=("rows", 200)):
    return ge.compile(graph_of(network, (shape, "f4")), threads=threads)


def bits(outputs):
    return [output.tobytes() for output in outputs]


@pytest.mark.parametrize("rows", [3000, "rows"])
def test_any_count_gives_the_same_bits(rows):
    x, models = random(3000, 200), [compiled(threads, (rows, 200)) for threads in (1, 2, 7)]
    want = bits(models[0](x))
    assert all(bits(model(x)) == want for model in models for _ in range(5))


@pytest.mark.parametrize("shape", [("rows", 200), None])
def test_concurrent_calls(shape):
    inputs, alone, shared = (
        [random(n, 200) for n in (1, 700, 33, 1500)],
        compiled(1),
        compiled(3, shape),
    )
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(shared.run, [[x] for x in inputs * 20]))
    assert list(map(bits, results)) == [bits(alone(x)) for x in inputs] * 20


def test_concurrent_compilation():
    def scaled(factor):
        return ge.compile(graph_of(lambda x: x * factor, (["n"], "i8")))([1, 2]).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(scaled, range(12))) == [[n, 2 * n] for n in range(12)]


def test_an_error_in_any_thread_reaches_only_its_caller():
    model = ge.compile(graph_of(lambda x, i: x[i], ([4], "i8"), (["n"], "i8")), threads=4)

    def attempt(position):
        indices = np.zeros(400_000, np.int64)
        indices[position] = position
        try:
            return model([1, 0, 0, 0], indices).sum()
        except InputError as error:
            return int(str(error).split("index ")[1].split()[0])

    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(attempt, [0, 9, 1, 200_001, 399_999] * 4))
    assert results == [400_000, 9, 399_999, 200_001, 399_999] * 4


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_runs_and_compiles():
    model, x = compiled(3), random(900, 200)
    want = bits(model(x))

    def child():
        assert bits(model(x)) == bits(compiled(2)(x)) == want

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0 and bits(model(x)) == want
