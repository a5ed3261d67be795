"""What is shipped, and that it works where nothing else is installed."""

import os
import shutil
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path

import onnx
import pytest
from support import onnx_model

ROOT = Path(__file__).parents[2]
HEAVY = {"google", "llvmlite", "ml_dtypes", "numpy", "onnx", "rich", "torch", "typer"}
HEADER = """
REG_OP(Twice).INPUT(x, TensorType({DT_FLOAT})).OUTPUT(y, TensorType({DT_FLOAT}))
    .OP_END_FACTORY_REG(Twice)
"""


def run(*words, folder=ROOT, environment=None):
    finished = subprocess.run(
        list(map(str, words)), cwd=folder, env=environment, capture_output=True, text=True
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "--directory", folder)
    return {path.suffix: path for path in folder.iterdir()}


def sources():
    files = (x for x in (ROOT / "src").rglob("*") if x.is_file() and "__pycache__" not in x.parts)
    return {path.relative_to(ROOT / "src").as_posix() for path in files}


def test_the_wheel_holds_every_source_and_data_file(built):
    with zipfile.ZipFile(built[".whl"]) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert held == sources()
    assert {"ge/py.typed", "ge/_build/page/page.js", "ge/_base/native/include/ge_runtime.h"} <= held
    assert built[".whl"].name.endswith("-py3-none-any.whl")


def test_the_source_archive_holds_the_project_and_nothing_else(built):
    with tarfile.open(built[".gz"]) as archive:
        held = {name.partition("/")[2] for name in archive.getnames()}
    assert {f"src/{name}" for name in sources()} | {"pyproject.toml", "README.md"} <= held
    assert {name for name in held if name.startswith(".") or "__pycache__" in name} == {
        ".gitignore"
    }


@pytest.mark.parametrize(
    ("code", "allowed"),
    [
        ("import ge", set()),
        ("import acl", set()),
        ("import ge.pyatc", set()),
        ("from ge import load", {"numpy"}),
        ("from ge import compile, es", {"google", "llvmlite", "ml_dtypes", "numpy"}),
    ],
)
def test_importing_leaves_slow_packages_for_later(code, allowed):
    imported = run(sys.executable, "-c", f"{code}; import sys; print(*sys.modules)").split()
    assert HEAVY.intersection(imported) <= allowed


@pytest.mark.long
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_works_in_an_empty_environment_without_a_compiler(source, built, tmp_path):
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("this is not a checkout")
    home, work = tmp_path / "an environment", tmp_path / "my 模型"
    venv.create(home, symlinks=True, with_pip=True)
    work.mkdir()
    # pip's own settings stay, so that it finds the dependencies.
    environment = {name: x for name, x in os.environ.items() if not name.startswith("PYTHON")}
    environment["PATH"] = str(home / "bin")
    if source == "git":
        (home / "bin/git").symlink_to(shutil.which("git"))

    def command(*words):
        return run(*words, folder=work, environment=environment)

    command("pip", "install", built[".whl"] if source == "wheel" else f"git+{ROOT.as_uri()}")
    assert command("python", "-c", "import ge; print(ge.__file__)").startswith(str(home))
    assert not any(shutil.which(x, path=environment["PATH"]) for x in ("cc", "gcc", "clang", "ld"))
    assert not {"torch", "onnxruntime", "pytest"} & set(command("pip", "list").split())

    shutil.copy(ROOT / "examples/transformer_block.py", work)
    assert "largest difference from NumPy" in command("python", "transformer_block.py")

    onnx.save(onnx_model("g (float[n] x) => (float[n] y) { y = Add(x, x) }"), work / "net.onnx")
    assert "ATC run success" in command("atc", "--model=net.onnx", "--framework=5", "--output=net")
    assert command("python", "-c", "import ge; print(ge.load('net.om')([1, 2]))") == "[2. 4.]\n"

    (work / "operators.h").write_text(HEADER)
    command("gen_esb", "--proto=operators.h", "--module_name=mine", "--output_dir=.")
    command("python", "-c", "from es_mine_ops import Twice")
    command("gen_esb", "--output_dir=all")
    assert (work / "all/es_Add_c.h").is_file()

    # These read the package's data files.
    command("ge", "explain", "net.om", "--seconds=0", "-o", "net.html")
    command("ge", "compile", "net.onnx", "--emit=c", "-o", "c")
    paths = command("ge", "config", "--cmake-dir", "--include-dirs", "--sources").splitlines()
    assert all(Path(path).is_relative_to(home) and Path(path).exists() for path in paths)
