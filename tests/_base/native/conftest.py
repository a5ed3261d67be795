from types import SimpleNamespace

import pytest
from toolchain import STRICT, base_library, build, run, toolkit

from ge._tools.esgen.command import main


@pytest.fixture(scope="session")
def kit(tmp_path_factory):
    """The base library, built as C, and the functions of every built-in operator."""
    folder = tmp_path_factory.mktemp("kit")
    main([f"--output_dir={folder}"])
    return SimpleNamespace(headers=folder, library=base_library(folder, "c"))


@pytest.fixture
def execute(kit, tmp_path):
    """Builds a program and runs it in the test's folder."""

    def execute(source, language="c", library=kit.library, **variables):
        program = build(source, language, tmp_path, kit.headers, library)
        return run(program, folder=tmp_path, **variables)

    return execute


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """A toolkit whose library has the sanitizers."""
    return toolkit(tmp_path_factory.mktemp("a toolkit's folder"), "-O0", "-pedantic", *STRICT)


@pytest.fixture(scope="session")
def build_against(home):
    """Builds a program as GE's projects do, and gives its path."""

    def build_against(source, folder, *flags):
        language = ["cc", "-std=c99"] if source.suffix == ".c" else ["c++", "-std=c++11"]
        includes = [f"-I{home / x}" for x in ("include", "opp/built-in/op_proto/inc")]
        linking = [f"-L{home}/lib64", f"-Wl,-rpath,{home}/lib64", "-lascendcl", "-pthread"]
        program = folder / source.stem
        command = [*language, "-pedantic", *STRICT, *includes, *flags, source, *linking]
        run(*command, "-o", program, folder=folder)
        return program

    return build_against
