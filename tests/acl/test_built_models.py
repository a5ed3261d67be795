"""Models as atc builds them, through `acl.mdl`: their descriptions, gears and dynamic AIPP."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from acl_scripts import address, dataset, fails, loaded, read, sizes_of
from pictures import TO_RGB, build, converted, pixels, planes, unpacked_nv12
from scipy import ndimage
from support import onnx_model, random

import acl
from acl import mdl, rt, util
from ge.pyatc import main as atc

GEAR_INPUT = "ascend_mbatch_shape_data"
NET = """net (float[n, 3, h, w] x, int64[k] ids) => (float[n, 3, h, w] y, int64[k] z) {
    y = Neg(x)
    z = Abs(ids)
}"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def built(shapes, *flags):
    model = onnx_model(NET)
    model.graph.node[0].name, model.graph.node[1].name = "/head/Neg", "Abs_1"
    onnx.save(model, "net.onnx")
    line = "--model=net.onnx --framework=5 --output=net"
    assert atc([*line.split(), f"--input_shape={shapes}", *flags]) == 0
    return loaded("net.om")


def test_descriptions_and_other_ways_to_load():
    _, desc = built("x:1,3,2,2;ids:2", "--output_type=y:FP16")
    names = [mdl.get_output_name_by_index(desc, n) for n in range(2)]
    assert names == ["/head/Neg:0:y", "Abs_1:0:z"]
    assert mdl.get_output_index_by_name(desc, "z") == mdl.get_output_index_by_name(desc, names[1])
    assert [mdl.get_output_data_type(desc, n) for n in range(3)] == [1, 9, -1]
    assert [(mdl.get_input_data_type(desc, n), mdl.get_input_format(desc, n)) for n in (0, 1)] == [
        (0, 0), (9, 2),
    ]  # fmt: skip
    assert mdl.get_dynamic_batch(desc) == ({"batchCount": 0, "batch": []}, 0)
    assert mdl.get_input_dynamic_gear_count(desc, -1) == (0, 0)
    work, weights, ret = mdl.query_size("net.om")
    (first, _), (second, _) = rt.malloc(work, 0), rt.malloc(weights, 0)
    assert ret == 0 and first and second
    data = Path("net.om").read_bytes()
    for model, ret in (
        mdl.load_from_file_with_mem("net.om", first, work, second, weights),
        mdl.load_from_mem(util.bytes_to_ptr(data), len(data)),
    ):
        inputs, outputs = dataset(48, np.array([-4, 5])), dataset(24, 16)
        assert ret == mdl.execute(model, inputs, outputs) == 0
        assert read(outputs, 1, np.int64) == [4, 5]


def test_the_gear_input_chooses_the_gear():
    model, desc = built("x:1,3,-1,-1;ids:1", "--dynamic_image_size=1,2;4,2")
    assert mdl.get_dynamic_hw(desc, -1) == ({"hwCount": 2, "hw": [[1, 2], [4, 2]]}, 0)
    assert mdl.get_input_dims(desc, 2)[0] == {"name": GEAR_INPUT, "dimCount": 1, "dims": [2]}
    assert (sizes_of(desc, "input"), mdl.get_input_data_type(desc, 2)) == ([96, 8, 8], 3)
    x = random(24)
    inputs, outputs = dataset(x, 8, 8), dataset(*sizes_of(desc, "output"))
    fails(mdl.execute(model, inputs, outputs), "call set_dynamic_hw_size with 1,2; 4,2")
    fails(mdl.set_dynamic_hw_size(model, inputs, 2, 2, 4), "no gear")
    assert mdl.set_dynamic_hw_size(model, inputs, 2, 1, 2) == 0
    assert read(inputs, 2, np.int32) == [1, 2]
    assert mdl.get_cur_output_dims(desc, 0)[0]["dims"] == [1, 3, 1, 2]
    assert mdl.execute(model, inputs, outputs) == 0 and read(outputs) == [*-x[:6], *[0] * 18]
    gear = util.bytes_to_ptr(np.int32([4, 2]).tobytes())
    assert rt.memcpy_async(address(inputs, 2), 8, gear, 8, 1, 0) == 0
    assert mdl.execute_async(model, inputs, outputs, 0) == rt.synchronize_stream(0) == 0
    assert read(outputs) == [*-x]
    for gear, own in ((4, 2), (outputs := dataset(96, 8))), ((1, 2), dataset(96, 8)):
        assert mdl.set_dynamic_hw_size(model, inputs, 2, *gear) == 0
        assert mdl.execute_async(model, inputs, own, 0) == 0
    assert rt.synchronize_stream(0) == 0 and read(outputs) == [*-x]


def test_gears_of_any_sizes():
    model, desc = built("ids:-1;x:-1,3,1,1", "--dynamic_dims=3,1;1,2")
    assert mdl.get_dynamic_batch(desc)[0]["batchCount"] == 0
    assert mdl.get_input_dynamic_gear_count(desc, -1) == (2, 0)
    gears, _ = mdl.get_input_dynamic_dims(desc, -1, 2)
    assert [gear["dims"] for gear in gears] == [[1, 3, 1, 1, 3], [2, 3, 1, 1, 1]]
    assert [mdl.get_output_dims(desc, n)[0]["dims"] for n in (0, 1)] == [[2, 3, 1, 1], [3]]
    inputs, outputs = dataset(24, np.array([-1, -2, -3]), 8), dataset(24, 24)
    assert mdl.set_input_dynamic_dims(model, inputs, 2, gears[1]) == 0
    assert read(inputs, 2, np.int32) == [1, 2]
    assert mdl.execute(model, inputs, outputs) == 0 and read(outputs, 1, np.int64) == [1, 0, 0]
    fails(mdl.set_input_dynamic_dims(model, inputs, 2, {"dims": [2, 3, 1, 1, 3]}), "no gear")


def test_a_static_picture_is_described_as_its_source():
    model, desc = loaded(build("aipp_mode: static input_format: YUV420SP_U8", [2, 3, 4, 6]))
    assert mdl.get_input_dims(desc, 0)[0]["dims"] == [2, 4, 6, 3]
    assert mdl.get_input_dims_v2(desc, 0)[0]["dims"] == [2, 6, 6, 1]
    assert (mdl.get_input_data_type(desc, 0), mdl.get_input_format(desc, 0)) == (4, 1)
    assert mdl.get_aipp_type(model, 0) == (1, 0xFFFFFFFF, 0)


def test_dynamic_aipp_resizes_each_picture_by_itself():
    model, _ = loaded(build("aipp_mode: dynamic max_src_image_size: 9000", [2, 3, 6, 20]))
    aipp, pictures = mdl.create_aipp(2), pixels(2, 12, 24, 3)
    codes = [
        mdl.set_aipp_input_format(aipp, 3),
        mdl.set_aipp_src_image_size(aipp, 24, 12),
        mdl.set_aipp_crop_params(aipp, 1, 3, 2, 9, 10, 0),
        mdl.set_aipp_scf_params(aipp, 1, 9, 10, 18, 5, 0),
        mdl.set_aipp_padding_params(aipp, 1, 0, 1, 2, 0, 0),
        mdl.set_aipp_crop_params(aipp, 1, 1, 1, 20, 6, 1),
        mdl.set_input_aipp(model, inputs := dataset(pictures, 256), 1, aipp),
        mdl.execute(model, inputs, outputs := dataset(2 * 3 * 6 * 20 * 4)),
    ]
    assert not any(codes), acl.get_recent_err_msg()
    crop = pictures[0, 2:, 3:12].astype(float)
    resized = ndimage.zoom(crop, (0.5, 2, 1), order=1, mode="nearest", grid_mode=True)
    first = np.pad(np.floor(resized + 0.5 + 1e-9), [(0, 1), (2, 0), (0, 0)])
    assert read(outputs) == planes(np.stack([first, pictures[1, 1:7, 1:21]])).ravel().tolist()


def test_dynamic_aipp_with_gears():
    fields = "aipp_mode: dynamic max_src_image_size: 900"
    model, desc = loaded(build(fields, [2, 3, -1, -1], dynamic_image_size="4,6;2,2"))
    assert sizes_of(desc, "input") == [900, 256, 8]
    assert [mdl.get_aipp_type(model, n)[:2] for n in (0, 1)] == [(2, 1), (3, 0xFFFFFFFF)]
    aipp = mdl.create_aipp(2)

    def run(pictures, form, width, height, gear=(4, 6)):
        inputs, outputs = dataset(pictures, 256, 8), dataset(2 * 3 * gear[0] * gear[1] * 4)
        assert mdl.set_aipp_input_format(aipp, form) == 0
        assert mdl.set_aipp_src_image_size(aipp, width, height) == 0
        assert mdl.set_aipp_by_input_index(model, inputs, 0, aipp) == 0
        assert mdl.set_dynamic_hw_size(model, inputs, 2, *gear) == 0
        return acl.get_recent_err_msg() if mdl.execute(model, inputs, outputs) else read(outputs)

    def flat(pictures):
        return planes(pictures).ravel().tolist()

    fails(mdl.set_input_aipp(model, dataset(1, 256, 8), 1, aipp), "set_aipp_input_format")
    fails(mdl.set_input_aipp(model, dataset(1, 256, 8), 0, aipp), "not the one")
    assert run(x := pixels(2, 4, 6, 3), 3, 6, 4) == flat(x)
    assert mdl.set_aipp_rbuv_swap_switch(aipp, 1) == mdl.set_aipp_ax_swap_switch(aipp, 1) == 0
    assert run(x := pixels(2, 2, 2, 4), 2, 2, 2, (2, 2)) == flat(x[..., :0:-1])
    assert mdl.set_aipp_csc_params(aipp, 1, *TO_RGB, 1, 2, 3, 16, 128, 128) == 0
    want = converted((x := pixels(2, 4, 6, 3))[..., ::-1], TO_RGB, after=[1, 2, 3])
    assert run(x, 3, 6, 4) == flat(want)

    assert mdl.set_aipp_crop_params(aipp, 1, 2, 4, 6, 4, 0) == 0
    assert mdl.set_aipp_crop_params(aipp, 1, 0, 0, 5, 3, 1) == 0
    frames = pixels(2, 12, 8, 1)
    assert "the network's size" in run(frames, 1, 8, 8)
    assert mdl.set_aipp_padding_params(aipp, 1, 1, 0, 0, 1, 1) == 0
    assert mdl.set_aipp_dtc_pixel_mean(aipp, 1, 2, 3, 0, 1) == 0
    assert mdl.set_aipp_dtc_pixel_min(aipp, 0.5, 0, 0, 0, 1) == 0
    assert mdl.set_aipp_pixel_var_reci(aipp, 2.0, 0.25, 1.0, 1.0, 1) == 0
    rgb = converted(unpacked_nv12(frames)[..., [0, 2, 1]], TO_RGB, [16, 128, 128])
    second = np.pad((rgb[1, :3, :5] - [1.5, 2, 3]) * [2, 0.25, 1], [(1, 0), (0, 1), (0, 0)])
    assert run(frames, 1, 8, 8) == flat(np.stack([rgb[0, 4:, 2:], second]))

    assert "crop does not lie inside" in run(frames, 1, 6, 8)
    assert "must be even" in run(frames, 1, 9, 8)
    assert "2 pictures of 192 bytes do not fit an input of 192" in run(frames, 3, 8, 8)
    assert "YUV400" in run(frames, 4, 8, 8)
    assert mdl.set_aipp_scf_params(aipp, 1, 8, 8, 6, 4, 0) == 0
    assert "must be that of the crop" in run(frames, 1, 8, 8)
    fails(mdl.set_aipp_crop_params(aipp, 1, 0, 0, 2, 2, 2), "no index 2")
    fails(mdl.set_aipp_input_format(aipp, 11), "1 for YUV420SP_U8")
    assert mdl.destroy_aipp(aipp) == 0
