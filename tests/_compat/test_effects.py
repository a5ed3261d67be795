"""What each option does to the model that is built."""

import numpy as np
import pytest
from support import assert_same, graph_of, onnx_model, random

import ge
from ge._compat.building import Settings, build_offline
from ge.error import DataTypeError, InputError, ShapeError
from ge.es import GraphBuilder
from ge.es.all import Assign, Cast, Conv2D, If, Relu, Shape, SoftmaxV2, Split
from ge.frontends import read_graph
from ge.graph import Format
from ge.graph.files import copy_graph, encode_graph

LAYER = """layer (float[batch, 4] x) => (float[batch, 2] y)
<float[4, 2] w = {1, 2, 3, 4, 5, 6, 7, -80}, float[2] b = {0.1, 0.2}> {
    [fc] hidden = Gemm<alpha = 2.0>(x, w, b)
    same = Identity(hidden)
    [act] y = Relu(same)
}"""
WEIGHTS, BIAS = np.float32([[1, 2], [3, 4], [5, 6], [7, -80]]), np.float32([0.1, 0.2])


def built(graph, **options):
    """The model after a round trip through a file's bytes. The graph must be left as it was."""
    before = encode_graph(graph)
    model = ge.load(build_offline(graph, Settings.parse(options)).to_bytes())
    assert encode_graph(graph) == before
    return model


def adding(*shapes):
    return graph_of(lambda x, y: x + y, *[(shape, "float32") for shape in shapes])


def half(x):
    return np.asarray(x).astype(np.float16).astype(np.float32)


@pytest.mark.parametrize(
    "options",
    [
        {"input_shape": "input_0:2~4,-1;input_1:"},
        {"input_shape": "input_0:-1,-1;input_1:", "input_shape_range": "input_0:[2~4,-1]"},
    ],
)
def test_ranges_unknown_sizes_and_scalars(options):
    model, one = built(adding([1], [1]), **options), np.float32(1)
    for x in (random(2, 9), random(4, 0)):
        assert_same(model(x, one), x + 1)
    for rows in (1, 5):
        with pytest.raises(ShapeError, match="from 2 to 4"):
            model(random(rows, 3), one)


def test_minus_one_keeps_the_symbol_and_minus_two_any_rank():
    assert built(read_graph(onnx_model(LAYER)), input_shape="x:-1,4").inputs[0].shape[0] == "batch"
    model = built(adding([1], [1]), input_shape="input_0:-2")
    assert model(random(2, 3, 4), random(1)).shape == (2, 3, 4)


@pytest.mark.parametrize(
    ("options", "shape", "gears", "other"),
    [
        ({"dynamic_batch_size": "1,4"}, "-1,3", [(1, 3), (4, 3)], (2, 3)),
        (
            {"dynamic_image_size": "2,3;4,5"},
            "1,2,-1,-1",
            [(1, 2, 2, 3), (1, 2, 4, 5)],
            (1, 2, 2, 5),
        ),
        (
            {"dynamic_image_size": "2,3;4,4", "input_format": "NHWC"},
            "1,-1,-1,2",
            [(1, 2, 3, 2), (1, 4, 4, 2)],
            (1, 3, 2, 2),
        ),
        ({"dynamic_dims": "2,3,2,3;4,4,4,4"}, "-1,-1", [(2, 3), (4, 4)], (2, 4)),
    ],
)
def test_gears(options, shape, gears, other):
    model = built(adding([1], [1]), input_shape=f"input_0:{shape};input_1:{shape}", **options)
    assert model.inputs[0].shape == model.inputs[1].shape
    for x in (random(*gear) for gear in gears):
        assert_same(model(x, x), x + x)
    with pytest.raises(ShapeError, match="no gear"):
        model(random(*other), random(*other))


def test_gears_follow_the_order_of_input_shape_or_else_the_graph():
    graph = graph_of(lambda x, y: [x + 1, y + 1], (["n"], "float32"), (["n"], "float32"))
    model = built(graph, input_shape="input_1:-1;input_0:-1", dynamic_dims="2,3;4,5")
    assert [x.size for x in model(random(3), random(2))] == [3, 2]
    model = built(graph, dynamic_dims="2,3;4,5")
    assert [x.size for x in model(random(4), random(5))] == [4, 5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input_shape": "input0:1"}, 'E10016.*is it "input_0"'),
        ({"input_shape": "input_0:1,input_1:1"}, "E10016.*semicolons"),
        ({"input_shape": "input_0:1~2", "dynamic_batch_size": "1,2"}, "E10009"),
        ({"input_shape": "input_0:-1,-1", "dynamic_batch_size": "1,2"}, "E10018"),
        ({"dynamic_batch_size": "1,2"}, "E10031"),
        ({"input_shape": "input_0:1,-1,-1,3", "dynamic_image_size": "1,1;2,2"}, "E10019.*NCHW"),
        ({"dynamic_image_size": "1,1;2,2"}, "E10040"),
        (
            {"input_shape": "input_0:-1", "dynamic_image_size": "1,1;2,2", "input_format": "ND"},
            "E10003",
        ),
        ({"input_shape": "input_0:-1", "dynamic_dims": "1,1;2,2"}, "E10045"),
        ({"input_shape": "input_0:-1,-1", "dynamic_dims": "1;2"}, "E10046"),
        ({"out_nodes": "Add_0"}, 'E10016.*is it "Add_0:0"'),
        ({"out_nodes": "Add_0:1"}, "E10016"),
        ({"output_type": "input_0:0:FP16"}, "E10001.*add it to out_nodes"),
        ({"input_fp16_nodes": "Add_0"}, "E10016"),
    ],
)
def test_options_that_do_not_fit_the_graph(options, message):
    with pytest.raises(InputError, match=f"^{message}"):
        built(adding([1], [1]), **options)


def test_input_format_labels_images():
    ones = np.ones((1, 1, 1, 1), np.float32)
    graph = graph_of(
        lambda x: Conv2D(x, ones, None, strides=[1] * 4, pads=[0] * 4), ([1, 1, 2, 3], "float32")
    )
    x = random(1, 1, 2, 3)
    assert_same(built(graph, input_format="NCHW")(x), x)
    with pytest.raises(ShapeError, match="channels"):
        built(graph, input_format="NHWC")


def test_input_format_does_not_change_what_onnx_means():
    source = onnx_model("""c (float[1, 2, 2, 2] x, float[2, 2, 1, 1] w) => (float[1, 2, 2, 2] y) {
        y = Conv(x, w)
    }""")
    feeds = [random(1, 2, 2, 2), random(2, 2, 1, 1)]
    got = built(read_graph(source), input_format="NHWC").run(feeds)
    assert_same(got, ge.compile(source).run(feeds))


def test_a_label_does_not_change_what_onnx_means():
    graph = read_graph(onnx_model("c (float[1, 2, 3, 4] x) => (y) { y = GlobalAveragePool(x) }"))
    graph.input_nodes()[0].outputs[0].description.set_format(Format.FORMAT_NHWC)
    x = random(1, 2, 3, 4)
    assert_same(built(copy_graph(graph))(x), x.mean((2, 3), keepdims=True))


def test_out_nodes_by_port_with_their_types():
    x = np.float32([1.5, -2.5, 3.5, 4.5])
    graph = graph_of(lambda x: Relu(Split(0, x, 2)[0]), x)
    (split,) = (node.name for node in graph.get_all_nodes() if node.type == "Split")
    model = built(graph, out_nodes=f"{split}:1;input_0:0", output_type=f"{split}:1:INT8")
    assert [each.name for each in model.outputs] == [f"{split}:1", "input_0:0"]
    assert_same(model.run([x]), [np.int8([3, 4]), x])


@pytest.mark.parametrize("name", ["fc:0", "hidden", "same"])
def test_out_nodes_as_onnx_names_them(name):
    """Gemm becomes several nodes, and only the last gives its result."""
    x, model = random(3, 4), built(read_graph(onnx_model(LAYER)), out_nodes=name)
    assert_same(model(x), 2 * x @ WEIGHTS + BIAS)


def test_one_tensor_as_two_outputs_of_two_types():
    graph = read_graph(onnx_model(LAYER))
    model = built(graph, out_nodes="hidden;same", output_type="hidden:INT32;same:DOUBLE")
    assert_same(model([[1, 0, 0, 0]]), [np.int32([[2, 4]]), np.float64([[2.1, 4.2]])])


def test_out_nodes_give_outputs_to_a_graph_without_any_and_keep_assignments():
    builder = GraphBuilder()
    x = builder.create_input(0, shape=[1])
    total = builder.create_variable(0, "total").set_shape([1])
    Assign(total, total + x)
    model = built(builder.build_and_reset(), out_nodes="total:0", output_type="INT32")
    assert [model([2.0]).tolist() for _ in range(2)] == [[2], [4]]


def test_types_at_both_ends_leave_the_names_and_the_arithmetic():
    graph = graph_of(lambda x: [x * 1000 * 1000 / 1e6, x], ([2], "float32"))
    model = built(graph, input_fp16_nodes="input_0", output_type="DOUBLE")
    assert [x.name for x in model.outputs] == [x.name for x in ge.compile(graph).outputs]
    assert_same(model(np.float16([1, 2])), [np.float64([1, 2])] * 2)
    with pytest.raises(DataTypeError, match="float16"):
        model(np.float32([1, 2]))
    with pytest.raises(InputError, match="int32 cannot be fed as float16"):
        built(graph_of(lambda x: x + 1, ([2], "int32")), input_fp16_nodes="input_0")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"precision_mode": "force_fp32"},
        {"precision_mode": "allow_fp32_to_fp16"},
        {"precision_mode_v2": "origin"},
        {"precision_mode_v2": "mixed_bfloat16"},
    ],
)
def test_most_precision_modes_keep_the_types(options):
    x, y = random(50), random(50, seed=1)
    assert_same(built(adding([50], [50]), **options)(x, y), x + y, 0)


@pytest.mark.parametrize("mode", [{"precision_mode": "force_fp16"}, {"precision_mode_v2": "fp16"}])
def test_forcing_float16_rounds_at_each_operator(mode, tmp_path):
    x, y = random(50), random(50, seed=1)
    graph = graph_of(lambda x, y: x * y + 0.1, x, y)
    assert_same(built(graph, **mode)(x, y), half(half(half(x) * half(y)) + half(0.1)), 0)
    for line in ("Mul_0", "OpType::Mul"):
        (path := tmp_path / "keep.cfg").write_text(line)
        got = built(graph, keep_dtype=str(path), **mode)(x, y)
        assert_same(got, half(half(x * y) + half(0.1)), 0)
    path.write_text("Mul0")
    with pytest.raises(InputError, match=r'E10016.*is it "Mul_0"'):
        built(graph, keep_dtype=str(path), **mode)


def test_keep_dtype_covers_all_that_an_onnx_node_becomes(tmp_path):
    (path := tmp_path / "keep.cfg").write_text("fc\n")
    graph, x = read_graph(onnx_model(LAYER)), random(3, 4)
    options = {"precision_mode": "force_fp16", "out_nodes": "hidden"}
    exact = built(graph, out_nodes="hidden")(x)
    assert_same(built(graph, keep_dtype=str(path), **options)(x), exact, 0)
    rounded = built(graph, **options)(x)
    assert_same(rounded, half(rounded), 0)
    assert_same(rounded, exact, 0.01)


def test_forcing_float16_spares_sizes_masks_and_other_types():
    def function(x, wide):
        count = Cast(Shape(x), dst_type=np.float32) + 0.25
        return [count, (x - x) * float(np.finfo(np.float32).min), wide * 0.1]

    x, wide = random(4097), random(3, dtype=np.float64)
    graph = graph_of(function, (["n"], "float32"), wide)
    got = built(graph, precision_mode="force_fp16")(x, wide)
    assert_same(got, [np.float32([4097.25]), x * 0, wide * 0.1], 0)


def test_forcing_float16_reaches_subgraphs():
    x = random(50)
    sides = [graph_of(f, x, name=name) for name, f in [("a", lambda x: x * 3), ("b", Relu)]]
    graph = graph_of(lambda flag, x: If(flag, [x], 1, *sides), ([], "bool"), x)
    assert_same(built(graph, precision_mode="force_fp16")(True, x), half(half(x) * 3), 0)


def test_forcing_float16_with_variables():
    builder = GraphBuilder()
    total = builder.create_variable(0, "total").set_shape([1])
    graph = builder.build_and_reset([Assign(total, total + 0.1)])
    model = built(graph, precision_mode="force_fp16")
    assert_same([model(), model()], [half([0.1]), half([0.1]) * 2], 0)


def test_switching_off_fusion_and_reuse():
    x = random(64, 64)
    graph = graph_of(lambda x: SoftmaxV2(Relu(Relu(Relu(x @ x) @ x) @ x) / 1e4), x)
    fused, apart = built(graph), built(graph, oo_level="O1")
    spread = built(graph, oo_level="O1", disable_reuse_memory="1")
    assert len(fused.kernels) < len(apart.kernels)
    assert apart.arena_bytes < spread.arena_bytes
    assert_same([apart(x), spread(x)], [fused(x)] * 2)


def test_building_for_another_cpu():
    model = build_offline(adding([4], [4]), Settings.parse({"target": "neon"}))
    assert model.compiled.binary.target == "neon"


def test_the_log(capsys):
    for level, lines in [("error", []), ("info", ["[INFO]"]), ("debug", ["[INFO]", "[DEBUG]"])]:
        built(adding([4], [4]), log=level)
        text = capsys.readouterr().err
        assert [tag for tag in ("[INFO]", "[DEBUG]") if tag in text] == lines
    assert "input_0: float32[4]" in text
