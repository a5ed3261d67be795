"""What the tests under load share: graphs with state and loops, and children to try things in."""

import multiprocessing
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
from support import graph_of

import ge
from ge.es import GraphBuilder
from ge.es import all as es

PATIENCE = 120  # seconds, against hangs


def body(name, function):
    builder = GraphBuilder(name)
    return builder.build_and_reset(function(*builder.create_inputs(function.__code__.co_argcount)))


def counted_down(n):
    """Twice `n`, by a loop that never ends if `n` is negative."""
    going = body("going", lambda n, total: [es.NotEqual(n, 0)])
    step = body("step", lambda n, total: [n - 1, total + 2])
    return es.While([n, n * 0], 2, going, step)[1]


def summing(function):
    """A model of one integer, which adds `function` of it to a variable and gives the sum."""

    def build(n):
        total = n.get_owner_builder().create_variable(0, "total").set_shape([])
        return es.AssignAdd(total, es.Cast(function(n), dst_type=0))

    return ge.compile(graph_of(build, ([], "i8")))


def expect_scaling(factor):
    """Compile and run a tiny graph of its own for each factor."""
    model = ge.compile(graph_of(lambda x: x * factor, ([f"n{factor}"], "i8")))
    assert model(np.arange(3)).tolist() == [0, factor, 2 * factor]


def in_children(*functions, patience=PATIENCE):
    """Each runs in a forked process, and must return."""
    children = [multiprocessing.get_context("fork").Process(target=each) for each in functions]
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            for child in children:
                child.start()
        for child in children:
            child.join(patience)
        assert [child.exitcode for child in children] == [0] * len(children)
    finally:
        for child in children:
            if child.is_alive():
                child.kill()


def run_script(text, patience=PATIENCE):
    """In a new interpreter, which has this module's names."""
    command = [sys.executable, "-c", f"from trust.loads import *\n{text}"]
    places = (str(Path(file).parents[1]) for file in (__file__, ge.__file__))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(places)}
    return subprocess.run(
        command, capture_output=True, text=True, env=environment, timeout=patience
    )
