from types import SimpleNamespace

import pytest
from toolchain import base_library, build, run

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
