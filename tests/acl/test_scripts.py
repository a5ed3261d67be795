"""The examples in the style of GE's scripts."""

import subprocess
import sys
from pathlib import Path

import pytest

import acl
from ge.error import UnsupportedError

ROOT = Path(__file__).parents[2]


def printed_by(*arguments, folder):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def test_the_offline_model(tmp_path):
    assert printed_by(ROOT / "examples/offline_model.py", folder=tmp_path) == [
        "product: [[4.0, 0.0], [10.0, 3.0]]",
        "model 0 of the bundle: [[2.0, 2.0, 4.0], [5.0, 6.0, 5.0]]",
        "model 1 of the bundle: [[0.0, 2.0, 2.0], [3.0, 4.0, 7.0]]",
    ]


def test_the_asynchronous_run(tmp_path):
    assert printed_by(ROOT / "examples/async_run.py", folder=tmp_path) == [
        "after 5 steps: [[0.0, 0.0, 1.0], [33.0, 65.0, 97.0]]",
        "2 of 2 blocks are back",
    ]


def test_what_needs_ascend_says_what_to_do_instead():
    with pytest.raises(UnsupportedError, match=r"acl.media.dvpp_malloc .*DVPP.*OpenCV"):
        acl.media.dvpp_malloc(64)
    with pytest.raises(UnsupportedError, match=r"acl.op.set_model_dir .*TBE.*--singleop"):
        acl.op.set_model_dir("op_models")
