"""Passes find in imported models what GE's parsers would give them."""

import runpy
from pathlib import Path

import numpy as np
import onnx
import pytest
from pass_samples import AFTER, BEFORE, graph_pass, node_of, register, rule, types, verified
from support import check_onnx_model, onnx_model, random

import ge
from ge._build.narrowing import layers_of
from ge.error import ShapeError
from ge.es import all as es
from ge.frontends import read_graph, tensorflow
from ge.graph import Format

ROOT = Path(__file__).parents[2]
CONSTANTS = {
    **{"w1": random(4, 4, 3), "w2": random(4, 4, 3, 2), "w3": random(4, 4, 2, 3, 2)},
    **{"half": random(4, 2, 3, 3), "b": random(4), "m": random(6, 6), "v": random(6)},
    **{
        "low": np.float32(-0.5),
        "two": np.int64([2]),
        "back": np.int64([-1]),
        "far": np.int64([-99]),
    },
    **{"twice": np.float32([1, 1, 2, 3]), "part": np.float32([1, 1, 0.6, 1.5])},
    **{"sizes": np.int64([2, 4, 3, 11]), "kept": np.int64([0, -1]), "three": np.int64(3)},
}
SHAPES = {"r": (5, 6), "s": (2, 4, 7), "x": (2, 4, 7, 6), "u": (2, 4, 5, 7, 6)}


def model_of(nodes, opset=18, shape=None):
    """Its input is whichever of SHAPES the nodes read first."""
    name = next(x for x in nodes.partition("(")[2] if x in SHAPES)
    declared = ",".join(map(str, shape or SHAPES[name]))
    model = onnx_model(f"g (float[{declared}] {name}) => (y) {{ {nodes} }}", opset)
    read = {name for node in model.graph.node for name in node.input} & CONSTANTS.keys()
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.array(CONSTANTS[x]), x) for x in read
    )
    return model, {name: random(*SHAPES[name])}


@pytest.mark.parametrize(
    ("nodes", "opset", "wanted"),
    [
        ("y = Conv<pads=[2,0,0,1], strides=[2,1], dilations=[1,2]>(x, w2, b)", 18, "Conv2D"),
        (
            'y = Conv<auto_pad="SAME_LOWER", strides=[3]>(s, w1)',
            18,
            "Unsqueeze Unsqueeze Conv2D Squeeze",
        ),
        ("y = Conv<pads=[1,0,0,0,2,1]>(u, w3)", 18, "Conv3D"),
        ("y = ConvTranspose<strides=[2,3], output_padding=[1,0]>(x, w2)", 18, "Conv2DTranspose"),
        (
            "y = ConvTranspose<strides=[2], output_shape=[14]>(s, w1)",
            18,
            "Unsqueeze Unsqueeze Conv2DTranspose Squeeze",
        ),
        ('y = ConvTranspose<auto_pad="SAME_UPPER">(u, w3, b)', 18, "Conv3DTranspose"),
        ("y = MaxPool<kernel_shape=[3,2], strides=[3,3], ceil_mode=1>(x)", 18, "MaxPoolV3"),
        (
            'y = MaxPool<kernel_shape=[2], auto_pad="SAME_LOWER">(s)',
            18,
            "Unsqueeze MaxPoolV3 Squeeze",
        ),
        ("y = MaxPool<kernel_shape=[2,2,2], pads=[1,0,0,0,0,1]>(u)", 18, "MaxPool3D"),
        ("y = MaxPool<kernel_shape=[2,2], dilations=[2,1]>(x)", 18, "MaxPooling"),
        ("y = AveragePool<kernel_shape=[3,3], pads=[1,0,1,2]>(x)", 18, "AvgPoolV2"),
        ('y = AveragePool<kernel_shape=[2,2,2], auto_pad="SAME_UPPER">(u)', 18, "AvgPool3D"),
        ("y = MatMul(r, v)", 18, "BatchMatMulV2"),
        ("y = Gemm<transB=1>(r, m, v)", 18, "MatMulV2 Add"),
        ("y = Gemm<beta=0.5>(r, m, v)", 18, "MatMulV2 Muls Muls Add"),
        ("y = BatchNormalization<epsilon=9.0>(x, b, b, b, b)", 18, "BatchNorm"),
        ("y = LayerNormalization(r, v, v)", 18, "BroadcastTo BroadcastTo LayerNorm"),
        ("t = Transpose(s) y = Concat<axis=0>(t)", 18, "Transpose Identity"),
        ("t = Reshape(x, kept) y = Gather(t, back)", 18, "Reshape GatherV2"),
        ("y = Slice(r, far, far, back, back)", 18, "StridedSliceV2"),
        ("t = Softmax(x) y = LogSoftmax<axis=-2>(t)", 11, "SoftmaxV2 LogSoftmaxV2"),
        ("t = Clip(r, low) y = Pow(t, three)", 18, "ClipByValue Pow"),
        ("t = PRelu(x, v) y = LRN<size=3>(t)", 18, "PRelu LRN"),
        ("t, y = TopK(r, two)", 18, "TopK"),
        ("y = ArgMax<axis=-1>(r)", 18, "ArgMaxV2 Unsqueeze"),
        ("t, y = Split<num_outputs=2>(r)", 18, "SplitD"),
        ("y = Resize(x, , twice)", 18, "Shape StridedSliceV2 Mul ResizeNearestNeighborV2"),
        ('y = Resize<nearest_mode="ceil">(x, , , sizes)', 18, "ResizeNearestNeighborV2"),
        ("y = Resize(x, , part)", 18, "Resize"),
        ('y = Resize<mode="linear">(x, , twice)', 18, "Resize"),
    ],
)
def test_the_types_of_onnx_nodes(nodes, opset, wanted):
    model, feeds = model_of(nodes, opset)
    assert types(read_graph(model)) == wanted.split()
    check_onnx_model(model, feeds, tolerance=1e-4)


def test_a_convolution_has_the_attributes_the_formats_and_the_name():
    graph = read_graph(model_of("y = Conv<pads=[2,1], strides=[3]>(s, w1, b)")[0])
    node = node_of(graph, "Conv2D")
    wanted = {"strides": [1, 1, 1, 3], "pads": [0, 0, 2, 1], "dilations": [1] * 4, "groups": 1}
    wanted |= {"data_format": "NCHW", "auto_pad": "NOTSET"}
    assert {name: node.get_attr(name) for name in wanted} == wanted and node.name == "y"
    ports = node.get_input_desc(0), node.get_input_desc(1), node.get_output_desc(0)
    assert {port.format for port in ports} == {Format.FORMAT_NCHW}


def test_the_layers_of_every_rank_can_be_narrowed(monkeypatch):
    for name, x, kernel in ("w1", "s", [3]), ("w2", "x", [3, 2]), ("w3", "u", [1, 3, 2]):
        monkeypatch.setitem(CONSTANTS, name, random(90, 16, *kernel))
        model, _ = model_of(f"y = Conv({x}, {name})")
        assert [(x.node.name, x.feature_axis) for x in layers_of(read_graph(model))] == [("y", 0)]


def test_no_helper_node_reads_what_a_pattern_would_hide():
    model, _ = model_of(
        "a = Neg(r) c = Clip(a, low) d = Dropout(c) p = Pow(d, three) "
        "y = LayerNormalization(p, v, v)"
    )

    def chain(inputs):
        x, low, high, power, gamma, beta = inputs[:6]
        y = es.Pow(es.ClipByValue(-x, low, high), power)
        return es.LayerNorm(y, gamma, beta, begin_norm_axis=-1, epsilon=1e-5).y

    verified(rule(chain, chain), model)


SAME = 'y = Conv<auto_pad="SAME_LOWER", strides=[2,2], group=2>(x, half, b)'


def test_pads_that_depend_on_the_call_need_their_attribute():
    split = runpy.run_path(str(ROOT / "examples/grouped_convolution_pass.py"))[
        "SplitGroupedConvolution"
    ]
    model, feeds = model_of(SAME, shape=["n", 4, "h", 6])
    assert types(verified(split, model, feeds)).count("Conv2D") == 2
    graph = read_graph(model_of('y = Conv<auto_pad="SAME_UPPER">(x, w2)')[0])
    del graph.nodes["y"].attributes["auto_pad"]
    with pytest.raises(ShapeError, match="pads of -1 stand for the attribute auto_pad"):
        ge.compile(graph)


@pytest.mark.parametrize("stage", [BEFORE, AFTER])
def test_attributes_that_follow_from_shapes_are_filled_in(stage):
    seen = {}

    def look(graph, context):
        seen.update(
            pads=node_of(graph, "Conv2D").get_attr("pads"),
            axes=node_of(graph, "SoftmaxV2").get_attr("axes"),
        )

    model, feeds = model_of(SAME.replace("y", "t", 1) + " y = Softmax(t)", 11)
    register(graph_pass(look), stage=stage)
    check_onnx_model(model, feeds)
    assert seen == {"pads": [1, 1, 1, 0], "axes": [1, 2, 3]}


def test_tensorflow_nodes(tmp_path):
    def placeholder(name, *shape):
        sizes = " ".join(f"dim {{ size: {size} }}" for size in shape)
        return f"""node {{ name: "{name}" op: "Placeholder"
            attr {{ key: "dtype" value {{ type: 1 }} }}
            attr {{ key: "shape" value {{ shape {{ {sizes} }} }} }} }}"""

    window = """attr { key: "strides" value { list { i: [1, 2, 2, 1] } } }
        attr { key: "padding" value { s: "SAME" } }"""
    shapes = {"x": (1, 6, 5, 4), "w": (3, 3, 2, 4), "d": (1, 2, 4, 1), "m": (3, 3)}
    text = f"""{" ".join(placeholder(name, *shape) for name, shape in shapes.items())}
        node {{ name: "c" op: "Conv2D" input: ["x", "w"] {window} }}
        node {{ name: "e" op: "DepthwiseConv2dNative" input: ["c", "d"] {window} }}
        node {{ name: "p" op: "MaxPool" input: "e" {window}
            attr {{ key: "ksize" value {{ list {{ i: [1, 2, 2, 1] }} }} }} }}
        node {{ name: "q" op: "MatMul" input: ["m", "m"] }}
        node {{ name: "r" op: "BatchMatMulV2" input: ["q", "m"] }}"""
    (tmp_path / "net.pbtxt").write_text(text)
    graph = tensorflow.import_file(tmp_path / "net.pbtxt")
    assert types(graph) == ["Conv2D", "DepthwiseConv2D", "MaxPool", "MatMulV2", "BatchMatMulV2"]
    split = runpy.run_path(str(ROOT / "examples/grouped_convolution_pass.py"))[
        "SplitGroupedConvolution"
    ]
    parts = [node for node in verified(split, graph).get_all_nodes() if node.type == "Conv2D"]
    assert [node.get_attr("pads") for node in parts] == [[0, 1, 1, 1]] * 2
