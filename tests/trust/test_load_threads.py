"""Results do not depend on threads, whether ours or the caller's."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import graph_of, random
from trust.loads import counted_down, expect_scaling, in_children, summing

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
    x, models = random(3000, 200), [compiled(threads, (rows, 200)) for threads in (1, 2, 7, 64)]
    want = bits(models[0](x))
    assert all(bits(model(x)) == want for model in models for _ in range(5))


@pytest.mark.parametrize("shape", [(700, 200), ("rows", 200), None])
def test_concurrent_calls(shape):
    sizes = [700] * 4 if shape == (700, 200) else (1, 700, 33, 1500)
    inputs = [random(n, 200, seed=seed) for seed, n in enumerate(sizes)]
    alone, shared = (
        compiled(1, (700, 200) if len({*sizes}) == 1 else ("rows", 200)),
        compiled(3, shape),
    )
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(shared.run, [[x] for x in inputs * 20]))
    assert list(map(bits, results)) == [bits(alone(x)) for x in inputs] * 20


def at_once(function, items):
    """On eight threads, which Python switches between as often as it can."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(function, items))
    finally:
        sys.setswitchinterval(interval)


def test_concurrent_loops():
    model, counts = ge.compile(graph_of(counted_down, ([], "i8"))), range(0, 20_000, 100)
    assert at_once(model, counts) == [2 * count for count in counts]


def test_concurrent_calls_take_turns_with_a_variable():
    assert sorted(at_once(summing(lambda n: n), [1] * 400)) == list(range(1, 401))


def test_concurrent_calls_compile_their_variants():
    model = ge.compile(graph_of(es.ReduceSum, ([3, 4, 5], "i8"), ([1], "i8")))
    x, axes = random(3, 4, 5, dtype="i8"), [0, 1, 2] * 30
    assert bits(at_once(lambda axis: model(x, [axis]), axes)) == bits(map(x.sum, axes))


def test_models_run_while_others_are_compiled_loaded_and_dropped(cache, tmp_path):
    x, models = random(700, 200), [compiled(2), compiled(5)]
    want = bits(models[0](x))
    models[0].save(path := tmp_path / "model.om")

    def work(number):
        expect_scaling(number % 6 + 2)  # some threads want the same entry of the cache
        assert bits(ge.load(path)(x)) == bits(models[number % 2](x)) == want

    at_once(work, range(16))


def test_idle_workers_use_no_time():
    def child():
        compiled(8)(random(3000, 200))
        for _ in range(20):  # on a busy machine, they need a while to fall asleep
            before = time.process_time()
            time.sleep(0.25)
            if time.process_time() - before < 0.0025:
                return
        raise AssertionError("they stay awake")

    in_children(child)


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


def test_a_forked_child_runs_and_compiles():
    model, x = compiled(3), random(900, 200)
    want = bits(model(x))

    def child():
        assert bits(model(x)) == bits(compiled(2)(x)) == want

    in_children(child)
    assert bits(model(x)) == want


def test_workers_take_on_the_floating_point_flags_of_their_caller():
    torch = pytest.importorskip("torch")
    graph, x = graph_of(es.Log, (["n"], "f4")), np.full(2_000_000, 1e-39, np.float32)
    one, two = ge.compile(graph, threads=1), ge.compile(graph, threads=2)
    answers = []
    for flushes in (False, True, False):
        torch.set_flush_denormal(flushes)
        try:
            answers.append(one(x).tobytes())
            assert all(two(x).tobytes() == answers[-1] for _ in range(10))
        finally:
            torch.set_flush_denormal(False)
    assert answers[0] == answers[2] != answers[1]
