"""A cached ONNX file starts without the compiler, and is never mistaken for another."""

import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import assert_same, onnx_model, random

import ge
from ge import frontends

X, WEIGHT = random(2, 300), random(300, 300)


def save(path, weight=WEIGHT, **how):
    model = onnx_model("g (float[n, 300] x) => (float[n, 300] y) { y = MatMul(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(weight, "w"))
    onnx.save(model, path, **how)
    return path


def changed():
    """Beyond the start of the file, which is all that the first part of its key covers."""
    weight = WEIGHT.copy()
    weight[-1] += 1
    return weight


def test_a_second_process_imports_neither_onnx_nor_the_compiler(cache, tmp_path):
    ge.compile(path := save(tmp_path / "m.onnx"))
    script = """
import sys, numpy, ge
model = ge.compile(sys.argv[1])
print(model(numpy.ones((1, 300), "f4")).sum())
assert not {"onnx", "ml_dtypes", "ge.ops", "ge.graph"} & set(sys.modules)
model.save(sys.argv[2])
"""
    printed = subprocess.check_output([sys.executable, "-c", script, path, tmp_path / "m.om"])
    assert float(printed) == pytest.approx(WEIGHT.sum(), 1e-4)
    assert_same(ge.load(tmp_path / "m.om")(X), X @ WEIGHT, 1e-4)
    assert len([*cache.glob("*.om")]) == 1


def test_it_is_keyed_on_the_bytes_the_shapes_and_the_options(cache, tmp_path, compilations):
    ge.compile(path := save(tmp_path / "m.onnx"))
    ge.compile(save(tmp_path / "copy.onnx"), threads=1)
    assert len(compilations) == 1
    times = path.stat().st_atime_ns, path.stat().st_mtime_ns
    os.utime(save(path, changed()), ns=times)
    for _ in range(2):
        assert_same(ge.compile(path)(X), X @ changed(), 1e-4)
        assert_same(ge.compile(tmp_path / "copy.onnx")(X), X @ WEIGHT, 1e-4)
        assert ge.compile(path, {"x": [2, 300]}).inputs[0].shape == (2, 300)
        ge.compile(path, options={"fusion": False})
    assert len(compilations) == 4


def test_a_change_to_external_data_is_seen(cache, tmp_path):
    for weight in (WEIGHT, changed()):
        (tmp_path / "m.data").unlink(missing_ok=True)
        path = save(tmp_path / "m.onnx", weight, save_as_external_data=True, location="m.data")
        assert_same(ge.compile(path)(X), X @ weight, 1e-4)


def test_a_file_that_changes_while_it_is_compiled_is_not_kept(cache, tmp_path, monkeypatch):
    path, read = save(tmp_path / "m.onnx"), frontends.read_lone_file
    with monkeypatch.context() as patch:
        patch.setattr(frontends, "read_lone_file", lambda _: read(save(path, changed())))
        ge.compile(path)
    assert_same(ge.compile(save(path))(X), X @ WEIGHT, 1e-4)


def test_each_cached_model_draws_its_own_random_numbers(cache, tmp_path, compilations):
    text = "g (float[50] x) => (float[50] y) { y = RandomNormalLike(x) }"
    onnx.save(onnx_model(text), path := tmp_path / "m.onnx")
    draws = {ge.compile(path)(np.zeros(50, "f4")).tobytes() for _ in range(3)}
    assert (len(draws), len(compilations)) == (3, 1)


def test_a_cached_model_still_takes_an_input_that_has_a_default(cache, tmp_path):
    text = "g (float[2] x, float[2] b) => (float[2] y) <float[2] b = {1, 2}> { y = Add(x, b) }"
    onnx.save(onnx_model(text), path := tmp_path / "m.onnx")
    for model in (ge.compile(path), ge.compile(path)):
        assert model(x=np.zeros(2, "f4")).tolist() == [1, 2]
        assert model(x=np.zeros(2, "f4"), b=np.ones(2, "f4")).tolist() == [1, 1]


@pytest.mark.parametrize("patience", [0, 600])
def test_long_work_shows_progress_on_a_terminal_and_erases_it(patience, tmp_path):
    script = f"""
import sys, ge, ge._base.progress
ge._base.progress.PATIENCE_SECONDS = {patience}
ge.compile(sys.argv[1])
print("done", end="", file=sys.stderr)
"""
    command, (screen, terminal) = (
        [sys.executable, "-c", script, save(tmp_path / "m.onnx")],
        pytest.importorskip("pty").openpty(),
    )
    subprocess.run(command, stderr=terminal, check=True)
    shown = os.read(screen, 2**16)
    os.close(screen), os.close(terminal)
    if patience:
        assert shown == b"done"
    else:
        assert b"ge is compiling for 0 s: " in shown and shown.endswith(b"\r\x1b[Kdone")
        assert subprocess.run(command, capture_output=True).stderr == b"done"
