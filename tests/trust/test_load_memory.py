"""Long use takes no more memory, mappings, descriptors or threads than short use."""

import ctypes
import gc
import os
import resource
import sys
from pathlib import Path

import numpy as np
import pytest
from support import graph_of
from trust.loads import body, counted_down, expect_scaling, in_children, summing

import ge
from ge.error import GeError, InputError
from ge.es import all as es

LIBC = ctypes.CDLL(None)
pytestmark = pytest.mark.skipif(not hasattr(LIBC, "mallinfo2"), reason="it asks glibc and /proc")


class Heap(ctypes.Structure):
    _fields_ = (("words", ctypes.c_size_t * 10),)


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def held():
    gc.collect()
    LIBC.mallinfo2.restype = Heap
    words = LIBC.mallinfo2().words
    return {
        "resident": resident_bytes(),
        "allocated": words[4] + words[7],
        "objects": sys.getallocatedblocks(),
        "mappings": len(Path("/proc/self/maps").read_text().splitlines()),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "threads": len(os.listdir("/proc/self/task")),
    }


def expect_flat(work, warm, count, each=0):
    """`each` is how many bytes a round may keep. The rest allows for pools and their like."""

    def child():
        gc.freeze()  # what other tests left is slow to search
        for number in range(warm):
            work(number)
        readings = [held()]
        for half in np.array_split(range(warm, warm + count), 2):
            for number in half.tolist():
                work(number)
            readings.append(held())
        gains = {name: np.diff([each[name] for each in readings]) for name in readings[0]}
        print(f"after {count} rounds:", {name: int(sum(gains[name])) for name in gains})
        # A leak shows in both halves. Python's table of interned strings grows by megabytes, once.
        growth = {name: 2 * min(gains[name]) for name in gains}
        most = {"resident": 2**24, "allocated": 2**19 + each * count, "objects": 2000}
        most |= {"mappings": 20, "descriptors": 0, "threads": 1}
        assert all(growth[name] <= most[name] for name in growth), growth

    in_children(child, patience=120 + count)


@pytest.mark.parametrize("count", [4000, pytest.param(100_000, marks=pytest.mark.long)])
def test_runs(count):
    x, total = np.arange(20_000), summing(counted_down)
    sized = ge.compile(graph_of(lambda x, i: [x * 2, x[i]], (["n"], "i8"), ([], "i8")), threads=3)

    def work(number):
        size = 20_000 - number * 37 % 19_999  # more shapes than are remembered
        assert sized(x[:size], 1)[0][-1] == 2 * size - 2 and total(1) == 2 * number + 2
        try:
            sized(x[:5], 5)
        except InputError:
            return
        raise AssertionError("the index is out of range")

    # The pool of outputs holds up to 32 blocks.
    expect_flat(work, 1000, count, each=32 * x.nbytes // count)


@pytest.mark.parametrize("count", [15, pytest.param(1000, marks=pytest.mark.long)])
def test_compiling_and_dropping(count):
    # llvmlite gives no way to free the 1.5 KB of callbacks of the pass builder of each unit.
    expect_flat(lambda number: expect_scaling(number + 2), 3 + count // 50, count, each=6000)


@pytest.mark.parametrize("count", [300, pytest.param(10_000, marks=pytest.mark.long)])
def test_loading_and_dropping(count, tmp_path):
    ge.compile(graph_of(counted_down, ([], "i8"))).save(path := tmp_path / "model.om")
    expect_flat(lambda number: ge.load(path)(3), 5, count)


def doubling(x, n):
    return es.For(0, n, 1, [x], 1, body("each", lambda x: [es.ConcatD([x, x], concat_dim=0)]))[0]


def test_memory_that_cannot_be_had_is_an_error():
    filled = ge.compile(graph_of(lambda n: es.Fill(n, 1), ([1], "i8")))
    outer = ge.compile(graph_of(lambda x: es.Unsqueeze(x, axes=[1]) * x, (["n"], "i1")))
    growing = ge.compile(graph_of(doubling, ([1], "i1"), ([], "i8")), threads=1)

    def child():
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**26, resource.RLIM_INFINITY))
        for call in (
            lambda: filled([2**40]),
            lambda: outer(np.zeros(2**20, "i1")),
            lambda: growing([1], 40),
        ):
            with pytest.raises(GeError, match="there is not enough memory for"):
                call()
        assert filled([2]).tolist() == growing([1], 1).tolist() == [1, 1]
        assert outer([3]).tolist() == [[9]]

    in_children(child)


@pytest.mark.parametrize("huge_calls", [1, 3])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: es.ReduceMax(es.Cumsum(es.Tile(x, [1, 1024]), 0), [0]),
        lambda x: es.Tile(x, [1, 1024]),
        lambda x: es.Fill(es.Cast(es.ReduceSum(x, [0]) * 1024, dst_type=np.int64), 1.0),
    ],
    ids=["arena", "output", "sized by data"],
)
def test_the_memory_of_rare_huge_calls_is_given_back(function, huge_calls):
    model = ge.compile(graph_of(function, (["n", 1], "f4")))
    small, huge = np.ones((4, 1), np.float32), np.ones((20_000, 1), np.float32)
    model(small)
    before = resident_bytes()
    for _ in range(huge_calls):
        model(huge)
    if huge_calls > 1:
        assert resident_bytes() > before + 2**26, "calls that are all huge should keep their memory"
        for _ in range(100):
            model(small)
    assert resident_bytes() < before + 2**24
