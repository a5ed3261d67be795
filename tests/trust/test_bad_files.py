"""Each mutant of a sound file loads, or is refused with one of our errors that names a place."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from trust.bad_files import READERS

# Making the standard's cases takes as long as all the quick trials together.
QUICK = [name for name in READERS if not name.endswith("_standard")]


def in_child(module, *arguments):
    """Its lines. It has a cap on memory, and a crash of it is not one of the tests."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, "-m", f"trust.{module}", *arguments]
    child = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert child.returncode == 0, child.stdout + "\n".join(child.stderr.splitlines()[-30:])
    return child.stdout.splitlines()


def check(readers, count):
    for reader, line in zip(readers, in_child("bad_files", str(count), *readers), strict=True):
        counts = json.loads(line[line.index("{") : line.index("}") + 1])
        assert sum(counts.values()) == count and counts["refused"]
        # Mutants that all failed at the first step would test little.
        assert counts["refused"] < count or reader in ("om", "onnx_form")


def test_a_few_mutants_of_each_reader():
    check(QUICK, 80)


@pytest.mark.long
@pytest.mark.parametrize("reader", READERS)
def test_many_mutants(reader):
    check([reader], 2500)
