"""Object code comes from the cache of kernels, from worker processes or from the caller."""

import os
import sys

import numpy as np
import pytest
from support import assert_same, graph_of, random, request_for

import ge
from ge._build.pipeline import run_pipeline
from ge._compiler.cpu import objects
from ge._compiler.cpu.llvm_worker import Worker, can_start_workers
from ge._compiler.cpu.schedule import reuse
from ge.es import all as es

X = random(9, 40)


def layers(*widths, seed=0):
    def network(x):
        for rows, columns in zip([40, *widths], widths, strict=False):
            x = es.Tanh(es.MatMul(x, random(rows, columns, seed=seed), None))
        return x

    return graph_of(network, X)


@pytest.fixture
def made_here(monkeypatch):
    """The units that this process compiles. It remembers none from other tests."""
    texts, object_code = [], objects.object_code
    monkeypatch.setattr(objects, "_common", {})
    monkeypatch.setattr(objects, "object_code", lambda *x: texts.append(x[0]) or object_code(*x))
    return texts


@pytest.fixture
def workers(monkeypatch):
    started = []
    monkeypatch.setattr(objects, "Worker", lambda: started.append(Worker()) or started[-1])
    monkeypatch.setattr(objects, "default_threads", lambda: 3)
    monkeypatch.setattr(objects, "_TEXT_WORTH_A_WORKER", 1)
    return started


def code_of(graph):
    return run_pipeline(request_for(graph)).binary.code


def test_workers_make_the_same_code_and_end_with_the_compilation(made_here, workers, monkeypatch):
    shared, own = code_of(layers(16, 48, 30, 7)), len(made_here)
    assert len(workers) == 2
    assert all(worker._process.wait(30) is not None for worker in workers)
    monkeypatch.setattr(objects, "default_threads", lambda: 1)
    monkeypatch.setattr(objects, "_common", {})
    assert code_of(layers(16, 48, 30, 7)) == shared and len(workers) == 2
    assert own < len(made_here) - own


@pytest.mark.parametrize("program", ["exit 1", "echo rubbish", "printf N.; cat >/dev/null", None])
def test_a_worker_that_fails_only_costs_time(program, made_here, workers, monkeypatch, tmp_path):
    if program:
        (tmp_path / "python").write_text(f"#!/bin/sh\n{program}\n")
        (tmp_path / "python").chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    assert_same(ge.compile(layers(16))(X), np.tanh(X @ random(40, 16)))


def test_a_program_that_embeds_python_is_never_started_again(monkeypatch):
    assert can_start_workers()
    monkeypatch.setattr(sys, "executable", os.path.join("bin", "uwsgi"))
    assert not can_start_workers()


def test_an_edited_model_compiles_only_what_changed(cache, made_here, monkeypatch):
    monkeypatch.setattr(objects, "can_start_workers", lambda: False)
    off = {"fusion": False}
    ge.compile(layers(16, 48), options=off)
    made_here.clear()
    ge.compile(layers(16, 48, seed=1), options=off)
    assert not made_here
    ge.compile(layers(16, 48, 16), options=off)
    assert sum("define void @kernel" in text for text in made_here) == 1


def test_a_damaged_or_misplaced_object_is_made_again(cache, made_here):
    ge.compile(layers(16))
    first, *others = sorted((cache / "kernels").iterdir())
    others.pop().write_bytes(first.read_bytes())
    for path in (first, *others):
        path.write_bytes(path.read_bytes()[:-1] + b"?")
    assert_same(ge.compile(layers(16, seed=1))(X), np.tanh(X @ random(40, 16, seed=1)))


def test_equal_layers_are_scheduled_once_and_keep_their_own_weights(monkeypatch):
    calls, schedule_kernel = [], reuse.schedule_kernel
    monkeypatch.setattr(reuse, "schedule_kernel", lambda *x: calls.append(1) or schedule_kernel(*x))
    weights = [random(40, 40, seed=seed) / 6 for seed in range(6)]

    def network(x, tanh=es.Tanh):
        for weight in weights:
            x = tanh(x @ weight)
        return x

    model = ge.compile(graph_of(network, X), options={"fusion": False})
    assert len(calls) <= 3 and len(model.kernels) == 12
    assert_same(model(X), network(X, np.tanh))
