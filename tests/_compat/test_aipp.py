"""AIPP: its file, the nodes that it becomes, and what an .om file says of them."""

import struct
from pathlib import Path

import numpy as np
import pytest
from pictures import TO_RGB, build, converted, pixels, planes, unpacked_nv12
from support import assert_same, graph_of, random

import ge
from ge._compat.building import Settings
from ge._runtime.om.offline import read_offline
from ge.error import DataTypeError, InputError, ShapeError
from ge.es.all import Convolution
from ge.ge_global import GeApi
from ge.session import Session

RGB, YUV = (f"aipp_mode: static input_format: {x}_U8 " for x in ("RGB888", "YUV420SP"))
DYNAMIC = "aipp_mode: dynamic max_src_image_size: 2000 "
SOURCE = "src_image_size_w: 10 src_image_size_h: 8 "
MATRIX = " ".join(f"matrix_r{n // 3}c{n % 3}: {x}" for n, x in enumerate(TO_RGB))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_step_joins_the_kernel_of_a_padded_convolution():
    def stem(x):
        return Convolution(x, random(8, 3, 3, 3), None, pads=[1] * 4, strides=[2, 2])

    fields = f"""{YUV} src_image_size_w: 80 src_image_size_h: 64 rbuv_swap_switch: true
        crop: true load_start_pos_w: 4 load_start_pos_h: 2 crop_size_w: 61 crop_size_h: 60
        csc_switch: true {MATRIX} output_bias_0: 99 mean_chn_1: 100 min_chn_1: 0.5
        var_reci_chn_0: 0.01 var_reci_chn_1: 0.02
        padding: true left_padding_size: 3 bottom_padding_size: 4 padding_value: 0.25"""
    model, frames = ge.load(build(fields, [2, 3, 64, 64], stem)), pixels(2, 96, 80, 1)
    rgb = converted(unpacked_nv12(frames)[:, 2:62, 4:65, [0, 2, 1]], TO_RGB, [16, 128, 128])
    normal = (rgb - [0, 100.5, 0]) * [0.01, 0.02, 1]
    fed = planes(np.pad(normal, [(0, 0), (0, 4), (3, 0), (0, 0)], constant_values=0.25))
    assert_same(model(frames), ge.compile(graph_of(stem, fed))(fed), 1e-3)
    assert len(model.kernels) == 1


TO_YUV = [66, 129, 25, -38, -74, 112, 112, -94, -18]


@pytest.mark.parametrize(
    ("fields", "network", "shape", "reference"),
    [
        (RGB, [1, 4, 6, 3], (1, 4, 6, 3), lambda x: x),
        (
            f"{RGB} csc_switch: true input_bias_0: 7",
            [2, 3, 4, 6],
            (2, 4, 6, 3),
            lambda x: planes(converted(x, TO_YUV, after=[16, 128, 128])),
        ),
        (
            f"{RGB} csc_switch: true matrix_r0c0: 76 matrix_r0c1: 150 matrix_r0c2: 30 "
            "output_bias_0: 0",
            [1, 1, 4, 6],
            (1, 4, 6, 3),
            lambda x: planes(x @ [[76], [150], [30]] >> 8),
        ),
        (
            "aipp_mode: static input_format: XRGB8888_U8 rbuv_swap_switch: true",
            [1, 3, 4, 6],
            (1, 4, 6, 4),
            lambda x: planes(x[..., 2::-1]),
        ),
        (
            "aipp_mode: static input_format: 2 ax_swap_switch: true",
            [1, 3, 4, 6],
            (1, 4, 6, 4),
            lambda x: planes(x[..., 1:]),
        ),
        (
            "aipp_mode: static input_format: YUV400_U8 mean_chn_0: 5",
            [1, 1, 5, 3],
            (1, 5, 3, 1),
            lambda x: planes(x) - 5,
        ),
        (YUV, [2, 3, 4, 6], (2, 6, 6, 1), lambda x: planes(unpacked_nv12(x))),
        (
            f"{YUV} csc_switch: true",
            [1, 3, -1, -1],
            (1, 6, 8, 1),
            lambda x: planes(converted(unpacked_nv12(x), TO_RGB, [16, 128, 128])[..., ::-1]),
        ),
        (
            f"{RGB} {SOURCE} crop: true load_start_pos_w: 3 left_padding_size: 99",
            [-1, 3, 4, 6],
            (3, 8, 10, 3),
            lambda x: planes(x[:, :4, 3:9]),
        ),
    ],
)
def test_formats_and_conversions(fields, network, shape, reference):
    picture = pixels(*shape)
    assert_same(ge.load(build(fields, network))(picture), reference(picture).astype(np.float32), 0)


def test_a_network_that_takes_bytes():
    model = ge.load(build(f"{RGB} mean_chn_0: 100", [1, 2, 2, 3], dtype="uint8"))
    picture = pixels(1, 2, 2, 3)
    assert_same(model(picture), np.maximum(picture - [100, 0, 0], 0).astype(np.uint8))


def test_blocks_for_several_inputs_and_edges():
    blocks = [
        f'{RGB} related_input_name: "input_1" input_edge_idx: 1 mean_chn_0: 9',
        f"{RGB} related_input_rank: 1 input_edge_idx: 0",
    ]
    model = ge.load(build(blocks, ([2], [1, 3, 2, 2]), lambda a, x: [a + 1, x * 1, -x]))
    other, picture = random(2), pixels(1, 2, 2, 3)
    want = [other + 1, planes(picture), -planes(picture - [9, 0, 0])]
    assert_same(model.run([other, picture]), want)


def test_image_gears_are_those_of_the_picture():
    model = ge.load(build(YUV, [1, 3, -1, -1], dynamic_image_size="4,6;8,2"))
    assert_same(model(frame := pixels(1, 12, 2, 1)), planes(unpacked_nv12(frame)))
    with pytest.raises(ShapeError, match="no gear"):
        model(pixels(1, 12, 6, 1))
    found = read_offline("net.om").buffers
    assert (found.gear_kind, [gear.sizes for gear in found.gears]) == ("image", [[4, 6], [8, 2]])
    assert (found.gears[1].inputs, found.gears[1].outputs) == ([[1, 12, 2, 1]], [[1, 3, 8, 2]])
    assert [(x.dims, x.size, x.aipp) for x in found.inputs] == [
        ([1, -1, -1, 3], 36, 1),
        ([2], 8, 0),
    ]


def test_a_session_takes_pictures():
    Path("aipp.cfg").write_text(f"aipp_op {{ {RGB} }}")
    GeApi.ge_initialize({"ge.insertOpFile": "aipp.cfg"})
    session, picture = Session(), pixels(1, 2, 4, 3)
    session.add_graph(1, graph_of(lambda x: x * 1, planes(picture)))
    assert_same(session.run_graph(1, [picture])[0].numpy(), planes(picture))
    with pytest.raises(ShapeError, match=r"\[1, 2, 4, 3\] is expected"):
        session.run_graph(1, [pixels(1, 4, 2, 3)])
    with pytest.raises(DataTypeError, match="must be uint8"):
        session.run_graph(1, [picture.astype(np.float32)])
    GeApi.ge_finalize()


def test_dynamic_settings_have_the_layout_that_the_manual_gives():
    path = build(DYNAMIC + "padding_value: 7", [-1, 3, 4, 6], dynamic_batch_size="1,2")
    settings, frames = np.zeros(64 + 2 * 96, np.uint8), pixels(2, 12, 10, 1)
    struct.pack_into("<22h", settings, 0, 1, 10, 8, 2, 0, 0, 1, *TO_RGB, 9, 9, 9, 16, 128, 128)
    struct.pack_into("<12f5h", settings, 64, *[1, 2, 3, 0] * 3, 1, 2, 4, 6, 4)
    struct.pack_into("<12f10h", settings, 160, *[0] * 8, *[1] * 4, 1, 0, 2, 5, 2, 1, 2, 0, 1, 0)
    rgb = converted(unpacked_nv12(frames), TO_RGB, [16, 128, 128])
    first = (rgb[0, 4:, 2:8] - [2, 4, 6]) * [1, 2, 3]
    second = np.pad(rgb[1, 2:4, :5], [(2, 0), (1, 0), (0, 0)], constant_values=7)
    found = read_offline(path).buffers
    assert [(x.size, x.aipp, x.settings) for x in found.inputs] == [
        (2000, 2, 1), (256, 3, -1), (4, 0, -1),
    ]  # fmt: skip
    assert found.gears[1].inputs == [[-1], [256], [0, 2, 4, 6, 3]]
    got = ge.load(path)(frames.ravel(), settings, np.empty((0, 2, 4, 6, 3), np.uint8))
    assert_same(got, planes(np.stack([first, second])), 0)


def test_the_file_as_editors_save_it():
    def read(data):
        Path("aipp.cfg").write_bytes(data)
        return Settings.parse({"insert_op_conf": "aipp.cfg"}).insert_op_conf

    clean = read(f"aipp_op {{ {RGB} rbuv_swap_switch: true min_chn_0: 1.0 }}".encode())
    typed = """# \u56fe\u50cf\naipp_op\n{\n\taipp_mode : static # \u9759\u6001\n input_format:3;
        rbuv_swap_switch :True, min_chn_0: 1 min_chn_0: 1. resize: false resize_output_w: 0\n}"""
    for data in (typed.encode("gbk"), typed.replace("\n", "\r\n").encode("utf-8-sig")):
        assert read(data) == clean


@pytest.mark.parametrize(
    ("fields", "options", "message"),
    [
        ("input_format: RGB888_U8", {}, "aipp_mode must be"),
        ("aipp_mode: static", {}, "input_format must be"),
        ("aipp_mode: static input_format: RAW10", {}, "RAW10.*The formats are"),
        ("aipp_mode: static input_format: 11", {}, "input_format must be"),
        ("aipp_mode: dynamic", {}, "max_src_image_size"),
        (f"{RGB} mean_chn0: 1", {}, "line 1:.*mean_chn0"),
        (f"{RGB} mean_chn_0: 1 mean_chn_0: 2", {}, "twice"),
        (f"{RGB} var_reci_chn_0: nan", {}, "out of range"),
        (f"{RGB} resize: true", {}, "resize the picture"),
        (f"{RGB} crop: true", {}, "need src_image_size"),
        (f"{RGB} src_image_size_w: 5000", {}, "from 0 to 4096"),
        (f"{RGB} {SOURCE}", {}, "10 wide, but the network's is 6"),
        (f"{RGB} {SOURCE} crop: true load_start_pos_h: 5", {}, "from 5 to 9 in .* 8 high"),
        (f"{YUV} {SOURCE} crop: true load_start_pos_h: 1", {}, "must be even"),
        (YUV, {"input_shape": "input_0:1,3,5,6"}, "even, unlike 5"),
        ("aipp_mode: static input_format: YUV400_U8", {}, "one channel"),
        (f"{RGB} related_input_rank: 1", {}, "E10016.*has 1 inputs"),
        (f"{RGB} input_edge_idx: 1", {}, "edge 0: Mul"),
        ([RGB, DYNAMIC], {}, "same aipp_mode"),
        ([], {}, "no aipp_op"),
        (RGB, {"input_format": "NHWC"}, "1 or 3 channels.* as NHWC"),
        (RGB, {"input_shape": "input_0:3,4"}, "four sizes"),
        (RGB, {"input_fp16_nodes": "input_0"}, "input_fp16_nodes too"),
        (RGB, {"input_shape": "input_0:-1,3,4,6", "dynamic_dims": "1;2"}, "exclude each other"),
        (
            RGB + SOURCE,
            {"input_shape": "input_0:1,3,-1,-1", "dynamic_image_size": "8,10;4,4"},
            "needs src_image_size 0",
        ),
        (DYNAMIC, {"input_shape": "input_0:1~4,3,4,6"}, "fixed sizes or gears"),
    ],
)
def test_a_mistake_is_named(fields, options, message):
    with pytest.raises(InputError, match=f"(?s){message}"):
        build(fields, [1, 3, 4, 6], **options)
