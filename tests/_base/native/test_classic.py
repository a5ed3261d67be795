"""The classic C++ builder. classic.cpp checks what C++ can see, and leaves graphs for these."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from support import assert_same, onnx_model
from toolchain import load, run

import ge
from ge._tools.esgen.changes import incompatibilities
from ge._tools.esgen.classic import classic_prototypes
from ge._tools.esgen.sources import collect


@pytest.fixture(scope="module")
def left(build_against, tmp_path_factory):
    folder = tmp_path_factory.mktemp("classic")
    model = onnx_model("""net (float[n, 2] x) => (float[n, 2] y) {
        [lit] r = Relu(x)
        [leaky] s = LeakyRelu<alpha = 0.25>(x)
        y = Add(r, s)
    }""")
    onnx.save(model, folder / "net.onnx")
    program = build_against(Path(__file__).with_name("classic.cpp"), folder, "-Wno-pedantic")
    assert run(program, folder=folder, GE_COMMAND="").stderr == ""
    return folder


def test_a_prototype_of_the_programs_own(left):
    ((node, _),) = load(left / "mine.air").outputs()
    assert [port.group for port in node.inputs] == ["x", "z"]
    assert (node.get_attr("names"), node.has_attr("scale")) == (["c"], False)


def test_ports_give_a_convolution_its_layouts_but_cast_nothing(left):
    x = np.float32([1, 2, 3, 4]).reshape(1, 2, 1, 2)
    assert_same(ge.compile(left / "convolution.air")(x), np.float32([[[[31, 42]]]]))


def test_subgraphs_and_dynamic_ports_survive_loading(left):
    model, x = ge.compile(left / "flow.air"), np.float32([1, 2, 3, 4])
    assert [each.name for each in model.inputs] == ["flag", "x"]
    assert_same(model(np.float32(1), x), np.float32([-3, -4]))
    assert_same(model(np.float32(0), x), np.float32([9, 16]))


def test_a_parsed_model_is_edited_and_built(left):
    model = ge.load(left / "edited.om")
    assert (model.inputs[0].shape, model.outputs[0].name) == (("n", 2), "y")
    assert_same(model(np.float32([[-4, 1]])), np.float32([[3, 2]]))


def test_the_internal_classes_change_a_built_graph(left):
    assert str(ge.compile(left / "internal.air").inputs[0]) == "data0: float16[s0, 3]"


def test_the_header_of_classes_reads_back_as_the_built_in_prototypes(home):
    read = collect([home / "opp/built-in/op_proto/inc/all_ops.h"])
    pairs = zip(sorted(classic_prototypes(), key=lambda x: x.name), read, strict=True)
    assert [x for pair in pairs for x in incompatibilities(*pair, with_types=False)] == []
