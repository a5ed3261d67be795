"""The `atc` command."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import assert_same, graph_of, onnx_model, random

import ge
from ge._runtime.om.offline import read_offline
from ge._tools.atc import modes
from ge._tools.atc.usage import USAGE
from ge.error import ShapeError
from ge.graph import DumpFormat
from ge.pyatc import main

NET = "net (float[N, 3] x) => (float[N, 3] y) { hidden = Relu(x) y = Add(hidden, x) }"
STRANGE = "net (float[3] x) => (float[3] y) { a = Relu(x) y = Unheard(a) }"
BUILD = "--model=net.onnx --framework=5 --output=net"


@pytest.fixture
def atc(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder of models, checks how it ends, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx_model(NET), "net.onnx")
    onnx.save(onnx_model(STRANGE), "strange.onnx")

    def run(line, fails=False):
        status = main(shlex.split(line))
        out, err = capsys.readouterr()
        assert (status, out.splitlines()[-1]) == (
            (1, "ATC run failed") if fails else (0, "ATC run success")
        ), err
        return out + err

    return run


def doubling():
    return graph_of(lambda x: x + x, ((2, 3), "float32"), name="doubling")


@pytest.mark.parametrize(
    "line",
    [
        BUILD,
        "-model=net.onnx -framework=5 -output=net",
        "--model net.onnx -framework 5 --output other --output net --input_shape=",
    ],
)
def test_each_way_to_write_flags_builds_the_model(atc, line):
    atc(line)
    x = random(4, 3)
    assert ge.load("net.om")(x).tobytes() == ge.compile("net.onnx")(x).tobytes()


def test_build_options_are_passed_on(atc):
    atc(f"{BUILD} --input_shape=x:-1,3 --dynamic_batch_size=1,2 --out_nodes=hidden")
    model = ge.load("net.om")
    assert_same(model(random(2, 3)), np.maximum(random(2, 3), 0))
    with pytest.raises(ShapeError, match="gear"):
        model(random(3, 3))


def test_a_model_for_another_cpu_records_how_it_was_made(atc):
    atc(f"{BUILD} --target=neon --soc_version=Ascend910B1")
    saved = read_offline("net.om")
    assert saved.compiled.binary.target == "neon"
    wanted = {"soc_version": "Ascend910B1", "framework_type": "Onnx", "host_env_cpu": "aarch64"}
    assert saved.metadata.items() >= wanted.items()


def test_an_air_file_is_built_and_described(atc):
    doubling().save_to_air("net.air")
    printed = atc("--model=net.air --framework=1 --output=out/net --display_model_info=1")
    assert_same(ge.load("out/net.om")(random(2, 3)), 2 * random(2, 3))
    assert "doubling" in printed
    assert atc("--mode=6 --om=out/net.om") == printed


def test_single_operators(atc):
    tensor = {"shape": [2], "type": "int32", "format": "ND"}
    listed = [{"op": "Neg", "input_desc": [tensor], "output_desc": [tensor]}]
    Path("list.json").write_text(json.dumps(listed))
    atc("--singleop=list.json --output=models")
    assert_same(ge.load("models/0_Neg_3_2_2_3_2_2.om")([1, -2]), np.int32([-1, 2]))
    assert "E10047" in atc("--singleop=list.json --output=models --input_shape=x:1", fails=True)


def written_nodes():
    return {op["type"]: op for op in json.loads(Path("net.json").read_text())["graph"][0]["op"]}


def test_models_and_dumps_become_json(atc):
    atc(BUILD)
    atc("--mode=1 --om=net.om --json=net.json")
    assert {"Relu", "Add"} <= written_nodes().keys()
    atc("--mode=1 --om=net.onnx --framework=5 --json=net.json --dump_mode=1 --input_shape=x:7,3")
    assert list(map(int, written_nodes()["Relu"]["output_desc"][0]["shape"]["dim"])) == [7, 3]
    Path("dump.txt").write_text(doubling().dump_to_stream(DumpFormat.kTxt))
    atc("--mode=5 --om=dump.txt --json=net.json")
    assert written_nodes().keys() == {"Data", "Add", "NetOutput"}


def test_the_precheck_reports_each_node(atc):
    atc("--mode=3 --model=net.onnx --framework=5")
    report = json.loads(Path("check_result.json").read_text())
    assert (report["result"], report["pass"], report["fail"]) == ("success", 2, 0)
    line = "--mode=3 --model=strange.onnx --framework=5 --check_report=r.json"
    assert "E16002" in atc(line, fails=True)
    results = [(op["type"], op["result"]) for op in json.loads(Path("r.json").read_text())["op"]]
    assert results == [("Relu", "success"), ("Unheard", "failed")]
    assert not list(Path().glob("*.om"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "E10004: --model is required"),
        ("--model=net.onnx --output=net", "E10007: --framework"),
        ("--model=net.onnx --framework=5", "E10004: --output"),
        ("--model --framework=5", "E10004: --model needs a value"),
        (f"{BUILD} --input_shap=x:1,3", 'E10001: .*is it "--input_shape"'),
        (f"{BUILD} --input_shape=x:1, 3", 'E10001: "3" is not a flag'),
        (f"{BUILD} --input_shape=x", "E10002"),
        (f"{BUILD} --input_shape=z:1,3", "E10016"),
        (f"{BUILD} --framework=0", "E10001: .*Caffe"),
        (f"{BUILD} --framework=3", "E10041: .*not a TensorFlow graph"),
        (f"{BUILD} --framework=onnx", "E10001: .*5 for ONNX"),
        (f"{BUILD} --framework=1", "E10041: .*net.onnx"),
        (f"{BUILD} --is_output_adjust_hw_layout=true", "E10001: .*NC1HWC0.*\n  hint: drop"),
        (f"{BUILD} --mode=7", "E10001: .*OM2"),
        (f"{BUILD} --mode=30", "E10001: .*exeom"),
        (f"{BUILD} --mode=2", "E10001: --mode must be"),
        (f"{BUILD} --insert_op_conf=aipp.cfg", "E10001: insert_op_conf.*cannot read"),
        (f"{BUILD} --raw_ge_options=more.json", "E10001: --raw_ge_options is refused"),
        (f"{BUILD} --display_model_info=yes", "E10005"),
        (f"{BUILD} --target=z80", "E10001: .*avx2"),
        (f"{BUILD} --singleop=list.json", "E10047"),
        (f"{BUILD} --model=missing.onnx", "E10041: .*missing.onnx"),
        (f"{BUILD} --model=strange.onnx", "E16002: .*Unheard"),
        (f"{BUILD} --output=folder/", "E10001: .*must end in the name"),
        (f"{BUILD} --output=net.onnx/net", "E10001: cannot make the folder"),
        ("--mode=6 --om=missing.om", "E10041: .*missing.om"),
        ("--mode=1 --om=net.om", "E10004: --json"),
    ],
)
def test_a_failure_has_a_code_and_leaves_no_model(atc, line, message):
    assert re.search(f"^{message}", atc(line, fails=True), re.MULTILINE)
    assert not list(Path().rglob("*.om"))


def test_flags_that_only_tune_for_ascend_change_no_result(atc):
    Path("fusion.cfg").write_text("ConvBatchnormFusionPass:off\n")
    printed = atc(
        f"{BUILD} --weight=net.bin --enable_compress_weight=true --sparsity=1 "
        "--customize_dtypes=types.cfg --fusion_switch_file=fusion.cfg"
    )
    assert "no use for --weight" in printed
    assert_same(ge.load("net.om")(x := random(2, 3)), np.maximum(x, 0) + x)


def test_a_flag_of_another_mode_gets_a_warning(atc):
    assert "WARNING: this mode has no use for --json" in atc(f"{BUILD} --json=net.json")


def test_a_bug_gives_a_code_and_no_traceback(atc, monkeypatch):
    monkeypatch.setattr(modes, "parse_flags", lambda *arguments: 1 / 0)
    printed = atc(BUILD, fails=True)
    assert "E19999" in printed and "Traceback" not in printed
    assert "Traceback" in atc(f"{BUILD} --log=debug", fails=True)


def test_help_names_only_real_flags():
    assert set(re.findall(r"--(\w+)", USAGE)) - modes.FLAGS == {"name"}


@pytest.mark.parametrize(("flag", "status"), [("--help", 0), ("--mode=7", 1)])
def test_the_module_is_the_command(flag, status):
    done = subprocess.run([sys.executable, "-m", "ge.pyatc", flag], capture_output=True, text=True)
    assert done.returncode == status
    assert done.stdout.startswith("ATC run failed" if status else "usage: atc")
