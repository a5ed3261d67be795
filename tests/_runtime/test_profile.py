"""Profiles, their timelines, and the streams that those show."""

import json

import numpy as np
import pytest
from fences import run_fenced
from support import assert_same, graph_of, onnx_model, random

import ge
from ge.error import InputError, UnsupportedError
from ge.es import all as es

INPUTS = [random(3000 + 100 * n) for n in range(5)]


def branches(*inputs):
    chains = [es.Cumsum(es.Tanh(es.Cumsum(es.Sin(x), 0)), 0)[:3000] for x in inputs]
    return sum(chains[1:], chains[0])


def streams_in(profile):
    return {stream for _, stream, _, _ in profile.timeline}


def test_a_profile_counts_arithmetic_and_bytes():
    x, w = random(64, 512), random(512, 256)
    model = ge.compile(graph_of(lambda x: x @ w, (["rows", 512], "f4")))
    profile = model.profile([x], seconds=0)
    (kernel,) = profile.kernels
    assert (kernel.name, kernel.nodes, kernel.launches) == ("matmul_0", model.kernels[0].nodes, 1)
    nanoseconds = kernel.milliseconds * 1e6
    assert kernel.gigaflops * nanoseconds == pytest.approx(2 * 64 * 512 * 256)
    moved = x.nbytes + w.nbytes + 64 * 256 * 4
    assert kernel.gigabytes_per_second * nanoseconds == pytest.approx(moved)
    assert kernel.share_of_peak > 0 and "GFLOP/s" in str(profile)
    event, _ = json.loads(profile.trace())["traceEvents"]
    assert (event["name"], event["ph"], event["ts"]) == ("matmul_0", "X", 0)


def test_launches_in_a_loop_are_added_up():
    text = """g (int64 trips, float[9] x) => (float[9] y) {
        y = Loop(trips, "", x) <body = step (int64 i, bool on, float[9] a)
            => (bool go, float[9] b) {
            go = Identity(on)
            b = Tanh(a)
        }>
    }"""
    model = ge.compile(onnx_model(text))
    assert max(x.launches for x in model.profile([7, random(9)], seconds=0).kernels) == 7
    with pytest.raises(UnsupportedError, match="too long to profile"):
        model.profile([2**20 + 1, random(9)], seconds=0)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_streams_give_the_answer_of_one(threads):
    graph = graph_of(branches, *INPUTS)
    single = ge.compile(graph, threads=threads, options={"streams": False})
    model, want = ge.compile(graph, threads=threads), single.run(INPUTS)
    assert_same(run_fenced(model, INPUTS), want, 0)
    for _ in range(200):
        assert_same(model.run(INPUTS), want, 0)
    assert streams_in(model.profile(INPUTS, seconds=0)) > {0}
    assert streams_in(single.profile(INPUTS, seconds=0)) == {0}


def test_a_failure_in_a_stream_is_reported():
    def function(indices, *inputs):
        return branches(inputs[0][indices], *inputs[1:])

    indices = np.arange(3000)
    model = ge.compile(graph_of(function, indices, *INPUTS))
    with pytest.raises(InputError, match="index 3000 is out of range"):
        model(indices + 1, *INPUTS)
    assert_same(model(indices, *INPUTS), ge.compile(graph_of(branches, *INPUTS))(*INPUTS))


def test_a_switch_must_be_a_boolean():
    with pytest.raises(TypeError, match="streams"):
        ge.compile(graph_of(es.Relu, random(2)), options={"streams": "no"})
