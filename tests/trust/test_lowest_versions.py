"""The lowest versions that pyproject.toml allows, in an environment of their own."""

import os
import re
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
FLOOR = re.compile(r"[\w-]+>=[0-9.]+")
# Between them they use every dependency, and need no other engine.
SLICE = [
    "compat",
    "--ignore=compat/test_released_programs.py",
    "graph/files/test_air.py",
    "frontends/onnx/test_element_types.py",
    "frontends/onnx/test_external_data.py",
    "ops/maths/test_casts.py::test_a_float_outside_a_small_integer_becomes_zero",
    "ops/maths/test_casts.py::test_a_cast_in_the_middle_rounds",
    "_runtime/test_offline.py::test_a_bad_cache_only_costs_time",
    "_tools/test_cli.py::test_as_a_process",
    "_tools/test_cli.py::test_compile_and_run_the_file",
    "_tools/test_cli.py::test_a_tilde_in_an_option",
    "_tools/test_cli.py::test_hub",
]


def test_all_that_users_install_has_a_floor_and_no_cap():
    extras = PROJECT["optional-dependencies"]
    lists = [PROJECT["dependencies"], *(extras[name] for name in extras.keys() - {"dev"})]
    assert [each for listed in lists for each in listed if not FLOOR.fullmatch(each)] == []


def test_the_floors_give_right_answers(tmp_path):
    def run(*words):
        environment = {name: x for name, x in os.environ.items() if not name.startswith("PYTHON")}
        options = {"cwd": ROOT / "tests", "env": environment, "text": True}
        finished = subprocess.run(words, capture_output=True, **options)
        assert finished.returncode == 0, finished.stdout + finished.stderr

    venv.create(tmp_path, symlinks=True)
    python = tmp_path / "bin/python"
    floors = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["hub"]]
    wanted = [ROOT, "pytest", *(each.replace(">=", "==") for each in floors)]
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", *wanted)
    scratch = f"--basetemp={tmp_path / 'scratch'}"
    run(python, "-m", "pytest", "-pno:cacheprovider", scratch, *SLICE)
