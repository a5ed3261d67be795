"""What generated code gets from this operating system."""

import _thread
import ctypes
import signal
import threading
import time

import numpy as np
import pytest
from support import assert_same, graph_of, random
from trust.loads import counted_down

import ge
from ge._base import system
from ge._runtime.context import Pool, Worker
from ge._runtime.threads import POOL


def library(name):
    return system.as_function(system.library_function(name))


def test_four_arguments_pass_in_and_out():
    seen = []
    callback = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 4)(lambda *words: seen.extend(words))
    words = [2**40 + n for n in range(4)]
    system.as_function(system.address_for_code(callback))(*map(ctypes.c_int64, words))
    assert seen == words


@pytest.mark.parametrize("clock", [4, 6])
def test_a_clock_gives_seconds_and_nanoseconds(clock):
    def now():
        library("clock_gettime")(clock, words := (ctypes.c_int64 * 2)())
        assert 0 <= words[1] < 10**9
        return words[0] + words[1] / 1e9

    began, first = time.perf_counter(), now()
    time.sleep(0.1)
    assert 0.08 < now() - first < time.perf_counter() - began + 0.02


def test_pages_are_zeroed_and_known_to_be_accessible():
    data, code = system.Pages(10), system.Pages.of_code(b"code")
    assert ctypes.string_at(data.address, 10) == bytes(10)
    assert system.is_accessible(data.address, writing=True)
    assert system.is_accessible(code.address, writing=False)
    assert not system.is_accessible(code.address, writing=True)
    assert not system.is_accessible(8, writing=False)


def test_workers_fall_asleep_and_are_woken():
    x, weight = random(256, 256), random(256, 256)
    model = ge.compile(graph_of(lambda x: x @ weight, x), threads=2)
    asleep = POOL._words[Pool.WORKERS + Worker.WORDS + Worker.ASLEEP :][:1]
    for _ in range(3):
        assert_same(model(x), x @ weight, 1e-3)
        until = time.monotonic() + 60
        while not asleep[0]:  # a run clears it, and only a worker that has woken sets it again
            assert time.monotonic() < until
            time.sleep(0.01)


def test_an_endless_loop_hears_an_interrupt(request):
    # A shell starts its background jobs with this signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    model = ge.compile(graph_of(counted_down, ([], np.int64)))
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, _thread.interrupt_main).start()
        model(-1)
    assert model(2) == 4
