"""Standing in for `onnxruntime`. Each test has its own process, since nothing undoes that."""

import os
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from support import onnx_model

import ge
import ge.onnxruntime

PROGRAM = """
import multiprocessing, sys
from importlib.util import find_spec

def engine():
    from onnxruntime.capi.onnxruntime_pybind11_state import Fail
    return Fail.__module__.split(".")[0]

if __name__ == "__main__":
    print(sys.argv[1:], engine(), find_spec("onnxruntime.training"), flush=True)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(engine), flush=True)
    sys.exit(3)
"""


def python(*words, **how):
    return subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, **how)


@pytest.mark.parametrize("words", [["program.py"], ["-m", "program"]])
def test_a_program_and_its_children(words, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    done = python("-m", "ge.onnxruntime", *words, "-m", "x", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (3, "['-m', 'x'] ge None\nge\n"), done.stderr


def test_a_script_that_is_not_there():
    done = python("-m", "ge.onnxruntime", "absent.py")
    assert done.stderr == "ge.onnxruntime: cannot read absent.py: No such file or directory\n"


def test_where_the_real_one_is_absent(tmp_path):
    for entry in Path(onnx.__file__).parents[1].iterdir():
        if not entry.name.startswith("onnxruntime"):
            (tmp_path / entry.name).symlink_to(entry)
    script = """
from importlib import metadata, util
import ge.onnxruntime
assert not util.find_spec("onnxruntime")
ge.onnxruntime.install()
import onnxruntime.capi._pybind_state, onnxruntime.transformers.io_binding_helper
assert util.find_spec("onnxruntime") and onnxruntime is ge.onnxruntime
print(metadata.version("onnxruntime"))
"""
    folders = os.pathsep.join([str(Path(ge.__file__).parents[1]), str(tmp_path)])
    done = python("-S", "-c", script, env=os.environ | {"PYTHONPATH": folders})
    assert done.stdout == f"{ge.onnxruntime.__version__}\n", done.stderr


def test_after_the_real_one_was_imported():
    script = """
import onnxruntime, ge.onnxruntime
ge.onnxruntime.install()
from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession
assert InferenceSession is ge.onnxruntime.InferenceSession
"""
    done = python("-c", script)
    assert done.returncode == 0 and "imported before install()" in done.stderr, done.stderr


def test_a_cached_session_needs_no_compiler_and_is_never_a_peer(cache, tmp_path):
    model = onnx_model("g (float[n] x) => (float[n] y) { y = Neg(x) }")
    onnx.save(model, path := tmp_path / "m.onnx")
    ge.compile(path)
    script = """
import sys, onnxruntime
for source in (sys.argv[1], open(sys.argv[1], "rb").read()):
    assert onnxruntime.InferenceSession(source).run(["y"], {"x": [1]})[0] == -1
assert not {"onnx", "ml_dtypes", "ge.ops", "ge.graph"} & set(sys.modules)
from ge._tools.cli import main, peers
assert "onnxruntime" not in peers.installed_peers()
main.app(["check", sys.argv[1]])
"""
    done = python("-m", "ge.onnxruntime", "-c", script, path)
    assert "not compared: ge.onnxruntime stands in" in done.stdout, done.stderr
