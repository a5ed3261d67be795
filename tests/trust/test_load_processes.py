"""Forks, processes that share a cache, and the interpreter's exit."""

import itertools
import threading
import time
from contextlib import contextmanager
from functools import partial

import pytest
from support import graph_of, random
from trust.loads import counted_down, expect_scaling, in_children, run_script, summing

import ge
from ge.es import all as es


@contextmanager
def repeating(*functions):
    """Each over and over, on a thread of its own."""
    is_over = threading.Event()

    def repeat(function):
        while not is_over.is_set():
            function()

    threads = [threading.Thread(target=repeat, args=[each]) for each in functions]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        is_over.set()
        for thread in threads:
            thread.join()


@pytest.mark.parametrize("forks", [3, pytest.param(30, marks=pytest.mark.long)])
def test_a_fork_while_other_threads_run_and_compile(forks):
    x, counts = random(300, 300, dtype="i4"), itertools.count()
    shared, total = ge.compile(graph_of(lambda x: x @ x, x), threads=3), summing(counted_down)
    late = ge.compile(graph_of(lambda x, n: es.Tile(x, n), ([1], "i8"), ([1], "i8")))
    want = shared(x)

    def variant(count):
        assert late([7], [count]).tolist() == [7] * count

    def child():
        assert (shared(x) == want).all() and total(0) + 2 == total(1)
        variant(1)
        expect_scaling(5)

    variant(2)  # a module that another thread is importing would stay locked in the child
    expect_scaling(2)
    works = partial(shared, x), partial(total, 0), lambda: variant(next(counts) % 50)
    for _ in range(forks):
        with repeating(*works, lambda: expect_scaling(next(counts))):
            time.sleep(0.01 * (next(counts) % 10))
            in_children(child)


def test_processes_share_a_cache_that_is_too_small(cache, monkeypatch):
    monkeypatch.setenv("GE_CACHE_BYTES", "16000")

    def child():
        for factor in (2, 3, 2, 4, 5, 2):
            expect_scaling(factor)

    in_children(child, child)
    names = [path.name for path in cache.iterdir()]
    assert 0 < len(names) < 4 and all(name.endswith(".cached.om") for name in names)


def test_exit_while_daemon_threads_run_and_compile():
    done = run_script("""
import atexit, threading
from ge._compiler.cpu import llvm
from ge._runtime.target import find_target

def repeat(work):
    while True:
        work()

def last():
    expect_scaling(3)
    for work in (lambda: loop(-1), lambda: loop(1000), lambda: llvm.object_code(text, processor)):
        threading.Thread(target=repeat, args=[work], daemon=True).start()
    expect_scaling(4)
    print("at exit")

def outliving():
    threading.main_thread().join()
    expect_scaling(2)
    print("after the main thread")

loop, processor = ge.compile(graph_of(counted_down, ([], "i8"))), find_target().processor
text = "".join(f"define i64 @f{n}() {{ ret i64 {n} }}" for n in range(300))
atexit.register(last)
threading.Thread(target=outliving).start()
""")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == "after the main thread\nat exit\n"
