"""A kernel is an ordinary graph: it is saved, loaded and cached like any other."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, graph_of, random

import ge
from ge.error import InputError, ShapeError
from ge.es.all import AscGraph
from ge.graph import Graph

ROOT = Path(__file__).parents[2]
EXAMPLE = runpy.run_path(str(ROOT / "examples/ascir_kernel.py"))

VERSION_1 = """{"version":1,"name":"k","sizes":["n","lag"],
"axes":[["all","n"],["half",["//",["+",["*",1,"n"],["*",-1,"lag"]],2]]],"nodes":[
{"name":"x","op":"Data","inputs":[],"attributes":{"index":0},
 "results":[{"dtype":"float32","axes":["all"]}],"place":""},
{"name":"load","op":"Load","inputs":[["x",0]],"attributes":{"offset":{"size":"lag"}},
 "results":[{"axes":["half"],"strides":[2]}],"place":""},
{"name":"relu","op":"LeakyRelu","inputs":[["load",0]],"attributes":{"negative_slope":0.5},
 "results":[{}],"place":"built at k.py:3"},
{"name":"store","op":"Store","inputs":[["relu",0]],"attributes":{},"results":[{}],"place":""},
{"name":"y","op":"Output","inputs":[["store",0]],"attributes":{"index":0},"results":[{}],"place":""}
]}"""


def test_the_example():
    EXAMPLE["main"]()


def test_the_manual_names_every_operator():
    page = (ROOT / "docs/reference/ascir.md").read_text(encoding="utf-8")
    assert [name for name in ge.ascir.ops.__all__ if not re.search(rf"\b{name}\b", page)] == []


def test_a_kernel_of_version_1_still_runs():
    x = random(9)
    model = ge.compile(graph_of(lambda x: AscGraph([x], 1, ascgraph=VERSION_1), x))
    assert_same(model.run([x], {"lag": 1}), np.maximum(x, x / 2)[1::2])


def test_air_om_and_the_cache(tmp_path, cache):
    EXAMPLE["terse"]().as_graph().save_to_air(tmp_path / "kernel.air")
    (graph := Graph()).load_from_air(tmp_path / "kernel.air")
    ge.compile(graph).save(tmp_path / "kernel.om")
    x = random(12)
    for model in (ge.load(tmp_path / "kernel.om"), ge.compile(graph)):
        assert_same(model.run([x], {"width": 3, "hop": 3}), x.reshape(4, 3).mean(1))
        with pytest.raises(InputError, match=r'size "hop" does not follow.*\n.*sizes=\{"hop"'):
            model.run([x], {"width": 3})
        with pytest.raises(ShapeError, match="a size is divided by 0"):
            model.run([x], {"width": 3, "hop": 0})
    assert any(cache.iterdir())
