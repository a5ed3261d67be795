"""acl.h, which runs .om files with no Python."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, graph_of, onnx_model, random
from toolchain import run

import ge
from ge._api import build
from ge._compiler.options import Options
from ge._runtime.target import TARGETS, find_target
from ge.es import GraphBuilder
from ge.es import all as ops
from ge.es.graph_builder import InputType
from ge.graph import Tensor
from ge.offline_compile import (
    GraphWithOptions,
    build_model,
    bundle_build_model,
    bundle_save_model,
    save_model,
)

TESTS = Path(__file__).parents[2]
X, WEIGHTS = random(5, 70), random(70, 130)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def program(build_against, tmp_path_factory):
    return build_against(Path(__file__).with_name("models.c"), tmp_path_factory.mktemp("acl"))


def answer(program, argument, x):
    x.tofile("in.bin")
    run(program, argument, folder=None, PATH="/absent")
    return np.fromfile("out.bin", np.float32)


def refusal(program, path):
    return run(program, path, folder=None, succeeds=False).stdout


def layer_graph():
    return graph_of(lambda x: ops.Relu(x @ x.get_owner_builder().create_const(WEIGHTS)), X)


def layer(**options):
    save_model("net", build_model(layer_graph(), options))


def table_in(builder):
    table = builder.create_variable(0, "table")
    first = Tensor(np.arange(200, dtype=np.float32).reshape(100, 2))
    table._get_node_snapshot().set_attr("value", first)
    return table


def test_gears_streams_open_sizes_variables_aipp_and_misuse(program):
    doubles = graph_of(lambda x: x * 2, random(1, 2))
    options = {"input_shape": "input_0:-1,2", "dynamic_batch_size": "1,2,4"}
    save_model("gears", build_model(doubles, options))
    finds = graph_of(lambda x: [ops.NonZero(x, transpose=True), ops.GatherV2(x, [2], 0)], random(4))
    save_model("open", build_model(finds, {"input_shape": "input_0:1~8"}))

    setting, summing = GraphBuilder("set"), GraphBuilder("sum")
    row = setting.create_input(0, shape=[1, 2])
    ops.ScatterUpdate(table_in(setting), [1], row)
    graphs = [
        setting.build_and_reset([row + 1]),
        summing.build_and_reset([ops.ReduceSum(table_in(summing), [0])]),
    ]
    bundle_save_model("bundle", bundle_build_model([*map(GraphWithOptions, graphs)]))

    builder = GraphBuilder("draws")
    added = ops.AssignAdd(builder.create_input(0, type_str=InputType.REF_DATA, shape=[2]), 1.0)
    drawn = ops.RandomUniform(builder.create_const(np.int64([2])), dtype=np.float32)
    save_model("draws", build_model(builder.build_and_reset([added, drawn])))

    Path("aipp.cfg").write_text("aipp_op { aipp_mode: dynamic max_src_image_size: 64 }")
    passes = graph_of(lambda x: x * 1, random(1, 3, 1, 2))
    save_model("aipp", build_model(passes, {"insert_op_conf": "aipp.cfg"}))
    assert run(program, folder=None, PATH="/absent").stderr == ""


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_it_runs_the_targets_that_python_runs(program, target):
    layer(target=target.name)
    if target.runs_here():
        assert_same(answer(program, "net.om", X), np.maximum(X @ WEIGHTS, 0).ravel(), 1e-4)
    else:
        assert f"no stored code for this CPU, only for {target.name}" in refusal(program, "net.om")


@pytest.mark.parametrize("precision", [None, "int8"])
def test_the_fastest_of_several_targets_gets_its_weights_rearranged(program, precision):
    foreign = next(x.name for x in TARGETS.values() if x.architecture != find_target().architecture)
    options = {"target": f"{foreign},{find_target().name}"}
    model = ge.compile(layer_graph(), options=options, precision=precision)
    chosen = replace(Options.of(options), precision=precision)
    build(layer_graph(), model.inputs, chosen).save("net.om")  # a Model would put its own first
    assert_same(answer(program, "net.om", X), model(X).ravel(), 0)


@pytest.mark.parametrize("external_weight", "12")
def test_weights_in_files_beside_the_target_of_a_link(program, external_weight):
    layer(external_weight=external_weight)
    Path("elsewhere").mkdir()
    Path("elsewhere/link.om").symlink_to("../net.om")
    assert_same(answer(program, "elsewhere/link.om", X), np.maximum(X @ WEIGHTS, 0).ravel(), 1e-4)
    largest = max(Path("weight").iterdir(), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[::-1])
    assert f"{largest.name} is damaged" in refusal(program, "net.om")


def test_damage_is_refused(program):
    layer()
    whole = Path("net.om").read_bytes()
    for data, message in [
        (b"", "is not an .om file"),
        (whole[:100], "is truncated"),
        (whole[:-1], "is truncated"),
        (whole.replace(b"anyge\0\0\0", bytes(8), 1), "built for an Ascend device"),
        *(
            (whole[:n] + bytes([whole[n] ^ 1]) + whole[n + 1 :], "does not match its checksum")
            for n in (90, 257, 280, len(whole) // 2, len(whole) - 1)
        ),
    ]:
        Path("bad.om").write_bytes(data)
        assert re.search(f"bad.om .*{message.removeprefix('is ')}", refusal(program, "bad.om"))
    assert refusal(program, "absent.om").startswith("100003 cannot read absent.om")
    assert "load it in Python and save it" in refusal(program, TESTS / "compat/version_1/sample.om")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("(float[2] x) => (float[2] y, float[2] z) { y = Neg(x) z = Abs(x) }",
         {"carry": {"y": "x"}}, 'carried state ("y")'),
        ("(float[2, 3] x, int64[1] a) => (float[?] y) { y = ReduceSum<keepdims = 0>(x, a) }",
         {}, "compiles at its first run"),
        ("(string[2] x) => (string[2] y) { y = Identity(x) }", {}, '"x" is no plain tensor'),
    ],
    ids=["state", "variants", "strings"],
)  # fmt: skip
def test_a_model_that_needs_python_is_refused_by_name(program, text, options, message):
    ge.compile(onnx_model(f"net {text}"), **options).save("net.om")
    said = refusal(program, "net.om")
    assert said.startswith("200001 cannot load net.om") and message in said


def test_a_host_call_is_refused_by_name(program):
    reduces = graph_of(lambda x: ops.HcomAllReduce(x, reduction="sum", group="hccl_world_group"), X)
    save_model("net", build_model(reduces))
    assert re.search("HcomAllReduce.*host call", refusal(program, "net.om"))


def test_float16_rounds_as_numpy_does(program):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    exact = np.sort(halves[np.isfinite(halves)]).astype(np.float32)
    ties = np.append((exact[1:] + exact[:-1]) / 2, np.float32([65520, np.inf, np.nan, 1e-30]))
    x = np.concatenate([exact, ties, np.nextafter(ties, np.float32(0))])
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(answer(program, "--halves", x), x.astype(np.float16))
