"""The ES base library and the C++ API."""

from pathlib import Path

import numpy as np
import pytest
from support import assert_same
from toolchain import base_library, compiler, load, run

import ge
from ge._base import native
from ge._tools.deploy.header import c_string
from ge.graph import DataType, Format
from ge.graph.files.decoding import parse_model

HERE = Path(__file__).parent
FINISH = """EsCGraph *g = EsBuildGraphAndReset(b);
    EsDestroyGraphBuilder(b);
    EsSaveGraph(g, "graph.air");
    EsFreeGraph(g);"""


@pytest.fixture
def built(execute, tmp_path):
    """The graph that some C statements build with `b`."""

    def built(statements):
        start = 'EsCGraphBuilder *b = EsCreateGraphBuilder("g");'
        source = f'#include "es_all_ops_c.h"\nint main(void) {{ {start} {statements} {FINISH} }}\n'
        assert execute(source).stderr == ""
        return load(tmp_path / "graph.air")

    return built


@pytest.mark.parametrize("language", ["c", "c++"])
def test_misuse_is_an_error_and_changes_nothing(execute, kit, tmp_path, language):
    library = kit.library if language == "c" else base_library(tmp_path, language)
    (scratch := tmp_path / "scratch").mkdir()
    execute(HERE / "misuse.c", language, library, GE_COMMAND="./absent", TMPDIR=str(scratch))
    assert list(load(tmp_path / "graph.air").nodes) == ["input_0", "NetOutput_graph"]
    assert not list(scratch.iterdir())


def test_saving_goes_through_a_link_and_keeps_permissions(built, tmp_path):
    (tmp_path / "release").mkdir()
    (file := tmp_path / "release/net.air").touch(0o600)
    (tmp_path / "release/stable").symlink_to("net.air")
    (tmp_path / "graph.air").symlink_to("release/stable")
    assert "input_0" in built("EsSetGraphOutput(EsCreateGraphInput(b, 0), 0);").nodes
    assert file.stat().st_size and file.stat().st_mode & 0o777 == 0o600


def test_an_error_is_logged_once(execute):
    finished = execute('#include "es_Relu_c.h"\nint main(void) { return EsRelu(NULL) != NULL; }\n')
    assert finished.stderr == "[ERROR] ES: Relu: input x is null\n"


@pytest.mark.parametrize(("language", "header"), [("c", "_c.h"), ("c++", "_c.h"), ("c++", ".h")])
def test_every_built_in_function_compiles(kit, tmp_path, language, header):
    (tmp_path / "all.txt").write_text(f'#define ES_OPERATOR\n#include "es_all_ops{header}"\n')
    run(*compiler(language, kit.headers), "-fsyntax-only", "all.txt", folder=tmp_path)


def test_each_header_stands_alone(tmp_path):
    headers = sorted(native.INCLUDE_FOLDERS[0].rglob("*.h"))
    assert len(headers) > 15
    for position, header in enumerate(headers):
        (tmp_path / f"{position}.txt").write_text(f'#include "{header}"\nint unused;\n')
    run(*compiler("c++"), "-fsyntax-only", *tmp_path.glob("*.txt"), folder=tmp_path)


def test_constants_of_every_type(built):
    types = [each for each in DataType if each.name in ("DT_BF16", "DT_UINT4", "DT_INT4")]
    types += [DataType(number) for number in (0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12, 16, 36)]
    data = "\1\0\1\1\0\0\0\0\1\0\0\0\0\0\1\1"
    graph = built(
        "".join(
            f"EsSetGraphOutput(EsCreateConstOfType(b, {c_string(data)},"
            f" (int64_t[]){{2}}, 1, C_{each.name}, C_FORMAT_ND), {position});"
            for position, each in enumerate(types)
        )
        + f"EsSetGraphOutput(EsCreateVectorInt64(b, NULL, 0), {len(types)});"
    )
    *tensors, empty = (node.get_attr("value") for node, _ in graph.outputs())
    assert [each.data_type for each in tensors] == types
    for array in map(np.asarray, tensors):
        assert array.tobytes() == data.encode()[: 2 * array.itemsize]
    assert np.asarray(empty).shape == (0,)


def test_descriptions_attributes_and_names_are_kept(built):
    graph = built(r"""
        EsCTensorHolder *x = EsCreateNamedGraphInput(b, 0, "a:0 \"输入\"", "RefData");
        EsSetOriginSymbolShape(x, (const char *[]){"b\\\"\n", "3", "-1", "2*n"}, 4);
        EsSetShape(x, (int64_t[]){-1, 3, -1, -1}, 4);
        EsSetFormat(x, C_FORMAT_NHWC);
        EsSetInt64AttrForTensor(x, "least", INT64_MIN);
        EsSetBoolAttrForGraph(b, "flag", true);
        EsSetStringAttrForNode(x, "note", "first");
        EsSetStringAttrForNode(x, "note", "");
        EsCTensorHolder *later = EsNoOp(b);
        EsAddControlEdge(later, &x, 1);
        EsSetGraphOutput(EsLayerNorm(x, x, x, 0, 0, 1e-12f).mean, 0);""")
    (x,), ((norm, port),) = graph.input_nodes(), graph.outputs()
    assert (x.name, x.type, x.get_attr("note")) == ('a:0 "输入"', "RefData", "")
    assert x.get_output_desc(0).declared_shape == ['b\\"\n', 3, -1, "2*n"]
    assert x.get_output_desc(0).format is Format.FORMAT_NHWC
    assert (x.get_output_attr("least", 0), graph.get_attr("flag")) == (-(2**63), True)
    assert [node.type for node in x.get_out_control_nodes()] == ["NoOp"]
    assert (port, norm.get_attr("epsilon")) == (1, np.float32(1e-12))
    assert not norm.has_attr("begin_norm_axis")


def test_a_constant_from_a_file(built, tmp_path):
    np.float32([1, 2]).tofile(tmp_path / "weights")
    graph = built(
        'EsSetGraphOutput(EsFileConstant(b, (int64_t[]){2}, 1, C_DT_FLOAT, "weights", ""), 0);'
    )
    assert_same(ge.compile(graph)(), np.float32([1, 2]))


def test_nested_control_flow(execute, tmp_path):
    execute(
        """#include "es_If.h"
        #include "es_Less.h"
        #include "es_While.h"
        using namespace ge::es;
        template <typename Body> auto Make(const char *name, Body body) {
            EsGraphBuilder builder(name);
            return builder.BuildAndReset({body(builder.CreateInput(0))});
        }
        auto Step(EsTensorHolder x) {
            return If(Less(x, 10), {x}, 1, Make("small", [](auto y) { return y * 2; }),
                      Make("large", [](auto y) { return y + 0.5; }))[0];
        }
        auto Loop(EsTensorHolder x) {
            return While({x}, 1, Make("cond", [](auto y) { return Less(y, 13.2); }),
                         Make("body", Step))[0];
        }
        int main() { return int(Make("root", Loop)->SaveToFile("graph.air")); }
        """,
        "c++",
    )
    assert_same(ge.compile(tmp_path / "graph.air")(np.float32(3)), np.float32(13.5))


def test_a_subgraph_need_not_take_every_input(built, tmp_path):
    graph = built("""
        EsCGraph *sides[2];
        for (int n = 0; n < 2; n++) {
            EsCGraphBuilder *side = EsCreateGraphBuilder(n ? "else" : "then");
            EsCTensorHolder *y = EsNeg(EsCreateGraphInput(side, 0));
            sides[n] = EsBuildGraphWithOutputs(side, &y, 1);
            EsDestroyGraphBuilder(side);
        }
        EsCTensorHolder *x[] = {EsCreateGraphInput(b, 0), EsCreateGraphInput(b, 1)};
        EsSetGraphOutput(*EsIf(x[1], x, 2, 1, sides[0], sides[1]).output, 0);""")
    assert ge.compile(graph)(np.float32(3), np.float32(5)) == -3
    graph.save_to_air(tmp_path / "again.air")
    for name in ("graph.air", "again.air"):
        inner = parse_model((tmp_path / name).read_bytes()).graph[1]
        assert inner.op[0].attr["_parent_node_index"].i == 1


def test_the_older_api(execute, tmp_path):
    source = """#include "legacy/esb_funcs.h"
        #include "es_Add_c.h"
        int main(void) {
            EsbGraph *graph = EsCreateGraph(NULL);
            EsbTensor *x = EsCreateGraphInputWithDetails(graph, 0, "x", NULL);
            EsbTensor *v = EsCreateVariableFloat(graph, 3, (float[]){1, 2}, (int64_t[]){2}, 1,
                                                 "", "");
            int failures = EsSetInputSymbolShape(x, (const char *[]){"s0", "2"}, 2);
            EsbTensor *y = EsAdd(EsAdd(x, v), EsCreateScalarDouble(EsGetOwnerGraph(x), 0.1));
            failures += EsSetGraphOutput(y, 0) + (EsSetGraphOutput(y, 0) != -1);
            void *built = EsBuildGraph(graph);
            EsDestroyGraph(graph);
            failures += EsSaveGraph(built, "graph.air") != 0;
            EsFreeGraph(built);
            return failures;
        }
        """
    execute(source)
    graph = load(tmp_path / "graph.air")
    assert {"x", "Variable3"} < graph.nodes.keys() & {"x", "Variable3", "Const0", "Const1"}
    model = ge.compile(graph)
    assert model.inputs[0].shape == ("s0", 2)
    np.testing.assert_allclose(model(np.ones((3, 2), np.float32)), [[2.1, 3.1]] * 3, 1e-6)


def test_sessions_offline_models_and_hand_written_nodes(execute, tmp_path):
    execute(HERE / "sessions.cpp", "c++")
    fixed, free = ge.load_bundle(tmp_path / "it's a bundle.om")
    assert fixed.inputs[0].shape == (3,)
    assert_same(free(np.float32([1, 2, 3, 4])), np.float16([6]))
    assert "GatherV2" in next(tmp_path.glob("ge_readable_*_pick.txt")).read_text()
    ((node, port),) = load(tmp_path / "by_hand.air").outputs()
    assert [(x.group, bool(x.source)) for x in node.inputs] == [("x", 1), ("x", 1), ("mask", 0)]
    assert node.get_output_desc(port).declared_type is DataType.DT_INT32
    values = [node.get_attr(name) for name in ("mode", "rows", "kind")]
    assert values == ["fast", [[1, 2], []], DataType.DT_INT8]
    assert (node.get_attr("table").data, node.has_attr("unset")) == ([7], False)
