"""`ge.offline_compile`, used as GE's own examples use it."""

import copy

import numpy as np
import pytest
from support import assert_same, graph_of, random

import ge
from ge._compat.building import notices
from ge._runtime.om.offline import read_offline
from ge.building import OptionWarning
from ge.error import FileError, GeError, GraphError, InputError, ShapeError
from ge.es import GraphBuilder
from ge.es.all import Assign
from ge.graph import Tensor
from ge.offline_compile import (
    GraphWithOptions,
    ModelBuffer,
    build_finalize,
    build_initialize,
    build_model,
    bundle_build_model,
    bundle_save_model,
    save_model,
)

WEIGHTS = random(16, 16)


@pytest.fixture(autouse=True)
def initialised(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert build_initialize({}) is None
    yield
    assert build_finalize() is None


def layer():
    return graph_of(lambda x: x @ WEIGHTS, ([2, 16], "float32"))


def counter(name, writes, shape=None, dtype=None, value=None):
    builder = GraphBuilder(name)
    count = builder.create_variable(0, "count")
    if shape is not None:
        count.set_shape(shape)
    if dtype is not None:
        count.set_data_type(dtype)
    if value is not None:
        count.node.set_attr("value", Tensor(value))
    result = Assign(count, count + 1) if writes else count * 10
    return GraphWithOptions(builder.build_and_reset([result]))


def test_build_save_and_load(tmp_path, monkeypatch):
    monkeypatch.setattr(notices, "_noted", set())
    with pytest.warns(OptionWarning, match="Ascend910B1") as seen:
        build_initialize(global_options={"ge.socVersion": "Ascend910B1"})
    assert seen[0].filename == __file__
    buffer = build_model(graph=layer(), build_options={"input_format": "ND"})
    assert save_model(output_file="net.v1", model=buffer) is None
    assert buffer.length == buffer.get_length() == (tmp_path / "net.v1.om").stat().st_size
    assert read_offline("net.v1.om").metadata["requested_soc_version"] == "Ascend910B1"
    assert_same(ge.load("net.v1.om")(x := random(2, 16)), x @ WEIGHTS)


def test_build_options_override_global_ones_until_they_are_finalised(tmp_path):
    def signature(options=None):
        save_model(tmp_path / "net", build_model(layer(), options))
        (output,) = ge.load("net.om").outputs
        return output.shape[0], output.dtype

    build_initialize({"input_shape": "input_0:5,16", "ge.outputDatatype": "FP16"})
    assert signature() == (5, np.float16)
    assert signature({"ge.inputShape": "input_0:7,16"}) == (7, np.float16)
    build_finalize()
    assert signature() == (2, np.float32)


@pytest.mark.parametrize("mode", ["1", "2"])
def test_external_weights(tmp_path, mode):
    buffer = build_model(layer(), {"ge.externalWeight": mode})
    save_model("net", buffer)
    assert sum(x.stat().st_size for x in (tmp_path / "weight").iterdir()) >= WEIGHTS.nbytes
    assert_same(ge.load("net.om")(x := random(2, 16)), x @ WEIGHTS)


def test_an_unknown_key_warns_globally_and_fails_a_build():
    with pytest.warns(OptionWarning, match='is it "input_format"'):
        build_initialize({"input_fromat": "ND"})
    with pytest.raises(InputError, match=r'^BuildModel failed; E10001.*is it "input_format"'):
        build_model(layer(), {"input_fromat": "ND"})
    with pytest.raises(InputError, match=r"^BuildInitialize failed; E10001"):
        build_initialize({"log": "loud"})


def test_a_bundle_has_options_for_each_graph(tmp_path):
    graph = layer()
    members = [GraphWithOptions(graph), GraphWithOptions(graph, {"input_shape": "input_0:3,16"})]
    buffer = bundle_build_model(graph_with_options=members)
    assert bundle_save_model(output_file="both", model=buffer) is None
    assert buffer.length == (tmp_path / "both.om").stat().st_size
    for model, rows in zip(ge.load_bundle("both.om"), (2, 3), strict=True):
        assert_same(model(x := random(rows, 16)), x @ WEIGHTS)


@pytest.mark.parametrize(
    ("reader", "writer", "start"),
    [
        ({"shape": [1]}, {"shape": [1]}, np.float32([0])),
        ({"shape": [1]}, {"value": np.int32([5])}, np.int32([5])),
        ({}, {"shape": [1], "dtype": np.int32}, np.int32([0])),
        ({"dtype": np.int32}, {"shape": [1]}, np.int32([0])),
    ],
)
def test_a_bundle_shares_variables_whichever_model_runs_first(reader, writer, start):
    members = [counter("read", False, **reader), counter("write", True, **writer)]
    bundle_save_model("pair", bundle_build_model(members))
    read, write = ge.load_bundle("pair.om")
    assert_same([read(), write(), read()], [start * 10, start + 1, start * 10 + 10])
    assert not members[0].graph.find_node_by_name("count").has_attr("value")


@pytest.mark.parametrize(
    ("first", "second", "aspect"),
    [
        ({"shape": [1]}, {"shape": [2]}, r"shape \[1\]"),
        ({"dtype": np.int32}, {"value": np.float32([1])}, "type int32"),
        ({"value": np.float32([1])}, {"value": np.float32([2])}, "value"),
    ],
)
def test_variables_are_cross_checked(first, second, aspect):
    message = f'^BundleBuildModel failed; graph_count=2; .*"count" has one {aspect} in graph 0, "a"'
    with pytest.raises(GraphError, match=message):
        bundle_build_model([counter("a", False, **first), counter("b", True, **second)])


def test_a_failure_names_the_member():
    good = GraphWithOptions(layer())
    with pytest.raises(ShapeError, match='in graph 1, "graph"'):
        bundle_build_model([good, GraphWithOptions(layer(), {"input_shape": "input_0:2,3"})])
    with pytest.raises(InputError, match="one external_weight"):
        bundle_build_model([good, GraphWithOptions(layer(), {"external_weight": "1"})])


def test_saving_refuses_the_other_kind_and_bad_paths(tmp_path):
    single, bundle = build_model(layer()), bundle_build_model([GraphWithOptions(layer())] * 2)
    with pytest.raises(GeError, match=r"^SaveModel failed; output_file=a; .*bundle_save_model"):
        save_model("a", bundle)
    with pytest.raises(GeError, match=r"^BundleSaveModel failed; output_file=a; .*use save_model"):
        bundle_save_model("a", single)
    for path in ("", "folder/", "a\0b"):
        with pytest.raises(InputError, match="name of a file"):
            save_model(path, single)
    (tmp_path / "file").touch()
    with pytest.raises(FileError, match="cannot write"):
        save_model("file/a", single)
    assert [each.name for each in tmp_path.iterdir()] == ["file"]


def test_wrong_arguments():
    graph = layer()
    buffer = build_model(graph)
    for call in (
        lambda: build_initialize("options"),
        lambda: build_model("graph"),
        lambda: build_model(graph, {"log": 1}),
        lambda: GraphWithOptions("graph"),
        lambda: GraphWithOptions(graph, {"log": 1}),
        lambda: bundle_build_model(GraphWithOptions(graph)),
        lambda: bundle_build_model([graph, graph]),
        lambda: save_model(1, buffer),
        lambda: save_model("a", b"bytes"),
    ):
        with pytest.raises(TypeError):
            call()
    with pytest.raises(ValueError, match="at least two"):
        bundle_build_model([GraphWithOptions(graph)])
    for call in (ModelBuffer, lambda: copy.copy(buffer), lambda: copy.deepcopy(buffer)):
        with pytest.raises(RuntimeError):
            call()
