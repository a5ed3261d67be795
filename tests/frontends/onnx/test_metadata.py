"""What a file says of itself survives, and a model says which release made it."""

import subprocess
import sys
from importlib import metadata

import numpy as np
import onnx
import pytest
from support import onnx_model, random

import ge
from ge._runtime.om.offline import read_offline
from ge.error import ShapeError
from ge.frontends.onnx import import_model

NAMES = {"names": "{0: 'person', 1: 'vélo'}", "stride": "32"}


def test_metadata_survives_the_cache_and_each_file(tmp_path):
    source = onnx_model("g (float[n] x) => (float[n] y) { y = Relu(x) }")
    onnx.helper.set_model_props(source, NAMES)
    onnx.save(source, tmp_path / "m.onnx")
    import_model(source).save_to_air(str(tmp_path / "m.air"))
    ge.compile(source).save(tmp_path / "m.om")
    models = [ge.compile(tmp_path / name) for name in ("m.onnx", "m.onnx", "m.air")]
    assert [model.metadata for model in (*models, ge.load(tmp_path / "m.om"))] == [NAMES] * 4
    assert read_offline(tmp_path / "m.om").metadata["anyge_version"] == ge.__version__


def test_the_version():
    printed = subprocess.check_output([sys.executable, "-m", "ge", "--version"], text=True)
    assert printed.split() == ["anyge", ge.__version__] == ["anyge", metadata.version("anyge")]


def test_a_size_error_names_the_input():
    text = """g (float[n] a, float[n] b, float[n] c, float[batch, tokens] ids) => (y, z)
            <int64[1] zero = {0}> {
        length = Shape<start=1>(ids)  places = Slice(table, zero, length)  y = Add(ids, places)
        z = Sum(a, b, c) }"""
    source = onnx_model(text)
    source.graph.initializer.append(onnx.numpy_helper.from_array(random(512), "table"))
    problem = r'(?s)600 and 512.*\n  input "ids" has shape \[batch=1, tokens=600\]\n  input "a"'
    with pytest.raises(ShapeError, match=problem):
        ge.compile(source)(*[random(2)] * 3, np.zeros((1, 600), np.float32))
