"""`InferSession`, and the command `ais_bench`."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from pictures import build, pixels, planes, unpacked_nv12
from support import assert_same, graph_of, random

from ais_bench.command import main
from ais_bench.infer.interface import InferSession
from ge.es.all import ArgMaxV2
from ge.offline_compile import build_model, save_model


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Each takes rows of three numbers and a factor for each row."""
    folder = tmp_path_factory.mktemp("models")
    inputs = (["n", 3], "float32"), (["n", 1], "float32")
    graph = graph_of(lambda x, k: [x * k, ArgMaxV2(x, 1)], *inputs)
    for name, options in {
        "fixed": {"input_shape": "input_0:2,3"},
        "gears": {"dynamic_batch_size": "1,4"},
        "range": {"input_shape": "input_0:1~8,3;input_1:1~8,1"},
    }.items():
        save_model(folder / name, build_model(graph, options))
    return folder


@pytest.fixture
def command(models, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(model, flags, status=0):
        assert main([f"--model={models / model}.om", *flags.split()]) == status
        return "".join(capsys.readouterr())

    return run


def feeds(rows):
    return [random(rows, 3), random(rows, 1)]


def results(x, k):
    return [x * k, x.argmax(1)]


def test_only_bytes_count_in_mode_static(models):
    session, (x, k) = InferSession(0, models / "fixed.om", loop=3), feeds(2)
    first = session.get_inputs()[0]
    assert (first.shape, first.datatype, first.size, first.realsize) == ([2, 3], "float32", 24, 24)
    got = session.infer([np.asfortranarray(x), k.astype(">f4").ravel()])
    assert_same(got, results(x, k))
    (y, _) = session.run([x.view(np.uint8), k])
    y.to_host()
    assert_same(np.array(session.run([y, k])[0]), x * k * k)
    assert len(session.summary().exec_time_list) == 9
    session.reset_summaryinfo()
    assert len(session.infer_pipeline([[x, k]] * 2)) == 2
    assert len(session.sumary().exec_time_list) == 6
    with pytest.raises(RuntimeError, match=r"24 bytes of float32\[2, 3\].* 48, as float64"):
        session.infer([x.astype(float), k])
    with pytest.raises(RuntimeError, match="expected 2 feeds"):
        session.infer([x])
    session.free_resource()
    with pytest.raises(RuntimeError, match="unloaded"):
        session.infer([x, k])


def test_sizes_come_from_the_feeds_or_are_set(models):
    session = InferSession(0, models / "gears.om")
    assert [x.shape for x in session.get_inputs()] == [[-1, 3], [-1, 1]]
    for mode, rows in ("static", 4), ("dymbatch", 1), ("dymdims", 4):
        assert_same(session.infer(feeds(rows), mode), results(*feeds(rows)))
    session.set_dynamic_batchsize(1)
    assert [(x.size, x.realsize) for x in session.get_outputs()] == [(48, 12), (32, 8)]
    assert_same(session.run(feeds(4), out_array=True), results(*(x[:1] for x in feeds(4))))
    with pytest.raises(RuntimeError, match="no gear"):
        session.infer(feeds(2), "dymbatch")
    session = InferSession(0, models / "range.om")
    assert_same(session.infer(feeds(5), "dymshape", custom_sizes=[1, 1]), results(*feeds(5)))
    session.set_dynamic_shape("input_0:3,3;input_1:3,1")
    assert_same(session.infer([x.ravel() for x in feeds(3)]), results(*feeds(3)))
    with pytest.raises(RuntimeError, match="from 1 to 8"):
        session.infer(feeds(9), "dymshape")
    with pytest.raises(RuntimeError, match="every size of input input_1"):
        session.set_dynamic_shape("input_0:3,3")


def test_frames_choose_an_image_gear(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fields = "aipp_mode: static input_format: YUV420SP_U8"
    session = InferSession(0, build(fields, [1, 3, -1, -1], dynamic_image_size="2,4;4,2"))
    frame = pixels(1, 6, 2, 1)
    assert_same(session.infer([frame[..., 0]], "dymhw"), planes(unpacked_nv12(frame)))


def test_the_settings_of_dynamic_aipp_are_a_feed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session = InferSession(0, build("aipp_mode: dynamic max_src_image_size: 99", [1, 3, 2, 4]))
    settings = np.zeros(160, np.uint8)
    settings[:8].view("<i2")[:], settings[96:112].view("<f4")[:] = (3, 4, 2, 1), 1
    assert_same(session.infer([picture := pixels(1, 2, 4, 3), settings]), planes(picture))


def write_samples(count, suffix):
    for folder, array in zip("xk", feeds(count), strict=True):
        Path(folder).mkdir()
        for n, row in enumerate(array):
            name = f"{folder}/val_{9 + n}.jpeg.{suffix}"
            np.save(name, row[None]) if suffix == "npy" else row.tofile(name)


def test_files_are_joined_in_natural_order_and_split_again(command):
    write_samples(3, "bin")
    Path("x/labels.txt").touch()
    printed = command("fixed", "-i x,k -o out --output_dirname=run --loop 2 --outfmt NPY")
    for n in range(3):
        got = [np.load(f"out/run/val_{9 + n}_{output}.npy") for output in (0, 1)]
        assert_same(got, [each[n : n + 1] for each in results(*feeds(3))])
    summary = json.loads(Path("out/run_summary.json").read_text())
    assert summary["filesinfo"]["2"] == {
        "infiles": ["x/val_11.jpeg.bin", "k/val_11.jpeg.bin"],
        "outfiles": ["out/run/val_11_0.npy", "out/run/val_11_1.npy"],
    }
    assert len(summary["npu_compute_time_list"]) == summary["NPU_compute_time"]["count"] == 4
    rate = re.search(r"throughput 1000\*batchsize.mean\(2\)/\S+: (.*)", printed)[1]
    assert float(rate) == pytest.approx(2000 / summary["NPU_compute_time"]["mean"])
    assert len(list(Path("out/run").iterdir())) == 6 and "H2D" not in printed


def test_shapes_from_files_text_results_and_dumps(command):
    write_samples(2, "npy")
    flags = "-i x,k -o out --output_dirname run --auto_set_dymshape_mode 1 --outfmt TXT --dump=true"
    command("range", flags)
    y, labels = results(*feeds(2))
    assert Path("out/run/val_10_0.txt").read_text() == "{:f} {:f} {:f}\n".format(*y[1])
    assert Path("out/run/val_10_1.txt").read_text() == f"{labels[1]}\n"
    (dump,) = Path("out/run/dump").glob("*/0/range/*/1/Mul.*.output.0.npy")
    assert_same(np.load(dump), y[1:])


def test_made_up_data(command):
    assert "mean(4)" in command("gears", "--dymBatch 4 --pure_data_type random")
    assert not list(Path().iterdir())
    printed = command("range", "--dymShape input_0:5,3;input_1:5,1 -o . --display_all_summary 1")
    (result,) = Path().glob("20*/pure_infer_data_0.bin")
    assert result.read_bytes() == bytes(60) and "D2H_latency" in printed


def test_mistakes_are_named(command):
    write_samples(3, "bin")
    np.save("wide.npy", np.zeros(3))
    Path("val_9.other.bin").write_bytes(bytes(16))
    for model, flags, message in (
        ("gears", "", "give its sizes with --dymBatch"),
        ("gears", "--dymBatch 3", "no gear"),
        ("absent", "", "absent.om"),
        ("fixed", "--profiler 1", "ge bench"),
        ("fixed", "-i x", "has 2 inputs"),
        ("fixed", "-i x,y", "no file or folder y"),
        ("fixed", "-i x,x", "takes 8 from 2 files"),
        ("fixed", "-i wide.npy,wide.npy", "holds float64"),
        ("fixed", "-i val_9.other.bin,wide.npy", "no multiple of the 16"),
        ("fixed", "-i x/val_9.jpeg.bin,val_9.other.bin,wide.npy,wide.npy -o .", "replace each"),
        ("fixed", "-i x,k -o out --output_batchsize_axis 1", "does not split into 2"),
        ("range", "-i x,k --auto_set_dymshape_mode 1", "only from .npy"),
    ):
        assert message in command(model, flags, status=1)
