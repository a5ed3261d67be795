import json
import struct

import onnx
import pytest
from graph_samples import control_flow
from support import graph_of, onnx_model, random
from typer.testing import CliRunner

import ge
from ge._runtime.om.offline import Bundle, read_offline
from ge._tools.cli.inspection import describe_file, model_as_json
from ge._tools.cli.main import app
from ge.error import FileError
from ge.graph import DumpFormat
from ge.graph.files import encode_graph


def dense():
    return graph_of(lambda x: x @ random(30, 5), (("rows", 30), "float32"), name="dense")


def ascend_file(path):
    """As an old atc writes it: a short header, a 32-bit table, and a partition of kernels."""
    parts = {0: encode_graph(dense()), 3: b"code"}
    table = b"".join(struct.pack("<III", kind, 0, len(data)) for kind, data in parts.items())
    body = struct.pack("<I", len(parts)) + table + b"".join(parts.values())
    header = struct.pack("<4sII64xI4x172s", b"IMOD", 256, 0x10000000, len(body), b"old")
    path.write_bytes(header + body)


def onnx_file(path):
    model = onnx_model("dense (float[rows, 30] input_0) => (float y) { y = MatMul(input_0, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(random(30, 5), "w"))
    onnx.save(model, path, save_as_external_data=True, size_threshold=0)


def bundle(path):
    ge.compile(dense()).save(path)
    Bundle([read_offline(path.read_bytes())] * 2).save(path)


WRITERS = {
    "ONNX": ("m.onnx", onnx_file),
    "AIR": ("m.air", lambda path: dense().save_to_air(path)),
    "text dump": ("m.txt", lambda path: path.write_text(dense().dump_to_stream(DumpFormat.kTxt))),
    "OM": ("m.om", lambda path: ge.compile(dense()).save(path)),
    "OM bundle": ("m.om", bundle),
    "Ascend OM": ("m.om", ascend_file),
}


@pytest.mark.parametrize("form", WRITERS)
def test_every_format_is_inspected(tmp_path, form):
    name, write = WRITERS[form]
    write(path := tmp_path / name)
    report = json.loads(CliRunner().invoke(app, ["inspect", str(path), "--json"]).stdout)
    assert (report["format"], len(report["models"])) == (form, 1 + (form == "OM bundle"))
    model = report["models"][-1]
    assert model["inputs"] == [{"name": "input_0", "dtype": "float32", "shape": ["rows", 30]}]
    assert (model["name"], model["weight_bytes"], len(model["outputs"])) == ("dense", 600, 1)
    assert any("MatMul" in name for name in model["operators"])
    assert "input_0: float32[rows, 30]" in CliRunner().invoke(app, ["inspect", str(path)]).stdout
    if form != "ONNX":
        weights = json.loads(model_as_json(path))["graph"][0]["op"][1]["attr"]["value"]["t"]
        assert (list(weights), weights["desc"]["shape"]) == (["desc"], {"dim": ["30", "5"]})

    content = path.read_bytes()
    for length in (0, len(content) // 2):
        path.write_bytes(content[:length])
        with pytest.raises(FileError, match=name):
            describe_file(path)


def test_a_graph_as_json():
    model = json.loads(model_as_json(control_flow()[0]))
    assert len(model["graph"]) == 7
    assert model["graph"][0]["op"][0]["output_desc"][0]["dtype"] == "DT_INT32"
