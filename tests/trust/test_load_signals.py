"""Ctrl-C arrives, changes nothing, and leaves everything usable. Each test has its own process."""

import functools
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same, graph_of, random
from trust.loads import PATIENCE, body, counted_down, expect_scaling, in_children, summing

import ge
from ge._compiler.cpu import llvm
from ge.custom_op import register_op, register_op_impl
from ge.es import all as es
from ge.runtime import TensorDesc


def in_a_child(test):
    @functools.wraps(test)
    def forked(**arguments):
        def child():
            signal.signal(signal.SIGINT, signal.default_int_handler)
            test(**arguments)

        in_children(child, patience=PATIENCE + arguments.get("count", 0))

    return forked


def send_soon(number, seconds=0.1):
    threading.Timer(seconds, os.kill, [os.getpid(), number]).start()


def expect_interruption(function, *arguments):
    with pytest.raises(KeyboardInterrupt):
        send_soon(signal.SIGINT)
        function(*arguments)


def nested(n):
    return es.For(0, 2, 1, [n], 1, body("each", lambda n: [counted_down(n)]))[0]


@pytest.mark.parametrize(("loop", "factor"), [(counted_down, 2), (nested, 4)])
@in_a_child
def test_an_endless_loop_is_interrupted(loop, factor, tmp_path):
    summing(loop).save(tmp_path / "loop.om")
    model = ge.load(tmp_path / "loop.om")
    for count in (1, 2):
        assert model(1) == count * factor
        expect_interruption(model, -1)


@in_a_child
def test_a_handler_runs_within_a_loop_and_may_end_it():
    model, seen = ge.compile(graph_of(counted_down, ([], "i8"))), []

    def handler(*_):
        seen.append(model(len(seen)))
        if len(seen) == 2:
            raise TimeoutError("too long")
        send_soon(signal.SIGALRM, 0)

    signal.signal(signal.SIGALRM, handler)
    with pytest.raises(TimeoutError, match="too long") as caught:
        send_soon(signal.SIGALRM)
        model(-1)
    assert seen == [0, 2] and caught.traceback[-1].name == "handler"


@in_a_child
def test_other_threads_are_not_interrupted():
    model = ge.compile(graph_of(counted_down, ([], "i8")))
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(model, 5_000_000)
        expect_interruption(model, -1)
        assert other.result() == 10_000_000


@in_a_child
def test_a_signal_during_a_kernel_before_a_python_operator():
    @register_op(op_type="Same")
    def same(x: TensorDesc) -> TensorDesc:
        return x

    @register_op_impl(op_type="Same")
    class Same:
        def execute(self, x):
            return x.numpy()

    model, x = ge.compile(graph_of(lambda x: same(x @ x), (["n", "n"], "f4"))), random(1000, 1000)
    for _ in range(2):
        expect_interruption(lambda: [model(x)[0, 0] for _ in iter(int, 1)])
    assert_same(model(np.eye(3, dtype="f4")), np.eye(3, dtype="f4"))


@in_a_child
def test_nothing_but_compiling_waits_for_llvm_and_that_is_interrupted():
    model, is_held, is_over = summing(lambda n: n), threading.Event(), threading.Event()

    def long_turn():
        is_held.set()
        is_over.wait()

    threading.Thread(target=llvm._in_turn, args=[long_turn], daemon=True).start()
    is_held.wait()
    assert model(3) == 3
    del model
    with pytest.raises(KeyboardInterrupt):
        send_soon(signal.SIGINT, 1)
        expect_scaling(2)
    is_over.set()
    expect_scaling(2)


@pytest.mark.parametrize("count", [8, pytest.param(100, marks=pytest.mark.long)])
@in_a_child
def test_compiling_is_interrupted_anywhere(count, cache):
    def work(number):
        x = random(number % 7 + 1, 9)
        model = ge.compile(graph_of(lambda x: es.Relu(x * number) + 1, (["n", 9], "f4")))
        assert_same(model(x), np.maximum(x * number, 0) + 1)

    work(0)
    started, swallowed, numbers = time.perf_counter(), [], iter(range(2, 10**6))
    work(1)
    seconds = time.perf_counter() - started
    sys.unraisablehook = swallowed.append  # Python drops what a finaliser raises
    for step in range(count):
        try:
            send_soon(signal.SIGINT, seconds * (step + 1) / count)
            while not swallowed:
                work(next(numbers))
            assert swallowed.pop().exc_type is KeyboardInterrupt
            print("swallowed")
        except KeyboardInterrupt:
            pass
    work(next(numbers))
    assert not list(cache.glob(".*"))
