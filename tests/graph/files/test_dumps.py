import os
import re

import numpy as np
import onnx
import pytest
from google.protobuf import text_format
from graph_samples import SAMPLES, control_flow
from support import assert_same, graph_of, random

import ge
from ge.error import FileError, InputError, ShapeError
from ge.es import all as ops
from ge.graph import DumpFormat, Graph
from ge.graph.files import encode_graph

READABLE = """\
graph("graph"):
  %input_0 : [#users=1] = Node[type=Data] (attrs = {index: 0})
  %Const_0 : [#users=1] = Node[type=Const] (attrs = {value: [0 1 2 ... 5 6 7]})
  %Add_1 : [#users=1] = Node[type=Add] (inputs = (x1=%input_0, x2=%Const_0))
  %Unpack_2 : [#users=2] = Node[type=Unpack] (inputs = (x=%Add_1), attrs = {num: 2, axis: 0})
  %ret : [#users=1] = get_element[node=%Unpack_2](0)
  %ret_1 : [#users=1] = get_element[node=%Unpack_2](1)

  return (output_0=%ret, output_1=%ret_1)
"""
X = random(2, 8)


def small():
    return graph_of(lambda x: ops.Unpack(x + np.arange(8), 2, num=2), X)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dumped(folder="."):
    return sorted(re.sub(r"_\d{8}_graph_\d+", "", name) for name in os.listdir(folder))


def test_the_readable_form():
    assert str(small()) == small().dump_to_stream() == READABLE
    assert "cond: %cond, body: %step" in (text := str(control_flow()[0]))
    assert text.count("graph(") == 7


@pytest.mark.parametrize("sample", SAMPLES)
def test_the_onnx_form_has_every_node(sample):
    graph, _ = sample()
    model = text_format.Parse(graph.dump_to_stream(DumpFormat.kOnnx), onnx.ModelProto())
    want = [f"ge:{node.type}" for node in graph.get_direct_nodes()]
    assert [x.op_type for x in model.graph.node] == want + ["subgraph"] * len(graph.subgraphs)


def test_dump_to_file_names_files_as_ge_does():
    for form in DumpFormat:
        small().dump_to_file(format=form, suffix="a/b")
    assert dumped() == ["ge_onnx_a_b.pbtxt", "ge_proto_a_b.txt", "ge_readable_a_b.txt"]


def test_each_stage_is_dumped(tmp_path, monkeypatch):
    ge.compile(graph := small())  # a cached model is dumped too
    assert dumped() == []
    monkeypatch.setenv("DUMP_GE_GRAPH", "1")
    before, model = encode_graph(graph), ge.compile(graph)
    assert (len(dumped()), encode_graph(graph)) == (6, before)
    nodes = []
    for path in sorted(tmp_path.glob("ge_proto_*")):
        (stage := Graph()).load_from_air(path)
        nodes.append(stage.nodes["Add_1"])
    assert [node.get_output_desc(0).shape for node in nodes] == [[], [2, 8], [2, 8]]
    assert model.kernels[0].name in nodes[2].get_attr("_kernel_name")
    monkeypatch.delenv("DUMP_GE_GRAPH")
    assert_same(ge.compile(path).run([X]), model.run([X]), 0)


@pytest.mark.parametrize(
    ("level", "stages"),
    [("3", ["Build"]), ("4", ["PreRunBegin"]), ("Infer|Build", ["AfterInfershape", "Build"])],
)
def test_stages_formats_and_folder_can_be_chosen(tmp_path, monkeypatch, level, stages):
    settings = {"DUMP_GE_GRAPH": "2", "DUMP_GRAPH_LEVEL": level, "DUMP_GRAPH_FORMAT": "readable"}
    for name, value in (
        settings | {"DUMP_GRAPH_PATH": "my dumps", "ASCEND_WORK_PATH": "x"}
    ).items():
        monkeypatch.setenv(name, value)
    ge.compile(small())
    folder = tmp_path / f"my dumps/pid_{os.getpid()}_deviceid_0"
    assert dumped(folder) == [f"ge_readable_{stage}.txt" for stage in stages]


@pytest.mark.parametrize("detail", "23")
def test_a_dump_without_weights_does_not_compile(tmp_path, monkeypatch, detail):
    monkeypatch.setenv("DUMP_GE_GRAPH", detail)
    ge.compile(small())
    with pytest.raises(FileError, match="complete only with DUMP_GE_GRAPH=1"):
        ge.compile(min(tmp_path.glob("ge_proto_*")))


def test_a_graph_that_fails_to_compile_is_dumped_first(monkeypatch):
    monkeypatch.setenv("DUMP_GE_GRAPH", "1")
    with pytest.raises(ShapeError):
        ge.compile(graph_of(lambda x: x @ x, X))
    assert "ge_proto_PreRunBegin.txt" in dumped()


@pytest.mark.parametrize("variable", ["DUMP_GE_GRAPH", "DUMP_GRAPH_LEVEL", "DUMP_GRAPH_FORMAT"])
def test_a_bad_setting_is_refused(monkeypatch, variable):
    monkeypatch.setenv("DUMP_GE_GRAPH", "1")
    monkeypatch.setenv(variable, "yes")
    with pytest.raises(InputError, match=f'{variable}.*"yes"'):
        ge.compile(small())
