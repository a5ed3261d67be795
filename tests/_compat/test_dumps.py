"""Dumps of tensors, from a session's options and from acl.json."""

import json
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from acl_scripts import dataset, fails, loaded, read
from support import assert_same, graph_of, onnx_model, random

import acl
import ge
from ge.building import OptionWarning
from ge.error import InputError
from ge.es import GraphBuilder
from ge.es.all import AssignAdd, Cast, Exp, Neg, Relu
from ge.ge_global import GeApi
from ge.graph import DataType
from ge.session import Session


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("dump").mkdir()
    GeApi.ge_initialize({"ge.exec.deviceId": "0"})
    yield
    GeApi.ge_finalize()
    acl.finalize()


def session_for(graph, **options):
    options = {"enableDump": "1", "dumpPath": "dump", **options}
    session = Session({f"ge.exec.{key}": value for key, value in options.items()})
    session.add_graph(7, graph)
    return session


def dumped():
    """By the run, the node's type, the side and the port."""
    files = ((x, x.name.split(".")) for x in Path("dump").rglob("*.npy"))
    return {f"{x.parent.name} {parts[0]} {parts[5]} {parts[6]}": np.load(x) for x, parts in files}


def test_the_chosen_runs_have_every_tensor_that_fusion_would_not_store():
    graph = graph_of(lambda x: Exp(Cast(Relu(x - 0.5), dst_type=DataType.DT_BF16)), random(2, 3))
    session, steps = session_for(graph, dumpMode="all", dumpStep="0 | 2-3"), random(5, 2, 3)
    results = [session.run_graph(7, [x])[0].numpy() for x in steps]
    found = dumped()
    assert {name[0] for name in found} == {"0", "2", "3"} and len(found) == 3 * 9
    assert_same(found["2 Sub input 1"], np.float32(0.5))
    assert_same(found["2 Relu input 0"], steps[2] - 0.5)
    assert_same(found["3 Exp output 0"], results[3].astype(np.float32), 0)
    pattern = r"dump/\d{14}/0/graph/7/[023]/\w+\.\w+\.\d\.0\.\d{16}\.(in|out)put\.\d\.npy"
    assert all(re.fullmatch(pattern, x.as_posix()) for x in Path("dump").rglob("*.npy"))


def test_a_variable_is_assigned_once_and_dumped_as_each_node_found_it():
    builder = GraphBuilder()
    x, total = builder.create_input(0, shape=[1]), builder.create_variable(0, "total")
    total.node.set_attr("value", ge.graph.Tensor(np.float32([10])))
    session = session_for(
        builder.build_and_reset([Neg(total), AssignAdd(total, x)]), dumpMode="input", dumpStep="1"
    )
    assert [session.run_graph(7, [[1.0]])[1].data for _ in range(3)] == [[11], [12], [13]]
    assert {x: y.tolist() for x, y in dumped().items()} == {
        "1 Neg input 0": [11],
        "1 AssignAdd input 1": [1],
    }


def test_what_lies_behind_a_switch_is_left_out():
    def branching(x, flag):
        apply = x.get_owner_builder().apply
        no, yes = apply("Switch", [x, flag], {})
        return Relu(apply("Merge", [[Neg(no), Exp(yes)]], {})[0])

    session = session_for(graph_of(branching, random(2), np.array(False)), dumpMode="all")
    assert session.run_graph(7, [np.float32([1, -2]), np.array(False)])[0].data == [0, 2]
    assert {name.split()[1] for name in dumped()} == {"Merge", "Relu"}


def test_options_that_cannot_be_met():
    graph = graph_of(Relu, random(2))
    for options, message in (
        ({"dumpPath": ""}, "needs ge.exec.dumpPath"),
        ({"dumpPath": "absent"}, "no folder .*absent"),
        ({"dumpStep": "3-1"}, "rising range"),
        ({"dumpMode": "both"}, "output, input, all"),
    ):
        with pytest.raises(InputError, match=message):
            session_for(graph, **options)
    with pytest.warns(OptionWarning, match='not dumped: "Relu_9"'):
        session_for(graph, dumpLayer="Relu_9").run_graph(7, [random(2)])
    assert not dumped()


def test_acl_json_dumps_the_layers_of_a_stored_model(capsys):
    source = onnx_model("net (float[2] x) => (float[2] y) { a = Neg(x) b = Abs(a) y = Sqrt(b) }")
    source.graph.node[0].name = "../model.0/Neg 1"
    onnx.save(source, "net.onnx")
    for name in ("stored", "other"):
        ge.compile("net.onnx").save(f"{name}.om")
    entry = {"model_name": "stored", "layer": ["../model.0/Neg 1"]}
    dump = {"dump_list": [entry], "dump_path": "dump", "dump_op_switch": "off"}
    Path("acl.json").write_text(json.dumps({"dump": dump}))
    assert acl.init("acl.json") == 0 and not capsys.readouterr().err
    inputs, outputs = dataset(np.float32([4, 9])), dataset(8)
    for name in ("other", "stored"):
        model, _ = loaded(f"{name}.om")
        assert acl.mdl.execute(model, inputs, outputs) == 0 and read(outputs) == [2, 3]
    assert '"other" is not in dump_list' in capsys.readouterr().err
    assert acl.mdl.finalize_dump() == acl.mdl.execute(model, inputs, outputs) == 0
    (file,) = Path("dump").glob(f"*/*/stored/{model}/*/*")
    assert file.name.startswith("Neg.___model_0_Neg_1.0.0.") and np.load(file).tolist() == [-4, -9]
    Path("acl.json").write_text(json.dumps({"dump": dump | {"dump_list": [{}], "dump_step": "1"}}))
    assert acl.mdl.init_dump() == acl.mdl.set_dump("acl.json") == 0
    assert [acl.mdl.execute(model, inputs, outputs) for _ in range(3)] == [0] * 3
    assert [*sorted(dumped())][1:] == [f"1 {name} output 0" for name in ("Abs", "Neg", "Sqrt")]
    Path("acl.json").write_text(json.dumps({"dump": dump | {"dump_list": "stored"}}))
    fails(acl.mdl.set_dump("acl.json"), '"dump.dump_list" must be an array')
